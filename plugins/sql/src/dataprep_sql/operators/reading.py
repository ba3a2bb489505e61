"""Operators that only read the text of a query."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field, PositiveInt

from dataprep import (
    Context,
    Dataset,
    Drop,
    Gathered,
    Marks,
    Reads,
    ReadsText,
    Row,
    RunFolder,
    Transform,
    Writes,
    hash64,
)
from dataprep.panels import Bars, Panel
from dataprep_sql.errors import failing
from dataprep_sql.operators.shapes import InDialect

LEVELS = ("easy", "medium", "hard", "extra")


def hardness_panel(metrics: dict[str, Any]) -> Bars:
    counts = metrics.get("hardness", {})
    return Bars(title="Difficulty", note="By Spider's rules.", values={level: counts.get(level, 0) for level in LEVELS})


class Hardness(InDialect, Transform):
    """Label each query `easy`, `medium`, `hard` or `extra`, by the rules of Spider's evaluator."""

    sql: ReadsText = Field("sql", description="The query.")
    output: Writes = Field("hardness", description="The label.")

    def apply(self, row: Row, ctx: Context) -> Row:
        from dataprep_sql.query.hardness import hardness

        level = hardness(self.parsed(row[self.sql], row))
        ctx.metrics.count("hardness", key=level)
        return row | {self.output: level}

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        yield hardness_panel(metrics)


class Dedup(InDialect, Marks, Dataset):
    """Drop queries that repeat an earlier one on the same database, however each is written."""

    sql: ReadsText = Field("sql", description="The query.")
    method: Literal["normalised", "template"] = Field(
        "normalised", description="`normalised` ignores layout, case, quoting and aliases; `template` values too."
    )
    keep: PositiveInt = Field(1, description="How many queries of one form stay.")
    within: list[Reads] | None = Field(
        None, description="Only rows that agree in these columns are compared. By default `db_id`, if rows have it."
    )

    def features(self, rows: list[Row], ctx: Context) -> Any:
        import numpy as np

        from dataprep_sql.query.forms import normal_form

        def key(row: Row) -> int:
            group = row.get("db_id") if self.within is None else [row[column] for column in self.within]
            with failing():
                form = normal_form(row[self.sql], self.dialect_of(row), template=self.method == "template")
            return hash64([group, form])

        return np.array([key(row) for row in rows], np.uint64)

    def decide(self, data: Gathered, ctx: Context) -> list[Drop | None]:
        import numpy as np

        keys = data.array()
        order = np.argsort(keys, kind="stable")
        starts = np.searchsorted(keys[order], keys[order])
        surplus = np.arange(len(keys)) - starts >= self.keep
        verdicts: list[Drop | None] = [None] * len(keys)
        for number, source in zip(order[surplus].tolist(), data.sources(order[starts[surplus]]), strict=True):
            verdicts[number] = Drop("duplicate", duplicate_of=source)
        return verdicts
