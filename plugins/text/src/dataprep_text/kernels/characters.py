"""Texts as one array of code points, and a table of what kind of character each is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import regex

from dataprep_text import scripts
from dataprep_text.kernels.jit import Array, kernel

KNOWN, LETTER, DIGIT, MARK, SPACE, PUNCTUATION, SYMBOL = (1 << bit for bit in range(7))
CAPITAL, TERMINAL, CLOSING, LATIN, HAN, UNSPACED, DENSE, UNSTOPPED = (1 << bit for bit in range(7, 15))
WORD = LETTER | DIGIT | MARK
_CLASSES = {
    LETTER: r"\p{L}",
    DIGIT: r"\p{N}",
    MARK: r"\p{M}",
    SPACE: r"[\s\x1c-\x1f\u200b፡]",
    PUNCTUATION: r"\p{P}",
    SYMBOL: r"\p{S}",
    CAPITAL: r"\p{Lu}",
    TERMINAL: f"[{scripts.TERMINAL}]",
    CLOSING: f"[{scripts.CLOSING}]",
    LATIN: r"\p{Latin}",
    HAN: r"\p{Han}",
    UNSPACED: f"[{scripts.UNSPACED}]",
    DENSE: f"[{scripts.DENSE}]",
    UNSTOPPED: f"[{scripts.UNSTOPPED}]",
}
KINDS = np.zeros(0x110000, np.uint16)
"""Filled in as characters are met. Classifying all of Unicode would take a second."""


def classify(characters: str) -> None:
    kinds = dict.fromkeys(map(ord, characters), KNOWN)
    for kind, pattern in _CLASSES.items() if kinds else ():
        for character in regex.findall(pattern, characters):
            kinds[ord(character)] |= kind
    KINDS[list(kinds)] = list(kinds.values())


def unknown(codes: Array, table: Array) -> str:
    """The characters that a table has no entry for, each once."""
    return "".join(map(chr, np.flatnonzero(np.bincount(_unknown(codes, table))).tolist()))


@kernel
def _unknown(codes: Array, table: Array) -> Array:
    found, count = np.empty(len(codes), np.uint32), 0
    for code in codes:
        if not table[code]:
            found[count] = code
            count += 1
    return found[:count]


def joined(texts: Sequence[str]) -> tuple[Array, Array]:
    """The texts end to end, and where each starts (and the last ends)."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.cumsum([0, *map(len, texts)], dtype=np.int64)


def code_points(texts: Sequence[str]) -> tuple[Array, Array, Array]:
    """As `joined`, with the table of kinds."""
    codes, bounds = joined(texts)
    classify(unknown(codes, KINDS))
    return codes, bounds, KINDS
