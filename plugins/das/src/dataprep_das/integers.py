"""Cosines from 16-bit integers, which AVX-512 VNNI multiplies at least twice as fast as single precision.

A row is rounded up or down at random, by its number, so it is the same point in every tile and the errors of
different rows cancel, even if they are copies. BLAS has no such product, hence the small kernel here.
"""

import threading
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from dataprep_das.points import Vectors

ROWS, REGISTERS, LANES = 6, 4, 16
"""A patch of 6 by 64 sums takes 24 of the 32 vector registers."""
COLUMNS = REGISTERS * LANES
LENGTH = 46_000
"""Of a scaled row. Its square fits in 32 bits."""
_BUFFERS = threading.local()
"""Fresh memory for each tile would cost a quarter of the time, in page faults."""


def _jit(function: Any) -> Any:
    return numba.njit(cache=True, nogil=True, fastmath=True)(function)


def _shuffled(builder: Any, vector: Any, places: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(places)))


@intrinsic
def _patch(_: Any, left: Any, right: Any, out: Any) -> Any:
    """`out = left @ right`, where each int32 of the inputs holds two int16 that are neighbours in a row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, c = (
            context.make_array(*given)(context, builder, value)
            for *given, value in zip(signature.args, arguments, strict=True)
        )
        sums, halves, wide = (
            ir.VectorType(ir.IntType(bits), size * LANES) for bits, size in ((32, 1), (16, 2), (32, 2))
        )
        depth, number = builder.extract_value(a.shape, 1), ir.IntType(64)

        def widened(vector: Any) -> Any:
            return builder.sext(builder.bitcast(vector, halves), wide)

        def lanes(array: Any, row: Any, register: int) -> Any:
            offset = builder.add(builder.mul(row, number(COLUMNS)), number(register * LANES))
            return builder.bitcast(builder.gep(array.data, [offset]), sums.as_pointer())

        variable: Any = cgutils.alloca_once_value
        totals = {place: variable(builder, sums(None)) for place in np.ndindex(ROWS, REGISTERS)}
        with cgutils.for_range(builder, depth) as loop:
            columns = [widened(builder.load(lanes(b, loop.index, n), align=4)) for n in range(REGISTERS)]
            for row in range(ROWS):
                pair = builder.load(builder.gep(a.data, [builder.add(builder.mul(depth, number(row)), loop.index)]))
                spread = widened(_shuffled(builder, builder.insert_element(sums(None), pair, number(0)), [0] * LANES))
                for register, column in enumerate(columns):
                    # LLVM turns this multiply-and-add-neighbours into one instruction.
                    product, total = builder.mul(spread, column), totals[row, register]
                    even, odd = (_shuffled(builder, product, range(first, 2 * LANES, 2)) for first in (0, 1))
                    builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for (row, register), total in totals.items():
            builder.store(builder.load(total), lanes(c, number(row), register), align=4)

    return numba.void(left, right, out), generate


@_jit
def _round(vectors: Any, numbers: Any, whole: Any) -> Any:
    """Write the rows as integers, and return one over each one's length."""
    rows, width = vectors.shape
    inverses = np.empty(rows, np.float32)
    for row in range(rows):
        vector, rounded, large = vectors[row], whole[row], 0
        for k in range(width):
            large += abs(vector[k]) > np.float32(0.7)
        scale, seed, square = np.float32(32_000 if large else LENGTH), np.uint32(numbers[row] * width), np.int32(0)
        for k in range(width):
            noise = np.uint32(np.uint32(seed + k) * np.uint32(0x9E3779B1))
            noise = np.uint32(np.uint32(noise ^ noise >> np.uint32(15)) * np.uint32(0x85EBCA6B))
            value = np.int32(np.floor(vector[k] * scale + np.float32(noise) * np.float32(2.0**-32)))
            rounded[k], square = value, np.int32(square + value * value)
        inverses[row] = 1 / np.sqrt(np.float64(square))
    return inverses


@_jit
def _products(left: Any, left_inverses: Any, right: Any, right_inverses: Any) -> Any:
    cosines = np.empty((len(left_inverses), len(right_inverses)), np.float32)
    panel, patch = np.empty((left.shape[1], COLUMNS), np.int32), np.empty((ROWS, COLUMNS), np.int32)
    for first in range(0, len(right), COLUMNS):
        for start in range(0, len(panel), LANES):
            for column in range(COLUMNS):
                for k in range(start, min(start + LANES, len(panel))):
                    panel[k, column] = right[first + column, k]
        inverses = right_inverses[first : first + COLUMNS]
        for top in range(0, len(left), ROWS):
            _patch(left[top : top + ROWS], panel, patch)  # type: ignore[call-arg]
            for row in range(min(ROWS, len(cosines) - top)):
                line, inverse = cosines[top + row, first : first + COLUMNS], left_inverses[top + row]
                for column in range(len(inverses)):
                    line[column] = np.float32(patch[row, column]) * inverse * inverses[column]
    return cosines


def _rounded(side: str, vectors: Vectors, numbers: NDArray[np.intp], multiple: int) -> Any:
    """The rows as pairs of integers, and one over each one's length. Rows that only fill a patch hold anything."""
    rows, width = -(-len(vectors) // multiple) * multiple, vectors.shape[1]
    whole = getattr(_BUFFERS, side, None)
    if whole is None or len(whole) < rows or whole.shape[1] != width + width % 2:
        setattr(_BUFFERS, side, whole := np.empty((rows, width + width % 2), np.int16))
    whole[:, width:] = 0
    return whole[:rows].view(np.int32), _round(vectors, numbers, whole)


def cosines(x: Vectors, x_numbers: NDArray[np.intp], y: Vectors, y_numbers: NDArray[np.intp]) -> Vectors:
    """Between unit vectors, given each one's number in its set."""
    found: Vectors = _products(*_rounded("left", x, x_numbers, ROWS), *_rounded("right", y, y_numbers, COLUMNS))
    return found
