import base64
import json
import random
import shutil
import sysconfig
from pathlib import Path

import pytest

from dataprep import RawReply, SpecError, apply
from dataprep.testing import check_operator, scripted

RIGHT, WRONG = "def add(a, b):\n    return a + b", "def add(a, b):\n    return a - b"
TESTS = "assert add(2, 3) == 5\nassert add(1, 7) == 8"
TASK = {"instruction": "Write add(a, b).", "tests": TESTS}


def fenced(code):
    return f"Here it is.\n```python\n{code}\n```"


def run(step, row, replies):
    model = scripted(replies)
    done = apply(step, [row], models={"default": model}, max_failed=1)
    return done, [request.messages[-1]["content"] for request in model.requests]


def reasons(done):
    return [(reject["status"], reject["reason"].partition(":")[0]) for reject in done.rejects]


def test_solve_stops_at_the_first_solution_that_passes_and_shows_one_test():
    done, prompts = run("code.solve", TASK, [fenced(WRONG), RawReply("def", finish="length"), fenced(RIGHT)])
    assert done.rows == [TASK | {"code": RIGHT}]
    assert done.metrics["samples"] == {"right": 1, "wrong": 1, "failed": 1}
    assert "add(2, 3)" in prompts[0]
    assert "add(1, 7)" not in prompts[0]
    _, prompts = run("code.solve", TASK | {"tests": ["import math", "assert add(2, 3) == 5"]}, RIGHT)
    assert "add(2, 3)" not in prompts[0]


def test_a_preference_pair_has_a_wrong_solution_never_a_truncated_one():
    step = {"code.solve": {"keep": "pair", "samples": 3, "pass_rate": "rate"}}
    done, _ = run(step, TASK, [RawReply("def", finish="length"), RIGHT, WRONG])
    assert done.rows == [TASK | {"code": RIGHT, "rate": 0.5, "rejected": WRONG}]


def test_repair_sends_the_error_and_is_bounded():
    step = {"code.repair": {"repairs": 2, "rounds": "rounds"}}
    done, prompts = run(step, TASK | {"code": WRONG}, [fenced(WRONG), fenced(RIGHT)])
    assert done.rows == [TASK | {"code": RIGHT, "rounds": 2}]
    assert "assert add(2, 3) == 5\nAssertionError: the left side is -1" in prompts[0]
    done, prompts = run(step, TASK | {"code": WRONG}, fenced(WRONG))
    assert (reasons(done), len(prompts)) == ([("dropped", "tests_failed")], 2)


@pytest.mark.parametrize(("row", "kept"), [({"code": RIGHT}, 1), ({"code": WRONG, "tests": "assert add("}, 0)])
def test_repair_asks_nothing_if_the_code_passes_or_the_tests_are_at_fault(row, kept):
    done, prompts = run("code.repair", TASK | row, [])
    assert (len(done.rows), prompts) == (kept, [])


def test_a_second_run_pays_for_no_repair_again():
    model = scripted(fenced("import os\nraise OSError(os.getcwd(), object())"))
    for _ in range(2):
        apply("code.repair", [TASK | {"code": WRONG}], models={"default": model})
    assert len(model.requests) == 2


def test_tests_are_written_blind_and_sampled_again_if_vacuous():
    row = {"instruction": "Write add(a, b).", "code": WRONG}
    done, prompts = run("code.write_tests", row, [fenced("assert add(2, 3) != 7"), fenced(f"{RIGHT}\n\n{TESTS}")])
    assert done.rows == [row | {"tests": TESTS}]
    assert "a - b" not in prompts[0]
    done, _ = run("code.write_tests", row, fenced("print(add(2, 3))"))
    assert reasons(done) == [("dropped", "vacuous_tests")]


def test_programs_get_cases_and_repairs():
    cases = [{"input": "1 2", "output": "3"}]
    right = "print(sum(map(int, input().split())))"
    steps = [{"code.write_tests": {"style": "stdio"}}, "code.repair"]
    done, prompts = run(steps, {"instruction": "Print the sum.", "code": "print(12)"}, [{"cases": cases}, right])
    assert done.rows == [{"instruction": "Print the sum.", "code": right, "tests": cases}]
    assert "it printed '12\\n', not '3'" in prompts[1]


def test_options_that_need_tests_are_refused_without_them():
    with pytest.raises(SpecError, match="need `tests`"):
        run({"code.solve": {"tests": None, "keep": "shortest"}}, TASK, [])


@pytest.mark.parametrize(
    ("step", "reply", "reason"),
    [
        ({"code.instruct": {"output": "task"}}, f"Write this:\n{RIGHT}", "task_holds_solution"),
        ({"code.expand": {"samples": 1}}, "write add(a, b)", "not_new"),
        ("code.review", {"feedback": "It subtracts.", "score": 5}, "low_score"),
    ],
)
def test_replies_that_are_of_no_use_are_dropped(step, reply, reason):
    assert reasons(run(step, TASK | {"code": RIGHT}, reply)[0]) == [("dropped", reason)]


