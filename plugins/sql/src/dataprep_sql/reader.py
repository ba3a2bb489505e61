"""Running and comparing queries on one database, under a spec's rules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from dataprep import Fail
from dataprep_sql.engines import isolation
from dataprep_sql.engines.connection import Connection, Disconnected, Limits
from dataprep_sql.engines.pool import pool_for
from dataprep_sql.errors import Rejected
from dataprep_sql.query import guard
from dataprep_sql.query.parsing import parse
from dataprep_sql.query.rewriting import ordering, with_ties_broken
from dataprep_sql.query.scopes import tables_of
from dataprep_sql.results import TOLERANCE, Rows, aligned, same_between, tie_ends
from dataprep_sql.targets import Target

T = TypeVar("T")


@dataclass(frozen=True)
class Reader:
    """It holds no connection, so it can be sent to a worker."""

    target: Target
    limits: Limits
    tables: list[str] | None = None
    functions: frozenset[str] = frozenset()
    connections: int = 1

    def using(self, work: Callable[[Connection], T]) -> T:
        pool = pool_for(self.target, self.connections)
        try:
            with pool.lend(self.target) as connection:
                return work(connection)
        except Disconnected:
            # A server may close a connection that was idle while a model wrote.
            with pool.lend(self.target) as connection:
                return work(connection)

    def rows(self, sql: str) -> Rows:
        """Raises `Rejected` if the query is refused, or fails."""
        query = parse(sql, self.target.dialect)

        def run(connection: Connection) -> Rows:
            guard.admit(query, connection.unsafe, self.functions)
            if self.tables is not None:
                guard.confine(query, self.tables, connection.home)
            if self.target.url or isolation.INFLATING.isdisjoint(query.calls):
                return connection.fetch(guard.strict_text(query), self.limits)
            return isolation.fetch(self.target, guard.strict_text(query), self.limits)

        return self.using(run)

    def reads_a_table(self, sql: str) -> bool:
        return bool(tables_of(parse(sql, self.target.dialect)))

    def gold_rows(self, gold: str) -> Rows:
        try:
            return self.rows(gold)
        except Rejected as error:
            raise Fail("bad_gold", f"{error.reason}: {error.message}") from None

    def match(self, sql: str, gold: str, tolerance: float = TOLERANCE) -> None:
        """Raises `Rejected` unless the query gives the gold query's rows, and `Fail` if the gold query fails."""
        expected = self.gold_rows(gold)
        if sql != gold:
            self.compare(self.rows(sql), expected, gold, tolerance)

    def compare(self, found: Rows, expected: Rows, gold: str, tolerance: float = TOLERANCE) -> None:
        """Raises `Rejected` unless `found` is as good as `expected`, which `gold` gave on this database."""
        if found == expected:
            return
        if len(found) != len(expected):
            raise Rejected("different_rows", f"{len(found)} rows, not {len(expected)}")
        if len(found[0]) != len(expected[0]):
            raise Rejected("different_rows", f"{len(found[0])} columns, not {len(expected[0])}")
        found, expected = aligned(found, expected, tolerance)
        if found == expected:
            return
        if not same_between(found, expected):
            raise Rejected("different_rows", "the values differ")
        ordered = ordering(parse(gold, self.target.dialect).tree)
        if ordered and not same_between(found, expected, self._tie_ends(gold, expected)):
            raise Rejected("different_order", "the same rows, in another order")

    def _tie_ends(self, gold: str, rows: Rows) -> list[int]:
        """The database itself says what ties, so collations and sort keys that are not selected both count."""
        (rising, skipped), (falling, _) = (
            with_ties_broken(gold, self.target.dialect, len(rows[0]), len(rows), descending=way)
            for way in (False, True)
        )
        try:
            return [end - skipped for end in tie_ends(self.rows(rising), self.rows(falling)) if end > skipped]
        except Rejected:
            # Some columns, such as PostgreSQL's JSON, have no order. No rows are then known to tie.
            return list(range(1, len(rows)))
