"""How many true answers the grounding checks keep, and how many corrupted ones each layer catches.

python -m benchmarks.knowledge.grounding DATA [--half test|dev] [--sample N] [--no-model]

The checks were tuned on the even-numbered questions (`dev`). No quote is given, so the quote check, which
would catch every swapped passage by itself, plays no part.
"""

import argparse
import gzip
import json
import random
import re
from collections import Counter
from pathlib import Path

import dataprep
from dataprep.words import sentences

NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*(?!\w)")
NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+(?: [A-Z][a-z]+)*\b")
LAYERS = ["unsupported_number", "unsupported_name", "unsupported_wording", "entailment"]


def read(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def hotpotqa(data):
    for row in read(data / "rag/hotpotqa_dev_500.jsonl.gz"):
        answer = row["answers_objects"][0]["spans"][0]
        text = "\n\n".join(f"{c['title']}\n{c['paragraph_text']}" for c in row["contexts"] if c["is_supporting"])
        if answer not in ("yes", "no"):
            names = [answer] if answer[0].isupper() and not NUMBER.search(answer) else []
            yield {"text": text, "question": row["question_text"], "answer": answer, "names": names, "terms": []}


def hotpotqa_sentences(data):
    """The passage's own sentence as the answer, much as `knowledge.ask` has a model write it."""
    for row in hotpotqa(data):
        parts = (part.strip() for line in row["text"].split("\n") for part in sentences(line))
        if answer := next((part for part in parts if row["answer"] in part and len(part) > 60), None):
            yield row | {"answer": answer, "names": NAME.findall(answer)}


def pubmedqa(data):
    for row in read(data / "text/medical_pubmedqa.jsonl.gz"):
        answer = row["LONG_ANSWER"]
        terms = [term.lower() for term in row["MESHES"] if f" {term.lower()} " in answer]
        text = "\n\n".join([row["QUESTION"], *row["CONTEXTS"]])
        yield {
            "text": text,
            "question": row["QUESTION"],
            "answer": answer,
            "names": NAME.findall(answer),
            "terms": terms,
        }


def versions(row, rows, rng):
    """The row as it is, and with each corruption that applies to it."""

    def swapped(old, choices):
        choices = [new for new in choices if new.lower() not in row["answer"].lower() and old not in new]
        pattern = rf"(?<!\w){re.escape(old)}(?!\w)"
        return choices and row | {"answer": rng.choice(choices).join(re.split(pattern, row["answer"]))}

    others = [other for other in rng.sample(rows, 60) if other is not row]
    yield "true", row
    yield "passage", row | {"text": others[0]["text"]}
    if numbers := NUMBER.findall(row["answer"]):
        old = rng.choice(numbers)
        last_digit = [f"{old[:-1]}{digit}" for digit in range(1, 10)]
        yield "number", swapped(old, last_digit)
        yield (
            "hard: number from the same passage",
            swapped(old, [n for n in NUMBER.findall(row["text"]) if len(n) == len(old)]),
        )
    if row["names"]:
        old = rng.choice(row["names"])
        yield "entity", swapped(old, [name for other in others for name in other["names"]])
        yield "hard: entity from the same passage", swapped(old, NAME.findall(row["text"]))
    if row["terms"]:
        yield (
            "hard: lower-case MeSH term",
            swapped(rng.choice(row["terms"]), [t for other in others for t in other["terms"]]),
        )


def cases(rows, half, sample):
    rng, found = random.Random(0), {}
    for row in rows[half == "test" :: 2]:
        for kind, version in versions(row, rows, rng):
            if version:
                found.setdefault(kind, []).append(version | {"case": kind})
    return [row for _, group in sorted(found.items()) for row in group[:sample]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", default="test", choices=["test", "dev"])
    parser.add_argument("--sample", type=int, help="the most rows of each kind")
    parser.add_argument("--no-model", action="store_true", help="leave out the entailment layer")
    parser.add_argument("--require", default="no_contradiction", choices=["support", "no_contradiction"])
    args = parser.parse_args()
    steps = [{"knowledge.ground": {"evidence": None}}]
    if not args.no_model:
        steps.append({"knowledge.confirm": {"id": "entailment", "require": args.require}})
    print("| Set | Answers | Rows | Numbers | Names | Wording | Entailment | Dropped |\n|" + "---|" * 8)
    for load in (hotpotqa, hotpotqa_sentences, pubmedqa):
        rows = cases(list(load(args.data)), args.half, args.sample)
        rejects = dataprep.apply(steps, rows, max_failed=0).rejects
        caught = Counter((r["row"]["case"], r["step"] if r["step"] in LAYERS else r["reason"]) for r in rejects)
        for kind, total in Counter(row["case"] for row in rows).items():
            counts = [caught[kind, layer] for layer in LAYERS]
            shares = " | ".join(f"{count / total:.1%}" for count in [*counts, sum(counts)])
            print(f"| {load.__name__} | {kind} | {total} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
