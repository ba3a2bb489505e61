"""Recall@5 of the supporting passages, with every question's passages pooled into one corpus.

python -m benchmarks.rag.recall DATA [--set hotpotqa|2wiki|tatqa] [--methods bm25 dense hybrid] [--weights 0.15 0.5]
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

import dataprep


def read(path):
    return gzip.decompress(path.read_bytes())


def hotpotqa(data):
    for row in map(json.loads, read(data / "rag/hotpotqa_dev_500.jsonl.gz").splitlines()):
        passages = {c["title"]: {"title": c["title"], "text": c["paragraph_text"]} for c in row["contexts"]}
        yield row["question_text"], passages, [c["title"] for c in row["contexts"] if c["is_supporting"]]


def two_wiki(data):
    for row in map(json.loads, read(data / "rag/2wiki_200.jsonl.gz").splitlines()):
        if "context" in row:
            passages = {title: {"title": title, "text": " ".join(parts)} for title, parts in row["context"]}
            yield row["question"], passages, sorted({title for title, _ in row["supporting_facts"]})


def tatqa(data):
    """The questions that are answered from text alone."""
    for report in json.loads(read(data / "text/finance_tatqa_dev.json.gz")):
        passages = {part["uid"]: {"text": part["text"]} for part in report["paragraphs"]}
        for row in report["questions"]:
            gold = [part["uid"] for part in report["paragraphs"] if str(part["order"]) in row["rel_paragraphs"]]
            if row["answer_from"] == "text" and gold:
                yield row["question"], passages, gold


SETS = {"hotpotqa": hotpotqa, "2wiki": two_wiki, "tatqa": tatqa}


def load(data, name):
    """The pooled passages, and the questions with the ids of those that support them."""
    passages, questions = {}, []
    for question, own, gold in SETS[name](data):
        passages |= own
        questions.append({"question": question, "gold": gold})
    return [{"id": name} | passage for name, passage in passages.items()], questions


def recall(rows):
    found = [len({p["id"] for p in row["passages"]} & set(row["gold"])) / len(row["gold"]) for row in rows]
    return sum(found) / len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="hotpotqa", choices=SETS)
    parser.add_argument("--methods", nargs="+", default=["bm25", "dense", "hybrid"])
    parser.add_argument("--weights", nargs="+", type=float, default=[0.15], help="`bm25_weight`, for `hybrid`")
    args = parser.parse_args()
    passages, questions = load(args.data, args.set)
    print(f"{len(questions)} questions, {len(passages)} passages")
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus.jsonl")
        corpus.write_text("".join(json.dumps(passage) + "\n" for passage in passages))
        for method in args.methods:
            for weight in args.weights if method == "hybrid" else [0]:
                step = {"rag.retrieve": {"corpus": str(corpus), "method": method, "k": 5, "bm25_weight": weight}}
                print(f"{method} {weight or ''}: {recall(dataprep.apply(step, questions).rows):.3f}", flush=True)


if __name__ == "__main__":
    main()
