"""The steps that run a network, beside the usual way of doing the same with transformers or sentence-transformers.

python -m benchmarks.gpu.speed DATA FOLDER [CASE...]
"""

import math
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import peft
import torch
import transformers as hf
from sentence_transformers import SentenceTransformer

import dataprep
from benchmarks.gpu.checkpoints import checkpoint, conversations, texts_of
from dataprep_bench.examples import Renderer, steps_of
from dataprep_bench.learner import Learner
from dataprep_bench.settings import Training
from dataprep_local.backend import Local
from dataprep_local.devices import choose, loading
from dataprep_local.encoder import encode

DEVICE = choose()[0]


def timed(label, work, *args, **options):
    os.environ["DATAPREP_CACHE_DIR"] = tempfile.mkdtemp(dir=FOLDER)
    began = time.perf_counter()
    result = work(*args, **options)
    torch.get_device_module().synchronize()
    print(f"  {label}: {time.perf_counter() - began:.2f} s", flush=True)
    return result


def applied(step, texts, output, **options):
    return [row[output] for row in dataprep.apply(step, [{"text": text} for text in texts], **options).rows]


def embedding(model, rows):
    texts, plain = texts_of(CHATS, rows), SentenceTransformer(model)
    calls = partial(encode, model, None, "auto", "auto")
    plain.encode(texts[:64]), calls(texts[:64])
    expected = timed("SentenceTransformer.encode", plain.encode, texts)
    found = timed("local", lambda: np.vstack([calls(texts[at : at + 1024]).vectors for at in range(0, rows, 1024)]))
    models = {"embedder": {"backend": "local", "model": model}}
    timed("the `embed` step", applied, "embed", texts, "embedding", models=models)
    cosines = np.vecdot(found, expected) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
    print(f"  lowest cosine {cosines.min():.5f}")


def scores(model, rows):
    def piped(texts, size):
        classify = hf.pipeline("text-classification", model, function_to_apply="none", device=DEVICE)
        return [found["score"] for found in classify(texts, batch_size=size, truncation=True)]

    texts = texts_of(CHATS, rows)
    piped(texts[:8], 8)
    expected = timed("pipeline, batches of 32", piped, texts, 32)
    for dtype in (None, "float16"):
        step = {"text.score": {"checkpoint": model, "long": "truncate", "dtype": dtype}}
        found = timed(f"text.score, dtype {dtype}", applied, step, texts, "score")
        print(f"  largest difference {np.abs(np.subtract(found, expected)).max():.0e}")


def perplexities(model, rows):
    @torch.inference_mode()
    def one_by_one(texts):
        tokenizer = hf.AutoTokenizer.from_pretrained(model)
        network = hf.AutoModelForCausalLM.from_pretrained(model).to(DEVICE)
        every = (tokenizer("<end>" + text, return_tensors="pt").input_ids.to(DEVICE) for text in texts)
        return [math.exp(network(ids, labels=ids).loss) for ids in every]

    texts = [text[:1500] for text in texts_of(CHATS, rows)]
    one_by_one(texts[:2])
    expected = timed("a pass for each row", one_by_one, texts)
    found = timed("text.perplexity", applied, {"text.perplexity": {"checkpoint": model}}, texts, "perplexity")
    print(f"  largest relative difference {np.abs(np.divide(found, expected) - 1).max():.0e}")


def replies(model, rows):
    def generated(prompts, size):
        tokenizer = hf.AutoTokenizer.from_pretrained(model, padding_side="left")
        network = hf.AutoModelForCausalLM.from_pretrained(model).to(DEVICE)
        for at in range(0, len(prompts), size):
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts[at : at + size]]
            inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
            network.generate(**inputs.to(DEVICE), do_sample=True, temperature=0.7, top_k=0, max_new_tokens=512)

    prompts = [chat[0]["content"][:1500] for chat in CHATS[:rows]]
    models = {"default": {"backend": "local", "model": model, "max_tokens": 512}}
    timed("local", applied, {"generate": {"prompt": "{{ text }}"}}, prompts, "response", models=models)
    timed("generate, batches of 16", generated, prompts, 16)


def training(model, rows):
    renderer = Renderer(hf.AutoTokenizer.from_pretrained(model), 2048)
    examples = list(renderer.examples(CHATS[:rows]))
    steps = steps_of(examples, 8192)

    def trainer():
        network = hf.AutoModelForCausalLM.from_pretrained(model)
        network = peft.get_peft_model(network, peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
        items = [
            {"input_ids": e.tokens.tolist(), "labels": np.where(e.learnt, e.tokens, -100).tolist()} for e in examples
        ]
        options = {"num_train_epochs": 1, "gradient_accumulation_steps": max(1, round(rows / len(steps) / 8))}
        options |= {"bf16": DEVICE.type == "cuda", "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
        collator = hf.DataCollatorForSeq2Seq(renderer.tokenizer)
        hf.Trainer(network, hf.TrainingArguments(FOLDER / "trainer", **options), collator, items).train()

    def ours(steps):
        Learner(Local(model=model), Training(), None, lambda: None).fit(steps, 0)

    ours(steps[:1])
    timed(f"bench, {sum(map(len, examples)):,} tokens", ours, steps)
    timed("Trainer, passes of 8 rows", trainer)


CASES = {
    "small-encoder": (embedding, "small-encoder", 40_000),
    "large-encoder": (embedding, "large-encoder", 10_000),
    "score": (scores, "classifier", 5_000),
    "perplexity": (perplexities, "gpt2", 2_000),
    "generate": (replies, "chat", 64),
    "finetune": (training, "chat", 800),
}

if __name__ == "__main__":
    with loading("nothing"):
        pass  # Its settings hold for the whole process, so the peers gain from them too.
    CHATS, FOLDER = conversations(Path(sys.argv[1])), Path(sys.argv[2])
    for name in sys.argv[3:] or CASES:
        case, network, rows = CASES[name]
        print(f"{name}, {rows:,} rows", flush=True)
        case(checkpoint(network, FOLDER, CHATS), rows)
