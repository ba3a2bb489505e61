"""A whole dataset, waiting on disk between two stages."""

from __future__ import annotations

import pickle
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from dataprep.engine.executor import Executor, in_thread
from dataprep.engine.items import decode_items
from dataprep.engine.store import Stored
from dataprep.engine.tasks import Partition
from dataprep.formats import BLOCK_BYTES
from dataprep.rows import Row, digest, source_of
from dataprep.sampling import draw_each

T = TypeVar("T")
_BUCKET_BYTES = 32 * BLOCK_BYTES


class Gathered:
    """What `Dataset.decide` sees. Rows are numbered from 0 in input order, less those that `when` let by."""

    def __init__(self, parts: Sequence[Stored], scratch: Path, executor: Executor) -> None:
        self._parts, self._executor = parts, executor
        self.scratch = scratch
        """An empty folder on the driver, deleted after the next stage."""
        self.offsets = [0, *accumulate(len(self._index(part)[2]) for part in parts)]
        """The number of each partition's first row, and then the number of rows."""

    @staticmethod
    def _index(part: Stored) -> tuple[list[int] | None, list[tuple[str, int]], Sequence[int]]:
        index: tuple[list[int] | None, list[tuple[str, int]], Sequence[int]] = pickle.loads(part.read("index"))
        return index

    def __len__(self) -> int:
        return self.offsets[-1]

    @property
    def workers(self) -> int:
        return self._executor.workers

    def features(self) -> Iterator[Any]:
        """Each partition's features in order, read one at a time. Partitions with no rows are left out."""
        for part, start, stop in zip(self._parts, self.offsets, self.offsets[1:], strict=False):
            if stop > start:
                yield pickle.loads(part.read("features"))

    def array(self, key: str | int | None = None) -> NDArray[Any]:
        """The features, or one entry of them, joined into one array in memory."""
        return np.concatenate([features if key is None else features[key] for features in self.features()])

    def rows(self, numbers: Iterable[int] | None = None) -> Iterator[Row]:
        """Every row, or those with these numbers. Rising numbers read each partition once."""
        start = stop = 0
        for number in range(len(self)) if numbers is None else numbers:
            if not start <= number < stop:
                at = int(np.searchsorted(self.offsets, number, "right")) - 1
                start, stop = self.offsets[at : at + 2]
                lines, members = self._parts[at].lines("items"), self._index(self._parts[at])[0]
            yield decode_items(lines[members[number - start] if members else number - start])[0].row

    @cached_property
    def _origins(self) -> tuple[list[str], NDArray[np.int64], NDArray[np.int64]]:
        runs: list[tuple[str, int]] = []
        lines = np.empty(len(self), np.int64)
        for part, start in zip(self._parts, self.offsets, strict=False):
            _, files, numbers = self._index(part)
            runs += files
            lines[start : start + len(numbers)] = numbers
        return [name for name, _ in runs], np.cumsum([count for _, count in runs]), lines

    def sources(self, numbers: ArrayLike) -> list[str]:
        """The `file:line` of the rows with these numbers."""
        names, ends, lines = self._origins
        chosen = np.asarray(numbers, np.int64)
        places = zip(np.searchsorted(ends, chosen, "right").tolist(), lines[chosen].tolist(), strict=True)
        return [source_of(names[run], line) for run, line in places]

    async def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> list[T]:
        """From an `async` `decide`: spread calls over the executor. Arguments are made only as workers come free."""
        numbered, results = enumerate(calls), {}

        async def work(_: int) -> None:
            for number, args in numbered:
                results[number] = await self._executor.call(function, *args)

        for error in filter(None, await draw_each(work, range(self.workers))):
            raise error
        return [results[number] for number in range(len(results))]

    async def with_verdicts(self, verdicts: Any) -> AsyncIterator[Partition]:
        """The engine's side: the same partitions again, each with its share of the verdicts."""
        for part, start, stop in zip(self._parts, self.offsets, self.offsets[1:], strict=False):
            share = None if verdicts is None else verdicts[start:stop]
            share = share.tolist() if isinstance(share, np.ndarray) else share
            key = digest((part.digest, xxhash.xxh3_128_hexdigest(pickle.dumps(share, 5))))
            sealed = part if self._executor.shares_files else part.read("items")
            yield Partition(key, sealed=sealed, members=self._index(part)[0], verdicts=share)

    async def picked(self, wanted: NDArray[np.bool_]) -> AsyncIterator[Partition]:
        """The engine's side: new partitions that hold only some of the rows."""
        data = bytearray()
        for part, start, stop in zip(self._parts, self.offsets, self.offsets[1:], strict=False):
            if numbers := np.flatnonzero(wanted[start:stop]).tolist():
                lines = part.lines("items")
                data += b"".join(lines[number] for number in numbers)
            if data and (len(data) >= BLOCK_BYTES // 2 or stop == len(self)):
                yield Partition(digest((xxhash.xxh3_128_hexdigest(data), stop)), sealed=bytes(data))
                data.clear()

    async def regrouped(self, slots: ArrayLike) -> AsyncIterator[Partition]:
        """The engine's side: new partitions in the order of `slots`, by way of bucket files that fit in memory."""
        rank = np.unique(np.asarray(slots), return_inverse=True)[1]
        total = sum(part.spans["items"][1] for part in self._parts)
        bucket = rank * (total // _BUCKET_BYTES + 1) // (rank.max() + 1)
        await in_thread(self._scatter, bucket)
        by_bucket = np.argsort(bucket, kind="stable")
        for numbers in np.split(by_bucket, np.flatnonzero(np.diff(bucket[by_bucket])) + 1):
            with (self.scratch / f"bucket{bucket[numbers[0]]}").open("rb") as file:
                lines = file.readlines()
            order = np.argsort(rank[numbers], kind="stable")
            ranks, ordered = rank[numbers][order], [lines[index] for index in order.tolist()]
            sizes, start = np.cumsum([len(line) for line in ordered]), 0
            while start < len(ordered):
                last = min(int(np.searchsorted(sizes, sizes[start] + BLOCK_BYTES)), len(ordered) - 1)
                stop = int(np.searchsorted(ranks, ranks[last], "right"))
                data, share = b"".join(ordered[start:stop]), (ranks[start:stop] - ranks[start]).tolist()
                yield Partition(
                    digest((xxhash.xxh3_128_hexdigest(data), share, int(ranks[start]))), sealed=data, verdicts=share
                )
                start = stop

    def _scatter(self, bucket: NDArray[np.intp]) -> None:
        for part, start, stop in zip(self._parts, self.offsets, self.offsets[1:], strict=False):
            grouped: dict[int, list[bytes]] = {}
            for target, line in zip(bucket[start:stop].tolist(), part.lines("items"), strict=False):
                grouped.setdefault(target, []).append(line)
            for target, lines in grouped.items():
                with (self.scratch / f"bucket{target}").open("ab") as file:
                    file.write(b"".join(lines))
