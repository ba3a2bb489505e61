"""The mechanical check of an answer against its source."""

from __future__ import annotations

import re
from typing import Any

from pydantic import Field

from dataprep import Check, Context, Drop, Expression, ReadsText, Row
from dataprep.words import words
from dataprep_knowledge.blocks import headings_of
from dataprep_knowledge.support import overlap, quoted, unsupported_names, unsupported_numbers
from dataprep_knowledge.swaps import swapped

_SOUGHT = re.compile(r"\b(?:what|which|how) \w+ (?:do|does|did|is|are|was|were|has|have|can)\b", re.IGNORECASE)
"""The kind of thing asked for, as in "what temperature does", which the evidence need not name."""


class Ground(Check):
    """Keep answers that their source supports, as far as a machine can tell without a model.

    The evidence must be a quote from the source. The answer's numbers and names must be in the source, and
    not stand where it has others. Enough of the answer's words must be in the evidence. A number that the answer
    computes counts as unsupported.
    """

    batch_rows = 256

    column: ReadsText = Field("text", description="The source: the chunk that the question was written from.")
    question: ReadsText = Field("question", description="The question.")
    answer: ReadsText = Field("answer", description="The answer.")
    evidence: ReadsText | None = Field("evidence", description="The quote. With null, the whole source is evidence.")
    min_overlap: float = Field(0.25, ge=0, le=1, description="The share of the answer's words that the evidence has.")
    min_question_overlap: float = Field(0, ge=0, le=1, description="The same, for the question's words.")
    scenario: Expression | None = Field(
        None, description="True for rows whose question sets up a case, so that its numbers and names may be used."
    )

    def check(self, row: Row, ctx: Context) -> Drop | None:
        answer, source = row[self.answer], row[self.column]
        evidence = row[self.evidence] if self.evidence else source
        if not words(answer):
            return Drop("empty")
        if self.evidence and not quoted(evidence, source):
            return Drop("evidence_not_found")
        given = row[self.question] if self.scenario and self.scenario(row) else ""
        # A chunk's headings are part of what it says, though only a section's first chunk holds them.
        stated = "\n".join([source, given, *headings_of(row)])
        if missing := unsupported_numbers(answer, stated):
            return Drop("unsupported_number", numbers=missing)
        if missing := unsupported_names(answer, stated):
            return Drop("unsupported_name", names=missing)
        # A case puts its own numbers and names where the source has others.
        for kind, found, instead in () if given else swapped(answer, stated):
            details: dict[str, Any] = {f"{kind}s": [found], "source_has": instead}
            return Drop(f"unsupported_{kind}", **details)
        share = overlap(answer, f"{evidence}\n{given}")
        if self.evidence and not given:
            # Repeating the question pads an answer with supported words. What it adds must be supported too.
            share = min(share, overlap(answer, evidence, beyond=row[self.question]))
        ctx.metrics.observe("overlap", share)
        if share < self.min_overlap:
            return Drop("unsupported_wording", overlap=round(share, 2))
        if (
            self.min_question_overlap
            and overlap(_SOUGHT.sub("", row[self.question]), evidence) < self.min_question_overlap
        ):
            return Drop("question_off_evidence")
        return None
