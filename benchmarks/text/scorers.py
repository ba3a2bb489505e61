"""The model scorers beside transformers' own way of doing the same.

python -m benchmarks.text.scorers DATA
"""

import gzip
import json
import math
import os
import sys
import time
from pathlib import Path

import sacrebleu
import torch
import transformers as hf

import dataprep
from dataprep.words import words

CLASSIFIER, CAUSAL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "openai-community/gpt2"
TRAINEE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def ours(operator, rows, output, **options):
    return lambda: [row[output] for row in dataprep.apply({operator: options}, rows, workers=1).rows]


def pipeline(texts, batch_size):
    classify = hf.pipeline("text-classification", CLASSIFIER, top_k=None)
    found = classify(texts, batch_size=batch_size, truncation=True)
    return [next(entry["score"] for entry in labels if entry["label"] == "POSITIVE") for labels in found]


@torch.inference_mode()
def perplexities(texts):
    tokenizer, network = hf.AutoTokenizer.from_pretrained(CAUSAL), hf.AutoModelForCausalLM.from_pretrained(CAUSAL)
    every = (tokenizer(tokenizer.bos_token + text, return_tensors="pt").input_ids for text in texts)
    return [math.exp(network(ids, labels=ids).loss) for ids in every]


def chat_lengths(chats):
    tokenizer = hf.AutoTokenizer.from_pretrained(TRAINEE)
    return [len(tokenizer.apply_chat_template(chat, return_dict=False)) for chat in chats]


def bleus(rows):
    metric = sacrebleu.BLEU(tokenize="none", effective_order=True)
    pairs = ([" ".join(words(row[name])) for name in ("response", "instruction")] for row in rows)
    return [metric.sentence_score(found, [wanted]).score / 100 for found, wanted in pairs]


def compare(name, own, peers):
    def timed(work):
        began = time.process_time()
        return work(), time.process_time() - began

    found, seconds = timed(own)
    for peer, work in peers.items():
        expected, theirs = timed(work)
        gap = max(abs(a - b) / max(1, b) for a, b in zip(found, expected, strict=True))
        print(f"| {name} | {len(found):,} | {seconds:.1f} | {peer} | {theirs:.1f} | {gap:.0e} |", flush=True)


def main(data):
    # One thread each, and CPU time, so that whatever else the machine does cannot sway the comparison.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    with gzip.open(data / "text/dolly_3k_no_context.jsonl.gz") as file:
        dolly = [row for row in map(json.loads, file) if words(row["response"])]
    short = [row for row in dolly if len(row["response"]) < 1500]
    texts = [row["response"] for row in short]
    print(f"transformers {hf.__version__}, sacrebleu {sacrebleu.__version__}")
    # Imports and the first reading of each checkpoint are paid before any clock starts.
    pipeline(texts[:1], 1), perplexities(texts[:1])
    options = {"column": "response", "checkpoint": CLASSIFIER, "label": "POSITIVE", "long": "truncate"}
    peers = {f"pipeline, batches of {n}": lambda n=n: pipeline(texts[:100], n) for n in (1, 16)}
    compare("text.score", ours("text.score", short[:100], "score", **options), peers)
    peers = {"a pass for each row": lambda: perplexities(texts[:50])}
    compare("text.perplexity", ours("text.perplexity", short[:50], "perplexity", column="response"), peers)

    many, pair = dolly * 10, {"column": "instruction", "response": "response"}
    chats = [
        [{"role": "user", "content": row["instruction"]}, {"role": "assistant", "content": row["response"]}]
        for row in many
    ]
    peers = {"apply_chat_template": lambda: chat_lengths(chats)}
    compare("text.tokens", ours("text.tokens", many, "tokens", checkpoint=TRAINEE, **pair), peers)
    own = ours("text.similarity", many, "similarity", reference="instruction", method="bleu")
    compare("text.similarity", own, {"sacrebleu": lambda: bleus(many)})

    right = short[:40]
    wrong = [row | {"instruction": other["instruction"]} for row, other in zip(right, short[40:], strict=False)]
    matched, swapped = (ours("text.ifd", rows, "ifd", **pair)() for rows in (right, wrong))
    print(f"IFD is higher with another row's instruction for {sum(map(float.__lt__, matched, swapped))} of 40 rows.")
    print(f"Below 1: {sum(n < 1 for n in matched)} true pairs, and {sum(n < 1 for n in swapped)} swapped ones.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
