"""Writing questions of one hop."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from typing import Any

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
    bundled,
)
from dataprep.shapes import record
from dataprep.words import words
from dataprep_rag.hops import Hop, columns, hop_fault, says

COLUMNS = ("type", "question", "answer", "aliases", "hops")
_FILLERS = frozenset({"the", "and", "was", "who", "which", "that", "for", "her", "his", "its", "are", "name"})
# The prompts call their text a passage, so that is the word that a model points to it with.
_POINTS_AT_PASSAGE = re.compile(r"\b(?:[Tt]he|[Tt]his)(?: given| above)? passage\b(?! (?:of|to|between|through)\b)")
_NAME = re.compile(r"(?<= )[A-Z][a-z]+(?: [A-Z][a-z]+\b)+")
_MAX_ANSWER_WORDS = 12


class Fact(Reply):
    question: str
    answer: str
    aliases: list[str] = Field(max_length=3)


class NextFact(Reply):
    # With the question first, a small model makes the subject its answer, or repeats the question that it was shown.
    answer: str
    question: str
    aliases: list[str] = Field(max_length=3)


def checked_hop(fact: Fact | NextFact, title: str, text: str, source: str) -> Hop | Drop:
    answer = fact.answer.strip()
    hop = Hop(fact.question.strip(), answer, text, title=title, source=source)
    if len(words(answer)) > _MAX_ANSWER_WORDS:
        return Drop("answer_too_long", question=hop.question, answer=answer)
    if _POINTS_AT_PASSAGE.search(hop.question):
        return Drop("leans_on_document", question=hop.question)
    # A small model borrows names from the prompt's examples.
    if not all(says(hop.passage, name.split()) for name in _NAME.findall(hop.question)):
        return Drop("unsupported_name", question=hop.question)
    hop.aliases = _aliases(fact, hop.passage)
    return hop_fault(hop) or (Drop("unclear_subject", question=hop.question) if _vague(hop) else hop)


def _vague(hop: Hop) -> bool:
    """As "What is the name of the film?" is: it shares no word with the title, and hardly any with the text."""
    asked = {word for word in words(hop.question) if word not in _FILLERS and (len(word) > 2 or not word.isascii())}
    return asked.isdisjoint(words(hop.title)) and len(asked.intersection(words(hop.text))) < 2


def _aliases(fact: Fact | NextFact, passage: str) -> list[str]:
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
        return super().named(*roles) | {(name,): name for name in COLUMNS if Role.WRITES in roles}

    def identity(self, parent: Row, child: Row) -> Any:
        return child["question"], child["answer"]

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop]:
        title, text = str(row.get(self.title or "") or ""), row[self.column]
        facts = {"type": "array", "items": Fact.model_json_schema(), "maxItems": self.questions}
        shape = record(facts=facts)
        reply = await ctx.model.ask(self.prompt(row, passage=f"{title}\n{text}".strip(), count=self.questions), shape)
        seen = []
        for fact in reply["facts"]:
            hop = checked_hop(Fact.model_validate(fact), title, text, ctx.origin["source"])
            if isinstance(hop, Drop):
                yield hop
            elif words(hop.question) in seen:
                yield Drop("duplicate", question=hop.question)
            else:
                seen.append(words(hop.question))
                yield row | columns("single", hop.question, hop.answer, hop.aliases, [hop])
        if not reply["facts"]:
            yield Drop("no_facts")
