"""The model steps and the ready specs. Scripted replies give exact cases, and say nothing about quality."""

import re
import shutil

import pytest

import dataprep
from dataprep import RawReply
from dataprep.testing import check_operator, scripted

RIGHT, ALSO_RIGHT = "SELECT count(*) FROM people", "SELECT max(id) FROM people"
WRONG, BROKEN = "SELECT count(*) FROM sales", "SELECT nope"
PAIR = {"schema": "CREATE TABLE people ...", "tables": ["people", "sales"], "question": "How many?", "sql": RIGHT}


def traces(*queries):
    return {"default": scripted([f"Thinking.\n```sql\n{sql}\n```" for sql in queries])}


def test_every_operator_conforms(lite):
    def reply(prompt):
        if "JSON" not in prompt:
            return f"So:\n```sql\n{ALSO_RIGHT}\n```"
        return {"rationale": "", "answers_question": True} if "Decide" in prompt else {"question": "Q", "evidence": ""}

    database, anew = {"database": lite.address}, {"overwrite": True}
    steps = dict.fromkeys(("databases", "execute", "roundtrip", "reason", "vote", "pass_rate", "coverage"), database)
    steps |= {"schema": database | anew, "augment": database | anew | {"sql": "sql"}, "generate": anew}
    steps |= {"question": anew, "judge": {}, "prompt": {}, "match": database | {"gold": "sql"}}
    steps |= {"convert": database | {"target": lite.address}}
    for name, options in steps.items():
        assert check_operator({f"sql.{name}": options}, [PAIR], models={"default": scripted(reply)}).rows, name


def test_generate_asks_for_each_level_and_drops_queries_outside_the_schema_shown():
    model = scripted([RIGHT, "SELECT 1", "SELECT * FROM secrets", "Sorry, no."])
    done = dataprep.apply({"sql.generate": {"samples": 4, "output": "new"}}, [PAIR], models={"default": model})
    assert [row["new"] for row in done.rows] == [RIGHT]
    assert [reject["reason"] for reject in done.rejects] == ["no_table", "unknown_table", "not_a_query"]
    assert len({request.messages[0]["content"] for request in model.requests}) == 4


def test_augment_takes_six_directions_and_checks_an_optimisation(lite):
    def augment(reply):
        return lite.apply(
            "sql.augment", [PAIR], models={"default": scripted(reply)}, sql="sql", output="new", samples=6
        )

    assert len({row["direction"] for row in augment(ALSO_RIGHT).rows}) == 6
    assert [(r["reason"], r["direction"]) for r in augment(WRONG).rejects] == [("different_rows", "optimisation")]
    assert {reject["reason"] for reject in augment("select COUNT(*) from PEOPLE p;").rejects} == {"unchanged"}


def test_questions_come_in_styles_and_never_hold_the_query():
    asked = [("Select the big teams from the list.", "Big means over 1."), (RIGHT, ""), ("Count.", RIGHT), (" ", "")]
    asked.append(("Count the staff.", "In the provided query, people are staff."))
    model = scripted([{"question": question, "evidence": evidence} for question, evidence in asked])
    done = dataprep.apply({"sql.question": {"samples": 5, "overwrite": True}}, [PAIR], models={"default": model})
    assert [(row["question"], row["evidence"]) for row in done.rows] == asked[:1]
    assert [reject["reason"] for reject in done.rejects] == [
        "gives_away_sql",
        "gives_away_sql",
        "no_question",
        "gives_away_sql",
    ]
    assert len({request.messages[0]["content"] for request in model.requests}) == 5


def test_the_judge_must_say_true():
    def judged(reply):
        return dataprep.apply("sql.judge", [PAIR], models={"default": scripted(reply)}, max_failed=1).rejects

    assert judged({"rationale": "Wrong table.", "answers_question": False})[0]["reason"] == "judged_wrong"
    assert judged("This is not true")[0]["status"] == "failed"


def test_the_first_right_trace_is_kept_and_was_asked_with_the_training_prompt(shop):
    models, row = traces("DELETE FROM people", WRONG, ALSO_RIGHT, RIGHT), PAIR | {"evidence": "Staff are people."}
    done = shop.apply("sql.reason", [row], models=models, output_sql="found")
    assert done.rows == [row | {"response": f"Thinking.\n```sql\n{ALSO_RIGHT}\n```", "found": ALSO_RIGHT}]
    assert done.metrics["answers"] == {"different_rows": 1, "not_a_query": 1, "right": 1}
    prompt = dataprep.apply("sql.prompt", [row]).rows[0]["prompt"]
    assert [request.messages[0]["content"] for request in models["default"].requests] == [prompt] * 3
    assert "Staff are people." in prompt and RIGHT not in prompt


def test_only_the_final_query_of_a_trace_counts(lite):
    for reply in (f"<think>```sql\n{RIGHT}\n```\n</think>{WRONG}", f"```sql\n{RIGHT}\n```\nNo:\n```sql\n{WRONG}\n```"):
        assert lite.reasons("sql.reason", [PAIR], models={"default": scripted(reply)}) == ["no_match"]


@pytest.mark.parametrize("step", ["sql.reason", "sql.vote"])
def test_a_query_alone_is_no_trace(lite, step):
    def kept(reply, **options):
        return bool(lite.apply(step, [PAIR], models={"default": scripted(reply)}, **options).rows)

    assert not kept(RIGHT) and not kept(f"```sql\n{RIGHT}\n```")
    assert kept(RIGHT, allow_bare=True) and kept(f"<think>Count them.</think>{RIGHT}")


