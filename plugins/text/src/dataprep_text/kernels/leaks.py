"""Finding benchmark items inside longer texts.

Texts are compared as their letters and digits alone, so that no change of spacing or punctuation hides an
item. A character that is a whole syllable, as in Chinese, counts as two letters.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dataprep_text.kernels.characters import DENSE, UNSPACED, WORD
from dataprep_text.kernels.folding import folded
from dataprep_text.kernels.jit import BASE, Array, kernel, mix, table_size

RUN = 32
"""The letters in a run, about seven English words. Only whole runs count as overlap."""
WHOLE = 64
"""The fewest letters that must be found. An item with no more is matched whole."""
TINY = 12
"""An item with fewer letters, like `yes`, occurs by chance, so it matches only a text that is nothing else."""
TEMPLATE_ITEMS = 8
"""A run that more items share is the benchmark's wording, and says nothing of any one item."""


class Leak(NamedTuple):
    text: int
    item: int
    overlap: float
    """The share of the item's letters that the text has."""


class _Letters(NamedTuple):
    sums: Array
    """The rolling hash of all letters before each place, from which `_span` gets that of any stretch."""
    edges: Array
    """True at each place where a word starts or ends."""
    bounds: Array


class BenchmarkIndex:
    """Items to look for. A text leaks an item if it has at least `threshold` of it."""

    def __init__(self, items: Sequence[str], threshold: float = 0.5) -> None:
        self._powers = np.cumprod(np.array([1, *[BASE] * RUN], np.uint64))
        letters = _Letters(*_letters(*folded(items)))
        keys, starts, owners, identities = _runs(*letters, self._powers)
        lengths = np.diff(letters.bounds)
        _, firsts, copy_of = np.unique(identities, return_index=True, return_inverse=True)
        self._copies: dict[int, list[int]] = {}
        for item, first in enumerate(firsts[copy_of].tolist()):
            self._copies.setdefault(first, []).append(item)
        keep = (firsts[copy_of] == np.arange(len(items)))[owners]
        keys, starts, owners = keys[keep], starts[keep], owners[keep]
        keep = _telling(keys, owners, len(firsts))
        keys, starts, owners = keys[keep], starts[keep], owners[keep]

        ends = starts + np.minimum(lengths[owners], RUN)
        self._sizes = np.bincount(owners, ends - np.maximum(starts, np.append(0, ends[:-1])), len(items))
        self._needed = np.maximum(threshold * self._sizes, np.minimum(self._sizes, WHOLE))
        order = np.argsort(keys)
        self._postings = keys[order], order, starts, ends, owners
        self._has_short = bool((lengths[owners] < RUN).any())
        # A bit per key, small enough for the processor's cache, turns nearly every look-up away.
        self._filter = np.zeros(table_size(len(keys)), np.uint16)
        bits = (1 << (keys >> np.uint64(60))).astype(np.uint16)
        np.bitwise_or.at(self._filter, (keys & np.uint64(len(self._filter) - 1)).astype(np.int64), bits)

    def find(self, texts: Sequence[str]) -> list[Leak]:
        """Every pair of a text and an item that it leaks, by their places in the lists given."""
        keys, order, starts, ends, owners = self._postings
        found, found_in = _candidates(*_letters(*folded(texts)), self._powers, self._filter, self._has_short)
        first, last = np.searchsorted(keys, found), np.searchsorted(keys, found, "right")
        counts = last - first
        if not counts.any():
            return []
        places = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        text, run = np.divmod(np.unique(np.repeat(found_in, counts) * len(keys) + order[places]), len(keys))
        opens = np.append(True, (text[1:] != text[:-1]) | (owners[run[1:]] != owners[run[:-1]]))
        fresh = ends[run] - np.maximum(starts[run], np.where(opens, 0, np.roll(ends[run], 1)))
        covered, text, item = np.add.reduceat(fresh, np.flatnonzero(opens)), text[opens], owners[run[opens]]
        return [
            Leak(int(text[pair]), copy, float(covered[pair] / self._sizes[item[pair]]))
            for pair in np.flatnonzero(covered >= self._needed[item])
            for copy in self._copies[item[pair]]
        ]


