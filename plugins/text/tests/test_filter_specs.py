import shutil
from collections import Counter

import pytest


@pytest.fixture
def run(project, specs):
    shutil.copytree(specs / "text", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))

    def run(name, *args):
        project.run(project.path / f"{name}.yaml", *args)
        return project.read(f"out/{name}.jsonl")

    return run


def test_pretrain_filter(project, run):
    rows = run("pretrain-filter")
    assert [(row["url"].rpartition("/")[2], row["detected_language"]) for row in rows] == [
        ("tides", "en"),
        ("bread", "en"),
        ("tea", "zh"),
    ]
    assert "[EMAIL]" in rows[1]["text"]
    assert Counter(r["step"] for r in project.rejects) == {"text.quality": 2, "text.dedup": 1, "text.decontaminate": 1}


def test_sft_filter(project, run):
    rows = run("sft-filter")
    assert len(rows) == 3 and "ana@" not in str(rows) and "asking [EMAIL] for the café" in str(rows)
    assert {r["step"] for r in project.rejects} == {
        "answered",
        "refusals",
        "no_loops",
        "text.dedup",
        "text.decontaminate",
    }


def test_sft_filter_keeps_questions_that_differ_in_one_name(project, run):
    question = "In the long history of the southern kingdoms, who was the founder of the house of {}?"
    rows = [
        {"instruction": question.format("Tarn"), "output": "Alric the Bold."},
        {"instruction": question.format("Vell"), "output": "Nobody knows who that was."},
        {"instruction": question.format("Vell").upper(), "output": "It is not recorded."},
        {"instruction": "Pick a lock.", "output": "Sorry, I can’t assist with that."},
    ]
    kept = run("sft-filter", "--input", project.write("mine.jsonl", rows))
    assert [row["messages"][1]["content"] for row in kept] == [row["output"] for row in rows[:2]]


def test_unified_mix(project, run):
    assert len(run("unified-mix")) == 10
    assert project.summary["steps"][4]["metrics"]["rows"] == {"math": 3, "code": 2, "instruction": 5}


def test_real_chats_keep_their_tools(project, run, data):
    run("sft-filter", "--input", data / "text/sharegpt_format_glaive_toolcall.json.gz")
    assert not any(step["failed"] for step in project.summary["steps"])
    assert any(row.get("tools") for row in project.read("out/sft-filter-trl.jsonl"))
