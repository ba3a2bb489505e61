"""`dataprep lineage` and its verbs."""

from __future__ import annotations

import argparse
import inspect
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dataprep import Command, RunFolder, Source, SpecError, positive, suggest

if TYPE_CHECKING:
    from dataprep.panels import Table
    from dataprep_lineage.graph import Graph

_TRACE_FLAGS: dict[str, dict[str, Any]] = {
    "cards": {"metavar": "DIR"},
    "depth": {"type": int, "metavar": "N"},
    "max_datasets": {"type": int, "metavar": "N"},
    "since": {"type": int, "metavar": "YEAR"},
    "review_below": {"type": float, "metavar": "X"},
    "follow": {"nargs": "*", "choices": ["github", "arxiv", "blog"]},
    "private_links": {"action": "store_const", "const": True},
    "cache_days": {"type": float, "metavar": "N"},
    **{f"{service}_url": {"metavar": "URL"} for service in ("hub", "github", "arxiv")},
}


@contextmanager
def _running(spec: dict[str, Any], model: str | None = None) -> Iterator[RunFolder]:
    from dataprep import execute, validate

    with tempfile.TemporaryDirectory(prefix="dataprep-") as scratch:
        run, error = execute(validate({"name": "lineage"} | spec, model=model), scratch)
        if error:
            raise error
        yield run


def _inputs(pairs: list[str]) -> list[dict[str, str]]:
    """`NAME=PATH`, or a path, which then gives the name."""
    split = (("", "", pair) if os.path.exists(pair) else pair.partition("=") for pair in pairs)
    inputs = [{"name": name, "path": path} if name and path else {"path": name or path} for name, _, path in split]
    given = Counter(entry.get("name") or Path(entry["path"]).name.partition(".")[0] for entry in inputs)
    if twice := [name for name, count in given.items() if count > 1]:
        raise SpecError(
            f"two inputs are named `{twice[0]}`. Write NAME=PATH, with a folder or a glob for several files."
        )
    return inputs


