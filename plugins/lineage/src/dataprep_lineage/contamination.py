"""Which datasets hold a benchmark's items, by which path they came, and who else is at risk."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import networkx as nx

from dataprep import Row
from dataprep_lineage.graph import Graph, Leak
from dataprep_lineage.overlap import scans
from dataprep_lineage.settle import digraph


def contamination(graph: Graph) -> dict[str, dict[str, Row]]:
    """For each benchmark and dataset: `status`, `share` and `path`. Only a scan makes a dataset `clean`."""
    scanned, directed = scans(graph), digraph(graph)
    # A leak takes no notice of whether an edge has been reviewed yet.
    directed.add_edges_from((edge.source, edge.target) for edge in graph.edges if edge.status == "pending")
    found = {}
    for benchmark in sorted({name for scan in scanned.values() for name in scan.leaks}):
        leaks = {name: scan.leaks[benchmark] for name, scan in scanned.items() if benchmark in scan.leaks}
        found[benchmark] = dict(_findings(directed, leaks, graph.find(benchmark)))
    return found


def _findings(directed: nx.DiGraph[str], leaks: dict[str, Leak], benchmark: str) -> Iterator[tuple[str, Row]]:
    items = {name: set(leak.items) for name, leak in leaks.items()}
    paths = {name: _origin(directed, items, name) for name in leaks if items[name]}
    if benchmark in directed and benchmark not in leaks:
        paths[benchmark] = [benchmark]
    # The walk goes on through clean datasets: a child may have been made from another release of one.
    queue = deque(paths)
    while queue:
        for child in directed.successors(name := queue.popleft()):
            if child not in paths:
                paths[child] = [*paths[name], child]
                queue.append(child)
    for name in directed:
        if name in leaks:
            status, path = ("leaked", paths[name]) if items[name] else ("clean", [])
            yield name, {"status": status, "share": leaks[name].share, "path": path}
        else:
            yield (
                name,
                {"status": "at_risk" if name in paths else "unscanned", "share": None, "path": paths.get(name, [])},
            )


def _origin(directed: nx.DiGraph[str], items: dict[str, set[int]], name: str) -> list[str]:
    """The path by which most of these items came: from the earliest ancestor that has them, through datasets that
    have them or were not scanned. It is the dataset alone if more of them are in no such ancestor.
    """

    def carries(other: str) -> bool:
        return other not in items or not items[other].isdisjoint(items[name])

    carriers = nx.subgraph_view(directed, filter_node=carries)
    paths = nx.shortest_path(carriers, target=name)
    holders = [other for other in paths if other in items]
    origins = [other for other in holders if items.keys().isdisjoint(nx.ancestors(carriers, other))] or holders
    inherited = {other: len(items[other] & items[name]) for other in origins}
    origin = max(origins, key=lambda other: (inherited[other], other))
    own = items[name].difference(*(items[other] for other in holders if other != name))
    path: list[str] = paths[name if len(own) > inherited[origin] else origin]
    return path
