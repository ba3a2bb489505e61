"""Finding a number or a name that an answer takes from the wrong place in its source.

Each is laid over every number, or name, of the source. It is swapped if the words around it fit another one better
than they fit any mention of itself: "7 days" where the source has "7 members" and "14 days".
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from dataprep_knowledge.support import FUNCTION_WORDS, LIST_MARK, SPELLED, stem, untagged

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|[%|\n]|[.!?;](?=\s)")
_REACH = 4
_NEAR = 2
_MOST_MENTIONS = 100
_MARGINS = {"number": 1, "name": 3}
"""How much better the other must fit. A unit tells numbers apart, but many names suit the same few words."""


class _Token(NamedTuple):
    written: str
    key: str
    kind: str


def swapped(claim: str, source: str) -> Iterator[tuple[str, str, str]]:
    """The kind of each swap, what the claim has, and what the source has in its place.

    >>> list(swapped("A loan lasts 7 days.", "Each of the 7 members may borrow. A loan lasts 14 days."))
    [('number', '7', '14')]
    """
    said = _tokens(LIST_MARK.sub(" ", claim))
    slots = [at for at, token in enumerate(said) if token.kind in _MARGINS and token.written.lower() not in SPELLED]
    if not slots or claim in source:
        return
    stated = _tokens(source)
    places = defaultdict(list)
    for at, token in enumerate(stated):
        places[token.key].append(at)
    for at in slots:
        token, own = said[at], places[said[at].key]
        if not 0 < len(own) <= _MOST_MENTIONS:
            continue
        # A cell takes its meaning from its row and column, not from the words beside it.
        if any("|" in (stated[place - 1].key, stated[place + 1].key) for place in own):
            continue
        if token.kind == "name" and any(stated[place].kind == "word" for place in own):
            continue
        around = _near(said, at)
        bar = _MARGINS[token.kind] + max(max(_fit(said, at, stated, p), len(around & _near(stated, p))) for p in own)
        sides = (side for side in (-1, 1) if said[at + side].kind != "stop")
        for place in (place - side for side in sides for place in places[said[at + side].key]):
            if stated[place].kind == token.kind and _fit(said, at, stated, place) >= bar:
                yield token.kind, token.written, stated[place].written
                break


def _tokens(text: str) -> list[_Token]:
    """With a stop at each end, so that no walk outwards leaves the list."""
    return list(map(_token, ["\n", *_TOKEN.findall(untagged(text)), "\n"]))


@lru_cache(1 << 16)
def _token(written: str) -> _Token:
    lower = written.lower()
    if written[0].isdigit():
        digits = written.replace(",", "")
        return _Token(written, digits.rstrip("0").rstrip(".") if "." in digits else digits, "number")
    if lower in SPELLED:
        return _Token(written, str(SPELLED[lower]), "slight" if lower == "one" else "number")
    if written in ".!?;|\n":
        return _Token(written, written, "stop")
    if lower in FUNCTION_WORDS:
        return _Token(written, lower, "slight")
    kind = "name" if written != lower and len(written) > 1 else "word"
    return _Token(written, "%" if lower == "percent" else stem(lower), kind)


def _outwards(tokens: list[_Token], at: int, side: int, reach: int) -> Iterator[_Token]:
    for step in range(1, reach + 1):
        if (token := tokens[at + side * step]).kind == "stop":
            return
        yield token


def _near(tokens: list[_Token], at: int) -> set[str]:
    return {token.key for side in (-1, 1) for token in _outwards(tokens, at, side, _NEAR) if token.kind != "slight"}


def _fit(said: list[_Token], at: int, stated: list[_Token], place: int) -> float:
    """How many words in a row the two share on either side. Slight ones count half, and nothing by themselves."""
    shared = []
    for side in (-1, 1):
        for ours, theirs in zip(
            _outwards(said, at, side, _REACH), _outwards(stated, place, side, _REACH), strict=False
        ):
            if ours.key != theirs.key:
                break
            # In any language, a short word before is likely an article or a preposition; one after may be a unit.
            shared.append(
                0.5 if ours.kind == "slight" or (side < 0 and ours.kind == "word" and len(ours.key) < 4) else 1
            )
    return sum(shared) if 1 in shared else 0
