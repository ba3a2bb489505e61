"""Comparing short texts by their words, in any script."""

from __future__ import annotations

import unicodedata
from collections import Counter
from itertools import pairwise

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts written without spaces, as the inside of a `regex` class. Each character, with its marks, is a word."""
_WORD = regex.compile(rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()


def words(text: str) -> list[str]:
    """Words without case, punctuation or differences of Unicode form.

    >>> words("It's ＯＫ, 你好!")
    ['it', 's', 'ok', '你', '好']
    """
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    found: list[str] = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return found


def token_f1(found: list[str], wanted: list[str]) -> float:
    """The harmonic mean of precision and recall over two bags of words.

    >>> token_f1(["a", "b"], ["b", "c"])
    0.5
    """
    shared = (Counter(found) & Counter(wanted)).total()
    return 2 * shared / (len(found) + len(wanted)) if found or wanted else 1.0


_SENTENCE_END = regex.compile(
    r"(?:[!?؟।]|\.(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof|No|Fig|vs|al|e\.g|i\.e)\.))[\"'”’)\]*]*+\s++(?!\p{Ll})"
    r"|[。！？][”’」』）]*+\s*+"
)


def sentences(text: str) -> list[str]:
    """Sentences, each with the space that follows it, so that together they are the text.

    >>> sentences("Dr. J. Doe paid 3.5 euros. Why? 好。是的")
    ['Dr. J. Doe paid 3.5 euros. ', 'Why? ', '好。', '是的']
    """
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts) if stop > start]


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase's words are in the text, whole and in a row.

    >>> mentions("Born in New-York.", "new york"), mentions("Yorkshire", "York")
    (True, False)
    """
    wanted = " ".join(words(phrase))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "
