"""How varied a text's words are: MTLD and HD-D (McCarthy and Jarvis, 2010), and repeated n-grams."""

from __future__ import annotations

import numpy as np

from dataprep_text.kernels.jit import Array, kernel, table_size

MTLD_RATIO = 0.72
HDD_DRAWS = 42


@kernel
def numbered(values: Array) -> tuple[Array, int]:
    """Each hash's number among the distinct ones, and how many those are."""
    mask = table_size(len(values)) - 1
    firsts, numbers, distinct = np.full(mask + 1, -1, np.int32), np.empty(len(values), np.int32), 0
    for place in range(len(values)):
        slot = np.int64(values[place] >> np.uint64(32)) & mask
        while firsts[slot] >= 0 and values[firsts[slot]] != values[place]:
            slot = (slot + 1) & mask
        if firsts[slot] < 0:
            firsts[slot], numbers[place] = place, distinct
            distinct += 1
        numbers[place] = numbers[firsts[slot]]
    return numbers, distinct


@kernel
def repeated_share(values: Array, offsets: Array) -> Array:
    result = np.zeros(len(offsets) - 1)
    for text in range(len(result)):
        own = values[offsets[text] : offsets[text + 1]]
        result[text] = (len(own) - numbered(own)[1]) / max(len(own), 1)
    return result


@kernel
def mtld(values: Array, offsets: Array) -> Array:
    """The mean number of words over which the share of distinct words stays above 0.72, read both ways."""
    result = np.zeros(len(offsets) - 1)
    for text in range(len(result)):
        words, distinct = numbered(values[offsets[text] : offsets[text + 1]])
        for backwards in range(2):
            seen_in, factors, types, length = np.full(distinct, -1, np.int32), 0, 0, 0
            for place in range(len(words)):
                word = words[len(words) - 1 - place if backwards else place]
                types, length = types + (seen_in[word] != factors), length + 1
                seen_in[word] = factors
                if types <= MTLD_RATIO * length:
                    factors, types, length = factors + 1, 0, 0
            total = factors + ((1 - types / length) / (1 - MTLD_RATIO) if length else 0)
            result[text] += len(words) / (total if total else 1) / 2
    return result


@kernel
def hdd(values: Array, offsets: Array) -> Array:
    """The expected share of distinct words among 42 drawn at random, or among all if there are fewer."""
    result = np.zeros(len(offsets) - 1)
    for text in range(len(result)):
        words, distinct = numbered(values[offsets[text] : offsets[text + 1]])
        draws, frequencies = min(HDD_DRAWS, len(words)), np.zeros(distinct, np.int64)
        for word in words:
            frequencies[word] += 1
        for frequency in frequencies:
            missed = 1.0
            for copy in range(frequency):
                missed *= max(0, len(words) - draws - copy) / (len(words) - copy)
            result[text] += (1 - missed) / draws
    return result
