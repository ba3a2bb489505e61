"""dataprep from Python: validate or run a spec, or apply steps to a list of dicts."""

from __future__ import annotations

import asyncio
import signal
import tempfile
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataprep.engine.child import collecting_rarely
from dataprep.engine.run import Run
from dataprep.errors import DataprepError, SpecError
from dataprep.explain import previewed
from dataprep.models.backend import Backend
from dataprep.operators import Operator
from dataprep.plugins import Plugins, Unavailable
from dataprep.rows import Row
from dataprep.runfolder import RunFolder
from dataprep.sources import Source
from dataprep.spec import document as documents
from dataprep.spec.build import build
from dataprep.spec.plan import Plan

Spec = str | Path | Mapping[str, Any]
Watcher = Callable[[Run], Coroutine[Any, Any, None]]


def validate(
    spec: Spec,
    *,
    input: str | Path | Source | None = None,
    output: str | Path | None = None,
    model: str | None = None,
    set: Mapping[str, Any] | None = None,
    run_dir: str | Path | None = None,
    plugins: Mapping[str, object] | None = None,
    load_plugins: bool = False,
) -> Plan:
    """Check a spec, given as a path or a mapping. Raises `SpecError`, whose `problems` are all that was found.

    `input`, `output`, `model` and `set` do what the command's flags do. `plugins` adds modules by name.
    The Python files that a spec names under `plugins` are run only with `load_plugins`.
    """
    document = documents.Document(_copy(spec)) if isinstance(spec, Mapping) else documents.read(Path(spec))
    for section, value in (("input", input), ("output", output)):
        if isinstance(value, Source):
            document.data[section] = value
        elif value is not None:
            _redirect(document, section, str(value))
    registry = Plugins()
    for name, plugin in (plugins or {}).items():
        registry.add(name, plugin)
    if model:
        _choose_model(document, model, registry)
    for path, value in (set or {}).items():
        document.override(path, value)
    return build(document, registry, Path(run_dir) if run_dir else None, load_plugins=load_plugins)


def _copy(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _copy(element) for key, element in value.items()}
    return [_copy(element) for element in value] if isinstance(value, list) else value


def _redirect(document: documents.Document, section: str, path: str) -> None:
    """Change the path and keep the other options. Of several outputs, the first is the one changed."""
    current = document.data.get(section)
    if section == "output" and isinstance(current, list) and current:
        document.override("output.0.path" if isinstance(current[0], dict) else "output.0", path)
    else:
        document.override(f"{section}.path" if isinstance(current, dict) else section, path)


def _choose_model(document: documents.Document, choice: str, plugins: Plugins) -> None:
    """`[BACKEND:]MODEL[@URL]`. With another backend or URL, only the sampling options carry over."""
    choice, at, address = choice.partition("@http")
    backend, _, name = choice.partition(":")
    if not (name and backend in ("openai", "local", "vllm", *plugins.names)):
        backend, name = "openai" if at else "", choice
    current = (document.data.get("models") or {}).get("default") or {}
    if at or (backend and backend != current.get("backend", "openai")):
        current = {key: current[key] for key in ("temperature", "top_p", "max_tokens") if key in current}
    current = {key: value for key, value in current.items() if key not in ("price", "revision")}
    changes = {"backend": backend, "model": name, "base_url": at and f"http{address}"}
    document.override("models.default", current | {key: value for key, value in changes.items() if value})


