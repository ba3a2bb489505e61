"""Steps that load a network, on an NVIDIA GPU. The networks have random weights, so nothing is downloaded."""

import numpy as np
import pytest
import tokenizers
import torch
import transformers as hf

import dataprep

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")

ROWS = [{"text": "word " * n + f"and {n}.", "question": f"Why {n}?", "answer": "So " * n + "it is."} for n in range(20)]
SIZES = {"hidden_size": 256, "intermediate_size": 8192, "num_hidden_layers": 2, "num_attention_heads": 4}
WEIGHT_BYTES = 2 * 2 * 2 * 256 * 8192
"""Less than any of the networks takes, even in half precision."""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    letters = tokenizers.ByteLevelBPETokenizer()
    letters.train_from_iterator([], 257, special_tokens=["<end>"], show_progress=False)
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=letters._tokenizer, eos_token="<end>", pad_token="<end>")
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
    torch.manual_seed(0)
    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    networks = {
        "causal": hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=257, eos_token_id=0, **SIZES)),
        "encoder": hf.BertForSequenceClassification(hf.BertConfig(vocab_size=257, id2label=labels, **SIZES)),
    }
    found = {name: str(tmp_path_factory.mktemp(name)) for name in networks}
    for name, network in networks.items():
        network.save_pretrained(found[name])
        tokenizer.save_pretrained(found[name])
    return found


@pytest.fixture
def on_both(folders):
    """Runs a step on the GPU, checks that it went there and left again, and runs it on the CPU."""

    def run(work):
        # cuBLAS keeps a workspace for each thread that has used it.
        torch._C._cuda_clearCublasWorkspaces()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        found = work("auto")
        torch._C._cuda_clearCublasWorkspaces()
        assert torch.cuda.max_memory_allocated() - before > WEIGHT_BYTES
        assert torch.cuda.memory_allocated() - before < WEIGHT_BYTES / 100
        return found, work("cpu")

    return run


def column(step, name, **options):
    return [row[name] for row in dataprep.apply(step, ROWS, **options).rows]


def local(folder, device):
    return {"backend": "local", "model": folder, "device": device, "dtype": "auto" if device == "auto" else "float32"}


def test_vectors(folders, on_both):
    found, expected = on_both(
        lambda device: column("embed", "embedding", models={"embedder": local(folders["encoder"], device)})
    )
    assert np.vecdot(found, expected).min() > 0.999


def test_replies_fit_their_schema(folders, on_both):
    fields = {"n": {"type": "integer", "minimum": 0, "maximum": 99}, "yes": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
    step = {"generate": {"prompt": "{{ text }}", "schema": schema}}
    found, expected = on_both(
        lambda device: column(step, "response", models={"default": local(folders["causal"], device)})
    )
    assert len(found) == len(ROWS) and len({reply["n"] for reply in found}) > 5
    assert {tuple(reply) for reply in found + expected} == {("n", "yes")}


@pytest.mark.parametrize(
    ("operator", "network", "options"),
    [
        ("score", "encoder", {"label": "neutral"}),
        ("perplexity", "causal", {}),
        ("ifd", "causal", {"column": "question", "response": "answer"}),
    ],
)
def test_scores(folders, on_both, operator, network, options):
    options = options | {"checkpoint": folders[network]}
    found, expected = on_both(lambda device: column({f"text.{operator}": options | {"device": device}}, operator))
    assert found == pytest.approx(expected, rel=1e-3)


def test_entailment(folders, on_both):
    def scores(device):
        step = {"knowledge.confirm": {"classifier": folders["encoder"], "device": device, "threshold": 1}}
        return [reject["score"] for reject in dataprep.apply(step, ROWS).rejects]

    found, expected = on_both(scores)
    assert len(found) == len(ROWS) and found == pytest.approx(expected, abs=0.01)


def test_fine_tuning(folders, on_both, project):
    general = project.write("general.jsonl", [{"question": f"Is {n} a number?", "answer": "Yes."} for n in range(20)])
    held = project.write("held.jsonl", [{"question": f"How {n}?", "answer": "So So So it is."} for n in range(5)])
    options = {"base": folders["causal"], "general": str(general), "seeds": 1, "training": {"batch_tokens": 100}}
    options["evals"] = {"held": {"kind": "loss", "data": str(held)}}
    rows = [{name: row[name] for name in ("question", "answer")} for row in ROWS]

    def gain(device):
        step = {"bench.finetune": options | {"device": device, "dtype": local("", device)["dtype"]}}
        return dataprep.apply(step, rows).metrics["sets"]["candidate"]["evals"]["held"]["gain"]

    found, expected = on_both(gain)
    assert expected > 0.1 and found == pytest.approx(expected, rel=0.1)


def test_alignment(on_both, project):
    rng = np.random.default_rng(0)
    rows, proxy = ([{"v": vector} for vector in rng.normal(shift, 1, (8000, 256)).tolist()] for shift in (0, 0.2))
    options = {"column": "v", "proxy": str(project.write("proxy.jsonl", proxy)), "sample": 8000}

    def score(device):
        return dataprep.apply({"das.score": options | {"device": device.replace("auto", "cuda")}}, rows).metrics["das"]

    found, expected = on_both(score)
    assert found == pytest.approx(expected, abs=1e-5)
