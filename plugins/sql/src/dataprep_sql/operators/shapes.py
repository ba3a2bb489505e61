"""What the operators share: a database, or a dialect."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import Field, PositiveFloat

from dataprep import (
    Context,
    DataprepError,
    Drop,
    Fail,
    Location,
    Marks,
    Operator,
    Row,
    Transform,
    code_block,
    in_thread,
)
from dataprep.chat import after_reasoning
from dataprep_sql.database import Database, DatabaseOption
from dataprep_sql.errors import Rejected, failing
from dataprep_sql.targets import ENGINES, SYNONYMS

if TYPE_CHECKING:
    from dataprep_sql.query.parsing import Query
    from dataprep_sql.reader import Reader

T = TypeVar("T")


def sql_in(reply: str) -> str:
    """The last SQL code block that follows a reply's reasoning, or else all that follows it."""
    if "```" not in reply and not reply.lstrip().startswith("<"):
        return reply.strip()
    answer = after_reasoning(reply)
    return (code_block(answer, "sql", *ENGINES, *SYNONYMS) or answer).strip()


class InDialect(Operator):
    """For operators that need no database."""

    dialect: str | None = Field(None, description="As sqlglot names it. By default the row's `dialect`, or `sqlite`.")

    def preflight(self) -> None:
        super().preflight()
        if self.dialect:
            self.parsed("SELECT 1", {})

    def dialect_of(self, row: Row) -> str:
        name = str(self.dialect or row.get("dialect") or "sqlite").lower()
        return SYNONYMS.get(name, name)

    def engine_of(self, row: Row) -> str:
        return ENGINES.get(self.dialect_of(row), self.dialect_of(row))

    def parsed(self, sql: str, row: Row) -> Query:
        from dataprep_sql.query.parsing import parse

        with failing():
            return parse(sql, self.dialect_of(row))


class OnDatabase(Operator):
    """For operators that run queries."""

    database: DatabaseOption = Field(
        description="A file, a folder of databases or a URL, which may be a template; or a mapping with `path` or "
        "`url_env` and the rules for its use."
    )
    timeout: PositiveFloat = Field(10, le=86_400, description="Seconds after which a query is cancelled.")

    @cached_property
    def databases(self) -> dict[str, Database]:
        return {name: value for name in type(self).model_fields if isinstance(value := getattr(self, name), Database)}

    @cached_property
    def on_server(self) -> bool:
        return any(database.on_server for database in self.databases.values())

    @cached_property
    def _readers(self) -> dict[tuple[str, str], Reader]:
        return {}

    @cached_property
    def _turns(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(max(database.connections for database in self.databases.values()))

    def reader(self, row: Row, option: str = "database") -> Reader:
        return self.reader_at(self.databases[option].key(row), option)

    def reader_at(self, key: str, option: str = "database") -> Reader:
        if (option, key) not in self._readers:
            from dataprep_sql.engines.connection import Limits
            from dataprep_sql.reader import Reader

            rules = self.databases[option]
            limits, functions = Limits(self.timeout, rules.max_rows, rules.max_bytes), map(str.lower, rules.functions)
            reader = Reader(rules.target(key), limits, rules.tables, frozenset(functions), rules.connections)
            self._readers[option, key] = reader
        return self._readers[option, key]

    async def call(self, ctx: Context, function: Callable[..., T], *args: Any) -> T:
        """Query from an `async` method. Only the driver connects to a server, so that its connections are few."""
        if not self.on_server:
            return await ctx.offload(function, *args)
        async with self._turns:
            return await in_thread(function, *args)

    def preflight(self) -> None:
        try:
            for option, database in self.databases.items():
                if database.keys() == [""]:
                    self._open(self.reader_at("", option))
        except Fail as error:
            raise DataprepError(error.message) from None
        finally:
            self.stop()

    @staticmethod
    def _open(reader: Reader) -> None:
        from dataprep_sql.survey import check_tables

        if reader.tables is None:
            reader.using(lambda connection: None)
        else:
            check_tables(reader)

    def template_reads(self) -> Iterator[tuple[Location, str]]:
        yield from super().template_reads()
        yield from (((option,), name) for option, database in self.databases.items() for name in database.reads())

    def fingerprint(self) -> Any:
        return [database.stamps() for database in self.databases.values()]

    def is_live(self) -> bool:
        return None in self.fingerprint()

    def stop(self) -> None:
        from dataprep_sql.engines.pool import close_idle

        close_idle()
        self._readers.clear()
        self.__dict__.pop("_turns", None)


class Querying(OnDatabase, Marks, Transform):
    """A check that runs queries and calls no model."""

    batch_rows = 8

    @abstractmethod
    def verdict(self, row: Row, ctx: Context) -> Row:
        """The row to pass on. Raise `Rejected` to drop it."""

    def apply(self, row: Row, ctx: Context) -> Any:
        try:
            return self.verdict(row, ctx)
        except Rejected as error:
            return error.drop()

    def specialised(self) -> Operator:
        variant = next((cls for cls in type(self).__subclasses__() if issubclass(cls, OnServer)), None)
        return variant.model_construct(None, **self.__dict__) if variant and self.on_server else self


class OnServer(Querying):
    """Mix in to make the variant of a `Querying` operator that runs in the driver."""

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        outcome: Row | Drop = await self.call(ctx, super().apply, row, ctx)
        return outcome
