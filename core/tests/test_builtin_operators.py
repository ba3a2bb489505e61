import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep import RawReply, apply
from dataprep.testing import check_operator, scripted

ROWS = [{"k": "a", "n": 1}, {"k": "b", "n": 5}, {"k": "a", "n": 3}, {"k": "a", "n": 3}]


@pytest.mark.parametrize(
    ("step", "rows", "expected"),
    [
        ({"filter": {"where": "m.items > 1", "mark": "ok"}}, [{"m": {"items": 1}}], [{"m": {"items": 1}, "ok": False}]),
        ({"filter": {"where": "t is matching('^a')"}}, [{"t": "ab"}, {"t": "ba"}], [{"t": "ab"}]),
        (
            {"compute": {"columns": {"u": "l | map('upper')", "line": "origin.line", "x": "gone | default(0)"}}},
            [{"l": ["a"]}],
            [{"l": ["a"], "u": ["A"], "line": 1, "x": 0}],
        ),
        ({"select": {"columns": ["n"]}}, ROWS[:1], [{"n": 1}]),
        ({"select": {"drop": ["n"]}}, ROWS[:1], [{"k": "a"}]),
        ({"rename": {"columns": {"k": "n", "n": "k"}}}, ROWS[:1], [{"n": "a", "k": 1}]),
        ({"explode": {"column": "l"}}, [{"l": [1, 2]}, {"l": []}], [{"l": 1}, {"l": 2}]),
        ({"explode": {"column": "l", "fields": ["q"]}}, [{"l": [{"q": 1}], "i": 0}], [{"i": 0, "q": 1}]),
        (
            {"group": {"by": "k", "count": "c"}},
            ROWS,
            [{"k": "a", "n": [1, 3, 3], "c": 3}, {"k": "b", "n": [5], "c": 1}],
        ),
        ({"top": {"score": "n", "by": "k"}}, ROWS, ROWS[1:3]),
        ({"top": {"score": "n", "k": 2, "lowest": True}}, ROWS, [ROWS[0], ROWS[2]]),
    ],
)
def test_an_operator_gives_the_rows_worked_out_by_hand(step, rows, expected):
    assert check_operator(step, rows).rows == expected


@pytest.mark.parametrize("expression", ["t.__class__", "t.append(1)", "t[5]"])
def test_an_expression_cannot_reach_python_or_change_its_row(expression):
    result = apply({"compute": {"columns": {"x": expression}}}, [{"t": []}], max_failed=1)
    assert [reject["status"] for reject in result.rejects] == ["failed"]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=30))
def test_random_steps_keep_their_promises(groups):
    rows = [{"i": i, "g": g} for i, g in enumerate(groups)]
    steps = [{"split": {"by": "g"}}, "shuffle", {"sample": {"rows": 2, "by": "g", "mark": "taken"}}]
    result = apply(steps, rows).rows
    assert sorted(row["i"] for row in result) == list(range(len(rows)))
    assert len({(row["g"], row["split"]) for row in result}) == len(set(groups))
    assert len({row["split"] for row in result}) == min(2, len(set(groups)))
    assert Counter(row["g"] for row in result if row["taken"]) == {g: min(2, n) for g, n in Counter(groups).items()}


def test_a_sample_hardly_changes_when_a_row_is_added_and_a_split_after_it_is_exact():
    rows = [{"i": i} for i in range(1000)]
    steps = [{"sample": {"rows": 100}}, "split"]
    before, after = (apply(steps, given).rows for given in (rows, [{"i": -1}, *rows]))
    assert len({row["i"] for row in before} & {row["i"] for row in after}) >= 99
    assert Counter(row["split"] for row in before) == {"train": 90, "test": 10}


