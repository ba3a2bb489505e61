"""Ready specs, fitted to the user's columns and side files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import dataprep
from dataprep import Role, SpecError
from dataprep_agent.catalog import Catalog
from dataprep_agent.draft import PARSE, Draft, Step, Unmet
from dataprep_agent.forms import Form
from dataprep_agent.material import Material
from dataprep_agent.retrieval import nearest


@dataclass
class Ready:
    name: str
    path: Path
    data: dict[str, Any]
    steps: list[tuple[str, dict[str, Any]]]

    @property
    def description(self) -> str:
        return str(self.data.get("description", ""))

    def inputs(self, model: dict[str, Any]) -> list[str]:
        """The columns that its steps read from its example input."""
        plan = dataprep.validate(self.path, set={"models.default": model})
        read = [
            column
            for operator in (step.operator for step in plan.steps)
            for column in (
                *operator.named(Role.READS, Role.READS_TEXT, Role.REWRITES).values(),
                *dict(operator.template_reads()).values(),
            )
        ]
        columns = Material.read(plan.source).columns
        return [
            column for column in columns if any(path.partition("[")[0].partition(".")[0] == column for path in read)
        ]


def _load(path: Path) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(path))


def _steps(data: dict[str, Any], folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """With included specs and prompt files written out, so that the steps work from any folder."""

    def inlined(value: Any) -> Any:
        is_file = isinstance(value, dict) and list(value) == ["file"]
        return (folder / value["file"]).read_text("utf-8-sig") if is_file else value

    for step in data.get("steps") or ():
        name, options = (step, None) if isinstance(step, str) else next(iter(step.items()))
        if name == "include":
            included = folder / str(options)
            yield from _steps(_load(included), included.parent)
        else:
            yield name, {key: inlined(value) for key, value in (options or {}).items()}


def all_ready(catalog: Catalog) -> dict[str, Ready]:
    """The ready specs whose operators are all installed."""
    found = {}
    for spec in dataprep.ready_specs(catalog.plugins):
        data = _load(spec.path)
        ready = Ready(spec.name, spec.path, data, list(_steps(data, spec.path.parent)))
        if ready.steps and all(operator in catalog.operators for operator, _ in ready.steps):
            found[ready.name] = ready
    return found


def nearest_ready(catalog: Catalog, request: str, material: Material, k: int) -> list[Ready]:
    """Those that start from the same kind of input, documents or a table, come first."""
    # One that starts from no input would do all its work again for each of the user's rows, and the others need rows.
    found = {name: r for name, r in all_ready(catalog).items() if ("input" in r.data) == bool(material.columns)}
    texts = {
        name: " ".join([name, ready.description] * 2 + [catalog.summary(operator) for operator, _ in ready.steps])
        for name, ready in found.items()
    }
    ranked = [found[name] for name in nearest(" ".join([request, *material.columns]), texts, len(texts))]
    return sorted(ranked, key=lambda ready: (PARSE in dict(ready.steps)) != material.is_documents)[:k]


def adopt(draft: Draft, ready: Ready, catalog: Catalog, columns: dict[str, str], files: dict[str, str]) -> bool:
    """Make the ready spec's steps the draft's, if they validate on the user's data.

    `columns` maps its columns to the user's, and `files` its options to the user's side files, and those such as
    `against_column` to their columns. Its own side files are examples, so none is carried over: a step that needs
    one and is given none is left out.
    """
    copies = {ours: theirs for ours, theirs in columns.items() if ours != theirs}
    steps, unmet = list(draft.steps), []
    if copies:
        steps.append(
            Step("Copy columns to the names that the next steps read.", "compute", {"columns": copies}, "rule")
        )
    for name, options in (step for step in ready.steps if step[0] != PARSE):
        form = Form(catalog.operators[name], [])
        given = {key: draft.files[files[key]] for key in form.places if key in options and key in files}
        if lacking := [key for key in form.places if key in form.required and key not in given]:
            unmet.append(Unmet(catalog.summary(name), f"`{name}` needs `--with {lacking[0]}=PATH`."))
            continue
        given |= {own: files[own] for key in given if (own := f"{key}_column") in files and own in form.roles}
        unused = [name for key in form.places if key not in given for name in (key, f"{key}_column")]
        kept = {key: value for key, value in options.items() if key not in unused}
        steps.append(Step(catalog.summary(name), name, kept | given, "ready"))
    before = draft.models
    draft.models = _models(ready, before)
    try:
        draft.plan(steps)
    except SpecError:
        draft.models = before
        return False
    draft.steps, draft.ready, draft.max_failed = steps, ready.name, ready.data.get("max_failed")
    draft.unmet += unmet
    return True


def side_options(ready: Ready, catalog: Catalog) -> list[str]:
    """The options in which it names a side file."""
    named = (key for name, options in ready.steps for key in Form(catalog.operators[name], []).places if key in options)
    return list(dict.fromkeys(named))


def _models(ready: Ready, users: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The user's model plays every part but the embedder's."""
    theirs = ready.data.get("models") or {}
    return {name: entry if "embed" in name else users["default"] for name, entry in theirs.items()} | users
