"""MinHash signatures, and the bands that make similar texts meet."""

from __future__ import annotations

from functools import cache

import numpy as np

from dataprep_text.kernels.jit import BASE, Array, kernel, mix
from dataprep_text.kernels.tokens import Hashes

# A false candidate costs one comparison, while a missed one is a duplicate kept.
ERROR_WEIGHTS = (0.003, 0.997)
TUNED = {
    0.5: (42, 3),
    0.6: (26, 3),
    0.7: (25, 5),
    0.75: (23, 5),
    0.8: (20, 6),
    0.85: (16, 8),
    0.9: (12, 10),
    0.95: (8, 16),
}
"""What datasketch chooses for 128 permutations. Asking it takes a second in each process."""


@cache
def banding(threshold: float, permutations: int) -> tuple[int, int]:
    """The number of bands, and the values in each."""
    # Above 0.95 the best choice is one band, which datasketch refuses.
    threshold = min(threshold, 0.95)
    if permutations == 128 and threshold in TUNED:
        return TUNED[threshold]
    from datasketch import MinHashLSH

    index = MinHashLSH(threshold, permutations, weights=ERROR_WEIGHTS)
    return index.b, index.r


def signatures(ngrams: Hashes, permutations: int = 128) -> Array:
    """A row of 32-bit minima per text. The share of places where two agree estimates their Jaccard similarity."""
    return _signatures(ngrams.values, ngrams.offsets, permutations)


def band_keys(signatures: Array, threshold: float) -> Array:
    """A row of 32-bit keys per band. Texts that reach the threshold almost surely share a key in some band."""
    return _band_keys(signatures, *banding(threshold, signatures.shape[1]))


def signature_bytes(signatures: Array) -> Array:
    """A byte of each value: a quarter of the memory, and unequal values agree only once in 256."""
    return np.asarray(signatures ^ signatures >> 8, np.uint8)


@kernel
def _signatures(values: Array, offsets: Array, permutations: int) -> Array:
    factors, shifts = np.empty(permutations, np.uint32), np.empty(permutations, np.uint32)
    for place in range(permutations):
        drawn = mix(np.uint64(place + 1) * BASE)
        factors[place], shifts[place] = drawn | np.uint64(1), drawn >> np.uint64(32)
    result = np.empty((len(offsets) - 1, permutations), np.uint32)
    for text in range(len(result)):
        least, last = result[text], offsets[text + 1] - 1
        for place in range(permutations):
            least[place] = 0xFFFFFFFF
        # Four n-grams a pass, so that the minima are loaded and stored a quarter as often.
        for at in range(offsets[text], last + 1, 4):
            a, b = values[at] >> np.uint64(32), values[min(at + 1, last)] >> np.uint64(32)
            c, d = values[min(at + 2, last)] >> np.uint64(32), values[min(at + 3, last)] >> np.uint64(32)
            for place in range(permutations):
                factor, shift = factors[place], shifts[place]
                first = min(np.uint32(factor * a + shift), np.uint32(factor * b + shift))
                second = min(np.uint32(factor * c + shift), np.uint32(factor * d + shift))
                least[place] = min(least[place], first, second)
    return result


@kernel
def _band_keys(signatures: Array, bands: int, width: int) -> Array:
    keys = np.empty((bands, len(signatures)), np.uint32)
    for text in range(len(signatures)):
        for band in range(bands):
            value = np.uint64(0)
            for place in range(band * width, (band + 1) * width):
                value = value * BASE + np.uint64(signatures[text, place])
            keys[band, text] = mix(value)
    return keys
