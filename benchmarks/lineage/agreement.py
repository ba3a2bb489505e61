"""How far `lineage.sources` agrees with labels: python -m benchmarks.lineage.agreement DATA

A labelled source counts as named by a card if its name, less owner and punctuation, or a known alias is in the card.
"""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

import dataprep
from benchmarks.lineage.cards import cards, held_out, records
from dataprep_lineage import names
from dataprep_lineage.passages import declared, front_matter


def identity(name):
    """Copies under different owners count as one dataset, as do a dataset's known names."""
    name = re.sub(r"(?i) (dataset|corpus)$", "", names.canonical(name)).rpartition("/")[2]
    return names.key(names.canonical(name))


def labels(data):
    published, provenance = defaultdict(set), defaultdict(set)
    for edge in records(data, "published_edges"):
        published[edge["target"]].add(edge["source"])
    for row in records(data, "dpi_data_summaries"):
        if link := names.HUB_LINK.search(row["Hugging Face URL"]):
            provenance[link[1]].update(filter(None, row["Derived from Datasets"]))
    return {"Tracing the Roots": published, "Data Provenance": provenance}


def sourceless(data):
    """The datasets in which the published trace looked for sources and found none."""
    nodes = records(data, "published_nodes")
    return {node["name"]: set() for node in nodes if node["terminal_reason"].startswith("No source")}


def pairs(data, labelled, empty=False):
    """The id, card and labelled sources of each dataset that has both."""
    recent, older = cards(data)
    for target, sources in sorted(labelled.items()):
        card = recent.get(target) or older.get(target.replace("/", "_")) or older.get(target.rpartition("/")[2])
        if card and (sources or empty):
            yield target, card, sources


def declared_by_authors(data):
    """Cards of 2023 without their front matter, labelled with the sources that it declares."""
    for file, card in sorted(cards(data)[1].items()):
        front, body = front_matter(card)
        values = (value.rpartition("|")[2] for value in declared(front, "source_datasets")[0])
        sources = {re.sub(r"^other[-_](from-)?", "", value) for value in values} - {"original", "extended", "other"}
        if sources:
            yield names.canonical(file) if names.known(file) else file.replace("_", "/", 1), body, sources


def score(cases, show=False, models=None, **options):
    rows = [{"dataset": target, "card": card} for target, card, _ in cases]
    found = defaultdict(set)
    for edge in dataprep.apply({"lineage.sources": options}, rows, models=models, max_failed=1).rows:
        found[edge["target"]].add(identity(edge["source"]))
    right = given = named = named_right = total = 0
    recalls = []
    for target, card, sources in cases:
        flat, aliases = names.key(card.replace("/", " ")), {identity(name) for _, _, name in names.find(card)}
        wanted = {identity(source) for source in sources} - {identity(target)}
        in_card = {identity(s) for s in sources if names.key(s) in flat or identity(s) in aliases} & wanted
        mine = found[names.canonical(target)]
        right, given, total = right + len(mine & wanted), given + len(mine), total + len(wanted)
        named, named_right = named + len(in_card), named_right + len(mine & in_card)
        recalls += [len(mine & in_card) / len(in_card)] if in_card else []
        if show:
            print(target, "\n  missed:", sorted(in_card - mine), "\n  extra:", sorted(mine - wanted))
    shares = {"precision": right / given, "recall_named": named_right / named, "recall_all": right / total}
    shares["recall_named_per_card"] = sum(recalls) / len(recalls)
    return {"cards": len(cases), "found": given, "named": named, "labelled": total} | shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score the tuning half, and list its disagreements")
    parser.add_argument("--model", type=json.loads, metavar="JSON", help="also score with this entry of `models`")
    args = parser.parse_args()
    sets = labels(args.data)
    sets["With cards that have no edge"] = sourceless(args.data) | sets["Tracing the Roots"]
    sets = {name: pairs(args.data, labelled, "no edge" in name) for name, labelled in sets.items()}
    for name, every in (sets | {"Front matter": declared_by_authors(args.data)}).items():
        cases = [case for case in every if held_out(case[0]) != args.tuning]
        for options in ({}, {"threshold": 0.6}, *([{"model": "default"}] if args.model else [])):
            result = score(cases, args.tuning and not options, args.model and {"default": args.model}, **options)
            print(name, options, {key: round(value, 2) for key, value in result.items()})


if __name__ == "__main__":
    main()
