"""Finding personal data and secrets. Where a kind has a checksum or a reserved range, that is checked too."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple
from unicodedata import normalize

from ahocorasick_rs import AhoCorasick

Span = tuple[int, int, str]
_DATE = re.compile(r"(?:19|20)\d\d[/-](?:\d\d?[/-]\d|(?:19|20)\d\d$)|\d\d?[/-]\d\d?[/-](?:19|20)\d\d")


def _digits(text: str) -> list[int]:
    return [int(character) for character in text if character.isdecimal()]


def _is_card(text: str) -> bool:
    digits = _digits(text)[::-1]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_iban(text: str) -> bool:
    text = text.replace(" ", "")
    return len(text) >= 15 and int("".join(str(int(character, 36)) for character in text[4:] + text[:4])) % 97 == 1


def _is_chinese_id(text: str) -> bool:
    return sum((10 if c in "Xx" else int(c)) << place for place, c in enumerate(reversed(text))) % 11 == 1


def _is_public(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    # Four small numbers are nearly always a version or a section, like 3.2.5.1.
    return address.is_global and max(address.packed) > 31


def _is_phone(text: str) -> bool:
    is_decimal_or_address = re.fullmatch(r"\+\d+\.\d+(?:\.\d{1,3}\.\d{1,3})?", text)
    return 8 <= len(_digits(text)) <= 15 and not is_decimal_or_address


def _is_not_a_date(text: str) -> bool:
    return not _DATE.match(text)


def _is_not_a_name(value: str) -> bool:
    """An assigned value is taken for a secret if it mixes letters and digits, which `my_password` does not."""
    return bool(_digits(value)) and any(map(str.isalpha, value))


class Pattern(NamedTuple):
    kind: str
    cues: str
    """Every match has one of these, in lower case. Searching for them all at once spares most texts the pattern."""
    pattern: str
    """What is replaced is the group that matched if it has any, and else all of it."""
    holds: Callable[[str], bool] = bool


_NUMBER = "0"
"""The cue of a text that has a run of digits long enough to be a phone, card or other number."""
_START, _END = r"(?<![\w+*/=])(?<!\d[.,-])", r"(?![\w*/]|[.,-]\d| ?=)"
_KEYS = (
    r"(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{36,}|github_pat_\w{22,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}"
    r"|sk-(?=[\w-]{0,60}[A-Z0-9])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|xox[abprs]-[\w-]{10,}|AIza[\w-]{35}"
    r"|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"
)
_IBAN = r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}"
_PRIVATE_KEY = r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_ASSIGNED = r"(?i)(?:pass(?:word|wd)|secret|token|api[_-]?key|(?:access|secret|private)[_-]key)[\"']?[ \t]*[:=][ \t]*"
_DIALLED = (
    r"(?i)(?:\b(?:tel|telefon|cell|call|whatsapp)\b|(?<![a-z])(?:(?:tele)?phone|mobile|fax)(?:_?number)?\b"
    r"|电话|電話|手机|전화|тел)"
)
_UNQUOTED = r"[\w+/=!@#%^*-](?:[\w+/=!@#%^*$~-]|&(?!\w+=)){5,}+"
_NO_MAILBOX = r"(?!\dx\.|(?:self|np|torch)\.)"
"""After `@`: an image's scale, or the right side of a matrix product."""
# Where matches overlap, the one that starts first wins, and then the one listed first.
PATTERNS = (
    Pattern("secret", "-----begin", rf"-----BEGIN {_PRIVATE_KEY}(?:[^-]|-(?!----))*+(?:-----END {_PRIVATE_KEY})?"),
    Pattern(
        "secret",
        "akia asia ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- hf_ sk- k_live_ k_test_ xox aiza npm_ pypi- eyj",
        rf"(?=[AEeghnprsx])(?<![\w-])(?:{_KEYS})",
    ),
    Pattern("secret", "@", r"://[^\s:/@]{0,100}:([^\s/]{1,200})@"),
    Pattern("secret", "bearer basic", r"\b(?:Bearer|Authorization: Basic) ([\w.~+/=-]{16,})", _is_not_a_name),
    Pattern(
        "secret",
        "passw secret token apikey _key -key",
        rf"{_ASSIGNED}(?:[\"']([^\s\"']{{6,}}+)[\"']|({_UNQUOTED})(?![(\[]|\.\w))",
        _is_not_a_name,
    ),
    Pattern(
        "email",
        "@",
        rf"(?<![\w.%+À-ɏ-])(?!git@)[\w.%+À-ɏ-]{{1,64}}+@{_NO_MAILBOX}"
        r"(?:[A-Za-z0-9À-ɏ-]{1,63}+\.){1,8}[A-Za-z]{2,24}\b(?!\(\))",
    ),
    # A short last group may be the next word, so both readings are checked.
    Pattern("iban", _NUMBER, rf"{_IBAN}\b", _is_iban),
    Pattern("iban", _NUMBER, rf"{_IBAN} ?[A-Z0-9]{{1,3}}\b", _is_iban),
    Pattern("national_id", _NUMBER, rf"{_START}(?!000|666|9)\d{{3}}-(?!00)\d\d-(?!0000)\d{{4}}{_END}"),
    Pattern("national_id", _NUMBER, rf"{_START}[1-8]\d{{5}}(?:19|20)\d{{9}}[\dXx]{_END}", _is_chinese_id),
    Pattern("card", _NUMBER, rf"{_START}(?:4\d|5[1-5]|2[2-7]|35|6[025])\d\d(?:[ -]?\d{{4}}){{3}}{_END}", _is_card),
    Pattern("card", _NUMBER, rf"{_START}3[47]\d\d[ -]?\d{{6}}[ -]?\d{{5}}{_END}", _is_card),
    Pattern("ip", _NUMBER, r"(?<![\w.])(?<!(?i:version|release) )\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)", _is_public),
    Pattern("ip", _NUMBER, r"(?<![\w:])[23][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}(?!\w)(?<!:)", _is_public),
    Pattern(
        "phone",
        _NUMBER,
        rf"(?<![\w)+])(?<![\d)] )\+[1-9]\d{{0,2}}(?:[ .-]?\(\d{{1,4}}\))?(?:[ .-]?\d){{6,13}}{_END}",
        _is_phone,
    ),
    Pattern(
        "phone",
        _NUMBER,
        rf"{_START}(?:1[ -])?(?:\([2-9]\d\d\) ?\d{{3}}[ .-]|[2-9]\d\d(?:-\d{{3}}-|\.\d{{3}}\.))\d{{4}}{_END}",
    ),
    Pattern("phone", _NUMBER, rf"{_START}(?<!\d )0[1-9]\d{{0,3}}[ -]\d{{3,4}}[ -]\d{{4}}{_END}"),
    Pattern("phone", _NUMBER, rf"{_START}(?<![\da-f]{{2}} )0[1-9](?: \d\d){{4}}(?! [\da-f]{{2}}\b){_END}"),
    Pattern(
        "phone",
        _NUMBER,
        rf"{_DIALLED}[^\d\n+(]{{0,12}}(\(?\d(?:[ ()/-]{{0,2}}\d){{7,14}})(?!\d| ?=)",
        _is_not_a_date,
    ),
)
_LONG_NUMBER = re.compile(r"\d(?:[ ()./-]{0,2}\d){6}|\d\.\d+\.\d+\.\d|\d[0-9a-fA-F]{3}:[0-9a-fA-F]{0,4}:", re.ASCII)
_CONTEXT_CHARS = 60
_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9a-fA-F]{4})")
_LOOKALIKE = re.compile("[\xa0\u2009\u202f\u2010-\u2012＋－０-９＠]")


