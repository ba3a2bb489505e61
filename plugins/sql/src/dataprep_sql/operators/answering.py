"""Operators that start from a question: the training prompt, and a model's answers checked by execution."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveInt

from dataprep import (
    Check,
    Completion,
    Context,
    Drop,
    Marks,
    ModelName,
    Prompt,
    ReadsText,
    Reply,
    Row,
    Transform,
    Writes,
    bundled,
)
from dataprep.sampling import Verified, until_verified, vote
from dataprep_sql.errors import Rejected
from dataprep_sql.operators.shapes import InDialect, OnDatabase, sql_in

if TYPE_CHECKING:
    from dataprep_sql.reader import Reader

_GIVES = ("engine", "schema", "question", "evidence")
_FENCE = re.compile(r"```.*?```", re.DOTALL)


class _Posing(InDialect):
    schema_: ReadsText = Field("schema", alias="schema", description="The schema, as `sql.schema` writes it.")
    question: ReadsText = Field("question", description="The question.")
    evidence: str = Field("evidence", description="The column of outside knowledge, which rows may lack.")
    prompt: Prompt = bundled("solve.md", *_GIVES)

    def posed(self, row: Row, **more: Any) -> str:
        given = {"schema": row[self.schema_], "question": row[self.question], "evidence": row.get(self.evidence) or ""}
        return self.prompt(row, engine=self.engine_of(row), **given, **more)


class TrainingPrompt(_Posing, Transform):
    """Write the training prompt from the schema and the question: the one that `sql.reason` and `sql.vote` ask."""

    operator_name = "prompt"

    output: Writes = Field("prompt", description="The prompt.")

    def apply(self, row: Row, ctx: Context) -> Row:
        return row | {self.output: self.posed(row)}


class Verdict(Reply):
    rationale: str
    answers_question: bool


class Judge(_Posing, Check):
    """Keep rows whose query, in a model's judgement, answers the question."""

    sql: ReadsText = Field("sql", description="The query.")
    prompt: Prompt = bundled("judge.md", *_GIVES, "sql")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def check(self, row: Row, ctx: Context) -> Drop | None:
        verdict = await ctx.model.ask(self.posed(row, sql=row[self.sql]), Verdict)
        return None if verdict.answers_question else Drop("judged_wrong", rationale=verdict.rationale)


@dataclass
class Answer:
    reply: Completion
    sql: str
    fault: str = ""

    @property
    def is_bare(self) -> bool:
        """The reply is the query, with no words of reasoning, hidden or shown."""
        return not (
            self.reply.reasoning or any(map(str.isalpha, _FENCE.sub("", self.reply.text.replace(self.sql, ""))))
        )


def _fault(reader: Reader, sql: str, gold: str | None) -> str:
    """Why a query is not as good as the gold one or, with none, gives no rows. Empty if there is no reason."""
    try:
        # A model that has seen sample values can state a result instead of querying for it.
        if not reader.reads_a_table(sql) and (gold is None or reader.reads_a_table(gold)):
            return "no_table"
        if gold is None:
            return "" if reader.rows(sql) else "empty_result"
        reader.match(sql, gold)
    except Rejected as error:
        return error.reason
    return ""


def _has_rows(reader: Reader, gold: str) -> bool:
    return bool(reader.gold_rows(gold))


