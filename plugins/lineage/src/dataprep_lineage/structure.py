"""What the edges alone show: roots, depth, reach, repeated inheritance and inherited licences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from statistics import fmean

import networkx as nx

from dataprep import Row
from dataprep_lineage.graph import Graph
from dataprep_lineage.settle import digraph

_NON_COMMERCIAL = re.compile(r"(?i)(?<![a-z])nc(?![a-z])|non.?commercial|research.?(only|use|licen)|academic(?! free)")


def is_non_commercial(licence: str) -> bool:
    return bool(_NON_COMMERCIAL.search(licence))


class Structure:
    """A settled graph, by its accepted edges. Sets of datasets are bits of an integer, so one pass finds them all."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.directed = graph, digraph(graph)
        self.order = list(nx.topological_sort(self.directed))

    @cached_property
    def depth(self) -> dict[str, int]:
        """The longest chain of sources behind each dataset."""
        return {name: depth for depth, names in enumerate(nx.topological_generations(self.directed)) for name in names}

    @cached_property
    def roots(self) -> list[str]:
        """Datasets with no known source, the most used first."""
        found = [name for name in self.order if not self.depth[name]]
        return sorted(found, key=lambda name: (-self.directed.out_degree(name), name))

    def _reach(self, directed: nx.DiGraph[str], order: list[str]) -> Iterator[tuple[str, int, int]]:
        """For each dataset, those that reach it, and those that reach it by more than one path."""
        held: dict[str, tuple[int, int]] = {}
        waiting = dict(directed.out_degree)
        for number, name in enumerate(order):
            once = twice = 0
            for parent in directed.predecessors(name):
                waiting[parent] -= 1
                reached, repeated = held[parent] if waiting[parent] else held.pop(parent)
                twice |= repeated | (once & reached)
                once |= reached
            if waiting[name]:
                held[name] = once | 1 << number, twice
            yield name, once, twice

    def _inherited(self, name: str, own: Iterable[str], held: dict[str, frozenset[str]]) -> frozenset[str]:
        return frozenset(own).union(*(held[parent] for parent in self.directed.predecessors(name)))

    @cached_property
    def licences(self) -> dict[str, frozenset[str]]:
        """Each dataset's licences together with its ancestors'."""
        held: dict[str, frozenset[str]] = {}
        for name in self.order:
            held[name] = self._inherited(name, self.graph.datasets[name].licenses or ["unknown"], held)
        return held

    @cached_property
    def table(self) -> dict[str, Row]:
        """The figures of each dataset."""
        below = {
            name: once.bit_count() for name, once, _ in self._reach(self.directed.reverse(False), self.order[::-1])
        }
        barred = {name for node in self.graph.datasets.values() for name in node.licenses if is_non_commercial(name)}
        return {
            name: {
                "depth": self.depth[name],
                "in_degree": self.directed.in_degree(name),
                "out_degree": self.directed.out_degree(name),
                "ancestors": once.bit_count(),
                "descendants": below[name],
                "repeated_sources": twice.bit_count(),
                "inherited_licenses": sorted(self.licences[name]),
                "non_commercial": not barred.isdisjoint(self.licences[name]),
            }
            for name, once, twice in self._reach(self.directed, self.order)
        }

    def domains(self) -> dict[str, Row]:
        members: dict[str, list[Row]] = {}
        for name, row in self.table.items():
            for domain in self.graph.datasets[name].domains or ["Unknown"]:
                members.setdefault(domain, []).append(row)
        return {
            domain: {"datasets": len(rows), "roots": sum(not row["depth"] for row in rows)}
            | {"max_depth": max(row["depth"] for row in rows)}
            | {f"mean_{k}": round(fmean(row[k] for row in rows), 2) for k in ("depth", "in_degree", "out_degree")}
            for domain, rows in sorted(members.items())
        }

    def paths_to(self, name: str) -> dict[str, int]:
        """Each ancestor, with the number of paths by which the dataset inherits it."""
        family = self.directed.subgraph(nx.ancestors(self.directed, name) | {name})
        counts = Counter({name: 1})
        for member in sorted(family, key=lambda member: (-self.depth[member], member)):
            for parent in family.predecessors(member):
                counts[parent] += counts[member]
        return {ancestor: count for ancestor, count in sorted(counts.items()) if ancestor != name}

    def non_commercial_paths(self, name: str) -> list[list[str]]:
        """A shortest path from each ancestor that has a non-commercial licence."""
        paths = nx.shortest_path(self.directed, target=name)
        return sorted(
            path for start, path in paths.items() if any(map(is_non_commercial, self.graph.datasets[start].licenses))
        )
