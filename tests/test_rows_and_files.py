"""Every row is accounted for, and what a step does not touch comes out as it went in."""

import csv
import functools
import gzip
import http.server
import json
import math
import threading
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KEEP = [{"filter": {"where": "true"}}]
AWKWARD = [
    {"zip": "007", "day": "2024-01-02", "big": 9007199254740993, "text": "héllo 你好\u2028x"},
    {"big": None, "text": "", "day": "1", "zip": "1e3"},
]


def test_untouched_values_and_key_order_come_out_byte_for_byte(project):
    rows = [*AWKWARD, {"huge": 10**30, "float": 1.0}]
    lines = "".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)
    project.write("in.jsonl", lines)
    project.run({"input": "in.jsonl", "steps": [*KEEP, {"top": {"score": "1", "k": 9}}], "output": "out.jsonl"})
    assert (project.path / "out.jsonl").read_text() == lines


@pytest.mark.parametrize("name", ["o.parquet", "o.json", "o.json.gz", "o.jsonl.zst"])
def test_each_format_reads_back_what_it_wrote(project, name):
    project.write("in.jsonl", AWKWARD)
    project.run({"input": "in.jsonl", "output": name})
    project.run({"input": name, "output": "back.jsonl"})
    assert project.read("back.jsonl") == AWKWARD


def test_parquet_keeps_keys_and_types_that_first_appear_in_later_batches(project):
    pad = "x" * 1_100_000
    rows = [{"m": {"u": None}, "pad": pad}, {"pad": pad, "m": {"u": "x"}}, {"extra": 1, "empty": {}}]
    project.write("in.jsonl", rows)
    project.run({"input": "in.jsonl", "output": ["o.parquet", "o.jsonl"]})
    table = pq.read_table(project.path / "o.parquet").to_pydict()
    assert (table["m"], table["extra"]) == ([{"u": None}, {"u": "x"}, None], [None, None, 1])
    assert project.read("o.jsonl") == rows


@pytest.mark.parametrize("values", [[1, "x"], [1.5, True], [0.5, 2**53 + 1], [["a"], "b"]])
def test_a_parquet_type_conflict_names_column_and_row_and_changes_no_output(project, values):
    project.write("in.jsonl", [{"m": {"v": value}} for value in values])
    project.write("o.jsonl", "earlier")
    errors = project.run({"input": "in.jsonl", "output": ["o.jsonl", "o.parquet"]}, code=1).stderr
    assert "row 2" in errors and "`m.v`" in errors
    assert (project.path / "o.jsonl").read_text() == "earlier"
    assert sorted(path.name for path in project.path.iterdir()) == ["in.jsonl", "o.jsonl", "run", "spec.yaml"]


def test_written_dropped_and_failed_rows_add_up_and_keep_their_origin(project):
    lines = [
        b'\xef\xbb\xbf{"n": 1}\r',
        b"",
        b"{broken",
        b'{"n": 0}',
        b"[1]",
        b'{"m": 1}',
        b'{"n": "\xe9"}',
        b'{"n": NaN}',
    ]
    project.write("in.jsonl", b"\n".join(lines))
    project.run({"input": "in.jsonl", "steps": [{"filter": {"where": "n > 0"}}], "max_failed": 1})
    assert [(r["source"], r["step"], r["status"], r["reason"].partition(":")[0]) for r in project.rejects] == [
        ("in.jsonl:3", "input", "failed", "bad_json"),
        ("in.jsonl:4", "filter", "dropped", "where_false"),
        ("in.jsonl:5", "input", "failed", "not_an_object"),
        ("in.jsonl:6", "filter", "failed", "missing_column"),
        ("in.jsonl:7", "input", "failed", "not_utf8"),
        ("in.jsonl:8", "input", "failed", "bad_json"),
    ]
    summary = project.summary
    assert (summary["format"], summary["status"], summary["read"], summary["written"]) == (1, "finished", 7, 1)
    assert [summary["steps"][0][key] for key in ("id", "in", "out", "dropped", "failed")] == ["filter", 3, 1, 1, 1]


def test_too_many_failures_fail_the_run_and_leave_the_earlier_output(project):
    project.write("in.jsonl", [{"n": 1}, {"n": "one"}])
    project.write("out.jsonl", "earlier")
    done = project.run({"input": "in.jsonl", "steps": [{"filter": {"where": "n > 0"}}], "output": "out.jsonl"}, code=1)
    assert "step `filter` failed 1 of 2 rows" in done.stderr and "in.jsonl:2" in done.stderr
    assert (project.path / "out.jsonl").read_text() == "earlier"
    assert project.summary["status"] == "failed"


