"""One spelling for answers that differ only in how they are written."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8}
SCALE = "|".join(_SCALES)
_SUPERSCRIPT = re.compile(r"⁻?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = re.compile(r"[¼-¾⅐-⅞]")
_TEXT = r"\\(?:text|textbf|textit|textrm|textnormal|mbox|mathrm|mathbf)\s*"
_RESPELLINGS = [
    (re.compile(pattern), latex)
    for pattern, latex in {
        r"\\?\$|[€£¥]|\\(?:left|right|displaystyle)(?![a-zA-Z])": "",
        r"(?<!\\)\\[,;:! ]|~|\\q?quad|\s+": " ",
        r"[−–]": "-",
        r"\{,\}": ",",
        r"(?<=[\w)])\*\*(?=[-\w(])": "^",
        r"×": r"\\times ",
        r"°": r"^\\circ ",
        r"π|(?<![\\a-zA-Z])pi\b": r"\\pi ",
        r"(?:√|(?<![\\a-zA-Z])sqrt)(?:\(([^()]*)\)|(\d+))": r"\\sqrt{\1\2}",
        r"\\[dt]?frac ?(?:\{([^{}]*)\}|(\w)) ?(?:(\w)|\{([^{}]*)\})": r"\\frac{\1\2}{\3\4}",
        r"\\[dt]frac": r"\\frac",
        r"\\sqrt ?(\d)": r"\\sqrt{\1}",
        # A font changes nothing in a number, a choice, a scale or a constant.
        rf"{_TEXT}\{{( *(?:[-\d.,/ ]+|\(?[A-E][).:][^{{}}]*|[ei]|\\pi *|[aApP]\.? ?[mM]\.?) *)\}}": r"\1",
        rf"{_TEXT}\{{ *({SCALE})s?\b *([^{{}}]*)\}}": r" \1 \\text{\2}",
        r"(?i)(:\d\d) *([ap])\.? ?m\b\.?": r"\1\2m",
        r"\\text\{ *\}": "",
        r"\\text\{ *percent *\}| percent\b": r"\\%",
        r"(?<=\d) +(?=\d{3}(?![\d/]))|(?<=\d) (?=\d(?: \d)*$)(?<![_^]\d )": "",
        r"^(-?[\d.]+)[eE]\+?(-?\d+)$": r"\1 \\times 10^{\2}",
        r"^(-?\d+) (\d+)/(\d+)$": r"\1\\frac{\2}{\3}",
    }.items()
]
_SCALED = re.compile(rf"(?<![\d.])((?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?|\.\d+) *({SCALE})")
_POWER = r"(?:\^\{?[23]\}?)?"
_BARE_UNIT = (
    r"(?<= )(?!sqrt|times|plus|minus|over|squared|cubed)[a-z]{4,}|(?<= )[gmsL]"
    r"|[ckm]m|[km]g|m[lL]|ft|in|mi|yd|oz|lbs?|hrs?|min|sec|mph|sq|day|way|men|st|nd|rd|th|[\u3040-\ud7af]+"
)
_NUMBER_WITH_WORDS = re.compile(rf"^([-\d.,/]*\d) *(?:{_BARE_UNIT})(?:[ /][a-z]+)*{_POWER}$")
_TEXT_AT_END = re.compile(
    rf"(?<=[\w}})%]) *(?:(?!\\mathbf){_TEXT}\{{(?! *(?:and|or)\b)[^{{}}\d]*\}}{_POWER}[ /]*)+(?=[,)]|$)"
)
_DEGREES = re.compile(r"^([-\d.]+) ?\^ ?\{?\\circ ?\}? ?[CF]?$")


def tidied(answer: str) -> str:
    r"""The answer as plain LaTeX.

    >>> tidied("2½ × x²"), tidied(r"\$1{,}500"), tidied(r"\dfrac12")
    ('2\\frac{1}{2} \\times x^{2}', '1,500', '\\frac{1}{2}')
    """
    if not answer.isascii():
        answer = _VULGAR_FRACTION.sub(r"\\frac{\g<0>}", _SUPERSCRIPT.sub(r"^{\g<0>}", answer))
        answer = unicodedata.normalize("NFKC", answer).replace("\N{FRACTION SLASH}", "}{")
    for pattern, latex in _RESPELLINGS:
        answer = pattern.sub(latex, answer)
    answer = _SCALED.sub(lambda found: f"{Decimal(found[1].replace(',', '')).scaleb(_SCALES[found[2]]):f}", answer)
    return " ".join(answer.split()).removesuffix(".")


def without_units(answer: str) -> str:
    r"""A tidied answer, less the words that follow its values. A letter next to a number is a variable.

    >>> without_units(r"5 \text{ cm}^2"), without_units("12 apples"), without_units("2m")
    ('5', '12', '2m')
    """
    return _DEGREES.sub(r"\1", _NUMBER_WITH_WORDS.sub(r"\1", _TEXT_AT_END.sub("", answer)))
