"""Choosing rows one at a time: by kernel herding towards a proxy, or by k-center for coverage."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep_das.kernel import Block, Floats
from dataprep_das.points import MEMORY_BYTES, Vectors

AHEAD, SHORTLIST = 32, 4096
Merits = NDArray[Any]
Update = Callable[[Merits, Vectors, Block], Merits]
"""Gives new merits for some rows, from their old ones, their cosines with the row just chosen, and their numbers."""


def _greedy(vectors: Vectors, merits: Merits, update: Update, k: int) -> tuple[list[int], Merits]:
    """The best row, `k` times over, and the merits that are left.

    One row's cosines cost a pass over all the vectors, and those of a few dozen cost little more. So the next
    choices are guessed, and their cosines are kept until their turn comes.
    """
    chosen: list[int] = []
    ready: dict[int, Vectors] = {}
    room = max(2, min(8 * AHEAD, MEMORY_BYTES // (4 * len(vectors))))
    for left in range(k, 0, -1):
        chosen.append(best := int(np.argmax(merits)))
        if best not in ready:
            new = [row for row in _guesses(vectors, merits, update, min(AHEAD, room, left)) if row not in ready]
            ready = dict(list(ready.items())[max(0, len(ready) + len(new) - room) :])
            ready.update(zip(new, map(np.copy, vectors[new] @ vectors.T), strict=True))
        merits = update(merits, ready.pop(best), slice(None))
        merits[best] = -np.inf
    return chosen, merits


def _guesses(vectors: Vectors, merits: Merits, update: Update, count: int) -> list[int]:
    """The next choices if only the rows that now lead took part. The first is certain."""
    size = min(SHORTLIST, len(merits))
    rows = np.union1d(np.argpartition(merits, -size)[-size:], [np.argmax(merits)])
    own, merits, places = vectors[rows], merits[rows], []
    for _ in range(count):
        places.append(best := np.argmax(merits))
        merits = update(merits, own @ own[best], rows)
        merits[best] = -np.inf
    return list(rows[places].tolist())


def herd(vectors: Vectors, nearness: Floats, k: int, sigma: float) -> list[int]:
    """Each next row is the one that lowers the chosen set's gap most, given each row's mean kernel to the proxy."""

    def update(merits: Merits, cosines: Vectors, rows: Block) -> Merits:
        after: Merits = merits + nearness[rows] - np.exp((cosines - 1) * sigma**-2)
        return after

    return _greedy(vectors, nearness, update, k)[0]


def k_center(vectors: Vectors, k: int) -> tuple[list[int], float]:
    """From the most central row, each next is the furthest from those chosen. Also the largest distance left."""
    first = int(np.argmax(vectors @ vectors.mean(0)))
    distances = 1 - vectors @ vectors[first]
    distances[first] = -np.inf
    rest, distances = _greedy(vectors, distances, lambda before, cosines, _: np.minimum(before, 1 - cosines), k - 1)
    return [first, *rest], max(0.0, float(distances.max()))
