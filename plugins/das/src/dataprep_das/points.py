"""From rows to unit vectors: reading a value, drawing a sample, and embedding only what was drawn."""

from __future__ import annotations

import heapq
import itertools
import re
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep import Context, DataprepError, Fail, Row, Source, hash64, in_thread, lookup
from dataprep.chat import content_of, text_of

Vectors = NDArray[np.float32]
Point = str | Vectors
"""A text that is yet to be embedded, or a unit vector."""
CHUNK_ROWS = 4096
MEMORY_BYTES = 256 << 20
"""Larger sets of vectors are mapped from a temporary file."""
_WRITTEN_VECTOR = re.compile(r"\[\s*+(?=[^.]*+\.)(?:-?\d++(?:\.\d*+)?+(?:[eE][-+]?\d++)?+(?:[,\s]++|(?=]))){8,}+]")
"""CSV holds a vector as text, and embedding its digits would give a score that means nothing."""


def point_of(row: Row, column: str | None) -> Point:
    """The named column, or else the row's questions and answers together, or else its `text`."""
    try:
        value = lookup(row, column) if column else content_of(row)
    except Fail as error:
        hint = "" if column else "; set `column` to choose what is embedded"
        raise Fail(error.kind, f"{error.message}{hint}. It has {', '.join(row):.300}") from None
    if isinstance(value, str) and _WRITTEN_VECTOR.fullmatch(value):
        value = [float(number) for number in value[1:-1].replace(",", " ").split()]
    if isinstance(value, list) and value and not isinstance(value[0], dict):
        return _unit(value)
    if not isinstance(value, str | list):
        raise Fail("not_text", f"`{column}` is not text, messages or a vector")
    if not (text := text_of(value)).strip():
        raise Fail("empty", "there is no text to embed")
    return text


def _unit(numbers: list[Any]) -> Vectors:
    try:
        vector = np.frombuffer(array("d", numbers))
    except (TypeError, OverflowError):
        raise Fail("bad_vector", "the list is neither all numbers nor a conversation") from None
    largest = np.abs(vector).max()
    if not 0 < largest < np.inf:
        raise Fail("bad_vector", "the vector is zero or not finite, so it has no direction")
    scaled: NDArray[np.float64] = vector / largest
    return (scaled / np.sqrt(scaled @ scaled)).astype(np.float32)


def identity(point: Point) -> int:
    """Equal for copies, whatever their case and spacing."""
    return hash64(point.casefold().split()) if isinstance(point, str) else xxhash.xxh3_64_intdigest(point.tobytes())


@dataclass(frozen=True)
class Points:
    vectors: Vectors
    characters: NDArray[np.float32]
    """Each text's length; NaN for a row that came as a vector."""
    truncated: NDArray[np.float32]
    """1 for each text that the encoder cut; NaN where that is not known."""
    encoder: str | None

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, places: NDArray[np.intp]) -> Points:
        """The points at these rising places. A run of them is not copied."""
        run = len(places) and places[-1] - places[0] + 1 == len(places)
        part = slice(places[0], places[-1] + 1) if run else places
        return Points(self.vectors[part], self.characters[part], self.truncated[part], self.encoder)

    def about(self) -> dict[str, Any]:
        means = {name: float(getattr(self, name).mean(dtype=np.float64)) for name in ("truncated", "characters")}
        return {"sample": len(self)} | {name: None if np.isnan(mean) else mean for name, mean in means.items()}


async def embedded(points: Iterable[Point], ctx: Context, scratch: Path | None = None) -> Points:
    """One or more points as one array, in bounded memory."""
    remaining, width, encoder, notes = iter(points), 0, None, []
    chunk: list[Any]
    with tempfile.SpooledTemporaryFile(MEMORY_BYTES, dir=str(scratch) if scratch else None) as file:
        while chunk := await in_thread(list, itertools.islice(remaining, CHUNK_ROWS)):
            notes.append(np.full((2, len(chunk)), np.nan, np.float32))
            if texts := {place: point for place, point in enumerate(chunk) if isinstance(point, str)}:
                result, encoder = await ctx.embedder.embed(list(texts.values())), ctx.embedder.name
                notes[-1][0, list(texts)] = [len(text) for text in texts.values()]
                notes[-1][1, list(texts)] = result.truncated or np.nan
                for place, vector in zip(texts, result.vectors, strict=True):
                    chunk[place] = vector
            width = width or len(chunk[0])
            require_same_width(width, *map(len, chunk))
            file.write(np.stack(chunk).data)
        characters, truncated = np.concatenate(notes, axis=1)
        shape = (len(characters), width)
        if file.tell() > MEMORY_BYTES:
            file.flush()
            return Points(np.asarray(np.memmap(file, np.float32, "r", shape=shape)), characters, truncated, encoder)
        file.seek(0)
        return Points(np.frombuffer(file.read(), np.float32).reshape(shape), characters, truncated, encoder)


def require_same_width(*widths: int) -> None:
    if min(widths) != max(widths):
        raise DataprepError(
            f"vectors of {min(widths)} and of {max(widths)} numbers cannot be compared. "
            "The rows and the proxy must all come from one encoder."
        )


@dataclass
class Proxy:
    """The proxy's rows, and what is learnt about all of them while a sample is drawn."""

    source: Source
    column: str | None
    copies: Counter[int] = field(default_factory=Counter)
    drawn: list[int] = field(default_factory=list)
    """The `identity` of each point of the sample."""

    def points(self) -> Iterator[Point]:
        found = False
        for *_, point in self.source.map(lambda row, column: point_of(row, column or self.column)):
            yield point
            found = True
        if not found:
            raise DataprepError("the proxy has no rows.")

    def _sample(self, size: int | None, seed: int) -> Iterator[Point]:
        # Drawn by content, so that adding or moving a row leaves the rest of the sample, and its vectors, alone.
        def keyed() -> Iterator[tuple[int, int, Point]]:
            for point in self.points():
                self.copies[key := identity(point)] += 1
                yield hash64((seed, self.copies[key]), key), key, point

        for _, key, point in keyed() if size is None else heapq.nsmallest(size, keyed(), key=lambda entry: entry[0]):
            self.drawn.append(key)
            yield point

    async def sample(self, size: int | None, seed: int, ctx: Context, scratch: Path | None = None) -> Points:
        return await embedded(self._sample(size, seed), ctx, scratch)
