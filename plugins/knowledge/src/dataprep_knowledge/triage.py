"""Deciding which chunks are worth a model's time."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal

import regex
from pydantic import Field

from dataprep import Check, Context, Drop, ModelName, Operator, Prompt, ReadsText, Reply, Row, bundled
from dataprep.words import sentences, words
from dataprep_knowledge.blocks import body_of, headings_of
from dataprep_knowledge.rules import Ruled

_LEADER = re.compile(r"(?:\. ?){4}\s*+[\divx-]+\W*$")
_ENTRY = re.compile(r"[^\W\d],? ?\d+(?:[-–, ]{1,2}\d+)*+$")
_LINK = re.compile(r"(?:[-*+] +)?(?:\[[^\]]*+\]\([^)]*+\)[\s|·]*|https?://\S+)+$")
_CITATION = re.compile(r"(?:[-*+]|\d+\.) .*\b(?:ISBN [\d-]{10}|doi:10\.)")
_SIGNS = regex.compile(r"[^\p{L}\p{M}\p{N}\s|]")


class Verdict(Reply):
    reason: str
    verdict: Literal["knowledge", "navigation", "index", "exercises", "noise", "too_little_content"]


class Triage(Ruled, Check):
    """Skip chunks that teach nothing: `navigation`, `index`, `exercises`, `noise` or `too_little_content`.

    Headings and the shape of the text decide, at no cost. With `model`, it also reads the chunks that they keep.
    """

    batch_rows = 256

    column: ReadsText = Field("text", description="The chunk. Its `headings` are used if the row has them.")
    model: ModelName | None = Field(None, description="The entry of `models` that gives a second opinion.")
    prompt: Prompt = bundled("triage.md", "passage")

    def specialised(self) -> Operator:
        return _WithModel.model_construct(None, **self.__dict__) if self.model else self

    def check(self, row: Row, ctx: Context) -> Drop | None:
        if reason := self.ruling.coverage.skipped_as(headings := headings_of(row)):
            return Drop(reason, heading=headings[-1])
        body = body_of(row[self.column])
        lines = [line.strip() for line in body.split("\n") if line.strip()]
        if len(words(body)) < self.ruling.coverage.min_words or not lines:
            return Drop("too_little_content")
        if len(lines) > 3 and _mostly(lines, lambda line: _LEADER.search(line) or _LINK.match(line)):
            return Drop("navigation")
        if len(lines) > 9 and _mostly(lines, lambda line: len(line) < 90 and ":" not in line and _ENTRY.search(line)):
            return Drop("index")
        if _mostly(lines, _CITATION.match):
            return Drop("index")
        if _mostly(sentences(body), lambda sentence: sentence.rstrip().endswith(("?", "？"))):
            return Drop("exercises")
        return Drop("noise") if len(_SIGNS.findall(body)) > len(body) * 0.4 else None


class _WithModel(Triage):
    async def check(self, row: Row, ctx: Context) -> Drop | None:  # type: ignore[override]
        if skipped := super().check(row, ctx):
            return skipped
        reply = await ctx.model.ask(self.prompt(row, passage=row[self.column]), Verdict, temperature=0)
        return None if reply.verdict == "knowledge" else Drop(reply.verdict, rationale=reply.reason)


def _mostly(parts: list[str], test: Callable[[str], object]) -> bool:
    """By length, so that a few short lines do not outweigh a paragraph."""
    return sum(len(part) for part in parts if test(part)) > 0.6 * sum(map(len, parts))
