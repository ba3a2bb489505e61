"""Why a query gave no result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dataprep import Drop, Fail


class Rejected(Exception):
    """The fault is the query's. Trouble with the database itself is a `Fail`, or ends the run."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message[:500]

    def drop(self, **details: object) -> Drop:
        return Drop(self.reason, row=None, message=self.message, **details)


@contextmanager
def failing() -> Iterator[None]:
    """Around work on a query that a step takes as given, so that a fault in it is no verdict."""
    try:
        yield
    except Rejected as error:
        raise Fail(error.reason, error.message) from None