class Lineage(Command):
    """Trace where datasets came from, check that against their rows, and find leaked benchmarks."""

    command_name = "lineage"

    def arguments(self, parser: argparse.ArgumentParser) -> None:
        from dataprep_lineage.tracing import Trace

        verbs = parser.add_subparsers(required=True, metavar="VERB")

        def verb(name: str) -> argparse.ArgumentParser:
            method = getattr(self, name)
            own = verbs.add_parser(name, help=inspect.getdoc(method), description=inspect.getdoc(method))
            own.add_argument("--graph", type=Path, default=Path("lineage.json"), help="default: lineage.json")
            own.set_defaults(verb=method)
            return own

        trace, scan, add, show, export = map(verb, ("trace", "scan", "add", "show", "export"))
        trace.add_argument("datasets", nargs="+", metavar="ORG/NAME")
        trace.add_argument("--model", metavar="[BACKEND:]NAME[@URL]", help="also ask this model about the prose")
        for name, flag in _TRACE_FLAGS.items():
            trace.add_argument(f"--{name.replace('_', '-')}", help=Trace.model_fields[name].description, **flag)
        scan.add_argument("datasets", nargs="+", metavar="NAME=PATH", help="a dataset's id, and its rows")
        scan.add_argument("--benchmark", action="append", default=[], metavar="NAME=PATH", help="may be repeated")
        scan.add_argument("--column", action="append", default=[], metavar="[NAME=]COLUMN", help="the question")
        scan.add_argument("--threshold", type=float, default=0.3, help="the overlap that proposes an edge")
        add.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        add.add_argument("--name", help="the id of a run's output (default: the run's name)")
        show.add_argument("dataset", nargs="?", metavar="ORG/NAME")
        show.add_argument("--json", action="store_true", help="print everything, as JSON")
        show.add_argument("--top", type=positive, default=15, metavar="N", help="rows of each table (default: 15)")
        export.add_argument("paths", nargs="+", type=Path, metavar="PATH")

    def run(self, args: argparse.Namespace) -> None:
        args.verb(args)

    def trace(self, args: argparse.Namespace) -> None:
        """Follow datasets' sources to their roots, and add them to the graph."""
        from dataprep_lineage import merge, review, rows, store

        options = {name: value for name in ("datasets", *_TRACE_FLAGS) if (value := getattr(args, name)) is not None}
        options |= {"review": str(review.beside(args.graph))} | ({"model": "default"} if args.model else {})
        with store.editing(args.graph) as graph, _running({"steps": [{"lineage.trace": options}]}, args.model) as run:
            traced = rows.from_rows(("the trace", row) for row in run.rows())
            merge.merge(graph, traced)
        edges = [(e.target, e.source, e.relation, e.confidence, e.status) for e in traced.edges]
        self._table("Edges", ("target", "source", "relation", "confidence", "status"), edges, 40)
        for node in traced.datasets.values():
            stopped = node.status in ("depth_limit", "size_limit", "gated", "disabled")
            for note in node.notes + [f"not expanded ({node.status})"] * stopped:
                self.say(f"{node.id}: {note}", error=True)
        self._saved(graph, args.graph)

    def scan(self, args: argparse.Namespace) -> None:
        """Measure redundancy, overlap and leaked benchmarks in datasets' rows, and add them to the graph."""
        from dataprep_lineage import findings, scanning, store
        from dataprep_lineage.graph import load

        inputs, benchmarks = _inputs(args.datasets), _inputs(args.benchmark)
        columns = {name: column for name, _, column in (text.rpartition("=") for text in args.column)}
        named = [entry["name"] for entry in inputs + benchmarks if "name" in entry]
        if unknown := sorted(columns.keys() - {"", *named}):
            raise SpecError(f"--column names `{unknown[0]}`, which is no NAME=PATH. {suggest(unknown[0], named)}")
        against = [entry | {"column": columns.get(entry.get("name", "/"))} for entry in benchmarks]
        own = {name: columns[name] for entry in inputs if (name := entry.get("name")) and name in columns}
        options = {"column": columns.get(""), "columns": own, "against": against or None}
        options |= {"graph": str(args.graph) if args.graph.exists() else None, "threshold": args.threshold}
        with store.editing(args.graph) as graph:
            with _running({"input": inputs, "steps": [{"lineage.scan": options}], "max_failed": 0}) as run:
                if len(run.summary["steps"][0]["metrics"].get("inputs", ())) < len(inputs):
                    empty = (entry["path"] for entry in inputs if not any(Source(entry).records()))
                    raise SpecError(f"{next(empty)} has no rows.")
                scanned = load(run.path / scanning.RESULT)
            graph.datasets, graph.edges, graph.overlaps = scanned.datasets, scanned.edges, scanned.overlaps
        self._tables(findings.measured_tables(findings.measured(graph)), 40)
        self._saved(graph, args.graph)

    def add(self, args: argparse.Namespace) -> None:
        """Add run folders, lists of edges, or the edge and node lists of "Tracing the Roots" to the graph."""
        from dataprep_lineage import merge, rows, store

        with store.editing(args.graph) as graph:
            runs = [RunFolder(path) for path in args.paths if path.is_dir()]
            if args.name and len(runs) != 1:
                raise SpecError("--name goes with one run folder.")
            merge.add_runs(graph, runs, args.name)
            for path in (path for path in args.paths if not path.is_dir()):
                try:
                    source = Source(str(path))
                except ValueError as error:
                    raise SpecError(str(error)) from None
                if not (more := rows.from_rows(source.rows())).datasets:
                    raise SpecError(f"{path} has no rows.")
                merge.merge(graph, more)
        self._saved(graph, args.graph)

    def show(self, args: argparse.Namespace) -> None:
        """Print the analyses of the graph, or of one dataset."""
        from dataprep_lineage import findings, store

        graph = store.open_graph(args.graph)
        found = findings.about(graph, graph.require(args.dataset)) if args.dataset else findings.analyse(graph)
        if args.json:
            self.say_json(found)
        else:
            self._tables(
                (findings.dataset_tables if args.dataset else findings.graph_tables)(found),
                args.top + 25 * bool(args.dataset),
            )
            self._saved(graph, args.graph)

    def export(self, args: argparse.Namespace) -> None:
        """Write the graph as a page (.html), GraphML (.graphml), Mermaid (.mmd) or JSON (.json)."""
        from dataprep_lineage import export, store
        from dataprep_lineage.graph import write

        if odd := [path for path in args.paths if path.suffix[1:].lower() not in export.WRITERS]:
            raise SpecError(f"{odd[0]} must end in one of {', '.join(f'.{kind}' for kind in export.WRITERS)}.")
        graph = store.open_graph(args.graph)
        for path in args.paths:
            write(path, export.WRITERS[path.suffix[1:].lower()](graph))
            self.say(f"Wrote {path}")

    def _tables(self, tables: Iterable[Table], most: int) -> None:
        for table in tables:
            self._table(table.title, table.columns, table.rows, most)

    def _table(self, title: str, columns: Any, rows: Any, most: int) -> None:
        if rows:
            self.say(title + (f" ({most} of {len(rows):,})" if len(rows) > most else ""))
            self.say_table(columns, rows[:most])
            self.say()

    def _saved(self, graph: Graph, path: Path) -> None:
        from dataprep_lineage.review import beside

        counts = Counter(edge.status for edge in graph.edges)
        statuses = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in counts.most_common())
        self.say(f"{path}: {len(graph.datasets):,} datasets, {len(graph.edges):,} edges ({statuses or 'none'}).")
        if counts.keys() - {"accepted", "rejected"} and beside(path).exists():
            self.say(f"Doubtful edges wait in {beside(path)}.")