def test_a_row_past_the_size_limit_fails_alone(project):
    project.write("in.jsonl", b'{"n":1}\n{"t":"' + b"x" * (70 << 20) + b'"}\n{"n":3}\nbad')
    project.run({"input": "in.jsonl", "output": "out.jsonl", "max_failed": 1})
    assert project.read("out.jsonl") == [{"n": 1}, {"n": 3}]
    assert [(r["source"], r["reason"][:8]) for r in project.rejects] == [
        ("in.jsonl:2", "row_too_"),
        ("in.jsonl:4", "bad_json"),
    ]


@pytest.mark.parametrize(("rows", "named"), [([{"n": 1}], "step `none` passed none"), ([], "the input is empty")])
def test_a_run_with_nothing_left_ends_and_names_the_cause(project, server, rows, named):
    project.write("in.jsonl", rows)
    steps = [{"filter": {"id": "none", "where": "n > 5"}}, "shuffle", {"generate": {"prompt": "{{ n }}"}}]
    assert named in project.run({"models": {"default": server.model()}, "input": "in.jsonl", "steps": steps}).stdout
    assert server.requests == []


@pytest.mark.parametrize(
    "saved",
    [
        'id,text\n007,"é, ""a""; b\nc"\n8,x\n',
        '\ufeffid;text\r\n\r\n007;"é, ""a""; b\nc"\r\n;\r\n8;x\r\n\r\n',
        'id, text\n007, "é, ""a""; b\nc"\n8, x\n',
        'sep=;\n id ;text;;\n007;"é, ""a""; b\nc";;\n8;x;;',
    ],
)
def test_a_csv_as_spreadsheets_save_it_reads_like_a_clean_one(project, saved):
    project.write("in.csv", saved)
    project.run({"input": "in.csv", "output": "out.jsonl"})
    assert project.read("out.jsonl") == [{"id": "007", "text": 'é, "a"; b\nc'}, {"id": "8", "text": "x"}]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("id,text\n1,é\n".encode("cp1252"), "not UTF-8"),
        ("id,text\n1,a\n".encode("utf-16"), "not UTF-8"),
        ("Report,\nid,text\n1,a\n", "set `header`"),
        ("a,a\n1,2\n", "two columns `a`"),
        ('id,text\n1,"open\n2,b\n3,c\n', "line 2"),
    ],
)
def test_a_csv_that_cannot_be_trusted_names_the_cause(project, saved, cause):
    project.write("in.csv", saved)
    assert cause in project.run({"input": "in.csv"}, code=2).stderr


def test_text_stays_text_in_csv_prompts_and_the_terminal(project, server):
    texts = ["=1+1", "@SUM(A1)", "-5", "{{ 7 * 7 }} \x1b[2J"]
    project.write("in.jsonl", [{"t": text} for text in texts])
    steps = [{"generate": {"prompt": "{{ t }}"}}]
    project.run({"models": {"default": server.model()}, "input": "in.jsonl", "steps": steps, "output": "o.csv"})
    with (project.path / "o.csv").open(newline="") as file:
        assert [row["t"] for row in csv.DictReader(file)] == ["'=1+1", "'@SUM(A1)", "-5", texts[3]]
    assert {request["messages"][0]["content"] for request in server.requests} == set(texts)
    for shown in (project.dataprep("explain", "run", "4"), project.dataprep("preview", "spec.yaml", "--rows", "4")):
        assert "\x1b" not in shown.stdout and "{{ 7 * 7 }} \\x1b[2J" in shown.stdout


