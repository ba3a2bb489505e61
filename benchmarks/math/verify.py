"""`math.verify` beside math-verify used directly: verdicts, speed, and scaling with cores.

python -m benchmarks.math.verify DATA
"""

import gzip
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DATAPREP, isolated, timed
from dataprep import cores

PEER = """
import json
from math_verify import parse, verify
with open("out.jsonl", "w") as out:
    for row in map(json.loads, open("in.jsonl")):
        gold = row["answer"].rpartition("A: ")[2]
        print(json.dumps(row | {"ok": verify(parse(f"${gold}$"), parse(row["response"]))}), file=out)
"""


def read(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def algebra(a, b, off):
    yield f"(x+{a})(x-{b})", f"x^2{a - b:+}x-{a * b + off}"
    yield f"\\frac{{{a}}}{{\\sqrt{{{b}}}}}", f"\\frac{{{a + off}\\sqrt{{{b}}}}}{{{b}}}"


def for_sympy(a, b, off):
    yield f"\\ln {a} + \\ln {b}", f"\\ln {a * b + off}"
    yield f"{a}, {b}.5", f"\\frac{{{2 * (b + off) + 1}}}{{2}}, {a}"


def generated(forms, count):
    """Distinct pairs that are never the same text. Half are equal."""
    rng = random.Random(0)
    for number in range(count):
        found, answer = rng.choice(list(forms(rng.randint(2, 999), rng.randint(2, 999), number % 2)))
        yield {"response": f"So it is $\\boxed{{{found}}}$.", "answer": answer, "right": not number % 2}


def measure(name, rows):
    commands = {
        f"dataprep, {workers} workers": [DATAPREP, "run", "spec.yaml", "--workers", workers, "--run-dir", workers]
        for workers in sorted({1, cores()})
    }
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        Path(scratch, "spec.yaml").write_text("input: in.jsonl\nsteps: [math.verify: {mark: ok}]\noutput: out.jsonl\n")
        for label, command in (commands | {"math-verify": [sys.executable, "-c", PEER]}).items():
            seconds = timed(isolated(command), scratch).seconds
            out = [json.loads(line) for line in Path(scratch, "out.jsonl").read_bytes().splitlines()]
            agreed = sum(row["ok"] == row["right"] for row in out)
            print(f"{name}, {label}: {agreed}/{len(rows)} verdicts as expected, {seconds:.2f} s", flush=True)


def main(data):
    gsm8k, math500 = read(data / "math/gsm8k_6b_solutions.jsonl.gz"), read(data / "math/math500.jsonl.gz")
    measure(
        "GSM8K", [{"response": r["solution"], "answer": r["ground_truth"], "right": r["is_correct"]} for r in gsm8k]
    )
    measure("MATH-500", [{"response": row["solution"], "answer": row["answer"], "right": True} for row in math500])
    shuffled = random.Random(0).sample([row["answer"] for row in math500], 500)
    pairs = zip(math500, shuffled, strict=True)
    measure("shuffled", [{"response": r["solution"], "answer": a, "right": a == r["answer"]} for r, a in pairs])
    measure("algebra", list(generated(algebra, 1500)))
    measure("logarithms and lists", list(generated(for_sympy, 1000)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