def _telling(keys: Array, owners: Array, items: int) -> Array:
    """Which runs are not a template's. An item that has no other keeps them all."""
    order = np.argsort(keys, kind="stable")
    new_key = np.diff(keys[order], prepend=np.uint64(0)) != 0
    group = np.cumsum(new_key)
    sharing = np.bincount(group, new_key | (np.diff(owners[order], prepend=-1) != 0))[group]
    keep = np.empty(len(keys), np.bool_)
    keep[order] = sharing <= min(TEMPLATE_ITEMS, max(2, items // 2))
    result: Array = keep | (np.bincount(owners, keep) == 0)[owners]
    return result


@kernel
def _letters(codes: Array, bounds: Array, kinds: Array) -> tuple[Array, Array, Array]:
    sums, edges = np.empty(2 * len(codes) + 1, np.uint64), np.zeros(2 * len(codes) + 2, np.bool_)
    offsets, count, value = np.zeros(len(bounds), np.int64), 0, np.uint64(0)
    sums[0] = value
    for text in range(len(bounds) - 1):
        edges[count] = True
        for code in codes[bounds[text] : bounds[text + 1]]:
            kind = kinds[code]
            if kind & WORD:
                start = count
                for _ in range(2 if kind & DENSE else 1):
                    value = value * BASE + np.uint64(code)
                    count += 1
                    sums[count] = value
                if kind & (UNSPACED | DENSE):
                    edges[start] = edges[count] = True
            else:
                edges[count] = True
        edges[count] = True
        offsets[text + 1] = count
    return sums, edges, offsets


@kernel
def _span(sums: Array, powers: Array, start: int, end: int) -> np.uint64:
    return mix(sums[end] - sums[start] * powers[end - start])


@kernel
def _runs(sums: Array, edges: Array, bounds: Array, powers: Array) -> tuple[Array, Array, Array, Array]:
    """Each item's runs, from each word and up to its end: their hashes, starts and items. Then a hash per item."""
    keys, starts, owners = (
        np.empty(bounds[-1], np.uint64),
        np.empty(bounds[-1], np.int64),
        np.empty(bounds[-1], np.int64),
    )
    identities, count = np.zeros(len(bounds) - 1, np.uint64), 0
    for item in range(len(identities)):
        first, end = bounds[item], bounds[item + 1]
        width, power = min(RUN, end - first), np.uint64(1)
        for start in range(first, end):
            power *= BASE
            if start + width == end or (edges[start] and start + width < end):
                keys[count], starts[count], owners[count] = _span(sums, powers, start, start + width), start, item
                count += 1
        identities[item] = sums[end] - sums[first] * power
    return keys[:count], starts[:count], owners[:count], identities


@kernel
def _may_hold(bits: Array, key: np.uint64) -> bool:
    return bool(bits[key & np.uint64(len(bits) - 1)] >> (key >> np.uint64(60)) & 1)


@kernel
def _candidates(
    sums: Array, edges: Array, bounds: Array, powers: Array, bits: Array, short: bool
) -> tuple[Array, Array]:
    """The hashes of the texts' stretches that pass the filter, and the text of each."""
    keys, texts = [np.uint64(0) for _ in range(0)], [0 for _ in range(0)]  # Empty, but typed.
    for text in range(len(bounds) - 1):
        first, end = bounds[text], bounds[text + 1]
        for start in range(first, end - RUN + 1):
            key = _span(sums, powers, start, start + RUN)
            if _may_hold(bits, key):
                keys.append(key)
        if 0 < end - first < TINY:
            keys.append(_span(sums, powers, first, end))
        for start in range(first, end if short else first):
            if edges[start]:
                for stop in range(start + TINY, min(start + RUN, end + 1)):
                    key = _span(sums, powers, start, stop)
                    if edges[stop] & _may_hold(bits, key):
                        keys.append(key)
        while len(texts) < len(keys):
            texts.append(text)
    return np.array(keys), np.array(texts)
