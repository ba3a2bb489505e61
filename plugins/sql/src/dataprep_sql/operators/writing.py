"""Operators in which a model writes queries and questions."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Literal, get_args

from pydantic import Field, PositiveInt

from dataprep import Context, Drop, Fail, Generator, ModelName, Prompt, Reads, ReadsText, Reply, Row, Writes, bundled
from dataprep.sampling import draw_each
from dataprep_sql.errors import Rejected, failing
from dataprep_sql.operators.shapes import InDialect, OnDatabase, sql_in

Level = Literal["simple", "moderate", "complex", "highly_complex"]
Direction = Literal["values", "structure", "business", "complexity", "features", "optimisation"]
Style = Literal["plain", "formal", "colloquial", "imperative", "concise", "descriptive", "vague"]
_OF_THE_QUERY = re.compile(r"\b(?:provided|given|above|original|this|SQL) query\b|\bSQL statement\b", re.IGNORECASE)


class _Writing(InDialect, Generator):
    schema_: ReadsText = Field("schema", alias="schema", description="The schema, as `sql.schema` writes it.")
    samples: PositiveInt = Field(1, description="Rows to make from each.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def each_sample(
        self, kinds: Sequence[str], write: Callable[[str, int], Awaitable[Row | Drop]], ctx: Context
    ) -> list[Row | Drop | Fail]:
        """A row's samples take the kinds in turn, in an order of the row's own."""
        turns = ctx.random().sample(kinds, len(kinds))
        return await draw_each(lambda number: write(turns[number % len(turns)], number), range(self.samples))


class _WritingSql(_Writing):
    tables: Reads = Field("tables", description="The tables in the schema. A query on any other is dropped.")

    def check_tables(self, sql: str, row: Row) -> None:
        """A question cannot be answered from a schema that lacks its tables, even if the database has them."""
        from dataprep_sql.query.parsing import parse
        from dataprep_sql.query.scopes import tables_of

        shown = {name.lower() for name in row[self.tables]}
        used = [name.lower() for name in tables_of(parse(sql, self.dialect_of(row)))]
        if not used:
            raise Rejected("no_table", "the query reads no table")
        for name in used:
            if not {name, name.partition(".")[2]} & shown:
                raise Rejected("unknown_table", f"`{name}` is not in the schema shown")


class Generate(_WritingSql):
    """Write queries for a schema, at four levels of complexity. Follow it with `sql.execute`."""

    levels: list[Level] = Field(list(get_args(Level)), min_length=1, description="The levels to ask for.")
    output: Writes = Field("sql", description="The query.")
    level: Writes = Field("complexity", description="The level that was asked for.")
    prompt: Prompt = bundled("generate.md", "engine", "schema", "level", "focus")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        async def write(level: str, number: int) -> Row | Drop:
            # Left to choose, a model keeps to the same few tables.
            focus = ctx.random(str(number)).choice(row[self.tables])
            prompt = self.prompt(row, engine=self.engine_of(row), schema=row[self.schema_], level=level, focus=focus)
            sql = sql_in(await ctx.model.ask(prompt, sample=number))
            try:
                self.check_tables(sql, row)
            except Rejected as error:
                return error.drop(sql=sql)
            return row | {self.output: sql, self.level: level}

        for outcome in await self.each_sample(self.levels, write, ctx):
            yield outcome


class Augment(_WritingSql, OnDatabase):
    """Write new queries from a given one, in six directions. Follow it with `sql.execute`.

    A query that only respells the given one is dropped, and so is an optimisation that changes the result.
    """

    sql: ReadsText = Field("seed_sql", description="The given query.")
    directions: list[Direction] = Field(list(get_args(Direction)), min_length=1, description="The ways to vary it.")
    output: Writes = Field("sql", description="The new query.")
    direction: Writes = Field("direction", description="The direction that was asked for.")
    prompt: Prompt = bundled("augment.md", "engine", "schema", "sql", "direction")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        from dataprep_sql.query.forms import normal_form

        seed, reader = row[self.sql], self.reader(row)
        with failing():
            seed_form = normal_form(seed, self.dialect_of(row))

        async def write(direction: str, number: int) -> Row | Drop:
            given = {"engine": self.engine_of(row), "schema": row[self.schema_], "sql": seed, "direction": direction}
            sql = sql_in(await ctx.model.ask(self.prompt(row, **given), sample=number))
            try:
                self.check_tables(sql, row)
                if normal_form(sql, self.dialect_of(row)) == seed_form:
                    raise Rejected("unchanged", "it is the given query")
                if direction == "optimisation":
                    await self.call(ctx, reader.match, sql, seed)
            except Rejected as error:
                return error.drop(sql=sql, direction=direction)
            return row | {self.output: sql, self.direction: direction}

        for outcome in await self.each_sample(self.directions, write, ctx):
            yield outcome


class Asked(Reply):
    question: str
    evidence: str


class Question(_Writing):
    """Write the question that a query answers, in one of several styles, with any outside knowledge it needs."""

    sql: ReadsText = Field("sql", description="The query.")
    styles: list[Style] = Field(list(get_args(Style)), min_length=1, description="The styles to ask for.")
    output: Writes = Field("question", description="The question.")
    evidence: Writes = Field("evidence", description="The outside knowledge, or empty text if none is needed.")
    style: Writes = Field("style", description="The style that was asked for.")
    prompt: Prompt = bundled("question.md", "schema", "sql", "style")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        async def write(style: str, number: int) -> Row | Drop:
            prompt = self.prompt(row, schema=row[self.schema_], sql=row[self.sql], style=style)
            reply = await ctx.model.ask(prompt, Asked, sample=number)
            question, evidence = reply.question.strip(), reply.evidence.strip()
            if not question:
                return Drop("no_question")
            if _gives_away(question) or _gives_away(evidence):
                return Drop("gives_away_sql", question=question, evidence=evidence)
            return row | {self.output: question, self.evidence: evidence, self.style: style}

        for outcome in await self.each_sample(self.styles, write, ctx):
            yield outcome


def _gives_away(text: str) -> bool:
    """It quotes the query, or speaks of it. Only capitals quote: "Select the names from the list" is fair."""
    return "FROM" in text.partition("SELECT")[2].split() or bool(_OF_THE_QUERY.search(text))
