"""Texts without differences of case or Unicode form: NFKC and then `str.casefold`, at the speed of a table."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex

from dataprep_text.kernels.characters import KINDS, classify, joined, unknown
from dataprep_text.kernels.jit import Array, kernel

_FOLDS = np.zeros(0x110000, np.uint64)
"""What each character becomes: up to three code points, each plus one, from the low end. Zero if not yet met."""
_BITS, _MOST = 21, 3
_NEEDS_NFKC = 1 << 63
"""The character may combine with those before it, or becomes more than an entry holds."""
_COMBINING = regex.compile(r"[\P{ccc=0}\p{NFC_Quick_Check=Maybe}]")


def folded(texts: Sequence[str]) -> tuple[Array, Array, Array]:
    """As `code_points`, of the folded texts.

    >>> "".join(map(chr, folded(["Straße… ", "Ｅ\\u0301㍿"])[0]))
    'strasse... é株式会社'
    """
    codes, bounds, needy = _by_table(texts)
    normal = {number: unicodedata.normalize("NFKC", texts[number]) for number in np.flatnonzero(needy).tolist()}
    if any(text != texts[number] for number, text in normal.items()):
        codes, bounds, _ = _by_table([normal.get(number, text) for number, text in enumerate(texts)])
    return codes, bounds, KINDS


def _by_table(texts: Sequence[str]) -> tuple[Array, Array, Array]:
    codes, bounds = joined(texts)
    normal = {character: unicodedata.normalize("NFKC", character) for character in unknown(codes, _FOLDS)}
    classify("".join(normal.values()).casefold())
    for character, form in normal.items():
        parts = form.casefold()
        entry = sum(ord(part) + 1 << _BITS * place for place, part in enumerate(parts[:_MOST]))
        _FOLDS[ord(character)] = entry + _NEEDS_NFKC * bool(len(parts) > _MOST or _COMBINING.match(form))
    return _fold(codes, bounds, _FOLDS)


@kernel
def _fold(codes: Array, bounds: Array, folds: Array) -> tuple[Array, Array, Array]:
    """The folded code points, their bounds, and which texts have a character that `_NEEDS_NFKC`."""
    result, count = np.empty(_MOST * len(codes), np.uint32), np.uint64(0)
    offsets, needy = np.zeros(len(bounds), np.int64), np.zeros(len(bounds) - 1, np.bool_)
    one, bits, flag = np.uint64(1), np.uint64(_BITS), np.uint64(_NEEDS_NFKC)
    for text in range(len(needy)):
        for code in codes[bounds[text] : bounds[text + 1]]:
            entry = folds[code]
            if entry >> bits:
                needy[text] |= entry >= flag
                entry &= ~flag
                while entry >> bits:
                    result[count] = (entry & (one << bits) - one) - one
                    entry, count = entry >> bits, count + one
            result[count] = entry - one
            count += one
        offsets[text + 1] = count
    return result[:count], offsets, needy
