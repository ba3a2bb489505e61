"""The rows that reach a step, as named sets of points."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dataprep import Context, DataprepError, Gathered
from dataprep_das.points import Point, Points, embedded

Numbers = NDArray[np.intp]


@dataclass
class Features:
    """One partition's rows."""

    points: list[Point]
    sets: list[str]
    keys: list[int]
    """What the step sorts or compares rows by."""


class Candidates:
    def __init__(self, data: Gathered) -> None:
        self._data = data
        codes: dict[str, int] = defaultdict(lambda: len(codes))
        coded, keys, widths = [], [], []
        for part in data.features():
            coded.append(np.array([codes[name] for name in part.sets]))
            keys.append(np.array(part.keys, np.uint64))
            widths.append(np.array([0 if isinstance(point, str) else len(point) for point in part.points], np.int32))
        self._check(np.concatenate(widths))
        self.keys: NDArray[np.uint64] = np.concatenate(keys)
        code = np.concatenate(coded)
        members = np.split(np.argsort(code, kind="stable"), np.cumsum(np.bincount(code))[:-1])
        self.members: dict[str, Numbers] = dict(zip(codes, members, strict=True))

    def _check(self, widths: NDArray[np.int32]) -> None:
        if (odd := int(np.argmax(widths != widths[0]))) > 0:
            first, other = (
                f"{source} has {f'{widths[number]} numbers' if widths[number] else 'text'}"
                for source, number in zip(self._data.sources([0, odd]), (0, odd), strict=True)
            )
            raise DataprepError(f"{first}, but {other}. The rows must all be text, or all vectors of one length.")

    def _points(self, numbers: Numbers) -> Iterator[Point]:
        start = 0
        for part in self._data.features():
            low, high = np.searchsorted(numbers, [start, start + len(part.points)])
            yield from (part.points[number] for number in (numbers[low:high] - start).tolist())
            start += len(part.points)

    async def points(self, numbers: Numbers, ctx: Context) -> Points:
        """The rows with these rising numbers."""
        return await embedded(self._points(numbers), ctx, self._data.scratch)

    async def samples(self, size: int | None, ctx: Context) -> Iterator[tuple[str, Points]]:
        """Of each set, the `size` rows with the lowest keys."""
        drawn = {name: np.sort(own[np.argsort(self.keys[own])[:size]]) for name, own in self.members.items()}
        numbers = np.sort(np.concatenate(list(drawn.values())))
        points = await self.points(numbers, ctx)
        return ((name, points[np.searchsorted(numbers, own)]) for name, own in drawn.items())