def test_an_answer_that_states_the_result_is_not_a_right_query(lite):
    [reject] = lite.apply("sql.reason", [PAIR], models=traces("SELECT 4"), samples=1).rejects
    assert reject["attempts"] == [{"sql": "SELECT 4", "fault": "no_table"}]
    assert lite.reasons("sql.vote", [PAIR], models=traces(*["SELECT 4"] * 5)) == ["no_majority"]


def test_a_gold_query_that_tests_nothing_costs_no_request(lite):
    models, rows = traces(), [PAIR | {"sql": BROKEN}, PAIR | {"sql": "SELECT 1 WHERE 0"}]
    assert lite.reasons("sql.roundtrip", rows, models=models) == ["bad_gold", "empty_gold"]
    assert not models["default"].requests


def test_votes_are_counted_by_result(lite):
    done = lite.apply("sql.vote", [PAIR], models=traces(WRONG, BROKEN, ALSO_RIGHT, BROKEN, RIGHT), output_sql="won")
    assert done.rows[0]["won"] == ALSO_RIGHT
    [reject] = lite.apply("sql.vote", [PAIR], models=traces(WRONG, RIGHT, WRONG, ALSO_RIGHT, BROKEN)).rejects
    assert (reject["reason"], reject["votes"]) == ("no_majority", [2, 2])


def test_pass_rate_leaves_out_answers_that_were_cut_off(lite):
    model = scripted([RIGHT, WRONG, BROKEN, RawReply("SELECT", finish="length"), WRONG])
    assert lite.apply("sql.pass_rate", [PAIR], models={"default": model}, samples=5).rows[0]["pass_rate"] == 1 / 4


def test_coverage_counts_features_tables_and_columns(lite):
    queries = [
        "SELECT p.name, sum(amount) FROM people p LEFT JOIN sales s ON s.person_id = p.id GROUP BY 1",
        "WITH c AS (SELECT * FROM sales) SELECT rank() OVER (ORDER BY amount) FROM c",
    ]
    done = lite.apply("sql.coverage", queries, output="features")
    assert done.rows[0]["features"] == ["join", "outer_join", "aggregate", "group_by"]
    assert done.rows[1]["features"] == ["cte", "window"]
    assert (done.metrics["tables_covered"], done.metrics["columns_covered"]) == (2 / 3, 6 / 10)
    difficulty, _, table = done.summary["steps"][0]["panels"]
    assert sum(difficulty["values"].values()) == 2
    assert table["rows"] == [
        ["secrets", 0, "0 of 1", "token"],
        ["people", 1, "2 of 5", "born, pay, team"],
        ["sales", 2, "4 of 4", ""],
    ]


def consistent(prompt):
    """Writes a query on the first table shown, and a question from which that query can be told."""
    if prompt.startswith("Decide"):
        return {"rationale": "It does.", "answers_question": True}
    if prompt.startswith("Write the question"):
        return {
            "question": "Show {} rows of {}.".format(*re.search(r"FROM (\w+) LIMIT (\d+)", prompt).groups()[::-1]),
            "evidence": "",
        }
    if asked := re.search(r"Show (\d+) rows of (\w+)", prompt):
        return f"<think>One table.</think>Take them.\n```sql\nSELECT * FROM {asked[2]} LIMIT {asked[1]}\n```"
    return f"```sql\nSELECT * FROM {re.search('CREATE TABLE ([a-z]+)', prompt)[1]} LIMIT {len(prompt) % 50 + 1}\n```"


@pytest.mark.parametrize("name", ["sql-synthesis", "sql-augmentation"])
def test_a_ready_spec_runs_and_resumes(name, specs, project, server):
    server.reply = consistent
    spec = shutil.copytree(specs / "sql", project.path / "job") / f"{name}.yaml"
    project.run(spec, "--model", f"test@{server.url}")
    rows, trained = project.read(f"job/out/{name}.jsonl"), project.read(f"job/out/{name}-train.jsonl")
    assert len(rows) == len(trained) >= 2
    for row, example in zip(rows, trained, strict=True):
        user, assistant = example["messages"]
        assert row["question"] in user["content"] and row["schema"] in user["content"]
        assert row["sql"] in assistant["content"] and assistant["thinking"] == "One table."
    if name == "sql-augmentation":
        assert [r["message"] for r in project.rejects if r["step"] == "source"] == ["no such column: stock"]
    assert "Tables and columns covered" in (project.path / "run/report.html").read_text()
    sent = len(server.requests)
    project.run(spec, "--model", f"test@{server.url}")
    assert len(server.requests) == sent and project.read(f"job/out/{name}.jsonl") == rows


def test_one_setting_moves_the_synthesis_spec_to_a_server(served, specs, project, server):
    server.reply = consistent
    spec = shutil.copytree(specs / "sql", project.path / "job") / "sql-synthesis.yaml"
    project.run(spec, "--model", f"test@{server.url}", "--set", f"steps.source.database.path={served.address}")
    assert {row["dialect"] for row in project.read("job/out/sql-synthesis.jsonl")} == {served.engine}
    assert not re.search("tok-8841|Ann|1990", str(server.requests))
