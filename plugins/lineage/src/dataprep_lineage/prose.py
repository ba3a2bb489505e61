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
from dataprep_lineage.passages import front_matter, passages

EXCERPT_CHARS = 6000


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


def checked(target: str, text: str, said: Mentioned) -> Edge | Drop:
    source = names.canonical(said.name)
    details: Row = {"named": said.name, "evidence": said.evidence}
    found = re.search(r"\s+".join(map(re.escape, said.evidence.split())), text)
    if not found or not found[0]:
        return Drop("quote_not_found", **details)
    spelled = names.key(said.name)
    if not spelled or spelled not in names.key(text.replace("/", " ")):
        return Drop("name_not_found", **details)
    before, named, after = found[0].lower().partition(said.name.lower())
    against = named and cues.of_wording(before, after) < 0
    if said.role != "source" or against or cues.MODEL.search(source) or spelled == names.key(target):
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
