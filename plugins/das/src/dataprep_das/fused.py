"""The kernel's sums on a GPU. Products, exponentials and sums stay inside a tile, so no matrix is ever stored."""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl

from dataprep_das.kernel import Sums
from dataprep_das.points import Vectors

BLOCK, DEPTH, GROUP = 128, 64, 8
UNIT = 2.0**28
"""Sums are added up as integers of this fineness, so that the order of the tiles cannot change the result."""


@triton.jit  # type: ignore[untyped-decorator]
def _sums(  # type: ignore[no-untyped-def]
    x, y, x_halves, y_halves, scales, rows, columns, squares, n, m, width,
    WIDTHS: tl.constexpr, SAME: tl.constexpr, BLOCK: tl.constexpr, DEPTH: tl.constexpr, GROUP: tl.constexpr,
    UNIT: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs take a few rows of tiles column by column, and so share their loads in the L2 cache.
    per_group = GROUP * tl.cdiv(m, BLOCK)
    first = tl.program_id(0) // per_group * GROUP
    height = tl.minimum(tl.cdiv(n, BLOCK) - first, GROUP)
    down = first + tl.program_id(0) % per_group % height
    along = tl.program_id(0) % per_group // height
    if SAME and along < down:
        return
    i = down * BLOCK + tl.arange(0, BLOCK)
    j = along * BLOCK + tl.arange(0, BLOCK)
    k = tl.arange(0, DEPTH)
    left = x + (i % n).to(tl.int64)[:, None] * width + k[None, :]
    right = y + (j % m).to(tl.int64)[None, :] * width + k[:, None]
    product = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, width, DEPTH):
        product = tl.dot(tl.load(left), tl.load(right), product)
        left += DEPTH
        right += DEPTH
    exponent = product - tl.load(x_halves + i % n)[:, None] - tl.load(y_halves + j % m)[None, :]
    counted = (i < n)[:, None] & (j < m)[None, :]
    if SAME:
        counted &= i[:, None] < j[None, :]
    for number in range(WIDTHS):
        kernel = tl.where(counted, tl.exp(exponent * tl.load(scales + number)), 0.0)
        tl.atomic_add(rows + number * n + i, (tl.sum(kernel, 1) * UNIT).to(tl.int64), i < n, "relaxed")
        tl.atomic_add(columns + number * m + j, (tl.sum(kernel, 0) * UNIT).to(tl.int64), j < m, "relaxed")
        tl.atomic_add(squares + number * n + i, (tl.sum(kernel * kernel, 1) * UNIT).to(tl.int64), i < n, "relaxed")


def halved(vectors: torch.Tensor, centre: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The vectors in half precision, padded to whole steps, and half the square of each one's length."""
    # Centre first: distances are unchanged, and half precision then keeps more digits.
    rounded = torch.nn.functional.pad((vectors - centre).half(), (0, -vectors.shape[1] % DEPTH))
    return rounded, torch.linalg.vector_norm(rounded, dim=1, dtype=torch.float32) ** 2 / 2


def device_sums(x: Any, y: Any, sigmas: Sequence[float]) -> Sums:
    """Of two results of `halved`; without `y`, of `x` against itself, less the diagonal."""
    (left, left_halves), (right, right_halves) = x, y or x
    n, m, device = len(left), len(right), left.device
    rows, columns, squares = (torch.zeros((len(sigmas), size), dtype=torch.int64, device=device) for size in (n, m, n))
    scales = torch.tensor([sigma**-2 for sigma in sigmas], dtype=torch.float32, device=device)
    _sums[(triton.cdiv(n, BLOCK) * triton.cdiv(m, BLOCK),)](
        *(left, right, left_halves, right_halves, scales, rows, columns, squares, n, m, left.shape[1]),
        *(len(sigmas), y is None, BLOCK, DEPTH, GROUP, UNIT),
        num_warps=8,
        num_stages=3,
    )
    by_row, by_column, square = (sums.cpu().numpy() / UNIT for sums in (rows, columns, squares))
    if y is None:
        return by_row + by_column, by_row + by_column, 2 * square.sum(1)
    return by_row, by_column, square.sum(1)


def gpu_sums(x: Vectors, y: Vectors | None, sigmas: Sequence[float], centre: Vectors) -> Sums:
    device = "cpu" if triton.knobs.runtime.interpret else "cuda"

    def sent(vectors: Vectors) -> tuple[torch.Tensor, torch.Tensor]:
        return halved(torch.tensor(vectors, device=device), torch.tensor(centre, device=device))

    sums = device_sums(sent(x), None if y is None else sent(y), sigmas)
    torch.cuda.empty_cache()  # A later step's model may need the memory.
    return sums
