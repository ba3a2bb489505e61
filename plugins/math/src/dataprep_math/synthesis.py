"""New problems from seed problems."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from dataprep import (
    Context,
    Dataset,
    Drop,
    Fail,
    Generator,
    ModelName,
    Prompt,
    Reads,
    ReadsText,
    Row,
    Writes,
    bundled,
    hash64,
)
from dataprep.sampling import draw_each

if TYPE_CHECKING:
    from dataprep import Gathered

# What a model echoes of the request, or puts above its problem.
_HEADING = re.compile(
    r"\A(?:How to change it:.*\s*)?(?:[#*\s]*(?:given the |new |combined )?(?:math )?problem[*\s]*[:\n][*\s]*)?",
    re.IGNORECASE,
)


class Pair(Dataset):
    """Give each problem another to be fused with. Adding a problem changes the partner of only one other."""

    problem: ReadsText = Field("problem", description="The problem.")
    by: Reads | None = Field(None, description="Pair only rows that have the same value here, such as a topic.")
    output: Writes = Field("partner", description="The other problem, or null if there is none.")

    def features(self, rows: list[Row], ctx: Context) -> list[tuple[int, str]]:
        return [(hash64(row[self.by]) if self.by else 0, row[self.problem]) for row in rows]

    def decide(self, data: Gathered, ctx: Context) -> list[dict[str, Any]]:
        entries = [entry for part in data.features() for entry in part]
        groups: dict[int, set[str]] = {}
        for group, problem in entries:
            groups.setdefault(group, set()).add(problem)
        partners: dict[tuple[int, str], str] = {}
        for group, problems in groups.items():
            # A ring in the order of their hashes does not depend on the order of the input.
            ring = sorted(problems, key=hash64)
            partners |= {(group, problem): ring[at - 1] for at, problem in enumerate(ring) if len(ring) > 1}
        return [{self.output: partners.get(entry)} for entry in entries]


class Vary(Generator):
    """Write new problems: variants of a seed problem, and fusions of it with a partner."""

    problem: ReadsText = Field("problem", description="The seed problem.")
    output: Writes = Field("new_problem", description="The new problem.")
    samples: NonNegativeInt = Field(2, description="Variants of each seed.")
    partner: Reads | None = Field(None, description="A second problem, as `math.pair` writes it.")
    fusions: NonNegativeInt = Field(1, description="Fusions of each seed that has a partner.")
    method: Writes | None = Field(None, description="`variant` or `fusion`.")
    changes: list[str] = Field(
        [
            "Use another setting and other numbers, and keep the method of solution.",
            "Add one condition, so that it takes one more step.",
            "Turn it round: give the result, and ask for one of the quantities that were given.",
            "Keep the setting, change the numbers, and ask for a different quantity.",
            "Make it need one more idea from a neighbouring topic.",
        ],
        min_length=1,
        description="Ways to vary a problem. Each seed takes them in its own order.",
    )
    prompt: Prompt = bundled("vary.md", "seed", "change", description="The request for a variant.")
    fusion_prompt: Prompt = bundled("fuse.md", "seed", "other", description="The request for a fusion.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    @model_validator(mode="after")
    def _makes_something(self) -> Self:
        if not (self.samples or (self.partner and self.fusions)):
            raise ValueError("ask for some `samples`, or give a `partner` and some `fusions`")
        return self

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        seed, other = row[self.problem], row[self.partner] if self.partner else None
        changes = ctx.random().sample(self.changes, len(self.changes)) * self.samples
        asks = [("variant", n, self.prompt(row, seed=seed, change=changes[n])) for n in range(self.samples)]
        asks += [("fusion", n, self.fusion_prompt(row, seed=seed, other=other)) for n in range(self.fusions) if other]
        replies = await draw_each(lambda at: ctx.model.ask(asks[at][2], sample=asks[at][1]), range(len(asks)))
        seen = {_squeezed(seed), _squeezed(other or ""), ""}
        for (method, _, _), reply in zip(asks, replies, strict=True):
            if isinstance(reply, Fail):
                yield reply
            elif _squeezed(problem := _HEADING.sub("", reply)) in seen:
                yield Drop("not_new", problem=problem)
            else:
                seen.add(_squeezed(problem))
                yield row | {self.output: problem} | ({self.method: method} if self.method else {})


def _squeezed(problem: str) -> str:
    return "".join(problem.casefold().split())
