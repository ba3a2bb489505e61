import gzip
import json
import re
import shutil
from itertools import count

import pytest

import dataprep
from dataprep import RawReply
from dataprep.testing import check_operator, scripted

WEATHER = {
    "name": "weather",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


def applied(operator, row, replies, **options):
    model = scripted(replies)
    step = {f"text.{operator}": options}
    return dataprep.apply(step, [row], models={"default": model}, max_failed=1), model.requests


def reasons(done):
    return [reject["reason"].split(":")[0] for reject in done.rejects]


def writer():
    """Follows every prompt's format, and never says the same thing twice."""
    numbers = count()

    def reply(prompt):
        fresh = " ".join(f"w{next(numbers)}" for _ in range(6))
        if '"subtopics"' in prompt:
            return {"subtopics": [f"{word} things" for word in fresh.split()[:2]]}
        if '"points"' in prompt:
            return {"points": fresh.split()[: int(re.search(r"a list of (\d+)", prompt)[1])]}
        if '"action"' in prompt:
            return {"action": "answer" if "\nTOOL: " in prompt else "call weather"}
        fixed = {
            '"asks_more"': {"rationale": "", "answerable": True, "asks_more": True},
            '"request"': {"request": fresh},
            '"message"': {"message": fresh},
            "the call's arguments": {"city": "Oslo"},
            "You are the tool": {"celsius": 4},
            '"needs_work"': {"critique": "Too vague.", "needs_work": True},
            '"accuracy"': {"rationale": "", "accuracy": 5},
            '"grounded"': {"rationale": "", "grounded": True},
            '"consistent"': {"rationale": "", "consistent": True, "helpfulness": 5},
        }
        return next((answer for sign, answer in fixed.items() if sign in prompt), fresh)

    return reply


@pytest.mark.parametrize("operator", ["instruct", "evolve", "dialogue", "tool_dialogue"])
def test_operators_conform(operator):
    row = {"instruction": "Name a fruit."} if operator == "evolve" else {"topic": "tea", "tools": [WEATHER]}
    assert check_operator(f"text.{operator}", [row], models={"default": scripted(writer())}).rows


def test_a_topic_tree_gives_each_leaf_different_tasks_and_levels():
    done, requests = applied("instruct", {"topic": "tea"}, writer(), depth=2, branches=2, samples=3)
    assert (len(done.rows), len(requests)) == (12, 1 + 2 + 12)
    assert len({tuple(row["about"]["topics"]) for row in done.rows}) == 4
    for key in ("task", "level"):
        assert len({row["about"][key] for row in done.rows[:3]}) == 3


def test_repeated_subtopics_are_grown_once_and_a_failed_leaf_spares_the_others():
    def reply(prompt):
        if '"subtopics"' in prompt:
            return {"subtopics": ["Green tea", "green tea!", "Tea", "Chai"]}
        return RawReply("{", finish="length") if "Chai" in prompt else {"request": "How hot for sencha?"}

    done, _ = applied("instruct", {"topic": "tea"}, reply, samples=1)
    assert [row["about"]["topics"] for row in done.rows] == [["tea", "Green tea"]]
    assert reasons(done) == ["truncated"]


def test_a_failed_evolution_is_dropped_and_the_next_starts_from_the_last_good_one():
    rewrites = ["Name two red fruits.", "name two RED fruits", "The rewritten request: more", "Rank five fruits."]
    replies = [{"request": text} for text in rewrites]
    done, requests = applied("evolve", {"instruction": "Name a fruit."}, replies, rounds=4, verify=False)
    assert [(row["evolved"], len(row["evolution"])) for row in done.rows] == [(rewrites[0], 1), (rewrites[3], 2)]
    assert reasons(done) == ["unchanged", "echoed_prompt"]
    assert rewrites[0] in requests[3].messages[0]["content"]


def test_a_paraphrase_is_no_evolution():
    replies = [{"request": "Give me one fruit."}, {"rationale": "", "answerable": True, "asks_more": False}]
    assert reasons(applied("evolve", {"instruction": "Name a fruit."}, replies, rounds=1)[0]) == ["no_gain"]


def test_each_answer_of_a_dialogue_sees_the_whole_chat_and_none_of_the_plan():
    done, requests = applied("dialogue", {"topic": "tea"}, writer(), turns=2, system="Be brief on {{ topic }}.")
    messages = done.rows[0]["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "user", "assistant"]
    assert requests[-1].messages == messages[:-1]


def test_a_dialogue_that_goes_in_circles_is_dropped_without_paying_for_the_rest():
    replies = [{"points": ["a", "b", "c"]}, {"message": "What is tea?"}, "A drink.", {"message": "what is tea"}]
    done, requests = applied("dialogue", {"topic": "tea"}, replies)
    assert (reasons(done), len(requests)) == (["repeated_turn"], 4)


def test_a_tool_dialogue_asks_again_for_arguments_that_do_not_fit():
    replies = [{"message": "Is Oslo cold?"}, {"action": "call weather"}, {"city": "Oslo", "day": 1}, {"city": "Oslo"}]
    replies += [{"celsius": 4}, {"action": "answer"}, {"message": "Yes, 4 degrees."}]
    done, _ = applied("tool_dialogue", {"tools": [WEATHER]}, replies)
    _, call, result, answer = done.rows[0]["messages"]
    assert call["tool_calls"][0]["function"] == {"name": "weather", "arguments": {"city": "Oslo"}}
    assert (result["tool_call_id"], json.loads(result["content"])) == (call["tool_calls"][0]["id"], {"celsius": 4})
    assert answer == {"role": "assistant", "content": "Yes, 4 degrees."}
    assert check_operator("text.check_calls", done.rows).rows == done.rows


def test_a_result_with_a_key_that_is_no_name_is_dropped():
    replies = [{"message": "Is Oslo cold?"}, {"action": "call weather"}, {"city": "Oslo"}, {"": "sunny"}]
    assert reasons(applied("tool_dialogue", {"tools": [WEATHER]}, replies)[0]) == ["garbled_result"]


def test_a_tool_dialogue_with_no_call_is_dropped_and_a_broken_tool_costs_nothing():
    replies = [{"message": "Hello"}, {"action": "answer"}, {"message": "Hi there"}]
    assert reasons(applied("tool_dialogue", {"tools": [WEATHER]}, replies)[0]) == ["no_tool_call"]
    done, requests = applied("tool_dialogue", {"tools": [{"name": "x", "parameters": {"type": "dict"}}]}, [])
    assert (reasons(done), requests) == (["bad_tool"], [])


@pytest.mark.parametrize(
    ("operator", "row"),
    [
        ("instruct", {"topic": "tea"}),
        ("evolve", {"instruction": "Name a fruit."}),
        ("dialogue", {"topic": "tea"}),
        ("tool_dialogue", {"tools": [WEATHER]}),
    ],
)
def test_a_reply_that_quotes_the_prompt_is_no_training_data(operator, row):
    follow = writer()

    def reply(prompt):
        key = next((key for key in ("request", "message") if f'"{key}"' in prompt), None)
        return {key: f"Sure! {prompt[:90]}"} if key else follow(prompt)

    done, _ = applied(operator, row, reply)
    assert (done.rows, set(reasons(done))) == ([], {"echoed_prompt"})


def call(arguments, name="weather", **more):
    return {"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": arguments}} | more]}


