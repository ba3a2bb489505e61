"""Times every operator, format and command, through the command and from Python, and prints the worst first.

    python -m benchmarks.survey [--only PATTERN] [--scale 0.2]

Inputs are made from a seed that changes with every survey, so nothing can be tuned to them.
"""

import argparse
import importlib
import json
import os
import random
import re
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import dataprep
from benchmarks.harness import DATAPREP, timed
from dataprep.cli.command import table
from dataprep.testing import ChatServer

SMALL = 10
COMMANDS = [
    "--help",
    "validate spec.yaml",
    "preview spec.yaml",
    "estimate spec.yaml",
    "run spec.yaml",
    "report runs/spec",
    "explain runs/spec 5",
    "cache",
    "operators",
    "plugins",
    "schema",
    "init quickstart",
    "new-plugin acme",
]


def prepared(case, size, folder, server, seed):
    spec = {"steps": case.steps, "output": "out.jsonl"}
    if case.row:
        rng = random.Random(seed)
        (folder / "in.jsonl").write_text("".join(json.dumps(case.row(n, rng)) + "\n" for n in range(size)))
        spec["input"] = "in.jsonl"
    if case.reply:
        server.reply = case.reply
        spec["models"] = {"default": server.model(concurrency=256), "embedder": server.model()}
    spec |= (case.prepare and case.prepare(folder, size)) or {}
    (folder / "spec.yaml").write_text(json.dumps(spec, default=str))


def both_ways(case, size, server, seed):
    """Seconds through the command, and in this process. Each has an empty cache and run folder."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        prepared(case, size, Path(scratch), server, seed)
        os.environ["DATAPREP_CACHE_DIR"] = f"{scratch}/cache1"
        command = timed([DATAPREP, "run", "spec.yaml"])
        os.environ["DATAPREP_CACHE_DIR"] = f"{scratch}/cache2"
        began = time.perf_counter()
        dataprep.run("spec.yaml", run_dir="python")
        server.requests.clear(), server.headers.clear()
        return command.seconds, time.perf_counter() - began, command.megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern of `plugin/case` names")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the large inputs")
    args, seed = parser.parse_args(), random.randrange(1 << 32)
    modules = sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))
    cases = {
        f"{m}/{case.name}": case for m in modules for case in importlib.import_module(f"benchmarks.cases.{m}").CASES
    }
    results, commands = [], []
    with ChatServer() as server:
        for name, case in cases.items():
            if re.search(args.only, name):
                size = max(SMALL, int(case.large * args.scale))
                small, tenth, large = (both_ways(case, n, server, seed) for n in (SMALL, size // 10 or 1, size))
                seconds = [round(value, 2) for value in (*small[:2], *large[:2])]
                growth = round(large[0] / tenth[0], 1)
                results.append((name, *seconds, size, round(size / large[0]), growth, round(tenth[2]), round(large[2])))
                print(*results[-1], flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            prepared(cases["core/generate"], 1000, Path(scratch), server, seed)
            for command in COMMANDS if re.search(args.only, "commands") else ():
                took = timed([DATAPREP, *command.split()], scratch, {"DATAPREP_CACHE_DIR": f"{scratch}/cache"})
                commands.append((command, round(took.seconds, 2)))
    header = ("case", "small: command s", "Python s", "large: command s", "Python s", "rows", "rows/s")
    header += ("times a tenth's time", "a tenth's MB", "MB")
    print(f"\nSeed {seed}\n\n{table(header, sorted(results, key=lambda result: result[6]))}\n")
    print(table(("command", "s"), sorted(commands, key=lambda result: -result[1])))
    covered = {step if isinstance(step, str) else next(iter(step)) for case in cases.values() for step in case.steps}
    if missing := [name for _, name, _ in dataprep.Plugins().each("operator") if name not in covered]:
        print(f"\nOperators with no case: {', '.join(missing)}")


if __name__ == "__main__":
    main()
