"""Steps that read final answers, and call no model."""

from __future__ import annotations

from pydantic import Field, PositiveFloat

from dataprep import Check, Context, Drop, Marks, Operator, Reads, Row, Transform, Writes
from dataprep.chat import text_of
from dataprep_math.answers import as_text, final_answer, reference_answer
from dataprep_math.equality import plainly_equal, symbolically_equal


class ReadsAnswers(Operator):
    """A step that looks for a solution's final answer."""

    marked_only: bool = Field(
        False, description="Accept only an answer in a box or after a mark, not the last value of the last sentence."
    )

    def answer_in(self, solution: object) -> str | None:
        text = text_of(solution[-1:], ("assistant",)) if isinstance(solution, list) else as_text(solution)
        return final_answer(text, marked_only=self.marked_only)


class Compares(ReadsAnswers):
    """A step that compares answers."""

    timeout: PositiveFloat = Field(5, allow_inf_nan=False, description="Seconds for one comparison.")


class Verify(Compares, Check):
    """Keep rows whose final answer equals the reference answer."""

    batch_rows = 32

    response: Reads = Field("response", description="The worked solution, or a conversation that ends with it.")
    answer: Reads = Field("answer", description="The reference: an answer, or a solution that marks one.")

    def check(self, row: Row, ctx: Context) -> Drop | None:
        reference, found = reference_answer(row[self.answer]), self.answer_in(row[self.response])
        if found is None:
            return Drop("no_final_answer")
        if (same := plainly_equal(reference, found)) is None:
            try:
                same = ctx.timed(symbolically_equal, reference, found, timeout=self.timeout)
            except TimeoutError:
                return Drop("timeout", found=found, expected=reference)
        return None if same else Drop("wrong_answer", found=found, expected=reference)


class Extract(ReadsAnswers, Marks, Transform):
    """Write a solution's final answer to a column, as reinforcement learning needs. Drop rows that have none."""

    column: Reads = Field("solution", description="The worked solution, or a conversation that ends with it.")
    output: Writes = Field("answer", description="The answer, as text.")

    def apply(self, row: Row, ctx: Context) -> Row | Drop:
        row = row | {self.output: self.answer_in(row[self.column])}
        return Drop("no_final_answer", row=row) if row[self.output] is None else row