USER, RESULT = {"role": "user", "content": "?"}, {"role": "tool", "content": "4"}


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([call('{"city": "Oslo"}'), RESULT], None),
        ([call({"city": "Oslo"})], None),
        ([call({"city": 5})], "bad_arguments"),
        ([call({})], "bad_arguments"),
        ([call({"city": "Oslo", "unit": "C"})], "bad_arguments"),
        ([call({"city": "Oslo"}, "climate")], "unknown_tool"),
        ([call({"city": "Oslo"}), USER], "call_without_result"),
        ([RESULT], "result_without_call"),
        ([call({"city": "Oslo"}, id="a"), RESULT | {"tool_call_id": "b"}], "result_without_call"),
    ],
)
def test_calls_are_checked_against_their_tools(turns, reason):
    done = dataprep.apply("text.check_calls", [{"messages": [USER, *turns], "tools": json.dumps([WEATHER])}])
    assert reasons(done) == ([reason] if reason else [])


def test_real_tool_calls_pass_until_their_tool_is_renamed(data):
    rows = json.loads(gzip.decompress((data / "text/sharegpt_format_glaive_toolcall.json.gz").read_bytes()))
    rows = [row for row in rows if any(turn["from"] == "function_call" for turn in row["conversations"])]
    step = {"text.check_calls": {"column": "conversations"}}
    assert len(dataprep.apply(step, rows).rows) > 0.9 * len(rows)
    renamed = [row | {"tools": row["tools"].replace('{"name": "', '{"name": "x')} for row in rows]
    assert not dataprep.apply(step, renamed).rows


