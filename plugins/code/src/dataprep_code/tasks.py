"""Steps in which a model writes or assesses, and nothing is run."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator

from pydantic import Field, PositiveInt

from dataprep import (
    Context,
    Drop,
    Fail,
    Generator,
    Marks,
    ModelName,
    Prompt,
    ReadsText,
    Reply,
    Row,
    Transform,
    Writes,
    bundled,
)
from dataprep.sampling import draw_each
from dataprep.words import words

_HEADING = re.compile(
    r"\A(?:How to change it:.*\s*)?(?:[#*\s]*(?:new |rewritten )?(?:programming )?task[*\s]*[:\n][*\s]*)?",
    re.IGNORECASE,
)


def _task_in(reply: str) -> str:
    """Without the heading or the lone list number that a model puts before it."""
    task = _HEADING.sub("", reply)
    return task if "\n2. " in task else task.removeprefix("1. ")


class Instruct(Transform):
    """Write the programming task to which a piece of code is the answer."""

    code: ReadsText = Field("code", description="The source.")
    output: Writes = Field("instruction", description="The task.")
    prompt: Prompt = bundled("instruct.md", "source")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        task = _task_in(await ctx.model.ask(self.prompt(row, source=row[self.code])))
        written = row | {self.output: task}
        return Drop("task_holds_solution", row=written) if gives_away(task, row[self.code]) else written


def gives_away(task: str, code: str) -> bool:
    """True if the task quotes more than half of the code's indented lines."""
    body = [line.strip() for line in code.splitlines() if line[:1].isspace() and len(line.strip()) > 7]
    return 2 * sum(line in task for line in body) > len(body)


class Expand(Generator):
    """Write new tasks from a task, each changed in another way."""

    instruction: ReadsText = Field("instruction", description="The task to start from.")
    output: Writes = Field("new_instruction", description="The new task.")
    samples: PositiveInt = Field(2, description="New tasks for each row.")
    changes: list[str] = Field(
        [
            "Add one requirement that makes it harder.",
            "Add edge cases or invalid inputs, and say exactly what must happen for each.",
            "Make it more general, by turning something fixed into a parameter.",
            "Move it to a practical setting, with different data.",
            "Change it so that it needs another algorithm or data structure.",
        ],
        min_length=1,
        description="Ways to change a task. Each row takes them in its own order.",
    )
    prompt: Prompt = bundled("expand.md", "task", "change")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        task, changes = row[self.instruction], ctx.random().sample(self.changes, len(self.changes))

        async def draw(sample: int) -> str:
            prompt = self.prompt(row, task=task, change=changes[sample % len(changes)])
            return _task_in(await ctx.model.ask(prompt, sample=sample))

        seen = [words(task), []]
        for new in await draw_each(draw, range(self.samples)):
            if isinstance(new, Fail):
                yield new
            else:
                yield Drop("not_new", task=new) if words(new) in seen else row | {self.output: new}
                seen.append(words(new))


class Assessment(Reply):
    feedback: str = Field(json_schema_extra={"maxLength": 600})
    score: int = Field(ge=1, le=10)


class Review(Marks, Transform):
    """Have a model review a solution for what tests miss, and score it from 1 to 10."""

    instruction: ReadsText = Field("instruction", description="The task.")
    code: ReadsText = Field("code", description="The solution.")
    output: Writes = Field("score", description="The score.")
    feedback: Writes | None = Field(None, description="The review's text.")
    threshold: int = Field(6, ge=1, le=10, description="The lowest score to keep.")
    prompt: Prompt = bundled("review.md", "task", "source")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        review = await ctx.model.ask(self.prompt(row, task=row[self.instruction], source=row[self.code]), Assessment)
        ctx.metrics.observe("score", review.score)
        row = row | {self.output: review.score} | ({self.feedback: review.feedback} if self.feedback else {})
        return row if review.score >= self.threshold else Drop("low_score", row=row, feedback=review.feedback)
