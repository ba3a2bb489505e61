"""Every analysis of a graph, as one JSON value and as tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from dataprep import Row
from dataprep.panels import Table
from dataprep_lineage.contamination import contamination
from dataprep_lineage.graph import Graph
from dataprep_lineage.overlap import scans, verdicts
from dataprep_lineage.structure import Structure


def measured(graph: Graph) -> Row:
    """What the rows showed."""
    return {
        "redundancy": {
            name: {"rows": scan.rows, "exact": 1 - scan.unique / scan.rows, "near": scan.redundancy}
            for name, scan in scans(graph).items()
        },
        "overlap": list(verdicts(graph)),
        "proposed": [msgspec.to_builtins(e) for e in graph.edges if (e.found_by, e.status) == ("overlap", "pending")],
        "contamination": contamination(graph) if scans(graph) else {},
    }


def analyse(graph: Graph) -> Row:
    structure = Structure(graph)

    def dated(name: str) -> str:
        return graph.datasets[name].date

    return {
        "edges": dict(Counter(edge.status for edge in graph.edges)),
        "roots": structure.roots,
        "domains": structure.domains(),
        "datasets": {name: {"status": graph.datasets[name].status} | row for name, row in structure.table.items()},
        "set_aside": [
            {
                "status": e.status,
                "source": e.source,
                "source_date": dated(e.source),
                "target": e.target,
                "target_date": dated(e.target),
            }
            for e in graph.edges
            if e.status in ("against_time", "cycle")
        ],
    } | measured(graph)


def about(graph: Graph, name: str) -> Row:
    """One dataset's own story."""
    structure, node = Structure(graph), graph.datasets[name]
    return {
        "dataset": {k: v for k, v in msgspec.structs.asdict(node).items() if k != "scan"} | structure.table[name],
        "sources": [msgspec.to_builtins(edge) for edge in graph.edges if edge.target == name],
        "paths_from": structure.paths_to(name),
        "non_commercial": structure.non_commercial_paths(name),
        "contamination": {benchmark: {name: found[name]} for benchmark, found in contamination(graph).items()},
    }


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _table(title: str, rows: list[Row], *columns: str) -> Table:
    shown = columns or tuple(rows[0] if rows else ())
    return Table(title=title, columns=[c.replace("_", " ") for c in shown], rows=[[r[c] for c in shown] for r in rows])


def _named(rows: dict[str, Row], by: str = "") -> list[Row]:
    named = [{"name": name} | row for name, row in rows.items() if not by or row[by]]
    return sorted(named, key=lambda row: (-row[by], row["name"])) if by else named


def graph_tables(found: Row) -> Iterator[Table]:
    datasets: dict[str, Row] = found["datasets"]
    roots = [{"name": name} | datasets[name] for name in found["roots"]]
    yield _table("Domains", _named(found["domains"]))
    yield _table("Roots", roots, "name", "status", "out_degree", "descendants")
    yield _table("Most used", _named(datasets, "out_degree"), "name", "out_degree", "descendants", "depth")
    yield _table("Deepest", _named(datasets, "depth"), "name", "depth", "ancestors")
    yield _table(
        "Sources inherited by more than one path", _named(datasets, "repeated_sources"), "name", "repeated_sources"
    )
    barred = [row | {"licenses": ", ".join(row["inherited_licenses"])} for row in _named(datasets, "non_commercial")]
    yield _table("Non-commercial licence, own or inherited", barred, "name", "licenses")
    yield _table("Edges set aside", found["set_aside"])
    yield from measured_tables(found)


def measured_tables(found: Row) -> Iterator[Table]:
    def percents(rows: list[Row], *columns: str) -> list[Row]:
        return [row | {column: _percent(row[column]) for column in columns} for row in rows]

    yield _table("Redundancy", percents(_named(found["redundancy"]), "exact", "near"))
    doubted_first = sorted(found["overlap"], key=lambda row: row["verdict"] == "confirmed")
    yield _table("Overlap along edges", percents(doubted_first, "of_source", "of_target"))
    yield _table("Undeclared edges", found["proposed"], "source", "target", "evidence")
    yield from _leak_tables(found["contamination"])


def _leak_tables(found: dict[str, dict[str, Row]]) -> Iterator[Table]:
    order = ["leaked", "at_risk", "clean"]
    for benchmark, datasets in found.items():
        known = [row for row in _named(datasets) if row["status"] in order]
        rows = sorted(known, key=lambda row: (order.index(row["status"]), -(row["share"] or 0)))
        shown = [row | {"share": _percent(row["share"]), "path": " → ".join(row["path"])} for row in rows]
        if unscanned := [name for name, row in datasets.items() if row["status"] == "unscanned"]:
            name = f"{len(unscanned):,} others" if unscanned[1:] else unscanned[0]
            shown.append({"name": name, "status": "unscanned", "share": "", "path": ""})
        yield _table(f"Contamination by {benchmark}", shown)


def dataset_tables(found: Row) -> Iterator[Table]:
    def text(value: Any) -> str:
        return ", ".join(value) if isinstance(value, list) else str(value)

    facts = [{"fact": k.replace("_", " "), "value": text(v)} for k, v in found["dataset"].items() if v not in ("", [])]
    sources = [edge | {"evidence": " ".join(edge["evidence"].split())[:100]} for edge in found["sources"]]
    repeated = {name: {"paths": count} for name, count in found["paths_from"].items() if count > 1}
    yield _table(found["dataset"]["id"], facts)
    yield _table("Sources", sources, "source", "relation", "confidence", "status", "evidence")
    yield _table("Inherited by more than one path", _named(repeated, "paths"))
    yield _table("Non-commercial licence inherited", [{"path": " → ".join(path)} for path in found["non_commercial"]])
    yield from _leak_tables(found["contamination"])
