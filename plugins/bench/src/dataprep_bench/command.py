"""`dataprep correlate`."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dataprep import Command, DataprepError, Row, RunFolder, Source, SpecError, suggest
from dataprep_bench.correlate import summary_table

_PATH = re.compile(r"(?:.*/)?([^/]+?)\.(?:jsonl|json|csv|tsv|parquet)(?:\.\w+)?")


def _numbers(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _numbers(inner, f"{path}.{key}")
    elif isinstance(value, int | float):
        yield path, value


def _of_run(folder: RunFolder) -> dict[str, Row]:
    """The figures of every step that has `by`, each named by the step's id and its path in the metrics."""
    rows: dict[str, Row] = {}
    for step in folder.summary["steps"]:
        for name, figures in step["metrics"].get("sets", {}).items():
            rows.setdefault(name, {}).update(_numbers(figures, step["id"]))
    return rows


def _of_table(path: str, column: str) -> dict[str, Row]:
    try:
        source = Source(path)
    except ValueError as error:
        raise SpecError(str(error)) from None
    rows: dict[str, Row] = {}
    for place, row in source.rows():
        if column not in row:
            raise SpecError(f"{place} has no `{column}` to name its candidate; set --name. {suggest(column, row)}")
        if all(value in (None, "") for value in row.values()):
            continue
        if (name := str(row[column]).strip()).lower() in ("total", "mean", "average"):
            raise SpecError(
                f"{place} looks like a summary, `{name}`, and would count as a candidate. Remove or rename it."
            )
        if rows.setdefault(name, row) is not row:
            raise SpecError(f"{place} repeats the candidate `{name}`.")
    return rows


def joined(paths: list[str], column: str) -> list[Row]:
    """One row a candidate. A candidate named by its file, `data/a.jsonl`, is the same as `a`."""
    merged: dict[str, Row] = {}
    for path in paths:
        rows = _of_run(RunFolder(path)) if Path(path, "summary.json").exists() else _of_table(path, column)
        short = [found[1] if (found := _PATH.fullmatch(name)) else name for name in rows]
        for name, row in zip(short if len(set(short)) == len(rows) else rows, rows.values(), strict=True):
            known = merged.setdefault(name, {})
            if clash := [key for key in row if key != column and known.get(key, row[key]) != row[key]]:
                raise SpecError(f"{path} gives {name} a second `{clash[0]}`. Rename the column, or the step's `id`.")
            known.update(row | {column: name})
    if not merged:
        raise SpecError("There are no candidates: a table needs rows, and a run folder a step with `by`.")
    empty = dict.fromkeys(key for row in merged.values() for key in row)
    return [empty | row for row in merged.values()]


class Correlate(Command):
    """Correlate metrics with downstream results, from run folders and your own tables."""

    command_name = "correlate"

    def arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("sources", nargs="+", metavar="PATH", help="run folders, and tables with a row for each candidate")
        add("--metric", action="append", required=True, metavar="COLUMN", help="such as das.score.das; repeatable")
        add("--result", action="append", required=True, metavar="COLUMN", help="a downstream result; repeatable")
        add("--name", default="name", metavar="COLUMN", help="what names a candidate in a table (default: name)")
        add("--run-dir", default="runs/correlate", metavar="DIR", help="where the report goes (default: %(default)s)")
        add("--json", action="store_true", help="print the result as JSON")

    def run(self, args: argparse.Namespace) -> None:
        from dataprep import run

        step = {"metrics": args.metric, "results": args.result, "name": args.name}
        spec = {"name": "correlate", "steps": [{"bench.correlate": step}], "max_failed": 0}
        rows = joined(args.sources, args.name)
        folder = run(spec, input=Source.of_rows(rows), run_dir=args.run_dir)
        metrics = folder.summary["steps"][0]["metrics"]
        if not any(found["n"] for found in metrics["correlations"]):
            names = ", ".join(row[args.name] for row in rows)
            raise DataprepError(
                f"No candidate has both a metric and a result. Do their names match? They are {names:.500}."
            )
        if args.json:
            self.say_json(metrics)
            return
        table = summary_table(metrics)
        self.say_table(table.columns, table.rows)
        self.say(f"\n{table.note}\nReport: {os.path.join(args.run_dir, 'report.html')}")
