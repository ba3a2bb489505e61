"""The end of a run: its outputs, and the run folder that accounts for them."""

from __future__ import annotations

import os
import platform
import posixpath
import shutil
import time
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from dataprep import files
from dataprep.engine import estimate
from dataprep.engine.journal import Tally
from dataprep.engine.publish import Publication, earlier_shards, shards, write_whole
from dataprep.engine.store import Stored
from dataprep.engine.target import note as target_note
from dataprep.errors import DataprepError, Fail, Stopped
from dataprep.formats import Rows
from dataprep.operators import Exporter
from dataprep.rows import ENCODER
from dataprep.runfolder import FORMAT, RunFolder

if TYPE_CHECKING:
    from dataprep.engine.run import Run

SAMPLE_ROWS = 1000
"""Written rows kept in the run folder, spread evenly over the first output, for the report."""


def write_results(run: Run) -> RunFolder:
    parts = [part for stream in run.streams for part in stream.stored]
    last = run.streams[-1].stored if len(run.streams) == len(run.job.stages) else []
    tallies, folder = run.tallies(), RunFolder(run.folder)
    folder.summary = summary = _summary(run, tallies)
    origins = (part.read(f"origins{number}") for number in range(len(run.plan.outputs)) for part in last)
    try:
        write_whole(run.folder / "spec.json", [_pretty(run.plan.resolved())])
        write_whole(run.folder / "rejects.jsonl", (part.read("rejects") for part in parts))
        write_whole(run.folder / "origins.jsonl", origins)
        write_whole(run.folder / "sample.jsonl", _sample(last, summary["outputs"][0]["rows"]))
        if run.job.preview:
            write_whole(run.folder / "steps.jsonl", (part.read("shown") for part in parts))
        _write_outputs(run, last, folder)
    except (OSError, DataprepError) as error:
        run.error = run.error or (error if isinstance(error, DataprepError) else Stopped(f"cannot write: {error}"))
        summary.update(_status(run.error), written=0)
    for step, entry in zip(run.plan.steps, summary["steps"], strict=True):
        entry["panels"] = _panels(step.operator, entry, folder) if entry["in"] and not run.error else []
    summary["seconds"] = round(time.time() - run.began, 3)
    try:
        write_whole(run.folder / "summary.json", [_pretty(summary)])
    except OSError as error:
        raise run.error or Stopped(f"cannot write the run's summary: {error}") from None
    return RunFolder(run.folder)


def _pretty(value: Any) -> bytes:
    return msgspec.json.format(ENCODER.encode(value), indent=2) + b"\n"


def _panels(operator: Any, entry: dict[str, Any], folder: RunFolder) -> Any:
    try:
        return msgspec.json.decode(ENCODER.encode(list(operator.panels(entry["metrics"], folder))))
    except Exception as error:
        folder.summary["notes"].append(f"Step `{entry['id']}` could not make its report panel: {error!r}")
        return []