def test_a_shuffle_larger_than_one_bucket_loses_no_row():
    shuffled = [row["i"] for row in apply("shuffle", [{"i": i, "pad": "x" * 50_000} for i in range(800)]).rows]
    assert sorted(shuffled) == list(range(800)) != shuffled


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([{"weight": 3}, {"weight": 2}], {"a": 30, "b": 20}),
        ([{"rows": 7}, {}], {"a": 7, "b": 20}),
        ([{"tokens": 110}, {"rows": 1}], {"a": 11, "b": 1}),
    ],
)
def test_inputs_are_mixed_by_weight_rows_or_tokens(project, shares, expected):
    paths = [project.write(f"{name}.jsonl", [{"t": name * 40}] * size) for name, size in (("a", 100), ("b", 20))]
    inputs = [{"path": str(path)} | share for path, share in zip(paths, shares, strict=True)]
    run = dataprep.run({"input": inputs}, run_dir=project.path / "run")
    assert Counter(row["t"][0] for row in run.rows()) == expected
    assert run.summary["read"] == run.summary["written"] + len(project.rejects)


def test_a_failed_sample_fails_only_itself():
    model = scripted(["one", RawReply("cut", finish="length"), "<think>hm</think>three"], concurrency=1)
    result = apply({"generate": {"prompt": "x", "samples": 3, "reasoning": "why"}}, [{}], models={"default": model})
    assert result.rows == [{"response": "one", "why": None}, {"response": "three", "why": "hm"}]
    assert [(reject["reason"][:9], reject["part"]) for reject in result.rejects] == [("truncated", True)]


def test_a_null_in_a_prompt_fails_the_row_before_it_is_paid_for():
    model = scripted("ok")
    result = apply(
        {"generate": {"prompt": "{{ q }}"}}, [{"q": None}, {"q": ["é"]}], models={"default": model}, max_failed=1
    )
    assert [request.messages[0]["content"] for request in model.requests] == ['["é"]']
    assert result.rejects[0]["reason"].startswith("null_in_prompt")


def test_a_judge_gives_typed_scores_and_prose_is_never_a_yes():
    answers = {"good": {"rationale": "r", "true": True}, "bad": {"rationale": "r", "true": False}}
    model = scripted(lambda prompt: answers.get(prompt.split()[-2], "This is not true"))
    rubric = {"true": {"question": "Is it true?", "scale": "yes_no", "require": True}}
    rows = [{"t": t} for t in ("good", "bad", "prose")]
    result = apply({"judge": {"text": "{{ t }}", "rubric": rubric}}, rows, models={"default": model}, max_failed=1)
    assert result.rows == [{"t": "good", "true": True}]
    assert [reject["status"] for reject in result.rejects] == ["dropped", "failed"]