def answers_then(verdict):
    answers = iter(["bad", "good", "fine", "poor"])
    return lambda prompt: {"rationale": "", "better": verdict(prompt)} if "<answer_A>" in prompt else next(answers)


def test_a_pair_is_kept_when_it_wins_in_both_orders_and_drawing_stops_there():
    model = scripted(answers_then(lambda prompt: "A" if "<answer_A>\ngood" in prompt else "B"))
    done = check_operator("text.prefer", [{"prompt": "?"}], models={"default": model})
    assert done.rows == [{"prompt": "?", "chosen": "good", "rejected": "bad"}]
    assert len(model.requests) == 4


def test_a_judge_that_always_picks_the_first_answer_makes_no_pair():
    assert reasons(applied("prefer", {"prompt": "?"}, answers_then(lambda prompt: "A"))[0]) == ["no_clear_winner"]
    assert reasons(applied("prefer", {"prompt": "?"}, "same")[0]) == ["same_answers"]


def test_a_judge_that_breaks_is_a_failure_and_not_a_tie():
    done, _ = applied("prefer", {"prompt": "?"}, answers_then(lambda prompt: "neither"))
    assert [(reject["status"]) for reject in done.rejects] == ["failed"]


def test_rephrasing_leaves_out_answers_with_invented_numbers():
    pairs = [{"question": "When?", "answer": "In 1889."}, {"question": "How tall?", "answer": "330 m."}]
    rows = [{"text": "The tower opened in 1889."}, {"text": "A tower."}]
    done = check_operator(
        {"text.rephrase": {"keep_source": True}}, rows, models={"default": scripted({"pairs": pairs})}
    )
    assert [row["rephrased"] for row in done.rows] == ["The tower opened in 1889.\n\nQuestion: When?\nAnswer: In 1889."]
    assert done.rejects[0]["numbers"] == ["1889", "330"]


def test_a_document_past_the_limit_fails_before_any_request():
    done, requests = applied("rephrase", {"text": "word " * 5000}, [])
    assert (reasons(done), requests) == (["too_long"], [])


@pytest.mark.parametrize(("name", "turns"), [("sft-synthesis", 2), ("chat-synthesis", 7), ("tool-synthesis", 4)])
def test_ready_specs_run(project, server, specs, name, turns):
    shutil.copytree(specs / "text", project.path / "specs", ignore=shutil.ignore_patterns("out"))
    server.reply = writer()
    project.run(project.path / f"specs/{name}.yaml", "--model", f"test@{server.url}")
    rows = project.read(f"specs/out/{name}.jsonl")
    assert rows
    assert {len(row["messages"]) for row in rows} == {turns}
    assert not project.rejects
