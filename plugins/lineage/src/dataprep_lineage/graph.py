"""The lineage graph as it is stored: datasets, the edges between them, and what their rows showed."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from dataprep import DataprepError, SpecError, suggest, write_whole
from dataprep_lineage import names

FORMAT = 1
REVIEW_BELOW = 0.6
Relation = Literal["inclusion", "fusion", "synthetic_generation", "semantic_evolution", "reasoning_distillation"]
Decision = Literal["pending", "accept", "reject"]
Status = Literal["accepted", "pending", "rejected", "against_time", "cycle"]
Name = Annotated[str, Meta(min_length=1)]


class Edge(Struct):
    """`target` was made from `source`."""

    target: Name
    source: Name
    relation: Relation = "inclusion"
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    evidence: str = ""
    document: str = ""
    found_by: str = "rules"
    needs_review: bool = False
    decision: Decision = "pending"
    status: Status = "accepted"


class Leak(Struct):
    items: list[int]
    """The benchmark's items that were found, numbered from 0."""
    of: int

    @property
    def share(self) -> float:
        return len(self.items) / self.of if self.of else 0.0


class Scan(Struct):
    rows: int
    unique: int
    """Rows left once copies count as one."""
    distinct: int
    """Rows left once copies and near-copies count as one."""
    leaks: dict[str, Leak] = {}
    sketch: bytes = b""
    """A MinHash of the set of rows, by which a later scan finds copies without these rows at hand."""

    @property
    def redundancy(self) -> float:
        return 1 - self.distinct / self.rows if self.rows else 0.0


class Overlap(Struct):
    first: str
    second: str
    shared: int


class Node(Struct, omit_defaults=True):
    id: Name
    status: str = "listed"
    date: str = ""
    """`YYYY-MM`."""
    dated_by: str = ""
    licenses: list[str] = []
    domains: list[str] = []
    downloads: int = 0
    aliases: list[str] = []
    documents: list[str] = []
    notes: list[str] = []
    files: list[str] = []
    """Where a run wrote it, by which a later run's input is recognised."""
    scan: Scan | None = None


class Graph(Struct, forbid_unknown_fields=True):
    format: int = FORMAT
    datasets: dict[str, Node] = {}
    edges: list[Edge] = []
    overlaps: list[Overlap] = []
    """For every two datasets that were scanned together."""

    def node(self, name: str) -> Node:
        if name not in self.datasets:
            self.datasets[name] = Node(name)
        return self.datasets[name]

    def find(self, name: str) -> str:
        """The id that this graph has for a name, an alias or a link; for a new dataset, the id to give it."""
        wanted = {name.lower(), names.canonical(name).lower()}
        spellings = ((n.id, {n.id.lower(), *map(str.lower, n.aliases)}) for n in self.datasets.values())
        found = [known for known, written in spellings if wanted & written]
        if not found and "/" not in name:
            found = [known for known in self.datasets if names.key(known) == names.key(name)]
        return name if name in self.datasets else found[0] if len(found) == 1 else names.canonical(name)

    def require(self, name: str) -> str:
        if (found := self.find(name)) not in self.datasets:
            raise SpecError(f"the graph has no dataset `{name}`. {suggest(name, self.datasets)}")
        return found

    def add(self, edges: Iterable[Edge]) -> None:
        """Two datasets have one edge in each direction: the most confident, and of equals the newest."""
        held = {(edge.source, edge.target): edge for edge in self.edges}
        for edge in edges:
            earlier = held.get(pair := (self.node(edge.source).id, self.node(edge.target).id))
            if not earlier or edge.confidence >= earlier.confidence:
                held[pair] = edge
        self.edges = list(held.values())

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def write(path: Path, data: bytes) -> None:
    try:
        write_whole(path, [data])
    except OSError as error:
        raise DataprepError(f"cannot write {path}: {error.strerror}") from None


class Versioned(Struct):
    format: int


def check_format(found: int, newest: int, name: object) -> None:
    if found > newest:
        raise SpecError(f"{name} was written by a newer dataprep (format {found}). Upgrade.")


def decode(data: bytes, name: object) -> Graph:
    try:
        text = data.decode("utf-8-sig")
        check_format(msgspec.json.decode(text, type=Versioned).format, FORMAT, name)
        graph = msgspec.json.decode(text, type=Graph)
    except ValueError as error:
        raise SpecError(f"{name} is not a lineage graph: {error}") from None
    for edge in graph.edges:
        graph.node(edge.source), graph.node(edge.target)
    return graph


def load(path: str | Path) -> Graph:
    try:
        return decode(Path(path).read_bytes(), path)
    except OSError as error:
        raise SpecError(f"cannot read {path}: {error.strerror}. `dataprep lineage trace` makes a graph.") from None
