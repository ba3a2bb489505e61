import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

import dataprep

INSTALLED = shutil.which("vllm", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))


@pytest.fixture
def started(project, monkeypatch):
    """Puts the stand-in on PATH, and gives a function that lists the servers started."""
    script = Path(__file__).with_name("stand_in.py")
    project.write("bin/vllm", f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN_FOLDER", str(project.path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    project.write("started.jsonl", "")
    return lambda: project.read("started.jsonl")


def spec_for(project, prompts, steps=None, **models):
    project.write("in.jsonl", [{"q": prompt} for prompt in prompts])
    return {
        "models": {name: {"backend": "vllm"} | options for name, options in models.items()},
        "input": "in.jsonl",
        "steps": steps or [{"generate": {"prompt": "{{ q }}"}}],
        "output": "out.jsonl",
    }


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_gone(servers):
    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(gone(pid) for server in servers for pid in server["pids"])


def chain(*models):
    return [
        {"generate": {"model": name, "prompt": "{{ q }}", "output": "q", "overwrite": True, "id": f"s{n}"}}
        for n, name in enumerate(models)
    ]


def test_the_server_starts_on_first_use_with_its_flags_and_is_stopped(project, started, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    options = {"model": "org/a", "tensor_parallel_size": 2, "data_parallel_size": 2, "max_model_len": 4096}
    spec = spec_for(project, ["hi"], default=options | {"args": ["--quantization=fp8"]})
    project.run(spec)
    assert project.read("out.jsonl") == [{"q": "hi", "response": "org/a(hi)"}]
    (server,) = started()
    assert server["args"][:-1] == [
        *("serve", "org/a", "--max-model-len=4096", "--tensor-parallel-size=2", "--data-parallel-size=2"),
        *("--disable-uvicorn-access-log", "--quantization=fp8", "--host", "127.0.0.1", "--port"),
    ]
    assert (server["gpus"], server["VLLM_NO_USAGE_STATS"]) == ("4,5,6,7", "1")
    assert server["VLLM_ENGINE_READY_TIMEOUT_S"] == "3600"
    soon(lambda: all_gone(started()))

    project.dataprep("run", "spec.yaml", "--run-dir", "another")
    assert len(started()) == 1


def test_the_page(page, project, started):
    manual = page("plugins/vllm/README.md")
    manual.commands()
    manual.spec(around="{}steps: [generate: {prompt: hi}, embed: {column: response}]\noutput: out.jsonl")
    assert project.read("out.jsonl")[0]["response"] == "Qwen/Qwen3-32B(hi)"
    assert [server["gpus"] for server in started()] == ["0,1", "2"]


def test_models_on_one_gpu_take_turns(project, started):
    steps = [*chain("a", "b", "a"), {"embed": {"column": "q"}}]
    models = {"a": {"model": "A"}, "b": {"model": "B"}, "embedder": {"model": "E", "runner": "pooling"}}
    project.run(spec_for(project, "xy", steps, **models))
    assert [row["q"] for row in project.read("out.jsonl")] == ["A(B(A(x)))", "A(B(A(y)))"]
    assert project.read("out.jsonl")[0]["embedding"] == pytest.approx([0.6, 0.8])
    assert [server["args"][1] for server in started()] == ["A", "B", "A", "E"]
    assert "--runner=pooling" in started()[-1]["args"]
    assert [step["id"] for step in project.summary["steps"]] == ["s0", "s1", "s2", "embed"]


@pytest.mark.parametrize(("device", "turns"), [("auto", True), ("cuda:0", True), ("cuda:1", False), ("cpu", False)])
def test_a_local_model_takes_turns_with_a_server_on_its_gpu(project, started, device, turns):
    pytest.importorskip("dataprep_local")
    local = {"backend": "local", "model": "B", "device": device}
    plan = dataprep.validate(
        project.write("spec.yaml", spec_for(project, "x", chain("a", "b"), a={"model": "A"}, b=local))
    )
    assert plan.models["a"].clashes_with(plan.models["b"]) == turns
    assert not plan.models["b"].clashes_with(plan.models["b"])


def test_a_text_past_the_encoders_limit_is_cut(project, started):
    project.run(spec_for(project, ["short", "long " * 200], [{"embed": {"column": "q"}}], embedder={"model": "E"}))
    assert [len(row["embedding"]) for row in project.read("out.jsonl")] == [2, 2]


def test_models_on_their_own_gpus_run_together(project, started):
    project.run(spec_for(project, "xy", chain("a", "b", "a"), a={"model": "A"}, b={"model": "B", "gpus": [1]}))
    assert [(server["args"][1], server["gpus"]) for server in started()] == [("A", "0"), ("B", "1")]


@pytest.mark.parametrize(
    ("options", "prompt", "code", "shown"),
    [
        ({"model": "too/large"}, "hi", 1, "CUDA out of memory"),
        ({"model": "never/ready", "startup_timeout": 1}, "hi", 1, "startup_timeout"),
        ({"model": "org/a"}, "crash", 3, "the engine died"),
        ({"model": "org/a", "gpus": [0], "tensor_parallel_size": 2}, "hi", 2, "need 2"),
    ],
)
def test_errors_are_shown_and_leave_no_process(project, started, options, prompt, code, shown):
    assert shown in project.run(spec_for(project, [prompt], default=options), code=code).stderr
    soon(lambda: all_gone(started()))


def test_a_killed_run_leaves_no_server(project, started):
    project.write("spec.yaml", spec_for(project, ["hang"], default={"model": "org/a"}))
    with project.start("run", "spec.yaml") as run:
        soon(started)
        assert not all_gone(started())
        run.kill()
    soon(lambda: all_gone(started()))


@pytest.mark.skipif(bool(INSTALLED), reason="vLLM is installed")
def test_validation_says_when_vllm_is_missing(project):
    assert "pip install vllm" in project.run(spec_for(project, "x", default={"model": "org/a"}), code=2).stderr


@pytest.mark.real_model
@pytest.mark.skipif(not (INSTALLED and shutil.which("nvidia-smi")), reason="needs vLLM and a GPU")
def test_real_vllm_answers_and_embeds(project):
    schema = {"type": "object", "properties": {"yes": {"type": "boolean"}}, "required": ["yes"]}
    steps = [{"generate": {"prompt": "{{ q }}", "schema": schema | {"additionalProperties": False}}}]
    models = {
        "default": {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "max_tokens": 64, "temperature": 0},
        "embedder": {"model": "sentence-transformers/all-MiniLM-L6-v2", "runner": "pooling"},
    }
    project.run(spec_for(project, ["Is ice cold?"], [*steps, {"embed": {"column": "q"}}], **models), timeout=1800)
    (row,) = project.read("out.jsonl")
    assert isinstance(row["response"]["yes"], bool)
    assert len(row["embedding"]) == 384
