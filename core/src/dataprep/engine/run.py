"""One run, from a checked plan to outputs and a run folder."""

from __future__ import annotations

import asyncio
import contextlib
import resource
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from dataprep.context import Context, Services
from dataprep.engine import feed, fingerprint, target
from dataprep.engine.draws import TARGET, Draw, with_draws
from dataprep.engine.executor import Executor, in_thread
from dataprep.engine.job import Job, Stage, stages_of, stop_steps
from dataprep.engine.journal import Tally, merge_tallies
from dataprep.engine.results import write_results
from dataprep.engine.step import Step, is_async
from dataprep.engine.store import Store, Stored
from dataprep.engine.stream import Stream
from dataprep.engine.tasks import Partition
from dataprep.errors import DataprepError, Deferred, Fail, Interrupted, SpecError, Stopped
from dataprep.models.client import Models
from dataprep.operators import Dataset, Regroup
from dataprep.rows import digest
from dataprep.runfolder import RunFolder, claim
from dataprep.spec.plan import Plan

if TYPE_CHECKING:
    from dataprep.engine.gathered import Gathered

GRACE_SECONDS = 3
"""After Ctrl-C, how long requests in flight may take to finish, since they are paid for."""
OPEN_FILES = 10_240
"""Each request in flight holds a socket, and shells start with a limit of 256 or 1,024. This is macOS's most."""


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < OPEN_FILES else OPEN_FILES, hard))


