"""Near copies: MinHash proposes pairs, and the Jaccard similarity of their n-grams decides."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from dataprep import Gathered, in_thread
from dataprep_text.buckets import links
from dataprep_text.dedup.matches import Array, Matches

_ROWS_PER_MAPPING = 1024
"""N-grams and signatures are mapped anew for so many rows, so that their pages do not pile up in memory."""


class Sketch(NamedTuple):
    keys: Array
    signature_bytes: Array
    ngrams: Array
    """The low half of each n-gram's hash. Signatures use the high half, so a false match needs both to collide."""
    sizes: Array


def sketch(texts: list[str], guards: list[int], ngram: int, permutations: int, threshold: float) -> Sketch:
    from dataprep_text.kernels import band_keys, ngram_hashes, signature_bytes, signatures, word_hashes

    words, seeds = word_hashes(texts), np.array(guards, np.uint64)
    for wordless in np.flatnonzero(np.diff(words.offsets) == 0):
        seeds[wordless] = xxhash.xxh3_64_intdigest(texts[wordless].strip().encode())
    ngrams = ngram_hashes(words, ngram, seeds)
    minima = signatures(ngrams, permutations)
    return Sketch(
        band_keys(minima, threshold), signature_bytes(minima), ngrams.values.astype(np.uint32), np.diff(ngrams.offsets)
    )


async def near_copies(sketches: Iterable[Sketch], existing: int, data: Gathered, threshold: float) -> Matches:
    joining = in_thread(_join, sketches, existing + len(data), data.scratch)
    # numba loads while that thread copies.
    from dataprep_text.kernels.confirm import confirm

    keys, offsets = await joining
    earlier, has_candidates = keys.view(np.int32), np.zeros(keys.shape[1], np.bool_)
    for first in range(0, len(keys), data.workers):
        bands = slice(first, first + data.workers)
        linked = await data.map(links, ((band,) for band in keys[bands]))
        for band, (rows, previous) in zip(earlier[bands], linked, strict=True):
            band[:] = -1
            band[rows], has_candidates[rows] = previous, True
    has_candidates[:existing] = False
    matches, compared = Matches.none(len(has_candidates)), np.full(len(has_candidates), -1, np.int32)

    def confirm_all(rows: Array) -> None:
        for start in range(0, len(rows), _ROWS_PER_MAPPING):
            ngrams = np.asarray(np.memmap(data.scratch / "ngrams", np.uint32, "r"))
            signatures = np.asarray(np.memmap(data.scratch / "signatures", np.uint8, "r")).reshape(len(compared), -1)
            some = rows[start : start + _ROWS_PER_MAPPING]
            confirm(some, earlier, signatures, ngrams, offsets, threshold, *matches, compared)

    # Sending a pair's n-grams to a worker would cost more than comparing them here.
    await in_thread(confirm_all, np.flatnonzero(has_candidates))
    return matches


def _join(sketches: Iterable[Sketch], rows: int, folder: Path) -> tuple[Array, Array]:
    """Every row's band keys, and where its n-grams lie in their file. Signature bytes go to a file too."""
    start, offsets = 0, np.zeros(rows + 1, np.int64)
    with (folder / "ngrams").open("wb") as ngrams, (folder / "signatures").open("wb") as signatures:
        for part in sketches:
            if not start:
                keys = np.empty((len(part.keys), rows), np.uint32)
            stop = start + len(part.sizes)
            keys[:, start:stop] = part.keys
            offsets[start + 1 : stop + 1] = offsets[start] + np.cumsum(part.sizes)
            ngrams.write(part.ngrams.data)
            signatures.write(part.signature_bytes.data)
            start = stop
    return keys, offsets