def execute(
    plan: Plan,
    run_dir: str | Path | None = None,
    *,
    limit: int | None = None,
    workers: int | None = None,
    executor: str = "local",
    preview: bool = False,
    sample: int | None = None,
    watch: Watcher | None = None,
) -> tuple[RunFolder, DataprepError | None]:
    """Run a plan to its end, and return the run folder with the error, if any, that ended it early."""
    try:
        executor_class = plan.plugins.find("executor", executor)
    except Unavailable as error:
        raise SpecError(str(error)) from None

    async def main() -> tuple[RunFolder, DataprepError | None]:
        folder = Path(run_dir or Path("runs") / plan.name)
        run = Run(plan, folder, executor_class(workers), limit=limit, preview=preview, sample=sample)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, run.interrupt)
        runs.append((asyncio.get_running_loop(), run))
        watching = asyncio.create_task(watch(run)) if watch else None
        try:
            with collecting_rarely():
                return await run.execute(), run.error
        finally:
            if watching:
                watching.cancel()
                await asyncio.gather(watching, return_exceptions=True)

    runs: list[tuple[asyncio.AbstractEventLoop, Run]] = []
    if not _loop_is_running():
        return asyncio.run(main())
    # A notebook's loop is already running in this thread.
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(asyncio.run, main())
        try:
            return result.result()
        except KeyboardInterrupt:
            for loop, run in runs:
                loop.call_soon_threadsafe(run.interrupt)
            raise


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def run(
    spec: Spec,
    *,
    run_dir: str | Path | None = None,
    limit: int | None = None,
    workers: int | None = None,
    executor: str = "local",
    load_plugins: bool = True,
    **overrides: Any,
) -> RunFolder:
    """Run a spec as `dataprep run` does. Takes what `validate` takes, and raises unless the run finishes."""
    from dataprep.report import write_report

    plan = validate(spec, run_dir=run_dir, load_plugins=load_plugins, **overrides)
    folder, error = execute(plan, run_dir, limit=limit, workers=workers, executor=executor)
    write_report(folder)
    if error:
        raise error
    return folder


def estimate(
    spec: Spec | Plan,
    *,
    run_dir: str | Path | None = None,
    rows: int = 30,
    watch: Watcher | None = None,
    load_plugins: bool = True,
    **overrides: Any,
) -> dict[str, Any]:
    """What `dataprep estimate --json` prints. Each model step is run on at most `rows` rows."""
    plan = spec if isinstance(spec, Plan) else validate(spec, run_dir=run_dir, load_plugins=load_plugins, **overrides)
    folder, error = execute(plan, Path(run_dir or Path("runs") / plan.name) / "estimate", sample=rows, watch=watch)
    if error:
        raise error
    projected: dict[str, Any] = folder.summary["estimate"]
    return projected


def preview_plan(
    plan: Plan, run_dir: str | Path | None, rows: int
) -> tuple[list[dict[str, Any]], DataprepError | None]:
    plan.settings = plan.settings.model_copy(update={"max_failed": 1})
    folder, error = execute(plan, Path(run_dir or Path("runs") / plan.name) / "preview", limit=rows, preview=True)
    return previewed(folder), error


def preview(
    spec: Spec, *, rows: int = 3, run_dir: str | Path | None = None, load_plugins: bool = True, **overrides: Any
) -> list[dict[str, Any]]:
    """Put a few rows through a spec. Gives each step's `id`, `rows` and `rejects`, with prompts and replies."""
    steps, error = preview_plan(validate(spec, run_dir=run_dir, load_plugins=load_plugins, **overrides), run_dir, rows)
    if error:
        raise error
    return steps


@dataclass(frozen=True)
class Applied:
    rows: list[Row]
    rejects: list[dict[str, Any]]
    summary: dict[str, Any]

    @property
    def metrics(self) -> dict[str, Any]:
        """The last step's metrics."""
        metrics: dict[str, Any] = self.summary["steps"][-1]["metrics"]
        return metrics


def apply(
    steps: Operator | str | Mapping[str, Any] | list[Any],
    rows: Iterable[Row],
    *,
    models: Mapping[str, Backend | Mapping[str, Any]] | None = None,
    workers: int | None = None,
    max_failed: float = 0.1,
    plugins: Mapping[str, object] | None = None,
) -> Applied:
    """Put rows through one step or a list of them, each an operator or written as in a spec.

    >>> apply({"filter": {"where": "n > 1"}}, [{"n": 1}, {"n": 2}]).rows
    [{'n': 2}]
    """
    spec = {"steps": steps if isinstance(steps, list) else [steps], "models": models, "max_failed": max_failed}
    plan = validate(spec, input=Source.of_rows(rows), plugins=plugins)
    with tempfile.TemporaryDirectory(prefix="dataprep-") as scratch:
        folder, error = execute(plan, scratch, workers=workers)
        if error:
            raise error
        return Applied(list(folder.rows()), list(folder.rejects()), folder.summary)
