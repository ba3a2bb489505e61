"""A Python process that runs one call at a time, for workers and for calls with a time limit."""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from dataprep.errors import Fail

T = TypeVar("T")
_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from dataprep.engine.child import serve; serve(int(sys.argv[1]))"
GC_OBJECTS = 50_000
"""Between searches for cycles. Rows make few, and a search is slow in a process that has imported torch."""


class Crashed(Fail):
    """The process ended during a call."""


class Child:
    """Started afresh rather than forked, which is safe beside threads and CUDA, and needs no `__main__` guard."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**(environment or {}), **os.environ},
                # Its own group, so that Ctrl-C reaches the driver alone.
                process_group=0,
            )

    def call(self, function: Callable[..., T], args: tuple[Any, ...], timeout: float = 0) -> T:
        import cloudpickle

        message = cloudpickle.dumps((function, args, timeout))
        try:
            self._pipe.send_bytes(message)
            raised, value = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            code = self._process.wait()
            if code == -signal.SIGALRM:
                raise TimeoutError(f"not finished within {timeout:g} s") from None
            cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            raise Crashed("crashed", f"the process {cause}") from None
        if raised:
            raise value
        result: T = value
        return result

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self, grace: float = 0) -> None:
        """End the process, after at most `grace` seconds for it to release what it holds."""
        if grace:
            self._pipe.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
        self._process.kill()
        self._process.wait()


@contextlib.contextmanager
def collecting_rarely() -> Iterator[None]:
    """For a caller's process, which gets its own setting back."""
    before = gc.get_threshold()
    gc.set_threshold(before[0] and max(before[0], GC_OBJECTS))
    try:
        yield
    finally:
        gc.set_threshold(*before)


def tune_memory() -> None:
    """For a process that is ours, not a caller's."""
    gc.set_threshold(GC_OBJECTS)
    # Leaving objects uncollected makes for a quicker exit, but Triton would print each of its own as a leak.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    # Once it has freed a block this large, glibc reuses each partition's buffers instead of mapping them anew.
    bytes(24 << 20)


def serve(descriptor: int) -> None:
    pipe = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    tune_memory()
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes()))


def _answer(message: bytes) -> bytes:
    import cloudpickle

    try:
        function, args, timeout = pickle.loads(message)
        # The kernel ends the process at the limit, even inside C code that never returns to Python.
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            result = function(*args)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return bytes(cloudpickle.dumps((False, result)))
    except Exception as error:
        try:
            answer = bytes(cloudpickle.dumps((True, error)))
            pickle.loads(answer)
        except Exception:
            answer = pickle.dumps((True, Fail(type(error).__name__, str(error))))
        return answer


_idle: list[Child] = []
_idle_lock = threading.Lock()


def timed_call(function: Callable[..., T], args: tuple[Any, ...], timeout: float) -> T:
    """As `ctx.timed`, for code that has no context. The child stays warm from one call to the next."""
    with _idle_lock:
        child = _idle.pop() if _idle else Child()
    try:
        return child.call(function, args, timeout)
    finally:
        if child.alive:
            _idle.append(child)


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()
