"""Texts that share a band's key. This is public, and apart from `kernels` because it needs no numba."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def links(keys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of one band: the texts whose key an earlier one has, and for each the latest such text."""
    packed = keys.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    repeats = np.flatnonzero((packed[1:] ^ packed[:-1]) >> np.uint64(32) == 0)
    return packed[repeats + 1].astype(np.int32), packed[repeats].astype(np.int32)
