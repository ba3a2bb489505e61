"""Spider's and BIRD's published queries."""

import gzip
import json

import pytest

import dataprep
from dataprep_sql.query.forms import normal_form
from dataprep_sql.query.guard import admit
from dataprep_sql.query.parsing import parse


@pytest.fixture(scope="module")
def spider(data):
    return [json.loads(line) for line in (data / "sql/spider_dev_hardness.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def runnable(data, spider):
    return [row for row in spider if (data / "sql/spider_db" / row["db_id"]).exists()]


def test_hardness_agrees_with_spiders_evaluator(spider):
    rows = dataprep.apply({"sql.hardness": {"sql": "query", "output": "ours"}}, spider).rows
    assert len(rows) == 1034
    assert [row for row in rows if row["ours"] != row["hardness"]] == []


def test_gold_queries_execute_and_match_themselves(data, runnable):
    options = {"database": data / "sql/spider_db", "sql": "query"}
    # Written differently, so that both are run and compared.
    rows = [row | {"gold": f"/* gold */ {row['query']}"} for row in runnable]
    done = dataprep.apply([{"sql.match": options}, {"sql.coverage": options}, {"sql.execute": options}], rows)
    assert [(step["in"], step["out"]) for step in done.summary["steps"]] == [(972, 972), (972, 972), (972, 923)]
    assert {reject["reason"] for reject in done.rejects} == {"empty_result"}


def test_the_normal_form_means_the_same(data, runnable):
    rows = [row | {"sql": normal_form(row["query"], "sqlite")} for row in runnable]
    assert dataprep.apply({"sql.match": {"database": data / "sql/spider_db", "gold": "query"}}, rows).rejects == []


def test_bird_queries_are_admitted(data):
    rows = json.loads(gzip.decompress((data / "sql/bird_mini_dev.json.gz").read_bytes()))
    for row in rows:
        admit(parse(row["SQL"], "sqlite"))
    steps = [{"sql.hardness": {"sql": "SQL"}}, {"sql.dedup": {"sql": "SQL", "method": "template", "mark": "first"}}]
    assert len(dataprep.apply(steps, rows).rows) == 500
