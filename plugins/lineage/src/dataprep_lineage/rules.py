"""Finding a document's sources with no model: front matter, links, tables and known names in context."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache

from dataprep_lineage import cues, names
from dataprep_lineage.graph import REVIEW_BELOW, Edge
from dataprep_lineage.mentions import NO_NAME, Mention, header, mentions, opens
from dataprep_lineage.passages import Passage, declared, front_matter, passages

MAX_CHARS = 2_000_000
QUOTE_CHARS = 500
_DATASET = re.compile(r"(?i) (data ?set|corpus)")
_BASE = {
    "link": 0.6,
    "linked_known": 0.45,
    "name": 0.35,
    "benchmark": 0.3,
    "linked_name": 0.2,
    "announced": 0.2,
    "unknown": 0.1,
}
"""Confidence before the context counts."""


def sources(target: str, text: str) -> list[Edge]:
    """Every dataset that the text may name as a source of `target`, with the best evidence for it."""
    front, body = front_matter(text)
    own = frozenset(names.key(name) for name in (target, *declared(front, "pretty_name")[0]))
    found = list(_declared(target, front))
    read = [(passage, *mentions(passage)) for passage in passages(body)]
    # A card's own link says better than the list of known names which copy it means.
    linked_as = {names.key(m.name): m.name for _, _, named in read for m in named if m.kind == "link"}
    for number, (passage, plain, named) in enumerate(read):
        below = read[number + 1 : number + 3] if passage.kind == "heading" else []
        linked = any(m.kind == "link" for p, _, more in below if p.headings[-1:] == (passage.text,) for m in more)
        if linked or (passage.kind != "sentence" and any(mention.kind == "link" for mention in named)):
            # An entry's title is another name for what the entry links.
            named = [m for m in named if m.kind == "link" or not (linked or opens(m.before(plain)))]
        if passage.kind == "code" and (
            len({m.name for m in named if m.kind not in ("announced", "unknown")}) < 5 or "@" in plain
        ):
            continue
        for mention in named:
            itself = names.key(mention.name) in own or mention.name == names.canonical(target.rpartition("/")[2])
            # Only a link or an id can tell a copy's original from the dataset itself.
            if itself and not (mention.kind == "link" and cues.of_wording(mention.before(plain)) > 0):
                continue
            if (confidence := _confidence(mention, passage, plain, own)) > 0.25:
                around = plain[max(mention.start - 200, 0) : mention.end + 200]
                relation = cues.relation(around, passage.lead[-300:], *passage.headings[-1:])
                source = (
                    mention.name if mention.kind == "link" else linked_as.get(names.key(mention.name), mention.name)
                )
                found.append(Edge(target, source, relation, confidence, quote(passage.text, mention.start)))
    edges = strongest(edge for edge in found if edge.source.lower() != target.lower())
    sure = sorted(names.key(edge.source) for edge in edges if edge.confidence >= REVIEW_BELOW)
    return [edge for edge in edges if "/" in edge.source or not _shortens(edge, sure)]


def _shortens(edge: Edge, keys: list[str]) -> bool:
    """Prose says `TripAdvisor` for what the card declares or links as `tripadvisor_reviews`."""
    short = names.key(edge.source)
    at = bisect_left(keys, short)
    return edge.confidence < REVIEW_BELOW and len(short) > 3 and at < len(keys) and keys[at].startswith(short)


def strongest(edges: Iterable[Edge]) -> list[Edge]:
    """One edge for each source, in the order found. A bare name gives way to an id with that name."""
    edges = list(edges)
    ids = {names.key(edge.source): edge.source.lower() for edge in reversed(edges) if "/" in edge.source}
    groups: dict[str, list[Edge]] = {}
    for edge in edges:
        name = edge.source.lower() if "/" in edge.source else ids.get(names.key(edge.source), names.key(edge.source))
        groups.setdefault(name, []).append(edge)
    merged = []
    for group in groups.values():
        best = max(group, key=lambda edge: edge.confidence)
        best.source = next((edge.source for edge in group if "/" in edge.source), best.source)
        if best.found_by == "front_matter":
            best.relation = next(
                (edge.relation for edge in group if edge.confidence >= 0.6 and edge is not best), best.relation
            )
        merged.append(best)
    return merged


def quote(text: str, at: int) -> str:
    start = max(min(at - QUOTE_CHARS // 2, len(text) - QUOTE_CHARS), 0)
    return text[start : start + QUOTE_CHARS].strip()


def _declared(target: str, front: str) -> Iterator[Edge]:
    for field in ("source_datasets", "datasets"):
        values, lines = declared(front, field)
        for value in values:
            for part in value.split("|"):
                name = names.canonical(re.sub(r"^other[-_](from-)?", "", part.strip()))
                if name and not NO_NAME.fullmatch(name):
                    confidence = 0.95 if "/" in name else 0.75
                    evidence = quote(lines, lines.find(part))
                    yield Edge(target, name, cues.relation(value), confidence, evidence, found_by="front_matter")


@lru_cache(16)
def _of_table(table: str, own: frozenset[str]) -> int:
    """A table of scores, or one that sets the dataset beside others, lists no sources."""
    titles = " ".join(header(table))
    firsts = {names.key(cell) for cell in re.findall(r"(?m)^\|?([^|\n]*)", table)[2:]}
    if cues.SCORE_COLUMN.search(titles) or firsts & own or re.search(r"(?i)\bours\b", table):
        return -1
    # A licence for each dataset is given only for those that were used.
    return 1 + ("licen" in titles.lower()) if cues.SOURCE_COLUMN.search(titles) else 0


def _confidence(mention: Mention, passage: Passage, plain: str, own: frozenset[str]) -> float:
    before, after = mention.before(plain), plain[mention.end : mention.end + 120]
    entry = passage.kind != "sentence" and opens(before)
    if mention.kind == "linked_name" and not (
        entry or passage.table or _DATASET.search(passage.text, mention.start, mention.end + 12)
    ):
        return 0  # In running text, most links lead to tools, sites and people.
    # What follows a name that is not known mostly describes it: "The Foo dataset is derived from …".
    wording = 0 if passage.kind == "code" else cues.of_wording(before, "" if mention.kind == "unknown" else after)
    section, lead = cues.of_headings(passage.headings), cues.of_wording(passage.lead[-200:])
    listed = passage.kind == "item" and mention.kind == "link" and max(section, lead) > 0
    if entry or (listed and cues.of_wording(before) >= 0):
        wording = max(wording, 0)  # What follows an entry's name describes that dataset.
    table = _of_table(passage.table, own) if passage.table else 0
    if wording < 0 or table < 0 or (mention.kind != "link" and cues.NOT_A_DATASET.match(after)):
        return 0.3 if mention.kind == "link" and section > 0 else 0
    lead = max(lead, 0) if table > 1 else lead
    score = _BASE[mention.kind] + 0.3 * wording + (0.2 if section > 0 else 0.4 * section)
    score += 0.25 * table + (0.2 if lead > 0 else 0.3 * lead) + 0.1 * entry + 0.3 * (passage.kind == "code")
    return round(min(score, 0.95 if "/" in mention.name or mention.kind == "link" else 0.55), 2)