class Run:
    def __init__(
        self,
        plan: Plan,
        folder: Path,
        executor: Executor,
        *,
        limit: int | None = None,
        preview: bool = False,
        sample: int | None = None,
    ) -> None:
        """`sample` makes it an estimate, in which each model step gets at most that many rows."""
        self.plan, self.folder, self.executor, self.limit = plan, folder.absolute(), executor, limit
        self.sample, self.target = sample, None if preview or sample else plan.settings.target
        self.models = Models(plan.models, executor, self.folder, plan.settings.budget, preview or bool(sample))
        self.job = Job(
            stages_of(with_draws(plan, sample, self.target)),
            [(output.condition, output.shaping) for output in plan.outputs],
            {listing.name: listing.entry.id for listing in plan.source.inputs if listing.entry.id},
            self.folder,
            {listing.name: listing.root for listing in plan.source.inputs},
            preview,
        )
        self.streams: list[Stream] = []
        self.error: DataprepError | None = None
        self.began = time.time()
        self.decided: dict[str, Tally] = {}
        self.sampled: dict[str, list[Tally]] = {}
        """For an estimate: what each row took in each model step."""
        self.wave = 0
        """How many rows are drawn for the target."""
        self._work: asyncio.Task[None] | None = None

    def tallies(self) -> dict[str, Tally]:
        """Every step's counts so far."""
        total: dict[str, Tally] = {}
        for tallies in (*(stream.tallies() for stream in self.streams), self.decided):
            merge_tallies(total, tallies)
        return total

    def interrupt(self) -> None:
        """Stop soon; when called again, at once."""
        if self._work:
            delay = 0 if self.models.halted or not self.plan.models else GRACE_SECONDS
            self.models.halt(Interrupted("Interrupted."))
            asyncio.get_running_loop().call_later(delay, self._work.cancel)

    async def execute(self) -> RunFolder:
        """Run, and write the run folder however that ends. `error` then says why it did not finish."""
        _allow_open_files()
        with self._locked():
            self.store = Store(self.folder / "work")
            self._work = asyncio.create_task(self._stages())
            try:
                await self._work
            except asyncio.CancelledError:
                self.error = self.models.halted or Interrupted("Interrupted.")
            except DataprepError as error:
                self.error = error
            except (OSError, sqlite3.OperationalError) as error:
                self.error = Stopped(f"cannot read or write: {error}")
            finally:
                await self.models.close()
                await self.executor.close()
            if self.error and self.streams:
                with contextlib.suppress(OSError):
                    await self.streams[-1].salvage()
            self.job.stop()
            folder = await in_thread(write_results, self)
            used = {part.path for stream in self.streams for part in stream.stored}
            self.store.prune(None if self.error or self.limit else used)
            shutil.rmtree(self.store.folder / "scratch", ignore_errors=True)
            return folder

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", blocking=False)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            paths = [file.location for file in self.plan.source.files] + [out.path for out in self.plan.outputs]
            paths += [path for step in self.plan.steps for path in step.side_files]
            claim(self.folder, filter(None, paths))
            lock.acquire()
        except Timeout:
            raise SpecError(f"Another run is using {self.folder}. Wait for it, or choose another --run-dir.") from None
        except OSError as error:
            raise SpecError(f"cannot use {self.folder} as a run folder: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    async def _stages(self) -> None:
        self.executor.large_input = not self.limit and feed.is_large(self.plan.source.files)
        await self.executor.open()
        stages = self.job.stages
        first = next((n for n, stage in enumerate(stages) if stage.opener and stage.opener.id == TARGET), len(stages))
        data, verdicts = await self.through(range(first), None, None)
        if self.target and data is not None:
            await target.reach(self, self.target, first, data, verdicts)
            self._judge([*(step.id for step in self.plan.steps), "output"])
            target.trim(self, self.target)

    async def through(self, numbers: range, data: Gathered | None, verdicts: Any) -> tuple[Gathered | None, Any]:
        """Run these stages, in place of any earlier run of them."""
        for number in numbers:
            stage = self.job.stages[number]
            self.models.in_stage = stage.models
            for _ in self.models.rounds():
                stream = Stream(self, number, await in_thread(self._fingerprint, stage))
                self.streams[number:] = [stream]
                await stream.run(self._partitions(stage, data, verdicts))
                if self.models.halted:
                    raise self.models.halted
                if not stream.deferred:
                    break
                await self.models.settle_deferred()
            # A wave is too few rows to judge by, and another will need the same models.
            if not self.wave:
                self._judge(["input", *(step.id for step in stage.all_steps), "output"])
                stop_steps(stage.steps)
            if stage.closer:
                data, verdicts = await self._decide(stage.closer, stream.stored)
                ahead = self.job.stages[numbers.start if self.wave else number + 1 :]
                await self.models.release({name for later in ahead for name in later.models})
        return data, verdicts

    def _fingerprint(self, stage: Stage) -> str | None:
        steps = stage.all_steps + ([] if stage.closer else [s for output in self.plan.outputs for s in output.steps])
        if self.job.preview or any(s.operator.is_live() or not fingerprint.is_known(type(s.operator)) for s in steps):
            return None
        if self.sample and any(step.models for step in steps):
            return None
        return digest(
            [
                [fingerprint.of_step(step, self.plan.models) for step in steps],
                [len(output.steps) for output in self.plan.outputs],
                fingerprint.of_code({type(file.format) for file in self.plan.source.files}),
                self.models.cache.id if any(step.models for step in steps) else None,
            ]
        )

    async def _partitions(self, stage: Stage, data: Gathered | None, verdicts: Any) -> AsyncIterator[Partition]:
        if data is None:
            source = feed.partitions(self.plan.source.files)
            if self.limit or any(step.seeded for stage in self.job.stages for step in stage.all_steps):
                source = feed.seeded(source, self.job, self.executor)
            source = feed.first_rows(source, self.limit) if self.limit else source
        elif stage.opener and isinstance(stage.opener.operator, Regroup) and len(data):
            source = data.regrouped(verdicts)
        elif stage.opener and isinstance(draw := stage.opener.operator, Draw) and len(data):
            source = data.picked(verdicts < (self.wave if stage.opener.id == TARGET else draw.rows or len(data)))
        else:
            source = data.with_verdicts(verdicts)
        async for partition in source:
            # A wave that is cut short falls back on the one before, so they share no file.
            yield replace(partition, key=digest((partition.key, self.wave))) if self.wave else partition

    async def _decide(self, step: Step, parts: list[Stored]) -> tuple[Gathered, Any]:
        from dataprep.engine.gathered import Gathered

        scratch = self.store.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        data = Gathered(parts, scratch, self.executor)
        if not len(data):
            return data, None
        assert isinstance(step.operator, Dataset)
        decide, rehearsal = step.operator.decide, self.job.preview or bool(self.sample)
        services = Services(self.folder, self.job.roots, self.models, self.executor, rehearsal)
        await step.start(services)
        for _ in self.models.rounds():
            self.decided[step.id] = tally = Tally()
            ctx = Context(step, tally, services, [])
            try:
                verdicts = await (decide(data, ctx) if is_async(decide) else in_thread(decide, data, ctx))
                break
            except Deferred:
                await self.models.settle_deferred()
            except Exception as error:
                raise DataprepError(f"step `{step.id}` failed: {Fail.of(error)}") from error
        if verdicts is not None and len(verdicts) != len(data):
            raise DataprepError(f"step `{step.id}` gave {len(verdicts)} verdicts for {len(data)} rows.")
        return data, verdicts

    def _judge(self, steps: list[str]) -> None:
        tallies = self.tallies()
        for step, tally in ((step, tallies[step]) for step in steps if step in tallies):
            failed = sum(tally.failed.values())
            if failed > self.plan.settings.max_failed * tally.rows_in + 1e-9 and not (self.sample and tally.rows_out):
                causes = ", ".join(f"{kind} {count}" for kind, count in sorted(tally.failed.items()))
                raise DataprepError(
                    f"step `{step}` failed {failed} of {tally.rows_in} rows ({causes}), "
                    f"more than `max_failed: {self.plan.settings.max_failed:g}` allows.\n  {tally.example}"
                )
