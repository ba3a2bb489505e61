"""Score `dataprep agent` by running the specs that it writes: python -m benchmarks.agent.evaluate FOLDER --model ...

Each request's spec and run stay in FOLDER. Replies are cached, so the same command continues a stopped evaluation.
"""

import argparse
import json
from pathlib import Path

import dataprep
from benchmarks.agent.tasks import LEVELS, TASKS
from dataprep_agent.building import UNPLANNED, build
from dataprep_agent.catalog import Catalog
from dataprep_agent.commands import model_arguments, models_of
from dataprep_agent.draft import PARSE, Draft, Step
from dataprep_agent.material import Material
from dataprep_agent.rendering import render
from dataprep_agent.reuse import adopt, nearest_ready, side_options


def by_agent(task, request, spec, models):
    files = {name: spec.parent / file for name, file in task.side_files.items()}
    build(request, spec, input=spec.parent / task.input, files=files, **models, rows=2, estimate=False, overwrite=True)


def by_nearest_spec(task, request, spec, models):
    """The baseline: the ready spec whose description is nearest, with the task's input and side file put in."""
    catalog, source = Catalog(UNPLANNED), str(spec.parent / task.input)
    files = {name: str(spec.parent / file) for name, file in task.side_files.items()}
    draft = Draft(request, {"default": models["model"]}, files, Material.read(dataprep.Source(source)))
    draft.steps = [Step("Parse.", PARSE, {}, "rule")] if draft.material.is_documents else []
    for ready in nearest_ready(catalog, request, draft.material, 1):
        if adopt(draft, ready, catalog, {}, {key: name for key in side_options(ready, catalog) for name in files}):
            spec.write_text(render(draft, spec, source, str(spec.parent / "out.jsonl")))


def by_reference(task, request, spec, models):
    """The ceiling: known good steps, which can fail only through the model that runs them."""
    steps = {"models": {"default": models["model"]}, "input": task.input, "steps": task.reference}
    spec.write_text(json.dumps(steps | {"output": "out.jsonl"}, indent=2))


METHODS = {"agent": by_agent, "nearest": by_nearest_spec, "reference": by_reference}


def outcome(task, request, method, folder, models, budget):
    task.write(folder)
    spec = folder / "pipeline.yaml"
    spec.unlink(missing_ok=True)
    METHODS[method](task, request, spec, models)
    if not spec.exists():
        return "no spec"
    try:
        dataprep.validate(spec)
    except dataprep.SpecError:
        return "invalid"
    try:
        run = dataprep.run(spec, run_dir=folder / "run", set={"budget.tokens": budget})
    except dataprep.DataprepError as error:
        if error.exit_code == 130 or (isinstance(error, dataprep.Stopped) and "budget" not in str(error).lower()):
            raise
        return "run failed"
    rows = list(run.rows())
    try:
        return "pass" if rows and task.check(rows) else "wrong output"
    except (KeyError, TypeError):
        return "wrong output"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    model_arguments(parser)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--budget", type=int, default=100_000, help="the most tokens for running one spec")
    args = parser.parse_args()
    models, results = models_of(args), {method: {} for method in args.methods}
    for method, found in results.items():
        for task in TASKS:
            for level, request in zip(LEVELS, task.requests, strict=True):
                folder = args.folder.absolute() / method / f"{task.name}-{level}"
                found[task.name, level] = outcome(task, request, method, folder, models, args.budget)
                print(f"{method:<10} {task.name:<8} {level:<9} {found[task.name, level]}", flush=True)
    print(f"\n| method | {' | '.join(LEVELS)} | passed | specs written | of them valid |\n{'|---' * 7}|")
    for method, found in results.items():
        passed = [sum(found[task.name, level] == "pass" for task in TASKS) for level in LEVELS]
        written = [result for result in found.values() if result != "no spec"]
        cells = [
            method,
            *passed,
            f"{sum(passed)} of {len(found)}",
            len(written),
            len(written) - written.count("invalid"),
        ]
        print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    try:
        main()
    except dataprep.DataprepError as error:
        raise SystemExit(str(error)) from None
