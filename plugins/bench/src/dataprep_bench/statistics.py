"""The interval of a difference over seeds and items, and correlations with their p-values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

EXACT_UP_TO = 8
PERMUTATIONS = 99_999


def mean_interval(differences: ArrayLike) -> tuple[float, float, float]:
    """The low end, mean and high end (95%) of a table of paired differences, with a row a seed and a column an item.

    Seeds and items are crossed random effects, and the degrees of freedom are Satterthwaite's. With one seed,
    only the items vary.
    """
    table = np.asarray(differences, np.float64)
    (seeds, items), mean = table.shape, float(table.mean())
    by_seed, by_item = table.mean(1), table.mean(0)
    parts = [(by_item.var(ddof=1) / items, items - 1)]
    if seeds > 1:
        freedom = (seeds - 1) * (items - 1)
        noise = ((table - by_seed[:, None] - by_item + mean) ** 2).sum() / freedom / table.size
        # The noise is in both margins. What the seeds add to it cannot be negative.
        if by_seed.var(ddof=1) / seeds > noise:
            parts += [(by_seed.var(ddof=1) / seeds, seeds - 1), (-min(noise, parts[0][0]), freedom)]
    variance = sum(part for part, _ in parts)
    if variance <= 0:
        return mean, mean, mean
    degrees = max(1.0, variance**2 / sum(part**2 / count for part, count in parts))
    half = float(stats.t.ppf(0.975, degrees)) * math.sqrt(variance)
    return mean - half, mean, mean + half


def correlation(x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    """Pearson's and Spearman's coefficients with two-sided p-values; None where a side is constant or n < 3."""
    names = ("pearson", "pearson_p", "pearson_low", "pearson_high", "spearman", "spearman_p")
    if len(x) < 3 or len(set(x)) == 1 or len(set(y)) == 1:
        return {"n": len(x)} | dict.fromkeys(names)
    linear, ranked = stats.pearsonr(x, y), stats.spearmanr(x, y)
    values = (linear.statistic, linear.pvalue, *linear.confidence_interval(), ranked.statistic, ranked.pvalue)
    found = {"n": len(x)} | dict(zip(names, map(float, values), strict=True))
    # The usual t approximation gives p = 0 for any perfect order, though one in three orders of three is perfect.
    return found | ({"spearman_p": _permuted_p(x, y)} if len(x) <= 50 else {})


@lru_cache(maxsize=4)
def _orders(size: int) -> NDArray[np.int8]:
    """Every order of this many candidates or, of more, their own and many random ones."""
    own = np.arange(size, dtype=np.int8)
    if size <= EXACT_UP_TO:
        return np.array(list(itertools.permutations(range(size))), np.int8)
    return np.vstack([own, np.random.default_rng(0).permuted(np.tile(own, (PERMUTATIONS, 1)), axis=1)])


def _permuted_p(x: Sequence[float], y: Sequence[float]) -> float:
    first, second = (stats.rankdata(side) - (len(x) + 1) / 2 for side in (x, y))
    return float(np.mean(np.abs(first.take(_orders(len(x))) @ second) >= abs(first @ second)))
