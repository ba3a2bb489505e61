"""Paraphrases: rows whose embeddings are close.

A small dataset is compared pair by pair. A large one is cut into overlapping cells around k-means centres,
as in SemDeDup, and compared within each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from dataprep import Embedder, Gathered, in_thread
from dataprep_text.dedup.matches import Array, Matches

ALL_PAIRS_ROWS = 20_000
CELLS_PER_ROW = 3
_BLOCK = 512
_PIECE_CHARS = 400
_ROUNDING = 1e-5


class Meanings(NamedTuple):
    vectors: Array
    guards: Array


async def embed(texts: list[str], guards: list[int], embedder: Embedder) -> Meanings:
    blank = [not text.strip() for text in texts]
    vectors = await _whole(["empty" if none else text for text, none in zip(texts, blank, strict=True)], embedder)
    # Servers refuse a blank text, and a tokenizer may read all emoji alike: these match only their copies.
    exact = (none or not any(map(str.isalnum, text)) for text, none in zip(texts, blank, strict=True))
    guards = [
        xxhash.xxh3_64_intdigest(t.strip().encode()) if e else g for t, g, e in zip(texts, guards, exact, strict=True)
    ]
    return Meanings(vectors.astype(np.float16), np.array(guards, np.uint64))


async def _whole(texts: list[str], embedder: Embedder) -> Array:
    """A text that the model would cut short gets the mean of its pieces, or a shared opening would make duplicates."""
    embedded = await embedder.embed(texts)
    vectors = np.array(embedded.vectors, np.float32)
    long = [number for number, cut in enumerate(embedded.truncated or ()) if cut and len(texts[number]) > 1]
    if long:
        counts = [len(texts[number]) // _PIECE_CHARS + 2 for number in long]
        pieces = [
            texts[number][len(texts[number]) * piece // count : len(texts[number]) * (piece + 1) // count]
            for number, count in zip(long, counts, strict=True)
            for piece in range(count)
        ]
        vectors[long] = _unit(np.add.reduceat(await _whole(pieces, embedder), np.cumsum(counts) - counts))
    return vectors


def _unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float32)
    unit: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


async def paraphrases(features: Iterable[Meanings], existing: int, data: Gathered, threshold: float) -> Matches:
    path = data.scratch / "vectors"
    guards = await in_thread(_spill, features, path)

    def read(rows: Array | slice) -> Array:
        return np.array(np.memmap(path, np.float16, "r").reshape(len(guards), -1)[rows])

    cells: list[Array] = [np.arange(len(guards))]
    if len(guards) > ALL_PAIRS_ROWS:
        count = int(len(guards) ** 0.5)
        sample = np.random.default_rng(0).choice(len(guards), min(len(guards), 30 * count), replace=False)
        centres = await in_thread(_centres, read(sample), count)
        blocks = ((read(slice(start, start + 16 * _BLOCK)), centres) for start in range(0, len(guards), 16 * _BLOCK))
        nearest = np.concatenate(await data.map(_nearest, blocks)).ravel()
        cells = np.split(np.argsort(nearest, kind="stable") // CELLS_PER_ROW, np.cumsum(np.bincount(nearest))[:-1])

    def calls() -> Iterator[tuple[Any, ...]]:
        return ((rows, read(rows), guards[rows], existing, threshold) for rows in cells if len(rows))

    rows, originals, similarities = map(np.concatenate, zip(*await data.map(_within, calls()), strict=True))
    matches = Matches.none(len(guards))
    for pair in np.lexsort((originals, rows)):
        # A row that one cell keeps may be dropped in another, and is then no original.
        if matches.originals[rows[pair]] < 0 and matches.originals[originals[pair]] < 0:
            matches.originals[rows[pair]], matches.similarities[rows[pair]] = originals[pair], similarities[pair]
    return matches


def _spill(features: Iterable[Meanings], path: Path) -> Array:
    guards = []
    with path.open("wb") as file:
        for part in features:
            file.write(part.vectors.tobytes())
            guards.append(part.guards)
    return np.concatenate(guards)


def _centres(sample: Array, count: int) -> Array:
    sample = _unit(sample)
    centres = sample[:count]
    for _ in range(5):
        sums = centres.copy()
        for block in np.array_split(sample, len(sample) // _BLOCK + 1):
            np.add.at(sums, (block @ centres.T).argmax(axis=1), block)
        centres = _unit(sums)
    return centres


def _nearest(vectors: Array, centres: Array) -> Array:
    return np.argpartition(vectors.astype(np.float32) @ centres.T, -CELLS_PER_ROW)[:, -CELLS_PER_ROW:].astype(np.int32)


def _within(rows: Array, vectors: Array, guards: Array, existing: int, threshold: float) -> tuple[Array, Array, Array]:
    """In one cell: the rows that are close to an earlier kept row, those rows, and the similarities."""
    vectors, kept, count = _unit(vectors), np.empty(len(rows), np.int64), 0
    originals, similarities = np.full(len(rows), -1), np.zeros(len(rows), np.float32)
    for start in range(0, len(rows), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(rows)))
        # Kept rows' vectors move to the front, so that each block meets those and itself in one product.
        end = count + len(block)
        vectors[count:end], kept[count:end] = vectors[block], block
        scores, alive = vectors[count:end] @ vectors[:end].T, np.ones(end, np.bool_)
        scores[:, count:] = np.tril(scores[:, count:], -1)
        for at in np.flatnonzero((scores.max(axis=1) >= threshold - _ROUNDING) & (rows[block] >= existing)):
            close = np.flatnonzero(scores[at] >= threshold - _ROUNDING)
            close = close[alive[close] & (guards[kept[close]] == guards[block[at]])]
            if len(close):
                best = close[scores[at, close].argmax()]
                originals[block[at]], similarities[block[at]] = kept[best], min(scores[at, best], 1)
                alive[count + at] = False
        staying = count + np.flatnonzero(alive[count:])
        end = count + len(staying)
        vectors[count:end], kept[count:end], count = vectors[staying], kept[staying], end
    dropped = originals >= 0
    return rows[dropped], rows[originals[dropped]], similarities[dropped]
