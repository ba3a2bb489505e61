"""Hashes of words and of runs of words. A word is what `dataprep.words.words` finds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dataprep_text.kernels.characters import DIGIT, LETTER, MARK, UNSPACED, WORD
from dataprep_text.kernels.folding import folded
from dataprep_text.kernels.jit import BASE, Array, kernel, mix


class Hashes(NamedTuple):
    """64-bit hashes of many texts. Those of text `i` are `values[offsets[i]:offsets[i + 1]]`."""

    values: Array
    offsets: Array

    def of(self, text: int) -> Array:
        return self.values[self.offsets[text] : self.offsets[text + 1]]


def word_hashes(texts: Sequence[str]) -> Hashes:
    """Each word's hash, without case, punctuation or differences of Unicode form."""
    return Hashes(*_words(*folded(texts)))


def ngram_hashes(words: Hashes, n: int, seeds: Array | None = None) -> Hashes:
    """A hash for each run of `n` words. A shorter text has one, for all of it.

    Texts with different `seeds` share no hash.
    """
    seeds = np.zeros(len(words.offsets) - 1, np.uint64) if seeds is None else seeds
    return Hashes(*_ngrams(words.values, words.offsets, n, seeds))


@kernel
def _words(codes: Array, bounds: Array, kinds: Array) -> tuple[Array, Array]:
    values, offsets, count = np.empty(len(codes) + 1, np.uint64), np.zeros(len(bounds), np.int64), np.uint64(0)
    for text in range(len(bounds) - 1):
        at, end = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        value = inside = np.uint64(0)
        while at < end:
            kind, code = kinds[codes[at]], np.uint64(codes[at])
            at += np.uint64(1)
            # Arithmetic, not a branch: the processor cannot guess where a word ends.
            spaced = np.uint64((kind & WORD != 0) & (kind & UNSPACED == 0))
            values[count] = value
            count += inside & ~spaced
            value, inside = (value * BASE + code) & -spaced, spaced
            if kind & UNSPACED and kind & (LETTER | DIGIT):
                while at < end and kinds[codes[at]] & MARK:
                    code = code * BASE + np.uint64(codes[at])
                    at += np.uint64(1)
                values[count] = code
                count += np.uint64(1)
        values[count] = value
        count += inside
        offsets[text + 1] = count
    for word in range(count):
        values[word] = mix(values[word])
    return values[:count], offsets


@kernel
def _ngrams(words: Array, bounds: Array, n: int, seeds: Array) -> tuple[Array, Array]:
    values, offsets, count = np.empty(len(words) + len(seeds), np.uint64), np.zeros(len(bounds), np.int64), 0
    for text in range(len(seeds)):
        own = words[bounds[text] : bounds[text + 1]]
        width = min(n, len(own))
        value, oldest = np.uint64(0), np.uint64(1)
        for at in range(width):
            value, oldest = value * BASE + own[at], oldest * BASE
        values[count] = mix(value ^ seeds[text])
        for at in range(len(own) - width):
            value = value * BASE + (own[at + width] - own[at] * oldest)
            values[count + at + 1] = mix(value ^ seeds[text])
        count += len(own) - width + 1
        offsets[text + 1] = count
    return values[:count], offsets
