"""From shared band keys to duplicates: chain the rows of each bucket, then compare their n-grams."""

from __future__ import annotations

import numpy as np

from dataprep_text.kernels.jit import Array, kernel, table_size

# Rows made from one template fill a bucket without being duplicates. These limits, per row and bucket, keep
# the time linear; true duplicates among such rows also meet in small buckets.
MAX_VISITS = 64
MAX_COMPARISONS = 8


@kernel
def jaccard(first: Array, second: Array) -> float:
    """Of two lists of 32-bit hashes, as sets."""
    mask = table_size(len(first) + len(second)) - 1
    keys, owners = np.empty(mask + 1, np.uint32), np.zeros(mask + 1, np.uint8)
    union = shared = 0
    for owner, values in ((1, first), (2, second)):
        for value in values:
            slot = value & mask
            while owners[slot] and keys[slot] != value:
                slot = (slot + 1) & mask
            union += owners[slot] == 0
            shared += owners[slot] == 3 - owner
            keys[slot] = value
            owners[slot] |= owner
    return shared / union


@kernel
def confirm(
    rows: Array,
    earlier: Array,
    sketches: Array,
    ngrams: Array,
    offsets: Array,
    threshold: float,
    originals: Array,
    similarities: Array,
    compared: Array,
) -> None:
    """For each of these rows in rising order, record a kept earlier row that it duplicates, if there is one.

    `earlier[band, row]` chains each bucket, and dropped rows are unlinked on the way. `sketches` holds a byte
    of each MinHash value, which rules out most false candidates without reading their n-grams from disk.
    """
    permutations = sketches.shape[1]
    # Four standard deviations below what a pair at the threshold agrees on.
    fewest = permutations * threshold - 4 * (permutations * threshold * (1 - threshold)) ** 0.5
    for row in rows:
        for band in range(len(earlier)):
            other = earlier[band, row]
            if other >= 0 and originals[other] >= 0:
                earlier[band, row] = earlier[band, other]
        for band in range(len(earlier)):
            other, visits, comparisons = earlier[band, row], 0, 0
            while other >= 0 and originals[row] < 0 and visits < MAX_VISITS and comparisons < MAX_COMPARISONS:
                if compared[other] != row:
                    compared[other] = row
                    agreeing = 0
                    for place in range(permutations):
                        agreeing += sketches[row, place] == sketches[other, place]
                    if agreeing >= fewest:
                        comparisons += 1
                        mine, theirs = (
                            ngrams[offsets[row] : offsets[row + 1]],
                            ngrams[offsets[other] : offsets[other + 1]],
                        )
                        similarity = jaccard(mine, theirs)
                        if similarity >= threshold:
                            originals[row], similarities[row] = other, similarity
                other, visits = earlier[band, other], visits + 1
