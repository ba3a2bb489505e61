"""The dataset card. It is built from chosen fields only, so that no prompt, host or path can reach it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dataprep import RunFolder
from dataprep_hub.address import PREFIX, Address

MARK = "<!-- Written by dataprep, which replaces this file on each run while this line is here. -->"


def card(run: RunFolder, splits: Mapping[str, int], config: str, license: str | None) -> str:
    summary, spec = run.summary, run.spec
    sources = [*map(_source, spec["input"], summary["inputs"]), *_side_sources(spec)]
    files = [{"split": split, "path": f"data/{split}.parquet"} for split in splits]
    header = {
        "pretty_name": summary["name"],
        "license": license,
        "tags": [
            "dataprep",
            *(["synthetic"] if spec["models"] and any("calls" in origin for origin in run.origins()) else []),
        ],
        "source_datasets": [entry["dataset"] for entry in summary["inputs"] if "dataset" in entry],
        "configs": [{"config_name": config, "data_files": files, "default": True}],
    }
    steps = [*summary["before_steps"], *summary["steps"], *summary["after_steps"]]
    models = [
        (_model(model["model"]), model.get("revision", ""), ", ".join(s["id"] for s in steps if name in s["usage"]))
        for name, model in spec["models"].items()
    ]
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    sections = [
        # JSON values are YAML.
        "\n".join(
            [
                "---",
                *(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in header.items() if value),
                "---",
            ]
        ),
        MARK,
        f"# {_text(summary['name'])}",
        _text(spec.get("description", "")),
        _table("Splits", ("Split", "Rows"), splits.items()),
        _table("Sources", ("Source", "Revision", "Licence"), sources),
        _table("Models", ("Model", "Revision", "Used by"), models),
        _table("Steps", ("Step", "Operator", "In", "Out", "Dropped", "Failed", "Reasons"), map(_funnel, steps)),
        f"Made on {summary['started'][:10]} with {_text(versions)}.",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _source(entry: dict[str, Any], found: dict[str, Any]) -> tuple[str, str, str]:
    path = entry["path"]
    address = Address.of(path) if path.startswith(PREFIX) else None
    if address:
        name = ", ".join([address.repo, *(f"{key} {found[key]}" for key in ("config", "split") if found.get(key))])
    else:
        name = entry.get("name") or ("a remote file" if "://" in path else path.rpartition("/")[2])
    revision = found.get("revision") or (address and address.revision) or ""
    return name, revision, found.get("license") or "not stated"


def _side_sources(spec: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Inputs that steps read, such as a corpus to retrieve from."""
    for options in (options for step in spec["steps"] for options in step.values()):
        for key, value in options.items():
            for entry in value if isinstance(value, list) else ():
                if isinstance(entry, dict) and isinstance(entry.get("path"), str):
                    name, revision, license = _source(entry, entry)
                    yield f"{name} ({key} of {options['id']})", revision, license


def _model(name: str) -> str:
    """Servers often name a model by the path that they loaded it from.

    >>> _model("Qwen/Qwen3-8B"), _model("/home/me/tuned/"), _model("registry.corp:5000/llama")
    ('Qwen/Qwen3-8B', 'tuned', 'llama')
    """
    return name if re.fullmatch(r"\w[\w-]*/[\w.:-]+", name) else re.split(r"[/\\]", name.rstrip("/\\"))[-1]


def _funnel(step: dict[str, Any]) -> Sequence[Any]:
    reasons = step["reasons"]["dropped"] | step["reasons"]["failed"]
    counts = (step[key] for key in ("in", "out", "dropped", "failed"))
    return [step["id"], step["operator"], *counts, ", ".join(f"{k} {n:,}" for k, n in list(reasons.items())[:5])]


def _text(value: object) -> str:
    return (
        f"{value:,}" if isinstance(value, int) else re.sub(r"([\\`*\[\]<>|#&])", r"\\\1", " ".join(str(value).split()))
    )


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = [[_text(cell) for cell in row] for row in rows]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body)]
    return "\n".join([f"## {title}", "", *lines]) if body else ""
