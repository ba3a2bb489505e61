"""Rules for the form of a worked solution."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from dataprep import Check, Context, Drop, ReadsText, Row
from dataprep.chat import after_reasoning
from dataprep_math.answers import boxed, final_answer

_TOKEN = re.compile(r"[A-Za-z]+|\d+|\S")
_RUN = 32
"""Long enough that the steps of a calculation, which share most of their terms, are not repeats."""


def repeated_share(text: str) -> float:
    """The share of the text's runs of 32 words, numbers and signs that have occurred before.

    >>> repeated_share("Wait, let me check. " * 100) > 0.9
    True
    """
    tokens = _TOKEN.findall(text)
    if len(tokens) < _RUN:
        return 0
    runs = set(zip(*(tokens[start:] for start in range(_RUN)), strict=False))
    return 1 - len(runs) / (len(tokens) - _RUN + 1)


class Quality(Check):
    """Drop solutions that are too short or too long, go round in circles, or do not mark a final answer."""

    column: ReadsText = Field("solution", description="The worked solution.")
    format: Literal["boxed", "marked", "any"] = Field(
        "marked", description="How the answer must be given: in a box, also after a mark such as `####`, or anyhow."
    )
    min_chars: NonNegativeInt = Field(20, description="The shortest solution, which keeps out bare answers.")
    max_chars: PositiveInt = Field(100_000, description="The longest solution, reasoning included.")
    max_repetition: float = Field(0.5, ge=0, le=1, description="The largest share of it that may repeat itself.")

    def check(self, row: Row, ctx: Context) -> Drop | None:
        text = row[self.column].strip()
        if not self.min_chars <= len(text) <= self.max_chars:
            return Drop("too_short" if len(text) < self.min_chars else "too_long", characters=len(text))
        if (share := repeated_share(text)) > self.max_repetition:
            return Drop("repetitive", share=round(share, 3))
        if self.format == "boxed" and not boxed(after_reasoning(text)):
            return Drop("not_boxed")
        return Drop("no_final_answer") if self.format == "marked" and not final_answer(text, marked_only=True) else None