class _Answering(_Posing, OnDatabase):
    samples: PositiveInt = Field(4, description="The most answers to ask for.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def answer(self, row: Row, ctx: Context, number: int) -> Answer:
        reply = await ctx.model.complete(self.posed(row), sample=number)
        return Answer(reply, sql_in(reply.text))

    def examiner(self, row: Row, ctx: Context) -> Callable[[str, str | None], Awaitable[str]]:
        """`_fault` on the row's database. Samples often repeat a query, which then runs only once."""
        reader = self.reader(row)
        return cache(lambda sql, gold: asyncio.ensure_future(self.call(ctx, _fault, reader, sql, gold)))

    async def against(self, gold: str, row: Row, ctx: Context, want: int = 1) -> Verified[Answer] | Drop:
        """Ask until `want` answers give the gold query's rows. A gold query that is no test costs no request."""
        fault = self.examiner(row, ctx)
        if not await self.call(ctx, _has_rows, self.reader(row), gold):
            return Drop("empty_gold", message="any query that returns nothing would match")

        async def verify(answer: Answer) -> bool:
            if not answer.fault and answer.sql != gold:
                answer.fault = await fault(answer.sql, gold)
            ctx.metrics.count("answers", key=answer.fault or "right")
            return not answer.fault

        return await until_verified(lambda number: self.answer(row, ctx, number), verify, self.samples, want)


def _none_right(found: Verified[Answer]) -> Drop:
    return Drop("no_match", attempts=[{"sql": answer.sql[:1000], "fault": answer.fault} for answer in found.wrong])


class Roundtrip(_Answering, Check):
    """Keep rows whose question, translated back to SQL by a model that has not seen the query, gives the same rows."""

    sql: ReadsText = Field("sql", description="The query.")
    samples: PositiveInt = Field(2, description="The most translations to try.")
    prompt: Prompt = bundled("translate.md", *_GIVES)

    async def check(self, row: Row, ctx: Context) -> Drop | None:
        found = await self.against(row[self.sql], row, ctx)
        return found if isinstance(found, Drop) else None if found.right else _none_right(found)


class PassRate(_Answering, Transform):
    """Measure difficulty as the share of a model's answers that give the right rows."""

    sql: ReadsText = Field("sql", description="The right query.")
    samples: PositiveInt = Field(8, description="How many answers to ask for.")
    output: Writes = Field("pass_rate", description="Right answers over whole answers, from 0 to 1.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        found = await self.against(row[self.sql], row, ctx, want=self.samples)
        if isinstance(found, Drop):
            return found
        ctx.metrics.observe("pass_rate", found.pass_rate)
        return row | {self.output: found.pass_rate}


class _Tracing(_Answering, Marks, Transform):
    output: Writes = Field("response", description="The reply, which ends in a query.")
    output_sql: Writes | None = Field(None, description="That query alone.")
    reasoning: Writes | None = Field(None, description="The model's hidden reasoning, or null if it gave none.")
    allow_bare: bool = Field(False, description="Accept a reply that is only the query, with no reasoning.")

    async def answer(self, row: Row, ctx: Context, number: int) -> Answer:
        answer = await super().answer(row, ctx, number)
        return replace(answer, fault="no_reasoning") if answer.is_bare and not self.allow_bare else answer

    def with_answer(self, row: Row, answer: Answer) -> Row:
        columns = {self.output: answer.reply.text, self.output_sql: answer.sql, self.reasoning: answer.reply.reasoning}
        return row | {name: value for name, value in columns.items() if name}


class Reason(_Tracing):
    """Write a reasoning trace for each question, and keep the first whose final query gives the right rows."""

    sql: ReadsText = Field("sql", description="The right query. The model does not see it.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        found = await self.against(row[self.sql], row, ctx)
        if isinstance(found, Drop):
            return found
        return self.with_answer(row, found.right[0]) if found.right else _none_right(found)


class Vote(_Tracing):
    """Write several reasoning traces, group them by the rows that they give, and keep one from the largest group.

    It needs no right query. A trace whose query fails or returns nothing has no vote.
    """

    samples: PositiveInt = Field(5, description="The most traces to ask for.")
    min_votes: PositiveInt = Field(2, description="The fewest traces that must agree. A tie drops the row.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        fault = self.examiner(row, ctx)

        async def draw(number: int) -> Answer | None:
            answer = await self.answer(row, ctx, number)
            return None if answer.fault or await fault(answer.sql, None) else answer

        async def same(first: Answer, other: Answer) -> bool:
            return other.sql == first.sql or not await fault(other.sql, first.sql)

        poll = await vote(draw, same, self.samples, self.min_votes)
        ctx.metrics.observe("agreement", poll.agreement)
        if not poll.winner:
            return Drop("no_majority", votes=[len(group) for group in poll.groups], abstained=poll.abstained)
        return self.with_answer(row, poll.winner[0])
