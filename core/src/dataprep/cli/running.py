"""`dataprep run` and `dataprep validate`."""

from __future__ import annotations

import argparse
import os
from dataclasses import asdict
from typing import TYPE_CHECKING

from dataprep.cli.command import SpecCommand, positive
from dataprep.errors import SpecError, Stopped

if TYPE_CHECKING:
    from dataprep.runfolder import RunFolder


class Run(SpecCommand):
    """Run a spec. Run it again to resume: only work that changed is done again."""

    command_name = "run"

    def arguments(self, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument(
            "--limit", type=positive, metavar="N", help="read only N rows, and write into the run folder"
        )
        parser.add_argument("--workers", type=positive, metavar="N", help="worker processes (default: one a core)")
        parser.add_argument("--executor", default="local", metavar="NAME", help="where CPU steps run (default: local)")

    def run(self, args: argparse.Namespace) -> int:
        from dataprep.engine.child import tune_memory

        tune_memory()
        from dataprep.api import execute
        from dataprep.cli.progress import show_progress
        from dataprep.report import write_report

        folder, error = execute(
            self.plan(args),
            args.run_dir,
            limit=args.limit,
            workers=args.workers,
            executor=args.executor,
            watch=show_progress,
        )
        self.close(folder, os.path.relpath(write_report(folder)))
        if error:
            stopped = isinstance(error, Stopped)
            state = "Stopped. Run the same command to continue." if stopped else "Failed. No output was changed."
            self.say(f"\n{state}\n{error}", error=True)
        return error.exit_code if error else 0

    def close(self, folder: RunFolder, report: str) -> None:
        summary = folder.summary
        after = [step for step in summary["after_steps"] if step["in"] != step["out"]]
        self.say_table(
            ("step", "in", "out", "dropped", "failed", "tokens"),
            (
                (step["id"], step["in"], step["out"], step["dropped"], step["failed"], _tokens(step["usage"]))
                for step in (*summary["before_steps"], *summary["steps"], *after)
            ),
        )
        self.say()
        for panel in (panel for step in summary["steps"] for panel in step.get("panels", ()) if panel.get("printed")):
            self.say(panel["title"])
            self.say_table(panel["columns"], panel["rows"])
            self.say(f"{panel['note']}\n")
        for name, used in summary["models"].items():
            tokens = "unknown" if used["input_tokens"] is None else f"{used['input_tokens'] + used['output_tokens']:,}"
            cost = f", ${used['usd']:.4f}" if used["usd"] else ""
            sent = f"{used['requests']:,} requests sent ({tokens} tokens{cost})"
            self.say(f"Model `{name}`: {sent}, {used['cached']:,} from the cache.")
        for note in summary["notes"]:
            self.say(note)
        for output in summary["outputs"]:
            paths = [path if "://" in path else _short(folder.path.resolve() / path) for path in output["files"]]
            if paths and (output["rows"] or summary["status"] == "finished"):
                more = f" and {len(paths) - 1} more files" if paths[1:] else ""
                self.say(f"Wrote {output['rows']:,} rows to {paths[0]}{more}")
        self.say(f"Report: {_short(report)}")


def _tokens(usage: dict[str, dict[str, int]]) -> int | str:
    counted = sum(used["input_tokens"] + used["output_tokens"] for used in usage.values())
    return "unknown" if not counted and any(used.get("unmetered") for used in usage.values()) else counted


def _short(path: str | os.PathLike[str]) -> str:
    return min(os.path.relpath(path), os.path.abspath(path), key=len)


class Validate(SpecCommand):
    """Check a spec, its files, columns and keys, without running anything."""

    command_name = "validate"

    def arguments(self, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--load-plugins", action="store_true", help="run the Python files that the spec names")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, args: argparse.Namespace) -> int:
        try:
            plan = self.plan(args)
        except SpecError as error:
            if not args.json:
                raise
            self.say_json({"valid": False, "errors": [asdict(problem) for problem in error.problems]})
            return error.exit_code
        if args.json:
            self.say_json({"valid": True, "errors": [], "steps": [s.id for s in plan.steps], "columns": plan.columns})
        else:
            columns = f" Columns at the end: {', '.join(plan.columns)}." if plan.columns else ""
            self.say(f"{args.spec} is valid.{columns}")
        return 0
