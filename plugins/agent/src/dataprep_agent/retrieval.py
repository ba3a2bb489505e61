"""Finding the operators and ready specs whose descriptions are nearest to a request."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping

from dataprep.words import words

_FILLER = set(
    words(
        "a an and are as at be by each for from i in into is it me my of on or that the them these to with "
        "drop keep only remove row rows"  # Nearly every need has one of these, whatever it is about.
    )
)


def _stems(text: str) -> list[str]:
    """Five letters stand for a word, which joins `duplicates` to `duplicate`, and `dedup` to `deduplicate`."""
    return [word.removesuffix("s")[:5] for word in words(text) if word not in _FILLER]


def nearest(query: str, texts: Mapping[str, str], k: int) -> list[str]:
    """The names of the `k` best texts by BM25, best first. Each shares a word with the query.

    >>> nearest("drop duplicates", {"a": "Shuffle rows", "b": "Find a duplicate"}, 2)
    ['b']
    """
    bags = {name: Counter(_stems(text)) for name, text in texts.items()}
    spread = Counter(stem for bag in bags.values() for stem in bag)
    usual = sum(bag.total() for bag in bags.values()) / max(1, len(bags)) or 1
    rarity = {stem: math.log(1 + (len(bags) - spread[stem] + 0.5) / (spread[stem] + 0.5)) for stem in _stems(query)}

    def score(name: str) -> float:
        bag = bags[name]
        damping = 1.2 * (0.25 + 0.75 * bag.total() / usual)
        return sum(weight * bag[stem] / (bag[stem] + damping) for stem, weight in rarity.items())

    return sorted(filter(score, bags), key=score, reverse=True)[:k]
