"""The operator that measures redundancy, overlap and leaks in the rows of several datasets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field

from dataprep import Context, DataprepError, Dataset, Fail, Reads, Row, RunFolder, SideFile, Source, lookup, suggest
from dataprep.chat import CONVERSATION_COLUMNS, QUESTION_COLUMNS, messages_of, text_of
from dataprep.panels import Table
from dataprep_lineage.graph import Graph, Leak, load, write

if TYPE_CHECKING:
    from dataprep import Gathered
    from dataprep_text.kernels import BenchmarkIndex

RESULT = "lineage.json"
_USUAL = (*CONVERSATION_COLUMNS, *QUESTION_COLUMNS)
_PLAIN = frozenset(QUESTION_COLUMNS) - {"instruction"}
"""An instruction may go on in `input`."""


def texts_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for part in (value.values() if isinstance(value, dict) else value) for text in texts_in(part)]
    return [value] if isinstance(value, str) else []


def question(row: Row, column: str | None) -> str:
    """What makes two rows the same row. One with no question of its own is compared whole."""
    if column:
        found = text_of(lookup(row, column) or "", ("user",))
    elif usual := [name for name in _USUAL if name in row]:
        try:
            plain = usual[0] in _PLAIN and isinstance(row[usual[0]], str)
            found = (
                row[usual[0]] if plain else "\n\n".join([t["content"] for t in messages_of(row) if t["role"] == "user"])
            )
        except Fail:
            found = ""
    elif "text" in row:
        found = text_of(row["text"] or "")
    else:
        raise Fail("no_question", f"name the column that holds the question; the row has {', '.join(row)}")
    return found if found.strip() else "\n".join(texts_in(row))


class ScanRows(Dataset):
    """Measure each input's redundancy, its overlap with the others, and the benchmarks that leaked into it.

    Each input is one dataset, and its `name` is its id in the graph. Rows pass unchanged. The graph, with the
    measurements and any proposed edges added, is written to `lineage.json` in the run folder.
    """

    operator_name = "scan"

    graph: SideFile | None = Field(None, description="The graph whose edges the rows are to confirm or doubt.")
    column: Reads | None = Field(
        None, description="The question. By default a chat's user turns, a usual question column, or `text`."
    )
    columns: dict[str, str] = Field({}, description="The question's column for single inputs, by their names.")
    against: Source | None = Field(
        None, description="Benchmarks, sought in all of a row's text. Each may name its `column`."
    )
    against_column: str | None = Field(None, description="The benchmarks' column. By default found as `column` is.")
    threshold: float = Field(0.3, gt=0, le=1, description="The share of the smaller dataset that proposes an edge.")
    similarity: float = Field(0.7, ge=0.5, le=1, description="The Jaccard similarity at which two questions are one.")

    def _items(self) -> Iterator[tuple[str, str]]:
        if not self.against:
            return
        empty = dict.fromkeys(listing.name for listing in self.against.inputs)
        for name, _, text in self.against.map(lambda row, column: question(row, column or self.against_column)):
            empty.pop(name, None)
            yield name, text
        if empty:
            raise DataprepError(f"the benchmark `{next(iter(empty))}` has no rows")

    def preflight(self) -> None:
        next(self._items(), None)
        if self.graph:
            load(self.graph)

    @cached_property
    def _benchmarks(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, text in self._items():
            found.setdefault(name, []).append(text)
        return found

    @cached_property
    def _index(self) -> BenchmarkIndex:
        from dataprep_text.kernels import BenchmarkIndex

        return BenchmarkIndex([text for texts in self._benchmarks.values() for text in texts])

    def features(self, rows: list[Row], ctx: Context) -> Any:
        from dataprep_lineage.matching import describe

        inputs: dict[str, list[Row]] = {}
        for item, row in zip(ctx.items, rows, strict=True):
            inputs.setdefault(item.input, []).append(row)
        parts = []
        for name, own in inputs.items():
            column = self.columns.get(name, self.column)
            leaks = self._index.find([text for row in own for text in texts_in(row)]) if self.against else []
            parts.append(
                (name, describe([question(row, column) for row in own], self.similarity), {x.item for x in leaks})
            )
        return parts

    def _leaks(self, items: set[int]) -> dict[str, Leak]:
        leaks, start = {}, 0
        for name, texts in self._benchmarks.items():
            leaks[name] = Leak(sorted(item - start for item in items if 0 <= item - start < len(texts)), len(texts))
            start += len(texts)
        return leaks

    def decide(self, data: Gathered, ctx: Context) -> None:
        from dataprep_lineage.findings import measured
        from dataprep_lineage.measure import record
        from dataprep_lineage.review import Review, beside
        from dataprep_lineage.store import open_graph

        graph = open_graph(self.graph) if self.graph else Graph()
        parts = [part for features in data.features() for part in features]
        ids = {name: graph.find(name) for name in dict.fromkeys(name for name, _, _ in parts)}
        if unknown := sorted(self.columns.keys() - ids.keys()):
            raise DataprepError(
                f"`columns` names `{unknown[0]}`, but no rows come from such an input. {suggest(unknown[0], ids)}"
            )
        leaked: dict[str, set[int]] = {name: set() for name in ids.values()}
        for name, _, items in parts:
            leaked[ids[name]] |= items
        described = [(ids[name], arrays) for name, arrays, _ in parts]
        record(
            graph,
            described,
            {name: self._leaks(items) for name, items in leaked.items()},
            self.similarity,
            self.threshold,
        )
        write(ctx.run_dir / RESULT, graph.encode())
        Review(beside(ctx.run_dir / RESULT)).extend(graph)
        for name, value in ({"inputs": ids} | measured(graph)).items():
            ctx.metrics.set(name, value)

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterator[Table]:
        from dataprep_lineage.findings import measured_tables

        yield from (table for table in (measured_tables(metrics) if "redundancy" in metrics else ()) if table.rows)
