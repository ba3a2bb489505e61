"""The `text.dedup` step. Each method is a module, imported when it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal

import xxhash
from pydantic import Field

from dataprep import (
    BLOCK_BYTES,
    Context,
    DataprepError,
    Dataset,
    Drop,
    EmbedderName,
    Fail,
    Location,
    Marks,
    Operator,
    Reads,
    Role,
    Row,
    Source,
)
from dataprep.chat import text_of

if TYPE_CHECKING:
    from dataprep import Gathered
    from dataprep_text.dedup.matches import Matches

_SIGN = r"[+*/^<>=%×÷−≤≥≠&|√€£¥]|!(?:=|(?<=\d!))|#(?<=\w#)|-(?:(?<![^\W\d]{2}-)|(?![^\W\d]{2}))"
"""A sign of mathematics, code or currency. A hyphen between two words is none."""
_SIGNS = re.compile(_SIGN)
_NUMBERS_AND_SIGNS = re.compile(rf"\d+(?:[.,]\d+)*|{_SIGN}")
SHORT_CHARS = 120
"""In a text this short a sign is much of the meaning: `2+3` and `2*3` are different questions."""


class Dedup(Dataset, Marks):
    """Drop rows that repeat an earlier row, or a row of another dataset. The first copy stays.

    `exact` compares the text as it is. `minhash` compares sets of word n-grams, without case or punctuation,
    and confirms each candidate with the true Jaccard similarity. `semantic` compares embeddings. A row is
    dropped only for a row that is kept, which the reject names in `duplicate_of`.
    """

    default_models = {
        "embedder": {"backend": "local", "model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
    }

    column: Reads = Field("text", description="A text or a chat.")
    method: Literal["exact", "minhash", "semantic"] = Field("minhash", description="How rows are compared.")
    threshold: float | None = Field(
        None,
        ge=0.1,
        le=1,
        description="The least similarity of duplicates. By default 0.7 for `minhash` and 0.95 for `semantic`.",
    )
    roles: list[Literal["system", "user", "assistant", "tool"]] = Field(
        ["user"], min_length=1, description="Whose turns of a chat are compared. A chat with none is compared whole."
    )
    keep_number_variants: bool = Field(
        False, description="Rows are duplicates only if they have the same numbers and signs, in the same order."
    )
    against: Source | None = Field(None, description="An existing dataset, whose rows count as earlier rows.")
    against_column: str | None = Field(None, description="Its column. By default the same as `column`.")
    ngram: int = Field(5, ge=1, le=100, description="For `minhash`: the words in an n-gram.")
    permutations: int = Field(128, ge=64, le=512, description="For `minhash`: the length of a signature.")
    embedder: EmbedderName = Field("embedder", description="For `semantic`: the embedding model.")

    def specialised(self) -> Operator:
        return _Semantic.model_construct(**dict(self)) if self.method == "semantic" else self

    def named(self, *roles: Role) -> dict[Location, Any]:
        return {at: v for at, v in super().named(*roles).items() if at != ("embedder",) or self.method == "semantic"}

    def preflight(self) -> None:
        if self.against:
            next(self.against.values(self.against_column or self.column), None)

    def _text(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        return text_of(value, self.roles) or text_of(value, ("system", "user", "assistant", "tool"))

    def _guards(self, texts: list[str]) -> list[int]:
        """A number per text. Texts whose numbers differ are never duplicates."""
        if self.keep_number_variants:
            found = map(_NUMBERS_AND_SIGNS.findall, texts)
        else:
            found = map(_SIGNS.findall, (text if len(text) <= SHORT_CHARS else "" for text in texts))
        return [xxhash.xxh3_64_intdigest(" ".join(parts).encode()) if parts else 0 for parts in found]

    @cached_property
    def _least(self) -> float:
        return self.threshold or (0.95 if self.method == "semantic" else 0.7)

    def _describe(self, texts: list[str]) -> Any:
        if self.method == "exact":
            from dataprep_text.dedup.exact import digests

            return digests(texts)
        from dataprep_text.dedup.near import sketch

        return sketch(texts, self._guards(texts), self.ngram, self.permutations, self._least)

    def features(self, rows: list[Row], ctx: Context) -> Any:
        return self._describe([self._text(row[self.column]) for row in rows])

    def _existing(self, sources: list[str]) -> Iterator[list[str]]:
        """The texts of `against`, in batches. Their sources are added to the list."""
        texts: list[str] = []
        size = 0
        for _, source, value in self.against.values(self.against_column or self.column) if self.against else ():
            try:
                texts.append(self._text(value))
            except Fail as error:
                raise DataprepError(f"{source}: {error.message}") from None
            sources.append(source)
            size += len(texts[-1]) + 100
            if size >= BLOCK_BYTES:
                yield texts
                texts, size = [], 0
        if texts:
            yield texts

    async def _describe_all(self, batches: Iterator[list[str]], data: Gathered, ctx: Context) -> list[Any]:
        # Workers get the options without `against`, whose listing can be long.
        return await data.map(self.model_copy(update={"against": None})._describe, ((texts,) for texts in batches))

    async def _match(self, features: Iterator[Any], existing: int, data: Gathered) -> Matches:
        if self.method == "exact":
            from dataprep_text.dedup.exact import copies

            return copies(features)
        from dataprep_text.dedup.near import near_copies

        return await near_copies(features, existing, data, self._least)

    async def decide(self, data: Gathered, ctx: Context) -> Any:
        from dataprep_text.dedup.matches import Spill, Verdicts

        sources: list[str] = []
        batches, spill = self._existing(sources), Spill(data.scratch / "against")
        while described := await self._describe_all(islice(batches, 8 * data.workers), data, ctx):
            spill.extend(described)
        return Verdicts(await self._match(chain(spill, data.features()), len(sources), data), sources, data)

    def apply(self, row: Row, verdict: Sequence[Any] | None, ctx: Context) -> Drop | None:
        return Drop("duplicate", duplicate_of=verdict[0], similarity=verdict[1]) if verdict else None


class _Semantic(Dedup):
    async def _embed(self, texts: list[str], ctx: Context) -> Any:
        from dataprep_text.dedup.semantic import embed

        return await embed(texts, self._guards(texts), ctx.embedder)

    async def features(self, rows: list[Row], ctx: Context) -> Any:
        return await self._embed([self._text(row[self.column]) for row in rows], ctx)

    async def _describe_all(self, batches: Iterator[list[str]], data: Gathered, ctx: Context) -> list[Any]:
        return [await self._embed(texts, ctx) for texts in batches]

    async def _match(self, features: Iterator[Any], existing: int, data: Gathered) -> Matches:
        from dataprep_text.dedup.semantic import paraphrases

        return await paraphrases(features, existing, data, self._least)
