"""Checks that run queries."""

from __future__ import annotations

from functools import cached_property

from pydantic import Field, PositiveInt

from dataprep import Context, ReadsText, Row, Writes
from dataprep_sql.database import DatabaseOption
from dataprep_sql.errors import Rejected
from dataprep_sql.operators.shapes import OnServer, Querying, sql_in
from dataprep_sql.results import TOLERANCE, plain
from dataprep_sql.targets import Target


class Execute(Querying):
    """Keep rows whose SQL is one read-only query that runs in time and returns something."""

    sql: ReadsText = Field("sql", description="The query.")
    allow_empty: bool = Field(False, description="Keep queries that return no rows.")
    allow_null: bool = Field(True, description="Keep queries that return only NULL, as `MAX` of no rows does.")
    output: Writes | None = Field(None, description="The first rows of the result, each a list.")
    output_rows: PositiveInt = Field(10, description="How many rows `output` holds.")

    def verdict(self, row: Row, ctx: Context) -> Row:
        rows = self.reader(row).rows(row[self.sql])
        if not rows and not self.allow_empty:
            raise Rejected("empty_result", "the query returns no rows")
        if rows and not self.allow_null and all(value is None for values in rows for value in values):
            raise Rejected("null_result", "the query returns only NULL")
        return row | {self.output: plain(rows[: self.output_rows])} if self.output else row


class Match(Querying):
    """Keep rows whose SQL gives the same rows as the gold query, in its order if it has one."""

    sql: ReadsText = Field("sql", description="The query, or a reply with it in a code block.")
    gold: ReadsText = Field("gold", description="The reference query. If it does not run, the row fails.")
    tolerance: float = Field(TOLERANCE, ge=0, lt=1, description="The relative difference allowed between fractions.")

    def verdict(self, row: Row, ctx: Context) -> Row:
        self.reader(row).match(sql_in(row[self.sql]), row[self.gold].strip(), self.tolerance)
        return row


class Convert(Querying):
    """Rewrite each query for another database that has the same data, and keep it if both give the same rows."""

    sql: ReadsText = Field("sql", description="The query, in the dialect of `database`.")
    target: DatabaseOption = Field(description="The database to convert for, given as `database` is.")
    output: Writes = Field("converted_sql", description="The query in the dialect of `target`.")
    allow_empty: bool = Field(False, description="Keep queries that return no rows, which confirms little.")
    tolerance: float = Field(TOLERANCE, ge=0, lt=1, description="The relative difference allowed between fractions.")

    @cached_property
    def _spellings(self) -> dict[Target, dict[str, str]]:
        return {}

    def verdict(self, row: Row, ctx: Context) -> Row:
        from dataprep_sql.query.rewriting import translated
        from dataprep_sql.survey import structure

        source, there, sql = self.reader(row), self.reader(row, "target"), row[self.sql]
        if not (expected := source.rows(sql)) and not self.allow_empty:
            raise Rejected("empty_result", "the query returns no rows")
        if there.target not in self._spellings:
            names = (n for t in structure(there).tables for n in (*(c.name for c in t.columns), t.name))
            self._spellings[there.target] = {name.lower(): name for name in names}
        converted = translated(sql, source.target.dialect, there.target.dialect, self._spellings[there.target])
        try:
            source.compare(there.rows(converted), expected, sql, self.tolerance)
        except Rejected as error:
            raise Rejected(f"target_{error.reason}", f"{error.message}, from: {converted}") from None
        return row | {self.output: converted}

    def stop(self) -> None:
        super().stop()
        self._spellings.clear()


class _ExecuteOnServer(OnServer, Execute):
    pass


class _MatchOnServer(OnServer, Match):
    pass


class _ConvertOnServer(OnServer, Convert):
    pass
