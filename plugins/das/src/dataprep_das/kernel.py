"""Means of the Gaussian kernel between sets of unit vectors, tile by tile, for several widths at once."""

from __future__ import annotations

import ctypes
import importlib.util
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dataprep import cores
from dataprep_das.points import Vectors

Floats = NDArray[np.float64]
Sums = tuple[Floats, Floats, Floats]
"""Of one tile, for each width: the sums of its rows, of its columns and of its squares."""
Block = slice | NDArray[np.intp]
CPU_TILE, GPU_TILE, LINEAR_TILE = 1024, 131072, 2048
STRIP_ROWS = 64
SMALL_WORK = 2e9
"""Multiplications below which double precision costs nothing that anyone would notice."""
INTEGER_WORK, INTEGER_ROWS = 1e11, 4000
"""Integers are worth loading numba above this work, and with this many rows their errors average out."""
GPU_WORK = 2e12
"""Multiplications below which loading torch and compiling the kernel take longer than the CPU does."""
_ALL_CORES = threading.Lock()
"""The limit on BLAS threads is the whole process's, so two callers must not set and restore it at once."""


@dataclass(frozen=True)
class Means:
    """The kernel between two sets, or between the different rows of one. The first axis is the width."""

    rows: Floats
    columns: Floats
    mean: Floats
    square: Floats
    """The mean of the kernel's square."""
    pairs: int
    """How many different pairs were visited."""


def _sums(exponent: NDArray[Any], sigmas: Sequence[float]) -> Sums:
    """Of a tile that holds minus half of each squared distance."""
    height, width = exponent.shape
    rows, columns = np.empty((len(sigmas), height)), np.zeros((len(sigmas), width))
    squares, ones = np.zeros(len(sigmas)), np.ones(max(height, width), exponent.dtype)
    # Strips stay in the processor's cache, and keep single-precision sums short.
    for start, (number, sigma) in itertools.product(range(0, height, STRIP_ROWS), enumerate(sigmas)):
        strip = exponent[start : start + STRIP_ROWS] * sigma**-2
        np.exp(strip, out=strip)
        rows[number, start : start + STRIP_ROWS] = strip @ ones[:width]
        columns[number] += ones[: len(strip)] @ strip
        squares[number] += np.vecdot(strip, strip).sum(dtype=np.float64)
    return rows, columns, squares


@cache
def has_vnni() -> bool:
    from llvmlite import binding

    return bool(binding.get_host_cpu_features().get("avx512vnni"))


@cache
def has_gpu() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    if not (importlib.util.find_spec("torch") and importlib.util.find_spec("triton")):
        return False
    import torch

    return torch.cuda.is_available()


def _gpu_has_room(rows: int, width: int) -> bool:
    """The server that made the vectors may hold all of its memory."""
    if not has_gpu():
        return False
    import torch

    try:
        free, _ = torch.cuda.mem_get_info()
    except RuntimeError:
        return False
    # A tile is there twice in single precision and twice in half, while it is centred and rounded.
    return free > 12 * min(rows, 2 * GPU_TILE) * width


