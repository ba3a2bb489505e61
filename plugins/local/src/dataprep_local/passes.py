"""Putting token sequences of like length into one pass through a network. Other plugins use this too."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence


def passes(lengths: Sequence[int], tokens: int, *, rows: float = math.inf, shortest: float = 0) -> Iterator[list[int]]:
    """The sequences' numbers, longest first, in groups of at most `tokens`, padding included, and `rows`.

    No sequence joins a group whose longest it is less than `shortest` times as long as.

    >>> list(passes([2, 9, 4, 3, 1], 8)), list(passes([4, 4, 4, 1], 99, rows=2, shortest=0.5))
    ([[1], [2, 3], [0, 4]], [[0, 1], [2], [3]])
    """
    group: list[int] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        width = lengths[group[0]] if group else 0
        if len(group) == rows or width * (len(group) + 1) > tokens or lengths[number] < shortest * width:
            yield group
            group = []
        group.append(number)
    if group:
        yield group