def _unescaped(match: re.Match[str]) -> str:
    """An accented letter may be part of an address. Anything else only separates."""
    is_accented = match[0][1] == "u" and "À" <= chr(int(match[0][2:], 16)) <= "ɏ"
    return ("é" if is_accented else "\n") * len(match[0])


def _as_read(text: str) -> str:
    """The text at its own length, with JSON's escapes and typographers' spaces, hyphens and digits made plain."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    if text.isascii():
        return text
    return _LOOKALIKE.sub(lambda match: "-" if "\u2010" <= match[0] <= "\u2012" else normalize("NFKC", match[0]), text)


class Finder:
    def __init__(self, kinds: Collection[str]) -> None:
        # With re.ASCII, a Chinese character beside a number is a boundary.
        self._patterns = [
            (p, set(p.cues.split()), re.compile(p.pattern, re.ASCII)) for p in PATTERNS if p.kind in kinds
        ]
        self._cues = AhoCorasick(sorted({cue for p in PATTERNS for cue in p.cues.split()} - {_NUMBER}))

    def spans(self, text: str) -> list[Span]:
        """Where each find starts and ends, and its kind, in order and without overlap."""
        spans: list[Span] = []
        for start, end, kind in sorted(self._matches(_as_read(text)), key=lambda span: span[0]):
            if not spans or start >= spans[-1][1]:
                spans.append((start, end, kind))
            elif kind != "email":  # A URL's password and host look like one.
                spans[-1] = spans[-1][0], max(end, spans[-1][1]), spans[-1][2]
        return spans

    def _matches(self, text: str) -> Iterator[Span]:
        cues = set(self._cues.find_matches_as_strings(text.lower(), overlapping=True))
        numbers = _around_numbers(text)
        if not cues and not numbers:
            return
        for pattern, wanted, compiled in self._patterns:
            stretches = numbers if pattern.cues == _NUMBER else [] if cues.isdisjoint(wanted) else [(0, len(text))]
            for start, end in stretches:
                for match in compiled.finditer(text, start, end):
                    if pattern.holds(match[match.lastindex or 0]):
                        yield *match.span(match.lastindex or 0), pattern.kind


def _around_numbers(text: str) -> list[tuple[int, int]]:
    stretches: list[tuple[int, int]] = []
    for match in _LONG_NUMBER.finditer(text):
        start, end = max(0, match.start() - _CONTEXT_CHARS), match.end() + _CONTEXT_CHARS
        stretches.append((stretches.pop()[0] if stretches and start <= stretches[-1][1] else start, end))
    return stretches
