"""One stage at work: partitions go in, rows flow through all of its steps at once, sealed partitions come out."""

from __future__ import annotations

import asyncio
import pickle
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, TYPE_CHECKING

from dataprep.context import Services
from dataprep.engine import tasks
from dataprep.engine.items import Item
from dataprep.engine.journal import Journal, Tally, merge_tallies
from dataprep.engine.step import Step
from dataprep.engine.store import Sealed, Stored
from dataprep.engine.tasks import Partition
from dataprep.errors import DataprepError, Deferred, Stopped
from dataprep.operators import Batch
from dataprep.rows import digest

if TYPE_CHECKING:
    from dataprep.engine.run import Run

BYTES_IN_FLIGHT = 128 << 20
ROWS_PER_SLOT = 4
"""Rows at work in a model step for each request slot, so that a slot never waits for a row."""
BATCH_ROWS = 1024
BATCH_SECONDS = 0.2
"""Long enough to hide the cost of sending rows to a worker, and short enough to keep all workers level."""
SAMPLE_ROWS, SAMPLE_FAILED = 500, 0.9
"""A model step aborts early when this share of its first rows failed, counted once all of them are done."""


@dataclass(eq=False)
class _Open:
    """A partition whose rows are under way. Those that have finished wait on disk for the rest."""

    number: int
    key: str
    journal: Journal
    size: int
    rows: int
    unfinished: int
    finished: IO[bytes]
    whole: bool = True


@dataclass(eq=False)
class _Lane:
    """One `async` step, or a run of other steps, with the rows that wait for it."""

    span: slice
    steps: list[Step]
    rows: int
    slots: int
    waiting: deque[tuple[_Open, Item]] = field(default_factory=deque)
    room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(0))
    blocked: int = 0
    working: int = 0
    entered: int = 0
    sample: list[bool] = field(default_factory=list)
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def quick(self) -> bool:
        """Whether its rows are not worth spreading: one worker may as well take a whole partition."""
        return self.rows >= BATCH_ROWS and not _stays_put(self.steps[0])

    def took(self, rows: int, seconds: float) -> None:
        """Size the next batch by how long this one took."""
        self.rows = max(1, min(int(rows * BATCH_SECONDS / (seconds + 1e-6)), 2 * self.rows, BATCH_ROWS))


def _stays_put(step: Step | None) -> bool:
    return bool(step and (step.in_driver or step.operator.solo))