USER, ANSWER = {"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}
WORSE = {"role": "assistant", "content": "B"}
HUMAN, GPT = {"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}


@pytest.mark.parametrize("row", [{"instruction": "Q", "input": "", "output": "A"}, {"conversations": [HUMAN, GPT]}])
def test_each_chat_form_reads_into_messages(row):
    assert check_operator("chat", [row]).rows[0]["messages"] == [USER, ANSWER]


THOUGHT = {"messages": [USER, {"role": "assistant", "content": "<think>T</think>A"}]}
INLINE = "<think>\nT\n</think>\n\nA"


@pytest.mark.parametrize(
    ("options", "row", "expected"),
    [
        ({}, THOUGHT, {"messages": [USER, ANSWER | {"thinking": "T"}]}),
        ({"trainer": "axolotl"}, THOUGHT, {"messages": [USER, ANSWER | {"reasoning_content": "T"}]}),
        (
            {"trainer": "llama-factory", "layout": "alpaca"},
            THOUGHT,
            {"instruction": "Q", "input": "", "output": INLINE, "system": "", "history": []},
        ),
        ({"task": "prompt", "keep": ["answer"]}, {"question": "Q", "answer": 4}, {"prompt": [USER], "answer": 4}),
        (
            {"task": "preference"},
            {"chosen": [USER, ANSWER], "rejected": [USER, WORSE]},
            {"prompt": [USER], "chosen": [ANSWER], "rejected": [WORSE]},
        ),
        ({}, {"prompt": "Q", "response": "B", "chosen": "A", "rejected": "B"}, {"messages": [USER, ANSWER]}),
        (
            {"task": "kto"},
            {"messages": [USER, WORSE], "label": False},
            {"prompt": [USER], "completion": [WORSE], "label": False},
        ),
    ],
)
def test_export_writes_what_each_trainer_reads(options, row, expected):
    assert check_operator({"export": options}, [row]).rows == [expected]


@pytest.mark.parametrize("step", ["chat", "export"])
@pytest.mark.parametrize("label", [{"label": False}, {"label": "FALSE"}, {"label": 0}, {"kto_tag": False}])
def test_a_bad_example_never_becomes_an_sft_target(step, label):
    assert apply(step, [{"messages": [USER, WORSE]} | label]).rejects[0]["reason"] == "bad_example"


def test_llama_factory_outputs_share_one_dataset_info_and_refuse_turns_that_do_not_alternate(project):
    rows = [{"messages": [USER, ANSWER]}, {"messages": [USER, USER, ANSWER]}]
    info = project.write("dataset_info.json", '{"mine": {}}')
    outputs = [{"path": str(project.path / name), "export": "llama-factory"} for name in ("a.json", "b.jsonl")]
    spec = {"input": str(project.write("in.jsonl", rows)), "output": outputs, "max_failed": 1}
    dataprep.run(spec, run_dir=project.path / "run")
    assert list(json.loads(info.read_text())) == ["mine", "a", "b"]
    assert project.read("b.jsonl") == [{"conversations": [HUMAN, GPT], "system": "", "tools": ""}]
    assert "alternate" in project.rejects[0]["reason"]


def test_real_tool_chats_survive_a_round_trip_and_real_bad_examples_are_left_out(data):
    def rows_of(name):
        return [row for _, row in dataprep.Source(data / "text" / name).rows()]

    chats = rows_of("sharegpt_format_glaive_toolcall.json.gz")
    as_trl = apply("export", chats).rows
    assert len(as_trl) == 300 and any("tool_calls" in turn for row in as_trl for turn in row["messages"])
    assert apply([{"export": {"trainer": "llama-factory"}}, "export"], chats).rows == as_trl
    labelled = rows_of("messages_format_kto.json.gz")
    assert len(apply("export", labelled).rows) == sum(row["label"] for row in labelled) < 300


@pytest.mark.parametrize("key", ["model", "embedder"])
def test_either_key_chooses_the_model_of_a_step_that_only_embeds(key):
    result = apply({"embed": {key: "other"}}, [{"text": "a"}], models={"other": scripted(vector=lambda text: [0, 2])})
    assert result.rows == [{"text": "a", "embedding": [0, 1]}]


@pytest.mark.parametrize(
    "history",
    [
        [["Hi", "Hello"]],
        '[["Hi", "Hello"]]',
        [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
    ],
)
def test_history_is_read_as_pairs_as_turns_and_as_csv_holds_it(history):
    [row] = apply("chat", [{"instruction": "Add", "input": [0, 2], "output": "2", "history": history}]).rows
    assert [turn["content"] for turn in row["messages"]] == ["Hi", "Hello", "Add\n\n[0,2]", "2"]


def test_a_history_that_is_prose_fails_the_row():
    done = apply("chat", [{"question": "Why?", "answer": "Flu.", "history": "A cough since May."}], max_failed=1)
    assert done.rejects[0]["reason"] == "bad_chat: `history` is not JSON"


def test_a_missing_score_is_no_zero_unless_the_spec_says_so():
    rows = [{"toxicity": "0.1"}, {"toxicity": ""}, {"toxicity": None}, {"toxicity": "0,9"}]
    done = apply({"filter": {"where": "toxicity | float < 0.5"}}, rows, max_failed=1)
    assert done.rows == rows[:1]
    assert [reject["reason"].partition(":")[0] for reject in done.rejects] == ["not_a_number"] * 3
    assert apply({"filter": {"where": "toxicity | float(0) < 0.5"}}, rows).rows == rows
