"""Questions and answers straight from a chunk."""

from __future__ import annotations

from collections.abc import AsyncIterator

from pydantic import Field

from dataprep import Context, Drop, Fail, Generator, ModelName, Prompt, ReadsText, Reply, Row, Writes, bundled
from dataprep.sampling import draw_each
from dataprep.words import token_f1, words
from dataprep_knowledge.blocks import body_of, headings_of
from dataprep_knowledge.splitting import Splitter

_SAME_QUESTION = 0.85
_FOCUS_WORDS = 8


class FromChunk(Generator):
    column: ReadsText = Field("text", description="The chunk.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    def passage(self, row: Row) -> dict[str, str]:
        """What a prompt is told of the chunk. Its place is left out, so that moving it costs no request."""
        return {"passage": row[self.column], "topic": " > ".join(headings_of(row))}


class Pair(Reply):
    # The limits stop a small model that rambles, without a token limit too low for one that reasons.
    evidence: str = Field(max_length=1200)
    question: str = Field(max_length=400)
    answer: str = Field(max_length=800)


class Ask(FromChunk):
    """Write questions about a chunk, each with its answer and a quote as evidence.

    Each request asks about another few sentences, so that the questions cover the chunk, and a small model has
    one thing to do. Follow it with `knowledge.ground` and `knowledge.lint`.
    """

    focus_chars: int = Field(400, ge=50, description="About the most text that one question is asked about.")
    question: Writes = Field("question", description="The question.")
    answer: Writes = Field("answer", description="The answer.")
    evidence: Writes = Field("evidence", description="The words of the chunk that give the answer.")
    prompt: Prompt = bundled("ask.md", "passage", "topic", "focus")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        splitter = Splitter(self.focus_chars, self.focus_chars // 4, longest_sentence=4 * self.focus_chars)
        pieces = splitter.split(body_of(row[self.column]))
        focuses = [piece.text for piece in pieces if len(words(piece.text)) >= _FOCUS_WORDS]

        async def draw(number: int) -> Pair:
            return await ctx.model.ask(self.prompt(row, **self.passage(row), focus=focuses[number]), Pair)

        asked: list[list[str]] = []
        for pair in await draw_each(draw, range(len(focuses))):
            if isinstance(pair, Fail):
                yield pair
                continue
            child = row | {getattr(self, name): value.strip() for name, value in pair}
            wording = words(pair.question)
            repeated = any(token_f1(wording, earlier) >= _SAME_QUESTION for earlier in asked)
            yield Drop("duplicate", row=child) if repeated else child
            asked.append(wording)
        if not focuses:
            yield Drop("too_little_content")
