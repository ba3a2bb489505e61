"""`bench.correlate`: the quality track."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from dataprep import Context, Dataset, Fail, Gathered, Reads, Row, RunFolder
from dataprep.panels import Panel, Scatter, Table

MOST_PLOTS = 24
_Candidate = tuple[str | None, str, dict[str, float | None]]
"""Its pool, its name and its numbers."""


def _number(value: Any, column: str) -> float | None:
    """CSV gives numbers as text. An empty cell is a number that was not measured."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise Fail("not_a_number", f"`{column}` is {value!r:.60}. Write a number like 0.5, or leave it empty")
    return number


class Correlate(Dataset):
    """Measure how well each metric predicts each downstream result, over rows that each describe one candidate."""

    metrics: list[Reads] = Field(min_length=1, description="The columns with scores taken before training.")
    results: list[Reads] = Field(min_length=1, description="The columns with results measured after training.")
    name: Reads | None = Field(None, description="The column that names a candidate in the plots.")
    pool: Reads | None = Field(None, description="A column, such as the domain, within whose values to correlate.")

    def features(self, rows: list[Row], ctx: Context) -> list[_Candidate]:
        return [
            (
                str(row[self.pool]) if self.pool else None,
                str(row[self.name]) if self.name else "candidates",
                {column: _number(row[column], column) for column in self.metrics + self.results},
            )
            for row in rows
        ]

    def decide(self, data: Gathered, ctx: Context) -> None:
        from dataprep_bench.statistics import correlation

        pools: dict[str | None, list[_Candidate]] = {}
        for candidate in itertools.chain.from_iterable(data.features()):
            pools.setdefault(candidate[0], []).append(candidate)
        found = []
        for pool, result, metric in itertools.product(pools, self.results, self.metrics):
            pairs = ((name, numbers[metric], numbers[result]) for _, name, numbers in pools[pool])
            points = [(name, x, y) for name, x, y in pairs if x is not None and y is not None]
            figures = correlation([x for _, x, _ in points], [y for _, _, y in points])
            found.append({"pool": pool, "metric": metric, "result": result} | figures | {"points": points})
        ctx.metrics.set("correlations", found)

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        yield summary_table(metrics)
        for found in metrics["correlations"][:MOST_PLOTS]:
            series: dict[str, Any] = {}
            for name, x, y in found["points"]:
                series.setdefault(name, []).append((x, y))
            title = f"{found['result']} against {found['metric']}" + (f" in {found['pool']}" if self.pool else "")
            if series:
                yield Scatter(title=title, series=series, x_label=found["metric"], y_label=found["result"])


def summary_table(metrics: dict[str, Any]) -> Table:
    correlations = metrics["correlations"]
    keys = ["pool"] * (correlations[0]["pool"] is not None) + ["result", "metric", "n"]

    def cells(found: dict[str, Any]) -> list[str]:
        if found["pearson"] is None:
            return ["-"] * 5
        shapes = ("{pearson:.2f}", "{pearson_low:.2f} to {pearson_high:.2f}", "{pearson_p:.2g}", "{spearman:.2f}")
        return [shape.format(**found) for shape in (*shapes, "{spearman_p:.2g}")]

    return Table(
        title="Correlation with downstream results",
        note="Two-sided p-values, each taken alone. A dash means under three candidates, or equal values.",
        printed=True,
        columns=[*keys, "Pearson", "95% interval", "p", "Spearman", "p"],
        rows=[[*(found[key] for key in keys), *cells(found)] for found in correlations],
    )
