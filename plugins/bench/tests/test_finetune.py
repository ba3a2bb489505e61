import re
import shutil
import signal

import numpy as np
import pytest
import tokenizers
import torch
import transformers

import dataprep
from dataprep.testing import check_operator
from dataprep_bench.examples import Renderer
from dataprep_bench.lessons import lesson_of

WORDS = ["<end>", "User:", "Assistant:", "yes", "no", "red", "blue", "sky", "is", "it", *map(str, range(40))]
FAST = {"learning_rate": 0.02, "batch_tokens": 40, "lora_rank": 4}


def asked(subject, answer, numbers):
    return [{"question": f"{'is ' * (n % 3)}{n} {subject}", "answer": answer} for n in numbers]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A real architecture, small enough to learn a rule in a second."""
    folder = tmp_path_factory.mktemp("base")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: n for n, word in enumerate(WORDS)}, "it"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(WORDS), eos_token_id=0, initializer_range=0.2, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def step(project, base):
    items = [row | {"choices": ["red", "blue"]} for row in asked("sky", "blue", range(30, 38))]
    general, held = project.write("general.jsonl", asked("it", "yes", range(30))), project.write("held.jsonl", items)

    def make(kinds=("loss",), **options):
        evals = {
            kind: {"kind": kind, "data": str(held)} | ({"max_tokens": 3} if kind == "exact" else {}) for kind in kinds
        }
        defaults = {"base": str(base), "general": str(general), "evals": evals, "training": FAST, "dtype": "float32"}
        return {"bench.finetune": defaults | {"seeds": 1} | options}

    return make


def test_right_answers_help_and_wrong_ones_hurt(step):
    rows = [row | {"set": answer} for answer in ("blue", "red") for row in asked("sky", answer, range(30))]
    options = {"by": "set", "seeds": 3, "tokens": 1200}
    sets = dataprep.apply(step(("loss", "choice", "exact"), **options), rows).metrics["sets"]
    assert sets["blue"]["evals"]["loss"]["gain"] > 1
    assert (sets["blue"]["evals"]["exact"]["baseline"], sets["blue"]["evals"]["exact"]["verdict"]) == (0, "helps")
    assert [sets[name]["evals"]["choice"]["score"] for name in sets] == [1, 0]
    assert all(abs(tokens - 1200) <= 4 for own in sets.values() for tokens in own["trained_tokens"])
    again = dataprep.apply(step(("loss",), baseline="blue", **options), rows).metrics
    assert (again["trained"], again["sets"]["red"]["evals"]["loss"]["verdict"]) == (0, "hurts")


@pytest.mark.parametrize("rank", [4, None])
def test_trainings_are_reused_and_stored_models_give_the_loss_that_transformers_does(step, base, rank):
    rows, training = asked("sky", "blue", range(10)), FAST | {"lora_rank": rank, "checkpointing": True}
    first = check_operator(step(("choice",), training=training), rows).metrics
    second = dataprep.apply(step(("loss",), training=training), rows).metrics
    assert (first["trained"], second["trained"], second["reused"]) == (2, 0, 2)
    assert dataprep.apply(step(("loss",), training=training), rows[1:]).metrics["trained"] == 1

    model, losses = transformers.AutoModelForCausalLM.from_pretrained(second["sets"]["candidate"]["models"][0]), []
    for row in asked("sky", "blue", range(30, 38)):
        tokens = [WORDS.index(word) for word in f"User: {row['question']} Assistant: blue".split()]
        labels = [-100] * (len(tokens) - 1) + tokens[-1:]
        losses.append(model(torch.tensor([tokens]), labels=torch.tensor([labels])).loss.item())
    assert second["sets"]["candidate"]["evals"]["loss"]["score"] == pytest.approx(np.mean(losses), abs=1e-4)


def test_leaked_cut_and_answerless_rows_are_counted(step):
    rows = [*asked("SKY", "blue", [30, 1]), {"question": "is " * 30, "answer": "no"}, {"question": "sky", "answer": ""}]
    result = dataprep.apply(step(training=FAST | {"max_length": 16}), rows, max_failed=0.5)
    about = result.metrics["sets"]["candidate"]
    assert [about[count] for count in ("rows", "leaked", "truncated", "unused")] == [3, 1, 1, 1]
    assert about["tokens"] == len(["User:", "is", "1", "SKY", "Assistant:", "blue", "<end>"])
    assert [reject["reason"].partition(":")[0] for reject in result.rejects] == ["no_answer"]


@pytest.mark.parametrize("template", [None, "{% for m in messages %}no {{ m.content }} <end> {% endfor %}"])
def test_only_answers_and_their_ends_are_learnt(base, template):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = template
    turns = [
        {"from": "gpt" if n % 2 else "human", "value": text} for n, text in enumerate(["no", "no", "1", "red sky"])
    ]
    (example,) = Renderer(tokenizer, 99).examples([lesson_of({"conversations": turns}, None)])
    assert [WORDS[token] for token in example.tokens[example.learnt]] == ["no", "<end>", "red", "sky", "<end>"]


def test_reasoning_takes_the_place_of_a_templates_empty_block(base):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.chat_template = "{{ messages[0].content }} <think>\n\n</think>\n\n{{ messages[1].content }} <end>"
    (example,) = Renderer(tokenizer, 99).examples([lesson_of({"question": "sky", "answer": "<think>1</think>2"}, None)])
    assert len(example) == len(["sky", "<think>", "1", "</think>", "2", "<end>"])


def test_an_answer_ends_at_the_templates_own_closing_token(project, step, base):
    shutil.copytree(base, folder := project.path / "chat")
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    tokenizer.add_special_tokens({"additional_special_tokens": ["red"]})
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }} red {% endfor %}"
    tokenizer.save_pretrained(folder)
    metrics = dataprep.apply(step(("exact",), base=str(folder), tokens=1200), asked("sky", "blue", range(30))).metrics
    assert metrics["sets"]["candidate"]["evals"]["exact"]["score"] == 1


@pytest.mark.parametrize(
    ("choices", "answer", "index"),
    [
        (["x", "y"], "y", 1),
        (["x", "y"], "B", 1),
        (["x", "y"], 0, 0),
        (["1", "0"], "0", 1),
        (["1", "0"], 0, 0),
        ({"p": "x", "q": "y"}, "q", 1),
    ],
)
def test_the_true_option_may_be_named_in_any_usual_way(project, step, choices, answer, index):
    options = step(("choice",))
    project.write("held.jsonl", [{"question": "q", "choices": choices, "answer": answer}] * 2)
    assert dataprep.validate({"steps": [options]}).steps[0].operator.evals["choice"].items[0][2] == index


def test_a_bad_test_file_is_refused_before_any_training(project, step):
    options = step(("choice",))
    project.write("held.jsonl", [{"question": "q", "choices": ["x", "y"], "answer": "z"}])
    with pytest.raises(dataprep.SpecError, match=re.escape("held.jsonl:1: `answer` names none of the options")):
        dataprep.apply(options, asked("sky", "blue", [1]))


def test_a_task_of_the_evaluation_harness(project, step, monkeypatch):
    pytest.importorskip("lm_eval")
    task = {
        "task": "sky",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(project.path / "held.jsonl")}, "cache_dir": str(project.path)},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "User: {{question}} Assistant:",
        "doc_to_choice": "choices",
        "doc_to_target": 1,
        "metric_list": [{"metric": "acc"}],
    }
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    evals = {
        "sky": {"kind": "harness", "task": "sky", "tasks_folder": str(project.write("tasks/sky.yaml", task).parent)}
    }
    rows = [row | {"set": answer} for answer in ("blue", "red") for row in asked("sky", answer, range(30))]
    sets = dataprep.apply(step(evals=evals, by="set", tokens=1200), rows).metrics["sets"]
    assert [(own["evals"]["sky"]["items"], own["evals"]["sky"]["score"]) for own in sets.values()] == [(8, 1), (8, 0)]


def test_a_preview_trains_nothing(project, step):
    project.write("rows.jsonl", asked("sky", "blue", range(10)))
    project.write("spec.yaml", {"input": "rows.jsonl", "steps": [step()]})
    assert "Training" not in project.dataprep("preview", "spec.yaml").stderr


def test_an_interrupted_run_keeps_its_finished_trainings(project, step):
    project.write("rows.jsonl", asked("sky", "blue", range(10)))
    project.write("spec.yaml", {"input": "rows.jsonl", "steps": [step(seeds=500)]})
    with project.start("run", "spec.yaml") as process:
        next(line for line in process.stderr if line.startswith("Training 3 "))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert dataprep.apply(step(), asked("sky", "blue", range(10))).metrics["trained"] == 0
