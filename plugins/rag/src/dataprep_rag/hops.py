"""A hop, which is one fact from one passage, and the mechanical checks of a question built from hops."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from dataprep import Drop, Fail, Row
from dataprep.words import words


class Hop(msgspec.Struct):
    question: str
    answer: str
    text: str
    aliases: list[str] = []
    title: str = ""
    source: str = ""

    @property
    def passage(self) -> str:
        return f"{self.title}\n{self.text}" if self.title else self.text


def hops_of(value: Any) -> list[Hop]:
    try:
        hops = msgspec.convert(value, list[Hop])
    except msgspec.ValidationError as error:
        raise Fail("bad_hops", f"each hop needs `question`, `answer` and `text`: {error}") from None
    if not hops:
        raise Fail("bad_hops", "the row has no hop")
    return hops


def negatives_of(value: Any) -> list[Hop]:
    """Passages that answer nothing, as hops without a question."""
    return [Hop("", "", passage["text"], title=passage.get("title") or "") for passage in value]


def columns(kind: str, question: str, answer: str, aliases: list[str], hops: list[Hop]) -> Row:
    return {"type": kind, "question": question, "answer": answer, "aliases": aliases, "hops": msgspec.to_builtins(hops)}


def names(hop: Hop) -> list[str]:
    return [hop.answer, *hop.aliases]


@lru_cache(512)
def wording(text: str) -> str:
    """Its words, with a space on both sides of each. The same passages and answers are compared again and again."""
    return f" {' '.join(words(text))} "


def says(text: str, phrases: Iterable[str]) -> bool:
    """Whether the text has one of the phrases, as whole words. A Korean word may have a particle after it.

    >>> says("서울은 수도다", ["서울"]), says("Born in Paris.", ["the Paris"]), says("Parisian", ["Paris"])
    (True, True, False)
    """
    return any(map(wording(text).__contains__, filter(str.strip, map(_sought, phrases))))


@lru_cache(512)
def _sought(phrase: str) -> str:
    return re.sub(r"^ (?:the|an?)(?= \S)|(?<=[가-힣]) $", "", wording(phrase))


def hop_fault(hop: Hop) -> Drop | None:
    if not says(hop.passage, [hop.answer]):
        return Drop("answer_not_in_passage", question=hop.question, answer=hop.answer)
    if says(hop.question, names(hop)):
        return Drop("answer_leaked", question=hop.question, answer=hop.answer)
    return None


def link_fault(earlier: list[Hop], hop: Hop) -> Drop | None:
    """Whether `hop` goes on from the answer before it, to something that no earlier passage tells."""
    bridge = names(earlier[-1])
    if not (says(hop.question, bridge) and says(hop.passage, bridge)):
        return Drop("broken_chain", why="the hop is not about the answer before it", question=hop.question)
    if any(says(before.passage, [hop.answer]) for before in earlier):
        return Drop("broken_chain", why="an earlier passage has the hop's answer", question=hop.question)
    return None


def fault(kind: str, question: str, answers: list[str], hops: list[Hop]) -> Drop | None:
    """The first reason to drop a question that needs no model to see."""
    for hop in hops:
        if found := hop_fault(hop):
            return found
    if len({wording(hop.text) for hop in hops}) < len(hops):
        return Drop("broken_chain", why="two hops use one passage")
    if kind == "bridge":
        for number in range(1, len(hops)):
            if found := link_fault(hops[:number], hops[number]):
                return found
        if not says(answers[0], names(hops[-1])):
            return Drop("broken_chain", why="the answer is not the last hop's")
    for hop in hops[:-1] if kind in ("bridge", "single") else hops:
        if says(question, names(hop)):
            return Drop("reveals_intermediate", revealed=hop.answer)
    # A comparison names the things that it chooses between.
    return Drop("answer_leaked") if kind != "comparison" and says(question, answers) else None
