"""Asking a model for the sources that prose implies, and keeping only what the document bears out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from dataprep import Drop, Fail, Model, Prompt, Reply, Row
from dataprep.sampling import draw_each
from dataprep_lineage import cues, names
from dataprep_lineage.graph import Edge, Relation
from dataprep_lineage.mentions import NO_NAME
from dataprep_lineage.passages import front_matter, passages

EXCERPT_CHARS = 6000
_JOINING = {"and", "for", "in", "of", "on", "the", "to", "with"}


class Mentioned(Reply):
    evidence: str = Field(max_length=1000)
    name: str = Field(max_length=100)
    role: Literal["source", "evaluation", "baseline", "model"]
    relation: Relation
    confidence: float = Field(ge=0, le=1)


class Mentions(Reply):
    mentions: list[Mentioned] = Field(max_length=40)


def excerpts(text: str) -> Iterator[str]:
    """The document in pieces, less its code and its sections on results, usage and citations."""
    held = ""
    for passage in passages(front_matter(text)[1]):
        if passage.kind != "code" and cues.of_headings(passage.headings) >= 0:
            held += passage.text + "\n"
        while len(held) > EXCERPT_CHARS:
            cut = held.rfind("\n", 0, EXCERPT_CHARS) + 1 or EXCERPT_CHARS
            yield held[:cut]
            held = held[cut:]
    if held:
        yield held


def _is_prose(name: str) -> bool:
    """A weak model gives a whole clause as a name, which is then found in the text as a true name is."""
    plain = [word for word in name.split() if word.isalpha() and word.islower() and word not in _JOINING]
    return bool(NO_NAME.fullmatch(name)) or (" " in name and bool(plain)) or name.endswith((".", "。"))


def checked(target: str, text: str, said: Mentioned) -> Edge | Drop:
    name = re.sub(r"(?i)^the | (data ?set|corpus)$", "", said.name.strip())
    source = names.canonical(name)
    details: Row = {"named": said.name, "evidence": said.evidence}
    found = re.search(r"\s+".join(map(re.escape, said.evidence.split())), text)
    if not found or not found[0]:
        return Drop("quote_not_found", **details)
    spelled = names.key(name)
    if not spelled or spelled not in names.key(text.replace("/", " ")):
        return Drop("name_not_found", **details)
    before, named, after = found[0].lower().partition(name.lower())
    against = named and cues.of_wording(before, after) < 0
    other_dataset = spelled != names.key(target) and not cues.MODEL.search(source) and not _is_prose(source)
    if said.role != "source" or against or not other_dataset:
        return Drop("not_a_source", **details)
    # A model's word alone adds no dataset to a graph unless the quote names it and it has an id.
    sure = "/" in source and spelled in names.key(found[0].replace("/", " "))
    return Edge(target, source, said.relation, min(said.confidence, 0.9 if sure else 0.55), found[0], found_by="model")


async def sources(target: str, text: str, model: Model, prompt: Prompt, row: Row) -> list[Edge | Drop | Fail]:
    pieces = list(excerpts(text))

    async def ask(number: int) -> Mentions:
        return await model.ask(prompt(row, target=target, excerpt=pieces[number]), Mentions, temperature=0)

    results: list[Edge | Drop | Fail] = []
    for reply in await draw_each(ask, range(len(pieces))):
        results += [reply] if isinstance(reply, Fail) else [checked(target, text, said) for said in reply.mentions]
    return results