class Stream:
    def __init__(self, run: Run, number: int, fingerprint: str | None) -> None:
        """`fingerprint` covers all but the rows that decides the stage's result; None if it is never reused."""
        self._job, self._number, self._stage = run.job, number, run.job.stages[number]
        self._fingerprint, self._store, self._models, self._executor = fingerprint, run.store, run.models, run.executor
        self._services = Services(run.folder, run.job.roots, run.models, run.executor)
        self._row_cap = run.limit if run.job.preview else None
        """For a preview: the most rows that enter a model step."""
        self._sampled = run.sampled if run.sample else None
        self._may_abort = run.plan.settings.max_failed < SAMPLE_FAILED
        self._lanes = self._make_lanes()
        self._open: set[_Open] = set()
        self._stored: dict[int, Stored] = {}
        self._sealed: dict[str, Tally] = {}
        self._progress = asyncio.Event()
        self._loading = asyncio.Semaphore(run.executor.workers + 1)
        self._sealing = asyncio.Lock()
        self.reused = 0
        self.deferred = 0

    def _make_lanes(self) -> list[_Lane]:
        def kind(entry: tuple[int, Step]) -> int:
            return entry[0] if _stays_put(entry[1]) else -1

        lanes = []
        for _, group in groupby(enumerate(self._stage.steps), kind):
            numbers, steps = zip(*group, strict=True)
            first, span = steps[0], slice(numbers[0], numbers[-1] + 1)
            rows = min(step.operator.batch_rows or BATCH_ROWS for step in steps)
            slots = 2 * (self._executor.solo_workers if first.operator.solo else self._executor.workers)
            if first.in_driver and not isinstance(first.operator, Batch):
                ceilings = [self._models[name].backend.concurrency for name in first.models]
                rows, slots = 1, ROWS_PER_SLOT * max([slots, *ceilings])
            lanes.append(_Lane(span, list(steps), rows, slots))
        return lanes

    @property
    def stored(self) -> list[Stored]:
        return [self._stored[number] for number in sorted(self._stored)]

    def rewrite(self, change: Callable[[Stored], Stored]) -> None:
        self._stored = {number: change(part) for number, part in self._stored.items()}

    def tallies(self) -> dict[str, Tally]:
        total: dict[str, Tally] = {}
        for tallies in (self._sealed, *(part.journal.tallies for part in self._open)):
            merge_tallies(total, tallies)
        return total

    async def run(self, partitions: AsyncIterator[Partition]) -> None:
        try:
            async with asyncio.TaskGroup() as self._tasks:
                number = 0
                async for partition in partitions:
                    await self._admission()
                    if self._models.halted:
                        break
                    key = digest((self._fingerprint, self._number, number, partition.key))
                    if not self._reuse(number, key):
                        await self._loading.acquire()
                        quick = not _stays_put(self._stage.closer) and all(lane.quick for lane in self._lanes)
                        self._tasks.create_task((self._whole if quick else self._stream)(number, key, partition))
                    number += 1
        except BaseExceptionGroup as group:
            raise group.exceptions[0] from None

    async def salvage(self) -> None:
        """After a run was cut short, keep the rejects and finished rows of the partitions still open."""
        for part in list(self._open):
            part.whole = False
            self._keep(part.number, part.key, *self._store.write(await self._sealed_here(part)), whole=False)
            self._open.discard(part)

    async def _admission(self) -> None:
        await asyncio.sleep(0)
        while sum(part.size * min(1, part.unfinished / part.rows) for part in self._open) > BYTES_IN_FLIGHT:
            self._progress.clear()
            await self._progress.wait()

    def _reuse(self, number: int, key: str) -> bool:
        found = self._store.get(key) if self._fingerprint else None
        if found:
            self._stored[number], tallies = found
            merge_tallies(self._sealed, tallies)
            for name, usage in (entry for tally in tallies.values() for entry in tally.usage.items()):
                self._models[name].usage.cached += usage.requests
            self.reused += 1
        return bool(found)

    def _keep(self, number: int, key: str, written: Stored, tallies: dict[str, Tally], *, whole: bool = True) -> None:
        # A line that cannot be read is part of the key, so would fail again in the same way.
        clean = not any(tally.broken for step, tally in tallies.items() if step != "input")
        self._stored[number] = self._store.keep(key, written, reusable=bool(self._fingerprint and whole and clean))
        merge_tallies(self._sealed, tallies)

    async def _whole(self, number: int, key: str, partition: Partition) -> None:
        call, work = self._executor.call, (self._job, self._number, partition)
        if self._executor.shares_files:
            self._keep(number, key, *await call(tasks.whole_to_store, *work, self._store))
        else:
            self._keep(number, key, *self._store.write(await call(tasks.whole, *work)))
        self._loading.release()

    async def _stream(self, number: int, key: str, partition: Partition) -> None:
        items, journal = await self._executor.call(tasks.load, self._job, self._number, partition)
        finished = tempfile.SpooledTemporaryFile(1 << 18, dir=str(self._store.folder))  # noqa: SIM115
        part = _Open(number, key, journal, partition.size, len(items) or 1, len(items), finished)
        self._open.add(part)
        await self._put(0, part, items)
        self._loading.release()

    async def _put(self, index: int, part: _Open, items: list[Item]) -> None:
        """Hand rows to a lane, and wait while it is full: this is the back-pressure."""
        if index == len(self._lanes) or not items:
            if items:
                pickle.dump(items, part.finished, 5)
            part.unfinished -= len(items)
            self._progress.set()
            if not part.unfinished:
                await self._close(part)
            return
        lane = self._lanes[index]
        lane.waiting.extend((part, item) for item in items)
        for _ in range(min(lane.slots - lane.working, -(-len(items) // lane.rows))):
            lane.working += 1
            self._tasks.create_task(self._drain(index, lane))
        if len(lane.waiting) > lane.slots * lane.rows:
            lane.blocked += 1
            await lane.room.acquire()

    async def _drain(self, index: int, lane: _Lane) -> None:
        while lane.waiting:
            part = lane.waiting[0][0]
            items: list[Item] = []
            while lane.waiting and len(items) < lane.rows and lane.waiting[0][0] is part:
                items.append(lane.waiting.popleft()[1])
            while lane.blocked and len(lane.waiting) <= lane.slots * lane.rows:
                lane.blocked -= 1
                lane.room.release()
            out = await self._work(lane, part, items)
            part.unfinished += len(out) - len(items)
            await self._put(index + 1, part, out)
            if lane.steps[0].in_driver:
                # Cached replies never wait, and signals and progress need their turn.
                await asyncio.sleep(0)
        lane.working -= 1

    async def _work(self, lane: _Lane, part: _Open, items: list[Item]) -> list[Item]:
        step, turn = lane.steps[0], lane.entered
        lane.entered += len(items)
        if self._row_cap and step.chat_models and turn >= self._row_cap:
            part.whole = False
            return []
        try:
            if step.in_driver:
                journal = Journal()
                await self._start(lane)
                out = await tasks.run_steps(self._job, lane.steps, items, journal, self._services)
            elif self._models.halted and lane is self._lanes[0]:
                raise self._models.halted
            else:
                solo = step.id if step.operator.solo else None
                out, journal, seconds = await self._executor.call(
                    tasks.advance, self._job, self._number, lane.span, items, solo=solo
                )
                if not solo:
                    lane.took(len(items), seconds)
        except (Stopped, Deferred) as reason:
            self._set_aside(part, reason)
            return []
        part.journal.merge(journal)
        if self._sampled is not None and step.models:
            self._sampled.setdefault(step.id, []).append(journal.tallies[step.id])
        if step.chat_models and turn < SAMPLE_ROWS:
            self._judge_sample(lane, journal.tallies[step.id])
        return out

    async def _start(self, lane: _Lane) -> None:
        if not lane.steps[0].started:
            async with lane.starting:
                await lane.steps[0].start(self._services)

    def _set_aside(self, part: _Open, reason: Stopped | Deferred) -> None:
        part.whole = False
        if isinstance(reason, Stopped):
            self._models.halt(reason)
        else:
            self.deferred += 1

    def _judge_sample(self, lane: _Lane, tally: Tally) -> None:
        step = lane.steps[0]
        lane.sample.append(bool(tally.failed))
        if len(lane.sample) == SAMPLE_ROWS and sum(lane.sample) > SAMPLE_FAILED * SAMPLE_ROWS and self._may_abort:
            example = self.tallies()[step.id].example
            raise DataprepError(
                f"step `{step.id}` failed {sum(lane.sample)} of its first {SAMPLE_ROWS} rows.\n  {example}"
            )

    async def _close(self, part: _Open) -> None:
        closer = self._stage.closer
        if closer and closer.in_driver:
            async with self._sealing:
                sealed = await self._sealed_here(part)
        else:
            solo = closer.id if closer and closer.operator.solo else None
            items = self._finished(part)
            sealed = await self._executor.call(
                tasks.seal_apart, self._job, self._number, items, part.journal, solo=solo
            )
        self._open.discard(part)
        self._keep(part.number, part.key, *self._store.write(sealed), whole=part.whole)
        part.finished.close()

    async def _sealed_here(self, part: _Open) -> Sealed:
        # The next stage will not use a partition that lacks rows, so its features are not worth paying for.
        items = self._finished(part) if part.whole or self._row_cap or not self._stage.closer else []
        try:
            return await tasks.seal(self._job, self._number, items, part.journal, self._services)
        except (Stopped, Deferred) as reason:
            self._set_aside(part, reason)
            return await tasks.seal(self._job, self._number, [], part.journal, self._services)

    @staticmethod
    def _finished(part: _Open) -> list[Item]:
        items: list[Item] = []
        end = part.finished.seek(0, 2)
        part.finished.seek(0)
        while part.finished.tell() < end:
            items += pickle.load(part.finished)
        return items
