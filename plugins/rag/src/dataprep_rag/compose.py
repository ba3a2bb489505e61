"""Writing questions: of one hop, then deeper or wider."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt

from dataprep import (
    Context,
    Drop,
    Generator,
    Location,
    ModelName,
    Prompt,
    ReadsText,
    Reply,
    Role,
    Row,
    Transform,
    bundled,
)
from dataprep.shapes import record
from dataprep.words import words
from dataprep_rag.hops import Hop, columns, fault, hop_fault, hops_of, link_fault, names, says, wording
from dataprep_rag.searching import SearchesInput

if TYPE_CHECKING:
    from dataprep_rag.corpus import Passage

_COLUMNS = ("type", "question", "answer", "aliases", "hops")
_NUMBER_OR_DATE = re.compile(r"^\W*\d|\b\d{4}\W*$")
_FILLERS = frozenset({"the", "and", "was", "who", "which", "that", "for", "her", "his", "its", "are", "name"})
# The prompts call their text a passage, so that is the word that a model points to it with.
_POINTS_AT_PASSAGE = re.compile(r"\b(?:[Tt]he|[Tt]his)(?: given| above)? passage\b(?! (?:of|to|between|through)\b)")
_SEARCHED = 20
_MAX_ANSWER_WORDS = 12


class Fact(Reply):
    question: str
    answer: str
    aliases: list[str] = Field(max_length=3)


class Question(Reply):
    question: str


class Joined(Question):
    answer: str


def _hop(fact: Fact, title: str, text: str, source: str) -> Hop | Drop:
    answer = fact.answer.strip()
    hop = Hop(fact.question.strip(), answer, text, title=title, source=source)
    if len(words(answer)) > _MAX_ANSWER_WORDS:
        return Drop("answer_too_long", question=hop.question, answer=answer)
    if _POINTS_AT_PASSAGE.search(hop.question):
        return Drop("leans_on_document", question=hop.question)
    hop.aliases = _aliases(fact, hop.passage)
    return hop_fault(hop) or (Drop("unclear_subject", question=hop.question) if _vague(hop) else hop)


def _vague(hop: Hop) -> bool:
    """As "What is the name of the film?" is: it shares no word with the title, and hardly any with the text."""
    asked = {word for word in words(hop.question) if word not in _FILLERS and (len(word) > 2 or not word.isascii())}
    return asked.isdisjoint(words(hop.title)) and len(asked.intersection(words(hop.text))) < 2


def _aliases(fact: Fact, passage: str) -> list[str]:
    """Those that the passage has, spelled like the answer. A wrong alias would reward a wrong answer."""
    answer = words(fact.answer)
    kept = []
    for alias in dict.fromkeys(alias.strip() for alias in fact.aliases):
        short, long = sorted((words(alias), answer), key=len)
        initials = "".join(word[0] for word in long if word not in ("of", "the", "and", "for"))
        alike = (set(short) < set(long) and not re.fullmatch(r"\d+", "".join(short))) or "".join(short) == initials
        if alike and says(passage, [alias]) and not says(fact.question, [alias]):
            kept.append(alias)
    return kept


class Facts(Generator):
    """Write one-hop questions whose short answers are found in a passage.

    Each row gets `type` (`single`), `question`, `answer`, `aliases` and `hops`, which the other steps build on.
    """

    column: ReadsText = Field("text", description="The passage.")
    title: str | None = Field("title", description="The passage's title, if the row has one.")
    questions: PositiveInt = Field(2, description="The most questions for each passage.")
    prompt: Prompt = bundled("facts.md", "passage", "count")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    def named(self, *roles: Role) -> dict[Location, Any]:
        return super().named(*roles) | {(name,): name for name in _COLUMNS if Role.WRITES in roles}

    def identity(self, parent: Row, child: Row) -> Any:
        return child["question"], child["answer"]

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop]:
        title, text = str(row.get(self.title or "") or ""), row[self.column]
        facts = {"type": "array", "items": Fact.model_json_schema(), "maxItems": self.questions}
        shape = record(facts=facts)
        reply = await ctx.model.ask(self.prompt(row, passage=f"{title}\n{text}".strip(), count=self.questions), shape)
        seen = []
        for fact in reply["facts"]:
            hop = _hop(Fact.model_validate(fact), title, text, ctx.origin["source"])
            if isinstance(hop, Drop):
                yield hop
            elif words(hop.question) in seen:
                yield Drop("duplicate", question=hop.question)
            else:
                seen.append(words(hop.question))
                yield row | columns("single", hop.question, hop.answer, hop.aliases, [hop])
        if not reply["facts"]:
            yield Drop("no_facts")


class _Grows(SearchesInput, Transform):
    tries: PositiveInt = Field(2, description="The most retrieved passages to try for each hop.")
    keep: bool = Field(False, description="Pass on a row that cannot grow as it is, instead of dropping it.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    def named(self, *roles: Role) -> dict[Location, Any]:
        return super().named(*roles) | {(name,): name for name in _COLUMNS if Role.REWRITES in roles}

    def template_reads(self) -> Iterator[tuple[Location, str]]:
        yield from super().template_reads()
        yield from (((), name) for name in _COLUMNS)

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
            merged = (await ctx.model.ask(prompt, Question)).question.strip()
            if found := fault("bridge", merged, names(hop), [*hops, hop]):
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
            fact = await ctx.model.ask(self.prompt(row, passage=passage.searched, bridge=bridge.answer), Fact)
            hop = _hop(fact, passage.title, passage.text, passage.source)
            found = hop if isinstance(hop, Drop) else link_fault(hops, hop) or hop
            if isinstance(found, Hop):
                return found
            why = found
        return why


class Widen(_Grows):
    """Make a one-hop question wider: find a like fact in another passage, then compare or combine the two."""

    kind: Literal["comparison", "combination"] = Field("comparison", description="The row's new `type`.")
    prompt: Prompt = bundled("like_fact.md", "passage", "asked", description="Asks for the second fact.")
    merge_prompt: Prompt = bundled("widen.md", "first", "second", "kind", description="Makes two facts one question.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        if row["type"] != "single":
            return self.stuck(row, Drop("not_one_hop"), ctx)
        first, why = hops_of(row["hops"])[0], Drop("no_related_passage")
        others = (p for p in await self.unused(first.passage, [first], ctx) if not p.title or p.title != first.title)
        for passage in islice(others, self.tries):
            fact = await ctx.model.ask(self.prompt(row, passage=passage.searched, asked=first.question), Fact)
            second = _hop(fact, passage.title, passage.text, passage.source)
            if isinstance(second, Hop) and words(second.question) != words(first.question):
                both = await ctx.model.ask(self.merge_prompt(row, first=first, second=second, kind=self.kind), Joined)
                question, answer = both.question.strip(), both.answer.strip()
                if not (found := fault(self.kind, question, [answer], [first, second])):
                    return row | columns(self.kind, question, answer, [], [first, second])
                why = Drop(found.reason, question=question)
            else:
                why = second if isinstance(second, Drop) else Drop("same_fact")
        return self.stuck(row, why, ctx)
