"""What a machine can check of a claim against its source: quotes, numbers, names and wording."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import regex

from dataprep.words import mentions, words

MIN_QUOTE_WORDS = 3
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SPELLED = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8, "만": 4, "억": 8}
_NUMBER = re.compile(
    r"(?:(?P<minus>(?<![^\s(|$])[-−])?(?<![a-z\d])(?P<digits>\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d+)?|\d++(?:[.,]\d+)?|(?<!\S)\.\d+)"
    rf"|\b(?P<spelled>(?:{_TENS.replace(' ', '|')})[- ](?:{'|'.join(_SMALL.split()[1:10])})|{'|'.join(SPELLED)})\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)}))?(?=(?:[ -](?P<counted>[a-z]+))?)"
)
LIST_MARK = re.compile(r"^\s*(?:step )?\d{1,2}[.):] |(?<!\S)\(?\d\) ", re.MULTILINE | re.IGNORECASE)
_TAG = re.compile(r"</?su[bp]>")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|(?<!s)s)$")
_TOKEN = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{M}\d]+|[.!?:,\n]")
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also an and any are as at be because been being between both but by can could did do does
        each for from had has have he her his how however i if in into is it its many may more most much must no not
        of on one only or other our s she should so some such than that the their them then there therefore these they
        this those through thus to was we were what when where whether which while who why will with would yes you
        your called known mean means purpose reason role""",
    )
)


def untagged(text: str) -> str:
    return _TAG.sub("", text)


def quoted(quote: str, source: str) -> bool:
    """Whether the source has these words in a row. Case, punctuation and emphasis do not count."""
    quote = untagged(quote)
    return len(words(quote)) >= MIN_QUOTE_WORDS and mentions(untagged(source), quote)


class _Number(NamedTuple):
    written: str
    value: Decimal
    scale: str
    counted: str
    """The word that follows."""

    @property
    def scaled(self) -> Decimal:
        return self.value.scaleb(_SCALES.get(self.scale, 0))


def _numbers(text: str) -> Iterator[_Number]:
    for found in _NUMBER.finditer(unicodedata.normalize("NFKC", untagged(text).replace("½", ".5")).lower()):
        if found["spelled"]:
            value = Decimal(sum(SPELLED[word] for word in re.split("[- ]", found["spelled"])))
        else:
            value = Decimal(re.sub(r",(?=\d{3}(?!\d))", "", found["digits"]).replace(",", "."))
        yield _Number(found[0], -value if found["minus"] else value, found["scale"] or "", found["counted"] or "")


def numbers(text: str) -> list[Decimal]:
    """
    >>> [float(number) for number in numbers("$1,200.50, twenty-one, 3 million, -4 and 5-6, but not M1")]
    [1200.5, 21.0, 3000000.0, -4.0, 5.0, 6.0]
    """
    return [number.scaled for number in _numbers(text)]


def unsupported_numbers(claim: str, source: str) -> list[str]:
    """The claim's numbers that the source has in no spelling. A fall of 5 may be stated as -5, but not the reverse."""
    claimed = list(_numbers(LIST_MARK.sub(" ", claim)))
    stated = list(_numbers(source)) if claimed else []
    known = {value for number in stated for value in (number.scaled, abs(number.scaled))}
    unscaled = {number.value for number in stated if not number.scale}

    def supported(number: _Number) -> bool:
        if number.scaled in known:
            return True
        if number.scale:
            # A table gives its scale once, in the header.
            return number.value in unscaled and number.scale in source.lower()
        # "Two kinds" may be the writer's own count of a list, unless the source counts them otherwise.
        own_count = number.written.isalpha() and number.value < 10 and len(words(claim)) > 4
        return own_count and all(other.counted != number.counted for other in stated if number.value != 1)

    return [number.written for number in claimed if not supported(number)]


@lru_cache(1 << 16)
def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).removesuffix("s")


def unsupported_names(claim: str, source: str) -> list[str]:
    """The claim's proper names and acronyms that the source lacks.

    >>> unsupported_names("Clearly, Marie Curie's work in Oslo on DNA.", "Marie Curie worked in Paris.")
    ['Oslo', 'DNA']
    """
    tokens = _TOKEN.findall(untagged(claim))
    # A sentence's first word has a capital anyway. It counts only before another capital, or as the whole answer.
    names = [
        token
        for before, token, after in zip([".", *tokens], tokens, [*tokens[1:], "."], strict=False)
        if token[0].isalpha()
        and token.lower() not in FUNCTION_WORDS
        and len(token) > 1
        and (
            token[1:] != token[1:].lower()
            or (token[0].isupper() and (before not in ".!?:\n" or after.istitle() or claim.strip(" .") == token))
        )
    ]
    if not names:
        return []
    stated = _TOKEN.findall(untagged(source))
    known = set(map(_plain, stated))
    # "Italian" is supported by "Italia", and "WHO" by "World Health Organization".
    stems = {word[:6] for word in known}
    initials = " ".join(
        "".join(token[0] for token in stated if token not in skipped) for skipped in ((), ("of", "and", "the", "for"))
    )

    def spelled_out(acronym: str) -> bool:
        return acronym.isupper() and acronym in (initials.upper() if len(acronym) > 2 else initials)

    return [n for n in dict.fromkeys(names) if _plain(n)[:6] not in stems and not spelled_out(n.removesuffix("s"))]


@lru_cache(1 << 16)
def stem(word: str) -> str:
    """A Korean word's is short, as particles attach to it."""
    return word if word.isdigit() else word[:2] if "가" <= word[0] <= "힣" else _ENDING.sub("", word)[:5]


def content(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return set(map(stem, set(words(untagged(text))) - FUNCTION_WORDS))


def overlap(claim: str, source: str, beyond: str = "") -> float:
    """The share of the claim's content words, less those in `beyond`, that the source has."""
    claimed = content(claim) - content(beyond)
    return len(claimed & content(source)) / len(claimed) if claimed else 1.0
