"""Whether two answers are equal. Most are settled here, without loading SymPy."""

from __future__ import annotations

import pkgutil
import re
from fractions import Fraction
from typing import Any

from dataprep_math.arithmetic import equal_in_value
from dataprep_math.spelling import tidied, without_units

MAX_ANSWER_CHARS = 2000
_NUMBER = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)", re.ASCII)
_FRACTION = re.compile(r"(-?)(?:\\frac\{(\d+)\}\{([1-9]\d*)\}|(\d+)/([1-9]\d*))", re.ASCII)
_WORDS = re.compile(r"(?:\\text\w*\{)?\s*(?:\(?([A-Za-e])\)?|([^\W\d_]{4,}(?: [^\W\d_]+)*|(?i:yes|no|odd)))\.?\s*\}?")
_CHOICE = re.compile(r"(\([A-E]\)|[A-E][).:](?= )):? *(?![-+*/^,]? ?\(?[A-E]\b)(.+)")
_ASSIGNMENT = re.compile(r"^[a-zA-Z] ?= ?(?=[^=,]+$)")
_TIME = re.compile(r"0?(\d\d?:\d\d)([ap]m)?", re.IGNORECASE)
_POINT_OR_INTERVAL = re.compile(r"([(\[])([^()\[\]]*,[^()\[\]]*)([)\]])")
_IN_BASE = re.compile(r"(\d+)_\{?(\d+)\}?")


def comparable(reference: str, found: str) -> tuple[str, str]:
    """Both answers in one spelling, without units, and without what only one of them has: a choice's letter, `x =`."""
    one, other = tidied(reference), tidied(found)
    return without_units(_against(one, other)), without_units(_against(other, one))


def _against(answer: str, other: str) -> str:
    if choice := _CHOICE.fullmatch(answer):
        return choice[1].strip("().:") if _CHOICE.fullmatch(other) or _letter(other) else choice[2]
    return answer if "=" in other else _ASSIGNMENT.sub("", answer)


def _letter(answer: str) -> str | None:
    return found[1] if (found := _WORDS.fullmatch(answer)) else None


def _number(answer: str) -> Fraction | None:
    if parts := _FRACTION.fullmatch(answer):
        return Fraction(int(parts[1] + (parts[2] or parts[4])), int(parts[3] or parts[5]))
    return Fraction(answer.replace(",", "")) if _NUMBER.fullmatch(answer) else None


def plainly_equal(reference: str, found: str) -> bool | None:
    """The verdict for numbers, words, choices, times, points and school algebra. None if it takes SymPy.

    >>> plainly_equal("1,000", "$1000.00"), plainly_equal("east", "seat"), plainly_equal("1, 2", "2, 1")
    (True, False, None)
    """
    if reference == found or max(len(reference), len(found)) > MAX_ANSWER_CHARS:
        return reference.split() == found.split()
    if not (_NUMBER.fullmatch(reference) and _NUMBER.fullmatch(found)):
        reference, found = comparable(reference, found)
    if reference == found:
        return bool(found)
    if (wanted := _number(reference)) is not None and (given := _number(found)) is not None:
        if wanted == given or "." not in reference + found:
            return wanted == given
        if not (_FRACTION.fullmatch(reference) or _FRACTION.fullmatch(found)):
            # A reference that was computed in floating point may be off in its last digits.
            return abs(wanted - given) <= min(abs(wanted) / 10**14, Fraction(1, 10**6))
    if (one := _WORDS.fullmatch(reference)) and (other := _WORDS.fullmatch(found)):
        return (one[1] or one[2]).casefold() == (other[1] or other[2]).casefold()
    if (one := _TIME.fullmatch(reference)) and (other := _TIME.fullmatch(found)) and (one[2] or other[2]):
        return one[1] == other[1] and (one[2] or other[2]).lower() == (other[2] or one[2]).lower()
    if (one := _IN_BASE.fullmatch(reference)) and (other := _IN_BASE.fullmatch(found)):
        return one.groups() == other.groups()
    if (one := _POINT_OR_INTERVAL.fullmatch(reference)) and (other := _POINT_OR_INTERVAL.fullmatch(found)):
        return _equal_in_turn(one[2], other[2]) if one.group(1, 3) == other.group(1, 3) else None
    return equal_in_value(reference, found)


def _equal_in_turn(reference: str, found: str) -> bool | None:
    wanted, given = reference.split(","), found.split(",")
    if len(wanted) != len(given):
        return None
    verdicts = {plainly_equal(one.strip(), other.strip()) for one, other in zip(wanted, given, strict=True)}
    return None if None in verdicts else all(verdicts)


class _Symbolic:
    """Becomes `symbolic.equal` when it is sent to another process, so that only that process imports SymPy."""

    name = "dataprep_math.symbolic:equal"

    def __call__(self, reference: str, found: str) -> bool:
        return bool(pkgutil.resolve_name(self.name)(reference, found))

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)


symbolically_equal = _Symbolic()
