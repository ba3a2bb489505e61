"""What only a model can say of a problem: whether it is well-posed, its topic and its difficulty."""

from __future__ import annotations

import re
from typing import Literal, get_args

from pydantic import Field

from dataprep import Check, Context, Drop, ModelName, Prompt, ReadsText, Reply, Row, Transform, Writes, bundled
from dataprep.shapes import Schema, record
from dataprep_math.answers import boxed

Stage = Literal["clean", "wording", "conditions", "consistent", "complete"]
_ENDS_WITH_ANSWER = re.compile(r"(?:The (?:final )?answer is:?|Answer:|####)[\s*$]*(-?[\d.,/]*\d)[\s*$.]*\Z")
_WORKING = re.compile(
    r"\b(?:[Ww]e (?:need to|can start|get|find that)|gives us|Therefore|Step 1)\b|^\W*Solution\W*:", re.MULTILINE
)
_ASKS = re.compile(
    r"[?？]|(?:^|[.,:;$)\]]\s+|then )(?:find|compute|calculate|determine|evaluate|solve|simplify|express|prove|show"
    r"|give|enter|write|what|how)\b",
    re.IGNORECASE | re.MULTILINE,
)
_REASONS = {
    "clean": "not_a_clean_problem",
    "wording": "bad_wording",
    "conditions": "invalid_condition",
    "consistent": "contradiction",
    "complete": "missing_condition",
}


# The bounds stop a model that is held to the schema from rambling. A longer reply from another is still accepted.
class Verdict(Reply):
    rationale: str = Field(json_schema_extra={"maxLength": 400})
    passes: bool


class Condition(Reply):
    condition: str = Field(json_schema_extra={"maxLength": 200})
    rationale: str = Field(json_schema_extra={"maxLength": 150})
    passes: bool


class Conditions(Reply):
    conditions: list[Condition] = Field(json_schema_extra={"maxItems": 12})


def leaked_answer(problem: str) -> str | None:
    r"""A number that the problem boxes, or ends by stating as its answer.

    >>> leaked_answer("What is 5 + 5? The answer is 10."), leaked_answer(r"Put the sum in \boxed{}.")
    ('10', None)
    """
    if stated := _ENDS_WITH_ANSWER.search(problem[-200:]):
        return stated[1]
    box = boxed(problem) or ""
    return box if any(map(str.isdigit, box)) and "phantom" not in box else None


class WellPosed(Check):
    """Keep problems that pass a model's checks in stages, as in MathQ-Verify. The first that fails is the reason."""

    problem: ReadsText = Field("problem", description="The problem.")
    stages: list[Stage] = Field(list(get_args(Stage)), min_length=1, description="The checks to make, one call each.")
    prompt: Prompt = bundled("well_posed.md", "stage", "task", "conditions")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def check(self, row: Row, ctx: Context) -> Drop | None:
        problem = row[self.problem]
        if not problem.strip():
            return Drop("empty")
        if "clean" in self.stages and (found := leaked_answer(problem)):
            return Drop("leaked_answer", found=found)
        if "clean" in self.stages and _WORKING.search(problem) and not _ASKS.search(problem):
            return Drop(_REASONS["clean"], rationale="It is working, and asks nothing.")
        conditions: list[str] = []
        for stage in self.stages:
            prompt = self.prompt(row, stage=stage, task=problem, conditions=conditions)
            if stage == "conditions":
                listed = (await ctx.model.ask(prompt, Conditions)).conditions
                if bad := next((entry for entry in listed if not entry.passes), None):
                    return Drop(_REASONS[stage], condition=bad.condition, rationale=bad.rationale)
                conditions = [entry.condition for entry in listed]
            elif not (verdict := await ctx.model.ask(prompt, Verdict)).passes:
                return Drop(_REASONS[stage], rationale=verdict.rationale)
        return None


class Label(Transform):
    """Have a model name a problem's topic, and rate its difficulty from 1 to 10."""

    problem: ReadsText = Field("problem", description="The problem.")
    topic: Writes = Field("topic", description="One of `topics`.")
    difficulty: Writes = Field("difficulty", description="From 1 (primary school) to 10 (the hardest olympiads).")
    topics: list[str] = Field(
        [
            *("arithmetic", "algebra", "geometry", "trigonometry", "number theory", "combinatorics"),
            *("probability and statistics", "calculus", "linear algebra", "logic", "other"),
        ],
        min_length=1,
        description="The topics to choose from.",
    )
    prompt: Prompt = bundled("label.md", "task", "topics")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def apply(self, row: Row, ctx: Context) -> Row:
        fields: dict[str, Schema] = {
            "rationale": {"type": "string", "maxLength": 500},
            "topic": {"type": "string", "enum": self.topics},
            "difficulty": {"type": "integer", "minimum": 1, "maximum": 10},
        }
        labels = await ctx.model.ask(self.prompt(row, task=row[self.problem], topics=self.topics), record(fields))
        ctx.metrics.count("topic", key=labels["topic"])
        ctx.metrics.observe("difficulty", labels["difficulty"])
        return row | {self.topic: labels["topic"], self.difficulty: labels["difficulty"]}
