"""The operator shapes, as a plugin's author relies on them."""

import asyncio
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

import dataprep
from dataprep import Batch, Check, Dataset, Drop, Fail, Generator, Marks, Reads, Transform, apply, cores
from dataprep.engine.feed import Occurrences
from dataprep.testing import check_operator, scripted


def verdicts(result):
    return [(r["source"], r["status"], r["reason"].partition(":")[0], r.get("part", False)) for r in result.rejects]


class Parts(Generator):
    def rows(self, row, ctx):
        for part in row["parts"]:
            if part == "raise":
                raise KeyError(part)
            yield {"drop": Drop("weak"), "fail": Fail("broken")}.get(part) or {"part": part}


def test_each_row_is_passed_dropped_or_failed_exactly_once():
    parts = [["a", "drop", "b"], [], ["c", "raise"], ["drop", "fail"]]
    result = apply(Parts(), [{"parts": p} for p in parts], max_failed=1)
    assert result.rows == [{"part": "a"}, {"part": "b"}]
    assert verdicts(result) == [
        ("rows:1", "dropped", "weak", True),
        ("rows:2", "dropped", "no_rows", False),
        ("rows:3", "failed", "KeyError", False),
        ("rows:4", "failed", "broken", False),
        ("rows:4", "dropped", "weak", True),
    ]
    assert [result.summary["steps"][0][key] for key in ("in", "out", "dropped", "failed")] == [4, 2, 1, 2]


class Invert(Batch):
    def batch(self, rows, ctx):
        ctx.metrics.count("rows", len(rows))
        return [row | {"inverse": 1 / row["n"]} for row in rows]


def test_a_batch_that_raises_is_retried_row_by_row_and_counted_once():
    result = apply(Invert(), [{"n": 1}, {"n": 0}, {"n": 2}], max_failed=1)
    assert [row["inverse"] for row in result.rows] == [1, 0.5]
    assert verdicts(result) == [("rows:2", "failed", "ZeroDivisionError", False)]
    assert result.metrics == {"rows": 2}


class FirstOfEach(Marks, Dataset):
    """Keep the first row with each value."""

    column: Reads = Field("v", description="The value.")

    def features(self, rows, ctx):
        return np.array([int(row[self.column]) for row in rows])

    def decide(self, data, ctx):
        _, first, group = np.unique(data.array(), return_index=True, return_inverse=True)
        assert [int(row["v"]) for row in data.rows()] == data.array().tolist()
        kept = zip(first[group], data.sources(first[group]), strict=True)
        return [None if n == index else Drop("copy", duplicate_of=source) for n, (index, source) in enumerate(kept)]


class Plugin:
    @staticmethod
    @dataprep.hookimpl
    def dataprep_operators():
        return [FirstOfEach]


def test_a_whole_dataset_step_sees_neither_failed_rows_nor_those_that_pass_by():
    pad = "x" * 600_000
    rows = [{"v": value, "pad": pad} for value in (9, "bad", 1, 9, 2, 1)]
    result = apply({"t.first_of_each": {"when": "v != 9"}}, rows, max_failed=1, plugins={"t": Plugin})
    assert [row["v"] for row in result.rows] == [9, 1, 9, 2]
    assert [(r["source"], r.get("duplicate_of")) for r in result.rejects] == [("rows:2", None), ("rows:6", "rows:3")]


def test_mark_keeps_rows_but_never_hides_a_failure():
    result = apply(FirstOfEach(mark="first"), [{"v": 1}, {"v": 1}, {"v": "bad"}], max_failed=1)
    assert result.rows == [{"v": 1, "first": True}, {"v": 1, "first": False}]
    assert verdicts(result) == [("rows:3", "failed", "ValueError", False)]


class Timed(Check):
    batch_rows = 1

    def check(self, row, ctx):
        try:
            ctx.timed(*{"hang": (pow, 9, 9**12), "crash": (os._exit, 7), "fine": (abs, 1)}[row["do"]], timeout=1)
        except TimeoutError:
            return Drop("slow")
        return None


def test_a_timed_call_is_killed_even_inside_c_code_and_a_crash_fails_one_row():
    result = apply(Timed(), [{"do": do} for do in ("hang", "crash", "fine")], max_failed=1)
    assert result.rows == [{"do": "fine"}]
    assert [r["reason"] for r in result.rejects] == ["slow", "crashed: the process exited with status 7"]


