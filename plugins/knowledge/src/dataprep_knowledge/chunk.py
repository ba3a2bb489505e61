"""The operator that cuts documents into chunks."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from dataprep import Context, Drop, Generator, ReadsText, Row, SideFile, Writes, digest
from dataprep_knowledge.rules import Ruled
from dataprep_knowledge.splitting import Splitter

_CHARS_PER_TOKEN = 16
"""More than any ordinary text has, so that longer spans need not be tokenised to be refused."""


class Chunk(Ruled, Generator):
    """Cut Markdown into chunks along its structure, each with its heading path and its place in the source.

    Long sections are split and short ones merged, but never with one that `rules` skips, such as the references.
    Tables and code stay whole where they fit, and every part of a longer table repeats its header. Editing a
    document changes only the chunks near the edit.
    """

    seeded = True

    column: ReadsText = Field("text", pattern=r"^[^.\[]+$", description="The Markdown. Each chunk takes its place.")
    max_chars: PositiveInt | None = Field(None, description="The longest chunk. 2000 unless `max_tokens` is given.")
    max_tokens: PositiveInt | None = Field(None, description="The most tokens in a chunk, as `tokenizer` counts.")
    tokenizer: str | None = Field(None, description="A model on the Hugging Face Hub, whose tokenizer counts.")
    tokenizer_file: SideFile | None = Field(None, description="A `tokenizer.json`, instead of `tokenizer`.")
    min_chars: NonNegativeInt | None = Field(
        None, description="A shorter section joins its neighbour. By default about a quarter of the limit."
    )
    chunk_id: Writes = Field("chunk_id", description="An id that lasts while the chunk's file and text do.")
    headings: Writes = Field("headings", description="The heading path of the section that fills most of the chunk.")
    place: Writes = Field("place", description="`file`, and the first and last of its `pages` and `lines`.")

    @model_validator(mode="after")
    def _can_count(self) -> Self:
        if bool(self.max_tokens) != bool(self.tokenizer or self.tokenizer_file):
            raise ValueError("`max_tokens` and a `tokenizer` or `tokenizer_file` go together")
        return self

    @cached_property
    def splitter(self) -> Splitter:
        limit = self.max_tokens
        longest = self.max_chars or (limit * _CHARS_PER_TOKEN if limit else 2000)
        shortest = min(longest // 4, limit or longest) if self.min_chars is None else self.min_chars
        if not limit:
            return Splitter(longest, shortest)
        count = _tokenizer(self.tokenizer_file or str(self.tokenizer)).encode
        return Splitter(longest, shortest, lambda text: len(count(text, add_special_tokens=False)) <= limit)

    def start(self, ctx: Context) -> None:
        self.splitter  # noqa: B018

    def columns_kept(self, columns: list[str]) -> list[str]:
        return [name for name in columns if name not in ("page_starts", "empty_pages")]

    def identity(self, parent: Row, child: Row) -> Any:
        return child[self.column]

    def rows(self, row: Row, ctx: Context) -> Iterator[Row | Drop]:
        text, starts = row[self.column], row.get("page_starts")
        # The last offset is the text's length. If another step changed the text, no page is better than a wrong one.
        paged = starts and starts[-1] == len(text)
        rest = {name: row[name] for name in self.columns_kept(list(row))}
        seen: Counter[str] = Counter()
        line, counted = 1, 0
        for piece in self.splitter.split(text, self.ruling.coverage.skipped_as):
            line += text.count("\n", counted, piece.start)
            counted = piece.start
            seen[piece.text] += 1
            ctx.metrics.observe("chars", len(piece.text))
            yield rest | {
                self.column: piece.text,
                self.chunk_id: digest((ctx.seed, piece.text, seen[piece.text]))[:16],
                self.headings: list(piece.headings),
                self.place: {
                    "file": ctx.origin["source"],
                    "pages": [bisect_right(starts, at) for at in (piece.start, piece.end - 1)]
                    if starts and paged
                    else None,
                    "lines": None if paged else [line, line + text.count("\n", piece.start, piece.end)],
                },
            }
        if not seen:
            yield Drop("no_text")


def _tokenizer(source: Path | str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(source)) if isinstance(source, Path) else Tokenizer.from_pretrained(source)
    # An embedder's tokenizer may come set to cut or pad every text to one length.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
