"""New instructions: from a tree of topics, or by making an old one harder."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from functools import partial
from itertools import product
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from dataprep import Context, Drop, Fail, Generator, ModelName, Prompt, ReadsText, Reply, Row, Writes, bundled
from dataprep.sampling import draw_each
from dataprep.shapes import TEXT, record, several
from dataprep.words import words
from dataprep_text.synthesis.echoes import echoes

TASKS = [
    "a question about how or why something works",
    "a request for step-by-step instructions",
    "a request for advice on a personal situation",
    "a request to write something creative",
    "a request to compare options",
    "a request to brainstorm ideas",
    "a request to play a role",
]
METHODS = {
    "constraint": "Add one requirement that the answer must meet.",
    "depth": "Ask for a deeper treatment of one thing that it mentions.",
    "concrete": "Put specific cases in place of its general notions.",
    "reasoning": "Make it take several steps of reasoning to answer.",
    "input": "Include a short piece of data, such as a table or some code, that the answer must work from.",
    "breadth": "Write a different request in the same field, as hard, on a less common subject.",
}
_TAG = re.compile(r"</?request>|\b(rewritten|original) request\b", re.IGNORECASE)


class Written(Reply):
    request: str = Field(min_length=1)


class Comparison(Reply):
    rationale: str
    answerable: bool
    asks_more: bool


class Instruct(Generator):
    """Grow a tree of subtopics from each topic, and write instructions of varied kind and difficulty for its leaves.

    A topic gives up to `branches ** depth * samples` rows.
    """

    seeded = True

    column: ReadsText = Field("topic", description="The root topic.")
    depth: NonNegativeInt = Field(1, le=5, description="Levels of subtopics. With 0, the topic itself is the leaf.")
    branches: PositiveInt = Field(5, description="Subtopics of each topic.")
    samples: PositiveInt = Field(3, description="Instructions for each leaf.")
    tasks: list[str] = Field(TASKS, min_length=1, description="Kinds of request. A leaf repeats none before it must.")
    levels: list[str] = Field(["easy", "medium", "hard"], min_length=1, description="Difficulties, taken in turn.")
    output: Writes = Field("instruction", description="The instruction.")
    about: Writes = Field("about", description="An object with the instruction's `topics`, `task` and `level`.")
    prompt: Prompt = bundled("instruct.md", "topics", "task", "level")
    branch_prompt: Prompt = bundled("subtopics.md", "topics", "branches", description="Asks for subtopics.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        paths = [[row[self.column]]]
        for _ in range(self.depth):
            grown = await draw_each(partial(self.branch, row, paths, ctx), range(len(paths)))
            paths = []
            seen: set[tuple[str, ...]] = set()
            for children in grown:
                if isinstance(children, Fail):
                    yield children
                    continue
                for path in children:
                    if (name := tuple(words(path[-1]))) not in seen:
                        seen.add(name)
                        paths.append(path)
        wanted = list(product(paths, range(self.samples)))
        for written in await draw_each(lambda n: self.write(row, *wanted[n], ctx=ctx), range(len(wanted))):
            yield written

    async def branch(self, row: Row, paths: list[list[str]], ctx: Context, number: int) -> list[list[str]]:
        path = paths[number]
        shape = record(subtopics=several(TEXT | {"maxLength": 80}, 1, self.branches))
        reply = await ctx.model.ask(self.branch_prompt(row, topics=path, branches=self.branches), shape)
        known = [[], *map(words, path)]
        if not (fresh := [[*path, name.strip()] for name in reply["subtopics"] if words(name) not in known]):
            raise Fail("no_subtopics", f"the model only repeated `{path[-1]}`")
        return fresh

    async def write(self, row: Row, path: list[str], sample: int, ctx: Context) -> Row | Drop:
        random = ctx.random("/".join(path))
        tasks, first = random.sample(self.tasks, len(self.tasks)), random.randrange(len(self.levels))
        about: dict[str, Any] = {
            "topics": path,
            "task": tasks[sample % len(tasks)],
            "level": self.levels[(first + sample) % len(self.levels)],
        }
        request = (await ctx.model.ask(self.prompt(row, **about), Written, sample=sample)).request.strip()
        made = row | {self.output: request, self.about: about}
        given = [[], words(about["task"]), words(" ".join(path)), *map(words, path)]
        echoed = words(request) in given or echoes(request, self.prompt.source)
        return Drop("echoed_prompt", row=made) if echoed else made


class Evolve(Generator):
    """Rewrite each instruction into harder or rarer ones, round after round (Evol-Instruct).

    A rewrite that changes nothing, or speaks of the rewriting, is dropped, and the next round starts from the last
    good one. The row's old answer does not fit the new instruction: generate another.
    """

    seeded = True

    column: ReadsText = Field("instruction", description="The instruction.")
    rounds: PositiveInt = Field(2, description="Rewrites, each of the one before.")
    keep: Literal["all", "last"] = Field("all", description="Make a row from every good round, or only the last.")
    methods: dict[str, str] = Field(
        METHODS, min_length=1, description="Ways to rewrite, by name; one is drawn a round."
    )
    verify: bool = Field(True, description="Ask the model whether each rewrite can be answered and asks for more.")
    output: Writes = Field("evolved", description="The new instruction.")
    history: Writes = Field("evolution", description="The names of the methods that led to it.")
    prompt: Prompt = bundled("evolve.md", "request", "method")
    verify_prompt: Prompt = bundled("evolved.md", "request", "rewrite", description="Compares the two instructions.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        good: list[Row] = []
        lineage, history = [row[self.column]], list[str]()
        for number in range(self.rounds):
            method = ctx.random(str(number)).choice(list(self.methods))
            prompt = self.prompt(row, request=lineage[-1], method=self.methods[method])
            try:
                rewrite = (await ctx.model.ask(prompt, Written, sample=number)).request.strip()
                flaw = await self.flaw(row, lineage, rewrite, ctx)
            except Fail as fail:
                yield fail
                continue
            made = row | {self.output: rewrite, self.history: [*history, method]}
            if flaw:
                yield Drop(flaw, row=made)
                continue
            ctx.metrics.count("methods", key=method)
            good.append(made)
            lineage.append(rewrite)
            history.append(method)
        for made in good if self.keep == "all" else good[-1:]:
            yield made

    async def flaw(self, row: Row, lineage: list[str], rewrite: str, ctx: Context) -> str | None:
        if words(rewrite) in [[], *map(words, lineage)]:
            return "unchanged"
        echoed = any(words(rewrite) == words(method) for method in self.methods.values())
        if echoed or echoes(rewrite, self.prompt.source) or (_TAG.search(rewrite) and not _TAG.search(lineage[0])):
            return "echoed_prompt"
        if not self.verify:
            return None
        verdict = await ctx.model.ask(self.verify_prompt(row, request=lineage[-1], rewrite=rewrite), Comparison)
        return "unanswerable" if not verdict.answerable else None if verdict.asks_more else "no_gain"
