"""Comparison by math-verify. It may never return, so it is called only in a process that can be killed."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy
from math_verify import LatexExtractionConfig, parse, verify

from dataprep_math.equality import comparable

# It warns that its own time limit is off. That one rests on signals, and so cannot stop a long multiplication.
logging.getLogger("math_verify").setLevel(logging.ERROR)

# Its own removal of units takes the variable from `2m`, and all that follows the first unit from `5 cm, 6 cm`.
_AS_LATEX = [
    LatexExtractionConfig(
        boxed_match_priority=0, normalization_config=replace(LatexExtractionConfig().normalization_config, units=False)
    )
]
_RELATIVE_TOLERANCE = 1e-4


@lru_cache(maxsize=4096)
def _parsed(answer: str) -> list[Any]:
    parsed: list[Any] = parse(f"$\\boxed{{{answer}}}$", _AS_LATEX, extraction_mode="first_match", parsing_timeout=None)
    return parsed


def _far_apart(one: Any, other: Any) -> bool:
    """True if two expressions differ in value, at an arbitrary point if they have variables.

    This is much quicker than simplifying. It also separates very small numbers, which math-verify rounds to zero.
    """
    if not (isinstance(one, sympy.Expr) and isinstance(other, sympy.Expr)) or one.free_symbols != other.free_symbols:
        return False
    if one.has(sympy.UnevaluatedExpr) or other.has(sympy.UnevaluatedExpr):
        return False  # A percentage, which may be given with or without its sign.
    point = {symbol: 7 + 4 * n for n, symbol in enumerate(sorted(one.free_symbols, key=str))}
    try:
        left, right = (value.subs(point).evalf(strict=True) for value in (one, other))
        return bool(abs(left - right) > _RELATIVE_TOLERANCE * max(abs(left), abs(right)))
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        return False


def equal(reference: str, found: str) -> bool:
    wanted, given = map(_parsed, comparable(reference, found))
    if not (wanted and given) or _far_apart(wanted[0], given[0]):
        return False
    return bool(verify(wanted, given, allow_set_relation_comp=True, timeout_seconds=None))


# The parser builds its tables on first use, and importing is not timed.
equal(r"\frac{1}{2}", r"\sqrt{0.25}")