def test_folders_globs_and_urls_are_read_in_order_with_distinct_sources(project):
    project.write("a/data.jsonl", [{"n": 1}])
    project.write("a/README.md", "About this folder")
    project.write("b/data.jsonl", [{"n": 2}])
    project.write("c/x/part.jsonl.gz", gzip.compress(b'{"n": 3}\n'))
    project.write("web.csv", "n\n4\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=project.path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        inputs = ["a", "b/data.jsonl", "c/*/*.gz", f"http://127.0.0.1:{web.server_port}/web.csv?token=SECRET"]
        project.run(
            {"input": inputs, "steps": [{"compute": {"columns": {"at": "origin.source"}}}], "output": "o.jsonl"}
        )
        web.shutdown()
    sources = ["a/data.jsonl:1", "b/data.jsonl:1", "x/part.jsonl.gz:1", "web.csv:2"]
    assert [row["at"] for row in project.read("o.jsonl")] == sources
    assert not any(b"SECRET" in path.read_bytes() for path in (project.path / "run").rglob("*") if path.is_file())


def test_a_cut_off_archive_fails_the_run(project):
    project.write("in.jsonl.gz", gzip.compress(b'{"n": 1}\n' * 500_000)[:-40])
    assert "cannot read in.jsonl.gz" in project.run({"input": "in.jsonl.gz"}, code=1).stderr


def test_outputs_take_their_own_rows_and_shards_replace_earlier_shards(project):
    project.write("in.jsonl", [{"n": n} for n in range(10)])
    outputs = [{"path": "o/even.jsonl", "where": "n is even", "shard_rows": 1}, {"path": "one.csv", "where": "n == 1"}]
    project.run({"input": "in.jsonl", "output": outputs})
    project.dataprep("run", "spec.yaml", "--run-dir", "run", "--set", "output.0.shard_rows=3")
    shards = {path.name: project.read(path) for path in (project.path / "o").iterdir()}
    assert shards == {"even-00000.jsonl": [{"n": 0}, {"n": 2}, {"n": 4}], "even-00001.jsonl": [{"n": 6}, {"n": 8}]}
    assert project.summary["written"] == 6
    assert [(r["step"], r["row"]["n"]) for r in project.rejects] == [("output", n) for n in (3, 5, 7, 9)]


def test_limit_writes_into_the_run_folder_only(project):
    project.write("in.jsonl", [{"n": n} for n in range(10)])
    project.run({"input": "in.jsonl", "output": "out.jsonl"}, "--limit", "2")
    assert project.read("run/output/out.jsonl") == [{"n": 0}, {"n": 1}]
    assert not (project.path / "out.jsonl").exists()


def test_any_number_of_workers_writes_the_same_bytes(project):
    project.write("in.jsonl", [{"n": n, "pad": "x" * 100} for n in range(60_000)])
    steps = [{"filter": {"where": "n % 7"}}, "shuffle", {"sample": {"share": 0.5}}]
    written = []
    for workers in (1, 3):
        project.write("spec.yaml", {"input": "in.jsonl", "steps": steps, "output": "out.jsonl.gz"})
        project.dataprep("run", "spec.yaml", "--workers", workers, "--run-dir", f"run{workers}")
        written.append([(project.path / name).read_bytes() for name in ("out.jsonl.gz", f"run{workers}/rejects.jsonl")])
    assert written[0] == written[1]
    assert gzip.decompress(written[0][0]).count(b"\n") == 25_714


def test_a_run_folder_never_takes_the_users_own_files(project):
    project.write("in.jsonl", [{"n": 1}])
    notes = project.write("run/output/notes.txt", "mine")
    assert "is not a run folder" in project.run({"input": "in.jsonl"}, code=2).stderr
    notes.unlink(), notes.parent.rmdir()
    project.run({"input": "in.jsonl"})
    assert "the run would replace it" in project.run({"input": "run/output/rows.jsonl"}, code=2).stderr
    assert project.read("run/output/rows.jsonl") == [{"n": 1}]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"input": "d", "output": {"path": "d/part.jsonl", "shard_rows": 5}}, "would replace an input, part-00000"),
        (
            {"input": "in.jsonl", "steps": [{"text.dedup": {"against": "d"}}], "output": "d/part-00000.jsonl"},
            "would replace a file that step `text.dedup` reads",
        ),
    ],
)
def test_an_output_never_replaces_a_file_that_the_run_reads(project, spec, message):
    project.write("in.jsonl", [{"text": "new"}])
    project.write("d/part-00000.jsonl", [{"text": "mine"}])
    assert message in project.run(spec, code=2).stderr
    assert project.read("d/part-00000.jsonl") == [{"text": "mine"}]


def test_parquet_from_another_writer_keeps_every_digit_and_a_broken_one_is_named(project):
    price, day = Decimal("12345678901234567890.12"), date(2024, 1, 2)
    columns = {"price": [price, None], "day": [day, day], "f": [math.nan, 0.1], "u": pa.array([2**64 - 1, 0], "uint64")}
    pq.write_table(pa.table(columns), project.path / "in.parquet", row_group_size=1)
    project.run({"input": "in.parquet", "output": ["o.jsonl", "o.parquet", {"path": "none.parquet", "where": "false"}]})
    rows = [{"price": str(price), "day": "2024-01-02", "f": None, "u": 2**64 - 1}]
    rows += [{"price": None, "day": "2024-01-02", "f": 0.1, "u": 0}]
    assert project.read("o.jsonl") == pq.read_table(project.path / "o.parquet").to_pylist() == rows
    assert pq.read_table(project.path / "none.parquet").num_rows == 0
    project.write("in.parquet", (project.path / "in.parquet").read_bytes()[:-20])
    assert "cannot read in.parquet" in project.run({"input": "in.parquet"}, code=2).stderr


@pytest.mark.parametrize("suffix", ["gz", "zst", "xz", "bz2"])
def test_a_damaged_archive_is_named(project, suffix):
    project.write("in.jsonl", [{"n": n, "square": n * n} for n in range(5000)])
    project.run({"input": "in.jsonl", "output": f"a.jsonl.{suffix}"})
    whole = (project.path / f"a.jsonl.{suffix}").read_bytes()
    project.write(f"a.jsonl.{suffix}", whole[:12] + b"\xff" * 200 + whole[212:])
    assert f"cannot read a.jsonl.{suffix}" in project.run({"input": f"a.jsonl.{suffix}"}, code=2).stderr
