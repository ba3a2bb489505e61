"""Where CPU work runs. The engine hands an executor plain functions, and gets their results back."""

from __future__ import annotations

import asyncio
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from dataprep.engine.child import Child, Crashed
from dataprep.errors import DataprepError

T = TypeVar("T")
WORKER_START_SECONDS = 0.3
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)


def cores() -> int:
    """Those that this process may use. A container sees all of its host's, but may have a quota of fewer."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, CPU_QUOTA.read_text().split())
    except (OSError, ValueError):
        return seen
    return min(seen, -(-quota // period))


def in_thread(function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
    """As `asyncio.to_thread`, but an interrupted run does not wait for the thread."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)


class Executor(ABC):
    executor_name: ClassVar[str]
    shares_files: ClassVar[bool] = False
    """Its calls see the driver's files, so partitions need not pass through the driver."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or cores()
        self.solo_workers = 1
        self.large_input = False

    async def open(self) -> None:  # noqa: B027
        """Called once, before the first call. It may set `workers` and `solo_workers`."""

    @abstractmethod
    async def call(self, function: Callable[..., T], *args: Any, solo: str | None = None) -> T:
        """Run a function that is safe to run twice. Calls with a `solo` name take turns on `solo_workers`."""

    @abstractmethod
    async def close(self) -> None: ...


class LocalExecutor(Executor):
    """Worker processes on this machine. They start once there has been more work than starting them costs."""

    executor_name = "local"
    shares_files = True

    def __init__(self, workers: int | None = None) -> None:
        super().__init__(workers)
        self._children: list[Child] = []
        self._idle: list[Child] = []
        self._free = asyncio.Semaphore(self.workers)
        self._turns: dict[str | None, asyncio.Lock] = {}
        self._seconds_here = 0.0

    async def call(self, function: Callable[..., T], *args: Any, solo: str | None = None) -> T:
        turn = self._turns.setdefault(solo, asyncio.Lock())
        if solo:
            async with turn:
                return await in_thread(function, *args)
        async with self._free:
            if not await self._take_turn_here(turn):
                return await self._in_worker(function, args)
            began = time.monotonic()
            try:
                return await in_thread(function, *args)
            finally:
                self._seconds_here += time.monotonic() - began
                turn.release()

    async def _take_turn_here(self, turn: asyncio.Lock) -> bool:
        if self.workers == 1:
            return await turn.acquire()
        if self.large_input or self._children or self._seconds_here > WORKER_START_SECONDS:
            return False
        try:
            async with asyncio.timeout(WORKER_START_SECONDS):
                return await turn.acquire()
        except TimeoutError:
            return False

    async def _in_worker(self, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        for _ in range(2):
            if not self._idle:
                self._idle.append(Child(dict.fromkeys(_THREAD_LIMITS, str(max(1, cores() // self.workers)))))
                self._children.append(self._idle[-1])
            child = self._idle.pop()
            work: asyncio.Future[T] = in_thread(child.call, function, args)
            try:
                return await work
            except Crashed as error:
                if child.alive:
                    raise
                crash = error
            finally:
                if child.alive and not work.cancelled():
                    self._idle.append(child)
        raise DataprepError(
            f"a worker died twice on the same rows: {crash.message}. If memory ran out, lower --workers."
        )

    async def close(self) -> None:
        await asyncio.gather(*(in_thread(child.close, 2 if child in self._idle else 0) for child in self._children))