@pytest.mark.parametrize("heading", ["Task: ", "**New task:**\n", "1. ", "How to change it: So.\n\nTask: ", ""])
@pytest.mark.parametrize("step", ["code.instruct", "code.expand"])
def test_a_heading_is_no_part_of_a_task(step, heading):
    done, _ = run({step: {"output": "new"}}, TASK | {"code": RIGHT}, f"{heading}Task queues need a sum.")
    assert [row["new"] for row in done.rows] == ["Task queues need a sum."]


def teacher(prompt):
    if prompt.startswith("Rewrite"):
        return f"Write add(a, b). {prompt.partition('How to change it: ')[2].splitlines()[0]}"
    replies = {"Describe": "Write a sum.", "Solve": fenced(WRONG), "Write": fenced(TESTS), "The": fenced(RIGHT)}
    return replies.get(prompt.split()[0], {"feedback": "Fine.", "score": 9})


@pytest.mark.parametrize("name", ["instruct", "expand", "write_tests", "solve", "repair", "review"])
def test_conformance(name):
    step, models = {f"code.{name}": {"overwrite": True}}, {"default": scripted(teacher)}
    done = check_operator(step, [TASK | {"code": WRONG}], models=models)
    assert len(done.rows) == {"expand": 2, "solve": 0}.get(name, 1)


BLOB = base64.encodebytes(random.Random(0).randbytes(2000)).decode()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (RIGHT, None),
        (f"\ufeff# 两个数的和\r\n{RIGHT}\r\n", None),
        ("#" + "/" * 79 + f"\n{RIGHT}" * 3, None),
        ('def new_id():\n    """The id is generated automatically."""', None),
        (" \n", "empty"),
        (f"# Generated by the protocol buffer compiler.  DO NOT EDIT!\n{RIGHT}", "generated"),
        (f"# Generated by Django 4.2 on 2024-01-02\n{RIGHT}", "generated"),
        (f"{RIGHT}\n" * 200 + f'ICON = """{BLOB}"""', "encoded_data"),
        ("TABLE = [\n" + "0x1f, 0x8b, 0x08, 0x00, 0x2c, 0x9a,\n" * 99 + "]", "encoded_data"),
        ("x = 1\n" * 99 + "y = " + "1 + " * 300 + "1", "long_line"),
        (("y = " + "1 + " * 30 + "1\n") * 9, "long_mean_line"),
        ("x = [[], [], [], [], [], []]", "few_letters"),
        ("print 'hello'", "syntax_error"),
        ("x = (\n" + "not a + (\n" * 5000, "syntax_error"),
    ],
    ids=range(14),
)
def test_quality(source, reason):
    assert reasons(check_operator("code.quality", [{"code": source}])) == ([("dropped", reason)] if reason else [])


def test_quality_keeps_the_source_of_asyncio():
    files = sorted(Path(sysconfig.get_path("stdlib"), "asyncio").glob("*.py"))
    assert len(apply("code.quality", [{"code": file.read_text("utf-8")} for file in files]).rows) == len(files) > 20


@pytest.fixture
def own(project, specs):
    return Path(shutil.copytree(specs / "code", project.path / "specs"))


def test_the_verification_spec(project, own):
    project.run(own / "code-verification.yaml")
    assert len(project.read("specs/out/code-verification.jsonl")) == 2
    assert [reject["reason"] for reject in project.rejects] == ["tests_failed", "exited_early", "vacuous_tests"]


def test_the_synthesis_spec(project, own, server):
    server.reply = teacher
    project.run(own / "code-synthesis.yaml", "--model", f"test@{server.url}")
    assert [(row["code"], row["repairs"]) for row in project.read("specs/out/code-synthesis.jsonl")] == [(RIGHT, 1)] * 8
    assert project.read("specs/out/code-synthesis-sft.jsonl")[0]["messages"][1]["content"] == f"```python\n{RIGHT}\n```"
    assert [reject["reason"] for reject in project.rejects] == ["generated"]


@pytest.mark.real_model
def test_a_real_models_code_is_kept_only_if_it_passes(project):
    model = {"backend": "local", "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "temperature": 0, "max_tokens": 400}
    step = {"code.solve": {"samples": 1, "mark": "ok", "prompt": "Write a Python function add(a, b). Only code."}}
    rows = [TASK, TASK | {"tests": "assert add(2, 3) == 6"}]
    done = apply(step, rows, models={"default": model})
    assert [row["ok"] for row in done.rows] == [True, False], json.dumps(done.rows)
