"""Operators that put passages beside a row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from dataprep import Batch, Context, Operator, Reads, ReadsText, Row, Writes
from dataprep_rag.hops import hops_of, names, says, wording
from dataprep_rag.searching import Searches, SearchesInDriver, SearchesInput

if TYPE_CHECKING:
    from dataprep_rag.index import Hits


class Retrieve(Searches):
    """Find the corpus rows that best match a query, by BM25, by vectors or by both.

    The index is built on first use and cached. BM25 handles Chinese, Japanese, Korean and Thai; `dense` needs an
    embedder that knows the language.
    """

    batch_rows = 256

    query: ReadsText = Field("question", description="What to search for.")
    k: PositiveInt = Field(5, description="The most rows to give.")
    output: Writes = Field("passages", description="The corpus rows, best first.")
    scores: Writes | None = Field(None, description="Their scores.")

    def specialised(self) -> Operator:
        return (_ByWords if self.method == "bm25" else _ByVectors).model_construct(None, **self.__dict__)

    def found(self, row: Row, hits: Hits) -> Row:
        ranked = list(hits)
        scores = {self.scores: [round(score, 4) for _, score in ranked]} if self.scores else {}
        return row | {self.output: [passage.row for passage, _ in ranked]} | scores


class _ByWords(Retrieve, Batch):
    def start(self, ctx: Context) -> None:
        self.index  # noqa: B018

    def batch(self, rows: list[Row], ctx: Context) -> list[Row]:
        self.count_corpus(ctx)
        return list(map(self.found, rows, self.index.search([row[self.query] for row in rows], None, self.k)))


class _ByVectors(Retrieve, SearchesInDriver, Batch):
    async def batch(self, rows: list[Row], ctx: Context) -> list[Row]:
        return list(map(self.found, rows, await self.search([row[self.query] for row in rows], self.k, ctx)))


class Negatives(SearchesInput, Batch):
    """Find hard negatives: passages that rank high for a question, and hold none of its hops' answers."""

    batch_rows = 256

    question: ReadsText = Field("question", description="The question.")
    hops: Reads = Field("hops", description="Its hops.")
    k: PositiveInt = Field(8, description="The most negatives to give.")
    output: Writes = Field("negatives", description="Each with its `title`, `text` and `source`, hardest first.")

    async def batch(self, rows: list[Row], ctx: Context) -> list[Row]:
        found = await self.search([row[self.question] for row in rows], 4 * self.k + 8, ctx)
        return [row | {self.output: self._negatives(row, hits)} for row, hits in zip(rows, found, strict=True)]

    def _negatives(self, row: Row, hits: Hits) -> list[Row]:
        hops = hops_of(row[self.hops])
        answers = [name for hop in hops for name in names(hop)]
        seen = {wording(hop.text) for hop in hops}
        negatives: list[Row] = []
        for passage, _ in hits:
            if (
                wording(passage.text) not in seen
                and not says(passage.text, answers)
                and not says(passage.title, answers)
            ):
                seen.add(wording(passage.text))
                negatives.append({"title": passage.title, "text": passage.text, "source": passage.source})
                if len(negatives) == self.k:
                    break
        return negatives
