"""School algebra, compared by its value to 100 digits. SymPy's LaTeX parser alone takes fifty times as long."""

from __future__ import annotations

import decimal
import math
import random
import re
from decimal import Decimal
from functools import cache

# Every value stays within these powers of ten, so rounding cannot hide a difference, and no input is slow.
_BOUNDED = decimal.Context(
    prec=100,
    Emin=-20,
    Emax=20,
    traps=[decimal.Overflow, decimal.Subnormal, decimal.InvalidOperation, decimal.DivisionByZero],
)
_SAME, _APART, _ROUNDED = Decimal("1e-70"), Decimal("1e-40"), Decimal("1e-4")
_TOKEN = re.compile(r"\d*\.?\d+|\\?[a-zA-Z]{3,}|\\pi|\S", re.ASCII)
_MIXED_NUMBER = re.compile(r"(?<![\d.^])(\d+) ?(\\frac\{\d+\}\{\d+\})")
_CLOSES = {"(": ")", "{": "}"}
_TIMES, _OVER = ("*", "\\cdot", "\\times"), ("/", "\\div")
_ENDS_FACTORS = ("", "+", "-", ")", "}", "]", *_TIMES, *_OVER)
_NO_VARIABLES = "efgi"
"""Constants, and the usual names of functions."""


@cache
def _arbitrary(letter: str) -> Decimal:
    return Decimal(1 + random.Random(letter).random())


class _Evaluation:
    """Raises `ValueError` for whatever is not plain algebra, or can be read in two ways."""

    def __init__(self, latex: str) -> None:
        self._left = ["", *reversed(_TOKEN.findall(_MIXED_NUMBER.sub(r"(\1+\2)", latex)))]
        self.has_variable = self.has_root = False
        self.value = self._sum("")

    def _takes(self, *tokens: str) -> bool:
        if found := self._left[-1] in tokens:
            self._left.pop()
        return found

    def _sum(self, end: str) -> Decimal:
        value = self._term()
        while self._left[-1] in ("+", "-"):
            value += self._term()
        if not self._takes(end):
            raise ValueError
        return value

    def _term(self) -> Decimal:
        sign = -1 if not self._takes("+") and self._takes("-") else 1
        value = self._power()
        while True:
            if self._takes(*_TIMES):
                value *= self._power()
            elif self._takes(*_OVER):
                value /= self._power()
                if self._left[-1] not in _ENDS_FACTORS:
                    raise ValueError  # 1/2x
            elif self._left[-1] in _ENDS_FACTORS:
                return sign * value
            elif self._left[-1][-1].isdigit():
                raise ValueError  # 2 3, x2
            else:
                value *= self._power()

    def _power(self) -> Decimal:
        base = self._atom()
        return self._raised(base, self._atom()) if self._takes("^") else base

    def _raised(self, base: Decimal, exponent: Decimal) -> Decimal:
        self.has_root |= exponent != exponent.to_integral_value()
        return base.sqrt() if exponent == 0.5 else base**exponent

    def _atom(self) -> Decimal:
        token = self._left.pop()
        if token in _CLOSES:
            return self._sum(_CLOSES[token])
        if token == "\\frac":
            return self._atom() / self._atom()
        if token == "\\sqrt":
            degree = self._sum("]") if self._takes("[") else Decimal(2)
            return self._raised(self._atom(), 1 / degree)
        if token == "\\pi":
            return Decimal(math.pi)  # An identity holds for any value in its place.
        if len(token) == 1 and token.isalpha() and token.isascii() and token not in _NO_VARIABLES:
            self.has_variable = True
            return _arbitrary(token)
        if not token[-1:].isdecimal():
            raise ValueError
        return +Decimal(token)


def equal_in_value(reference: str, found: str) -> bool | None:
    r"""The verdict for two expressions in numbers, letters, fractions, powers and roots. None if that is not certain.

    >>> equal_in_value("(x+1)^2", "x^2+2x+1"), equal_in_value(r"\sqrt{8}", "3"), equal_in_value(r"\sqrt{x^2}", "x")
    (True, False, None)
    """
    try:
        with decimal.localcontext(_BOUNDED):
            one, other = _Evaluation(reference), _Evaluation(found)
    except (ArithmeticError, RecursionError, ValueError):
        return None
    gap = abs(one.value - other.value)
    if gap < _SAME:
        # Roots of variables can agree at one point and differ at another.
        return None if any(side.has_variable and side.has_root for side in (one, other)) else True
    may_be_rounded = "." in reference + found and gap <= _ROUNDED * max(abs(one.value), abs(other.value))
    return None if gap < _APART or may_be_rounded else False
