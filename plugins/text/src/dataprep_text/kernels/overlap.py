"""How many n-grams a text shares with its references."""

from __future__ import annotations

import numpy as np

from dataprep_text.kernels.jit import Array, kernel
from dataprep_text.kernels.variety import numbered


@kernel
def shared(values: Array, offsets: Array, groups: Array) -> Array:
    """For each group, its first text's hashes that another has, each no more often than any one other has it.

    `groups` holds the number of each group's first text, and then the number of texts.
    """
    result = np.zeros(len(groups) - 1, np.int64)
    for group in range(len(result)):
        first, end = groups[group], groups[group + 1]
        numbers, distinct = numbered(values[offsets[first] : offsets[end]])
        counts = np.zeros((end - first, distinct), np.int32)
        for text in range(first, end):
            for place in range(offsets[text], offsets[text + 1]):
                counts[text - first, numbers[place - offsets[first]]] += 1
        for number in range(distinct):
            most = 0
            for other in range(1, end - first):
                most = max(most, counts[other, number])
            result[group] += min(counts[0, number], most)
    return result