class DiesOnce(Transform):
    batch_rows = 1
    driver: int
    flag: str

    def apply(self, row, ctx):
        time.sleep(0.2)
        if os.getpid() != self.driver and not os.path.exists(self.flag):
            os.mkdir(self.flag)
            os.kill(os.getpid(), 9)
        return row


def test_slow_steps_move_to_workers_and_a_killed_worker_loses_nothing(tmp_path):
    rows = [{"n": n} for n in range(8)]
    assert apply(DiesOnce(driver=os.getpid(), flag=str(tmp_path / "died")), rows, workers=2).rows == rows
    assert (tmp_path / "died").exists()


def test_a_model_step_that_fails_nearly_every_row_aborts_early():
    model = scripted(dataprep.RawReply(refusal="No."), concurrency=4)
    with pytest.raises(dataprep.DataprepError, match="of its first 500 rows"):
        apply({"generate": {"prompt": "{{ n }}"}}, [{"n": n} for n in range(5000)], models={"default": model})
    assert len(model.requests) < 1000


def test_apply_works_inside_a_running_event_loop():
    async def notebook():
        return apply({"filter": {"where": "n"}}, [{"n": 0}, {"n": 1}]).rows

    assert asyncio.run(notebook()) == [{"n": 1}]


@given(st.lists(st.lists(st.integers(0, 5), max_size=8), max_size=8))
def test_seeds_are_distinct_and_do_not_depend_on_where_partitions_end(partitions):
    counter = Occurrences()
    seeds = b"".join(counter.seeds(partition) for partition in partitions)
    hashes = [value for partition in partitions for value in partition]
    assert seeds == Occurrences().seeds(hashes)
    assert len(set(np.frombuffer(seeds, np.uint64))) == len(hashes)


class Mutates(Check):
    """Changes its row."""

    def check(self, row, ctx):
        row["list"].append(1)


class Undeclared(Transform):
    """Writes a column that no option names."""

    def apply(self, row, ctx):
        return row | {"surprise": 1}


@pytest.mark.parametrize(("operator", "complaint"), [(Mutates, "in place"), (Undeclared, "undeclared")])
def test_the_conformance_check_catches_a_rule_breaker(operator, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_operator(operator(), [{"list": []}])


@pytest.mark.parametrize(("quota", "expected"), [("max 100000", 64), ("250000 100000", 3), ("9000000 100000", 64)])
def test_a_container_gets_workers_for_its_quota_and_not_for_its_host(tmp_path, monkeypatch, quota, expected):
    (tmp_path / "cpu.max").write_text(f"{quota}\n")
    monkeypatch.setattr("dataprep.engine.executor.CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert cores() == expected


def test_an_operator_from_a_notebook_reaches_the_workers_with_its_cached_properties(monkeypatch):
    class Where(Transform):
        @cached_property
        def process(self):
            return os.getpid()

        def apply(self, row, ctx):
            return row | {"process": self.process}

    monkeypatch.setattr("dataprep.engine.feed.is_large", lambda files: True)
    assert apply(Where(), [{}], workers=2).rows[0]["process"] != os.getpid()


class BatchSizes(Batch):
    batch_rows = 7

    def batch(self, rows, ctx):
        return [row | {"among": len(rows)} for row in rows]


def test_a_batch_never_gets_more_rows_than_it_asks_for_however_quick_it_is():
    rows = [{"n": n, "text": "x" * 400} for n in range(20_000)]
    done = apply(BatchSizes(), rows).rows
    assert [row["n"] for row in done] == list(range(20_000))
    assert max(row["among"] for row in done) == 7


def test_threads_that_write_one_file_leave_one_whole_version(tmp_path):
    halfway = threading.Barrier(2)

    def chunks(letter):
        yield letter * 10_000
        halfway.wait(10)
        yield letter

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda letter: dataprep.write_whole(tmp_path / "file", chunks(letter)), [b"a", b"b"]))
    assert [path.read_bytes() for path in tmp_path.iterdir()] in ([b"a" * 10_001], [b"b" * 10_001])


def test_a_step_lets_go_of_its_model_before_the_next_stage_loads_one():
    events = []

    class Holds(Check):
        who: str

        def start(self, ctx):
            events.append(f"start {self.who}")

        def stop(self):
            events.append(f"stop {self.who}")

        def check(self, row, ctx):
            return None

    apply([Holds(who="a"), "shuffle", Holds(who="b")], [{"n": 1}], workers=1)
    assert events == ["start a", "stop a", "start b", "stop b"]
