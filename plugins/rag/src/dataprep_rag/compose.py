"""Making questions deeper or wider."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt

from dataprep import (
    Context,
    Drop,
    Location,
    ModelName,
    Prompt,
    Reply,
    Role,
    Row,
    Transform,
    bundled,
)
from dataprep.words import words
from dataprep_rag.facts import COLUMNS, NextFact, checked_hop
from dataprep_rag.hops import Hop, columns, fault, hops_of, link_fault, names, says, wording
from dataprep_rag.searching import SearchesInput

if TYPE_CHECKING:
    from dataprep_rag.corpus import Passage

_NUMBER_OR_DATE = re.compile(r"^\W*\d|\b\d{4}\W*$")
_SEARCHED = 20


class Merged(Reply):
    description: str = ""
    question: str


class Joined(Reply):
    question: str
    answer: str


class _Grows(SearchesInput, Transform):
    tries: PositiveInt = Field(2, description="The most retrieved passages to try for each hop.")
    keep: bool = Field(False, description="Pass on a row that cannot grow as it is, instead of dropping it.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    def named(self, *roles: Role) -> dict[Location, Any]:
        return super().named(*roles) | {(name,): name for name in COLUMNS if Role.REWRITES in roles}

    def template_reads(self) -> Iterator[tuple[Location, str]]:
        yield from super().template_reads()
        yield from (((), name) for name in COLUMNS)

    async def unused(self, query: str, hops: list[Hop], ctx: Context) -> Iterator[Passage]:
        used = {wording(hop.text) for hop in hops}
        (hits,) = await self.search([query], _SEARCHED, ctx)
        return (passage for passage, _ in hits if wording(passage.text) not in used)

    def stuck(self, row: Row, why: Drop, ctx: Context) -> Row | Drop:
        ctx.metrics.count("not_grown", key=why.reason)
        return row if self.keep else why


class Deepen(_Grows):
    """Make a question deeper: its answer becomes a bridge to a retrieved passage, which gives the next hop.

    A chain grows until it has `hops` hops or finds no more; one of fewer than `min_hops` is dropped. Its `type`
    is `bridge`.
    """

    hops: int = Field(2, ge=2, le=4, description="The most hops.")
    min_hops: int = Field(2, ge=2, le=4, description="The fewest hops.")
    prompt: Prompt = bundled("next_hop.md", "passage", "bridge", description="Asks for the next hop.")
    merge_prompt: Prompt = bundled("merge.md", "inner", "bridge", "outer", description="Makes two questions one.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        if row["type"] not in ("single", "bridge"):
            return self.stuck(row, Drop("not_a_chain"), ctx)
        hops, question, why = hops_of(row["hops"]), row["question"], Drop("too_few_hops")
        while len(hops) < max(self.hops, self.min_hops):
            hop = await self._next(row, hops, ctx)
            if isinstance(hop, Drop):
                why = hop
                break
            prompt = self.merge_prompt(row, inner=question, bridge=hops[-1].answer, outer=hop.question)
            merged = (await ctx.model.ask(prompt, Merged)).question.strip()
            if found := Drop("broken_chain") if "___" in merged else fault("bridge", merged, names(hop), [*hops, hop]):
                why = Drop(found.reason, question=merged)
                break
            question, hops = merged, [*hops, hop]
        if len(hops) < self.min_hops:
            return self.stuck(row, why, ctx)
        ctx.metrics.count("hops", key=str(len(hops)))
        return row | columns("bridge", question, hops[-1].answer, hops[-1].aliases, hops)

    async def _next(self, row: Row, hops: list[Hop], ctx: Context) -> Hop | Drop:
        bridge = hops[-1]
        # Two passages that share a year or a count are not about the same thing.
        if _NUMBER_OR_DATE.search(bridge.answer):
            return Drop("no_bridge", why="the answer is a number or a date")
        about = [p for p in await self.unused(bridge.answer, hops, ctx) if says(p.searched, names(bridge))]
        about.sort(key=lambda passage: not says(passage.title, names(bridge)))
        why = Drop("no_bridge", why="no other passage mentions the answer")
        for passage in about[: self.tries]:
            fact = await ctx.model.ask(self.prompt(row, passage=passage.searched, bridge=bridge.answer), NextFact)
            hop = checked_hop(fact, passage.title, passage.text, passage.source)
            found = hop if isinstance(hop, Drop) else link_fault(hops, hop) or hop
            if isinstance(found, Hop):
                return found
            why = found
        return why


def _peer(passage: Passage, first: Hop) -> bool:
    """Whether it is about another subject. A passage about the first hop's answer leads deeper, not wider."""
    return not passage.title or wording(passage.title) not in map(wording, [first.title, *names(first)])


class Widen(_Grows):
    """Make a one-hop question wider: find a like fact in another passage, then compare or combine the two."""

    kind: Literal["comparison", "combination"] = Field("comparison", description="The row's new `type`.")
    prompt: Prompt = bundled("like_fact.md", "passage", "asked", description="Asks for the second fact.")
    merge_prompt: Prompt = bundled("widen.md", "first", "second", "kind", description="Makes two facts one question.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        if row["type"] != "single":
            return self.stuck(row, Drop("not_one_hop"), ctx)
        first, why = hops_of(row["hops"])[0], Drop("no_related_passage")
        others = (p for p in await self.unused(first.passage, [first], ctx) if _peer(p, first))
        for passage in islice(others, self.tries):
            fact = await ctx.model.ask(self.prompt(row, passage=passage.searched, asked=first.question), NextFact)
            second = checked_hop(fact, passage.title, passage.text, passage.source)
            if isinstance(second, Hop) and words(second.question) != words(first.question):
                both = await ctx.model.ask(self.merge_prompt(row, first=first, second=second, kind=self.kind), Joined)
                question, answer = both.question.strip(), both.answer.strip()
                if not (found := fault(self.kind, question, [answer], [first, second])):
                    return row | columns(self.kind, question, answer, [], [first, second])
                why = Drop(found.reason, question=question)
            else:
                why = second if isinstance(second, Drop) else Drop("same_fact")
        return self.stuck(row, why, ctx)