@dataclass(frozen=True)
class Kernel:
    """`linear` compares each row with one random block of the other set, not with all of it."""

    sigmas: Sequence[float]
    precision: str = "float32"
    """`float64`, `float32` or `int16` on the CPU, or `float16` on the GPU."""
    linear: bool = False
    centre: Vectors | None = field(default=None, compare=False)

    @classmethod
    def chosen(cls, sigmas: Sequence[float], rows: int, y: Vectors, device: str, *, linear: bool = False) -> Kernel:
        """The fastest way to compare this many rows with `y` that is exact enough at the first width."""
        total = rows + len(y)
        work = total * (min(total, 2 * LINEAR_TILE) if linear else total) / 2 * y.shape[1]
        if sigmas[0] < 0.5 or (work < SMALL_WORK and device != "cuda"):
            return cls(sigmas, "float64", linear)
        if device == "cuda" or (device == "auto" and work > GPU_WORK and _gpu_has_room(total, y.shape[1])):
            return cls(sigmas, "float16", linear, y.mean(0))
        integers = work > INTEGER_WORK and min(rows, len(y)) >= INTEGER_ROWS and sigmas[0] >= 1 and has_vnni()
        return cls(sigmas, "int16" if integers else "float32", linear)

    def _tile(self, x: Vectors, left: Block, y: Vectors, right: Block | None) -> Sums:
        """Without `right`, of the left block against itself, less the diagonal."""
        own, other = x[left], None if right is None else y[right]
        if self.centre is not None:
            from dataprep_das.fused import gpu_sums

            return gpu_sums(own, other, self.sigmas, self.centre)
        if self.precision == "float64":
            first = own.astype(np.float64)
            second = first if other is None else other.astype(np.float64)
            exponent: NDArray[Any] = first @ second.T
            exponent -= np.vecdot(first, first)[:, None] / 2
            exponent -= np.vecdot(second, second) / 2
        else:
            other = own if other is None else other
            if self.precision == "int16":
                from dataprep_das.integers import cosines

                exponent = cosines(own, _numbers(left), other, _numbers(left if right is None else right))
            else:
                exponent = own @ other.T
            exponent -= 1
        if right is None:
            np.fill_diagonal(exponent, -np.inf)
        return _sums(exponent, self.sigmas)

    def _blocks(self, rows: int, seed: int, multiple: int = 1) -> list[Block]:
        if not self.linear:
            count = -(-rows // (CPU_TILE if self.centre is None else GPU_TILE))
            return [slice(rows * number // count, rows * (number + 1) // count) for number in range(count)]
        count = -(-rows // (LINEAR_TILE * multiple)) * multiple
        return [np.sort(block) for block in np.array_split(np.random.default_rng(seed).permutation(rows), count)]

    def within(self, x: Vectors) -> Means:
        blocks = self._blocks(len(x), 0)
        above = () if self.linear else itertools.combinations(blocks, 2)
        return self._means(x, None, itertools.chain(above, ((block, None) for block in blocks)))

    def across(self, x: Vectors, y: Vectors) -> Means:
        if self.linear and len(x) < len(y):
            turned = self.across(y, x)
            return Means(turned.columns, turned.rows, turned.mean, turned.square, turned.pairs)
        # Every block of the smaller set gets as many partners, so that no row weighs more than another.
        right = self._blocks(len(y), 1)
        left = self._blocks(len(x), 2, len(right))
        return self._means(x, y, zip(left, itertools.cycle(right)) if self.linear else itertools.product(left, right))

    def _means(self, x: Vectors, y: Vectors | None, tiles: Iterator[tuple[Block, Block | None]]) -> Means:
        other, widths = x if y is None else y, len(self.sigmas)
        rows, row_counts = np.zeros((widths, len(x))), np.zeros(len(x))
        columns, column_counts = (rows, row_counts) if y is None else (np.zeros((widths, len(y))), np.zeros(len(y)))
        squares = np.zeros(widths)

        def work(tile: tuple[Block, Block | None]) -> tuple[Block, Block | None, Sums]:
            return *tile, self._tile(x, tile[0], other, tile[1])

        for left, right, (by_row, by_column, square) in _in_threads(work, tiles, cores() if self.centre is None else 1):
            rows[:, left] += by_row
            row_counts[left] += by_column.shape[1] - (right is None)
            squares += square * (2 if y is None and right is not None else 1)
            if right is not None:
                columns[:, right] += by_column
                column_counts[right] += by_row.shape[1]
        visited = max(1, int(row_counts.sum()))
        by_row, by_column = rows / np.maximum(row_counts, 1), columns / np.maximum(column_counts, 1)
        return Means(by_row, by_column, by_row.mean(1), squares / visited, visited // (2 if y is None else 1))


def _numbers(block: Block) -> NDArray[np.intp]:
    return np.arange(block.start, block.stop) if isinstance(block, slice) else block


def _in_threads(work: Callable[[Any], Any], tasks: Iterator[Any], threads: int) -> Iterator[Any]:
    """Results in order, with few waiting. A thread a tile keeps every core busy during the exponentials too."""
    first = list(itertools.islice(tasks, 4 * threads))
    if threads == 1 or len(first) == 1:
        yield from map(work, itertools.chain(first, tasks))
        return
    with _ALL_CORES, threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        running = deque(pool.submit(work, task) for task in first)
        while running:
            yield running.popleft().result()
            running.extend(pool.submit(work, task) for task in itertools.islice(tasks, 1))