def _sample(parts: list[Stored], total: int) -> Iterable[bytes]:
    stride, seen = -(-total // SAMPLE_ROWS) or 1, 0
    for part in parts:
        rows, origins = (part.lines(section) for section in ("output0", "origins0"))
        for index in range(-seen % stride, len(rows), stride):
            yield b'{"number":%d,"origin":%s,"row":%s}\n' % (seen + index + 1, origins[index][:-1], rows[index][:-1])
        seen += len(rows)


def _write_outputs(run: Run, parts: list[Stored], folder: RunFolder) -> None:
    """Only a whole, finished run writes where the spec says. Any other leaves its rows in the run folder."""
    inside = run.folder / "output"
    shutil.rmtree(inside, ignore_errors=True)
    with Publication() as publication:
        for number, (output, entry) in enumerate(zip(run.plan.outputs, folder.summary["outputs"], strict=True)):
            target, kind = output.path, output.format
            if run.error or run.limit or run.sample or not target:
                name = posixpath.basename(files.public_url(target or "rows.jsonl"))
                if run.error or kind.prefixes:
                    name, kind = (
                        "partial.jsonl" if run.error else "rows.jsonl",
                        run.plan.plugins.format_named("jsonl")(),
                    )
                target = str(inside / (f"{number}-{name}" if number else name))
            readers = [partial(part.read, f"output{number}") for part in parts]
            pieces = [(target, Rows(lambda readers=readers: (read() for read in readers)))]  # type: ignore[misc]
            if output.shard_rows and not run.error:
                counted = [(read().count(b"\n"), read) for read in readers]
                pieces = list(shards(target, counted, output.shard_rows))
                publication.obsolete += earlier_shards(target)
            entry["format"] = kind.format_name
            entry["files"] = [
                files.public_url(p) if files.is_url(p) else os.path.relpath(p, run.folder.resolve()) for p, _ in pieces
            ]
            try:
                for path, rows in pieces:
                    kind.save(rows, path, publication.stage, folder)
                for step in output.shaping:
                    if isinstance(step.operator, Exporter) and not run.error:
                        for path, entries in step.operator.companions([path for path, _ in pieces]).items():
                            publication.update_json(path, entries)
            except (Fail, DataprepError) as error:
                entry["files"] = []
                raise DataprepError(f"cannot write {files.public_url(target)}: {error}") from None


def _status(error: DataprepError | None) -> dict[str, Any]:
    status = "finished" if error is None else "stopped" if isinstance(error, Stopped) else "failed"
    return {"status": status, "error": str(error) if error else None}


def _counts(tally: Tally) -> dict[str, Any]:
    reasons = {"dropped": tally.dropped, "failed": tally.failed, "parts": tally.parts}
    return {
        "in": tally.rows_in,
        "out": tally.rows_out,
        "dropped": sum(tally.dropped.values()),
        "failed": sum(tally.failed.values()),
        "reasons": {
            kind: dict(sorted(counts.items(), key=lambda c: (-c[1], c[0]))) for kind, counts in reasons.items()
        },
        "metrics": tally.metrics.summary(),
        "usage": {name: usage.summary() for name, usage in sorted(tally.usage.items())},
    }


def _summary(run: Run, tallies: dict[str, Tally]) -> dict[str, Any]:
    plan = run.plan
    read, written = (_counts(tallies.get(name, Tally())) for name in ("input", "output"))
    steps: list[dict[str, Any]] = [
        {"id": step.id, "operator": step.name} | _counts(tallies.get(step.id, Tally())) for step in plan.steps
    ]
    for step, entry in zip(plan.steps, steps, strict=True):
        if entry["in"] and not run.error:
            entry["metrics"] = step.operator.summarise(entry["metrics"])
    mixed = [{"id": plan.mix.id, "operator": "mix"} | _counts(tallies.get(plan.mix.id, Tally()))] if plan.mix else []
    per_output = written["metrics"].get("rows", {})
    return {
        "format": FORMAT,
        "name": plan.name,
        **_status(run.error),
        "read": read["in"],
        "written": written["out"],
        "steps": steps,
        "models": {name: client.summary() for name, client in run.models.clients.items()},
        **run.models.ledger.summary(),
        **({"estimate": estimate.project(run)} if run.sample and not run.error else {}),
        "before_steps": [{"id": "input", "operator": "input"} | read, *mixed],
        "after_steps": [{"id": "output", "operator": "output"} | written | {"metrics": {}}],
        "inputs": plan.describe_inputs(),
        "outputs": [{"rows": per_output.get(str(n), 0), "files": []} for n in range(len(plan.outputs))],
        "notes": [] if run.error else _notes(run, [{"id": "input"} | read, *mixed, *steps, {"id": "output"} | written]),
        "limit": run.limit,
        "partitions": {
            "total": sum(len(stream.stored) for stream in run.streams),
            "reused": sum(stream.reused for stream in run.streams),
        },
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.began)),
        "versions": {"python": platform.python_version(), **plan.plugins.versions()},
    }


def _notes(run: Run, steps: list[dict[str, Any]]) -> list[str]:
    notes = [
        f"Skipped {len(listing.skipped)} file(s) of other kinds in `{listing.name}`: " + ", ".join(listing.skipped[:5])
        for listing in run.plan.source.inputs
        if listing.skipped
    ]
    notes += [target_note(run, run.target)] if run.target else []
    notes += [
        f"Model `{name}` gave no token counts for {client.usage.unmetered:,} replies, so what they cost is unknown."
        for name, client in run.models.clients.items()
        if client.usage.unmetered
    ]
    notes += [f"Model `{name}` {note}" for name, backend in run.plan.models.items() for note in backend.notes()]
    if emptied := next((step for step in steps if not step["out"]), None):
        cause = f"step `{emptied['id']}` passed none of its {emptied['in']}" if emptied["in"] else "the input is empty"
        notes.append(f"No rows were written: {cause}.")
    return notes
