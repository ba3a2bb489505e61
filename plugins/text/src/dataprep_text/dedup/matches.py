"""What every method of deduplication finds, and its way to the rows."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dataprep import Gathered

Array: TypeAlias = NDArray[Any]


class Matches(NamedTuple):
    """An entry for each row of `against`, and then for each row of the data."""

    originals: NDArray[np.int32]
    """The kept row that each duplicates, or -1."""
    similarities: NDArray[np.float32]

    @classmethod
    def none(cls, rows: int) -> Matches:
        return cls(np.full(rows, -1, np.int32), np.ones(rows, np.float32))


@dataclass
class Verdicts:
    """For each row None, or its original's source and their similarity. They are made a partition at a time."""

    matches: Matches
    existing: list[str]
    data: Gathered

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: slice) -> list[tuple[str, float] | None]:
        first = len(self.existing)
        originals, similarities = (array[first:][rows] for array in self.matches)
        verdicts: list[tuple[str, float] | None] = [None] * len(originals)
        dropped = np.flatnonzero(originals >= 0)
        own = iter(self.data.sources(originals[originals >= first] - first))
        found = dropped.tolist(), originals[dropped].tolist(), similarities[dropped].astype(float).round(4).tolist()
        for row, original, similarity in zip(*found, strict=True):
            verdicts[row] = next(own) if original >= first else self.existing[original], similarity
        return verdicts


class Spill:
    """A list that waits on disk."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()

    def extend(self, values: Iterable[Any]) -> None:
        with self._path.open("ab") as file:
            for value in values:
                pickle.dump(value, file, 5)

    def __iter__(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)
