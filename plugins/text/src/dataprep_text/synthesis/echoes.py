"""Replies that hand the prompt back, as small models' often do."""

from __future__ import annotations

from functools import cache

from dataprep.words import words

RUN = 7
"""So many words of an instruction in a row are no coincidence."""


def _runs(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return {tuple(found[start : start + RUN]) for start in range(len(found) - RUN + 1)}


_fixed_runs = cache(_runs)


def echoes(reply: str, wording: str) -> bool:
    """Whether a reply quotes a prompt's fixed wording.

    >>> echoes("I must write one message that a real person might send.", "Write one message that a real person might")
    True
    """
    return not _fixed_runs(wording).isdisjoint(_runs(reply))
