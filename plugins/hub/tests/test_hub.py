import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dataprep

ROWS = [{"id": "007", "day": "2024-01-02", "n": 9007199254740993}, {"id": "8", "n": None, "late": "你好"}]
CONFIGS = """---
configs:
- config_name: lines
  data_files: [{split: train, path: lines/train.jsonl}, {split: test, path: lines/test.jsonl}]
- config_name: more
  data_files: [{split: train, path: lines/test.jsonl}]
---
"""


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_split_is_read_exactly_and_its_commit_recorded(project, hub):
    files = {"README.md": CONFIGS, "lines/train.jsonl": lines([{"id": "no"}]), "lines/test.jsonl": lines(ROWS)}
    first = hub.add("org/quiz", files, license="mit")
    latest = hub.add("org/quiz", files | {"lines/test.jsonl": lines(ROWS[:1])})
    source = {"path": "hf://datasets/org/quiz", "config": "lines", "split": "test"}
    project.run({"input": [source | {"revision": first}, source], "output": "out.jsonl"})
    assert project.read("out.jsonl") == [*ROWS, ROWS[0]]
    assert [(i["revision"], i["license"], i["config"], i["split"]) for i in project.summary["inputs"]] == [
        (first, "mit", "lines", "test"),
        (latest, "mit", "lines", "test"),
    ]
    assert [origin["source"] for origin in project.read("run/origins.jsonl")] == ["quiz:1", "quiz:2", "quiz_2:1"]

    wrong = [source | {"split": "tset"}, {"path": "hf://datasets/org/quiz"}, "hf://datasets/org/absent"]
    for entry, shown in zip(wrong, ("Did you mean `test`", "'more'", "org/absent"), strict=True):
        assert shown in project.run({"input": entry}, code=2).stderr


def test_shards_named_files_and_formats_that_only_datasets_reads(project, hub):
    shards = {f"data/train-0000{n}-of-00002.parquet": parquet([{"text": f"shard {n}"}]) for n in range(2)}
    hub.add("org/shards", shards)
    hub.add("org/plain", {"train.txt": "one\ntwo\n"})
    inputs = ["org/shards", "org/plain", "org/shards/data/train-00001-*.parquet"]
    project.run({"input": [f"hf://datasets/{name}" for name in inputs], "output": "out.jsonl"})
    assert [row["text"] for row in project.read("out.jsonl")] == ["shard 0", "shard 1", "one", "two", "shard 1"]


def test_the_folder_loads_in_datasets_and_its_card_tells_nothing_private(project, server):
    import datasets
    from huggingface_hub import DatasetCard

    project.write("secret-folder/seeds.jsonl", [{"n": n, "part": "test" if n < 2 else "train"} for n in range(10)])
    spec = {
        "name": "demo",
        "description": "Sums | <b>and</b> more",
        "models": {"default": server.model(model="/home/me/models/tuned-7b")},
        "input": {"path": str(project.path / "secret-folder/seeds.jsonl"), "license": "cc0-1.0"},
        "steps": [{"filter": {"where": "n != 5"}}, {"generate": {"prompt": "{{ n }}"}}],
        "output": {"path": str(project.path / "ready"), "format": "hub", "split_by": "part", "license": "mit"},
    }
    run = dataprep.run(spec, run_dir=project.path / "run")
    loaded = datasets.load_dataset(str(project.path / "ready"), streaming=True, cache_dir=project.path / "hf")
    assert {name: [row["n"] for row in split] for name, split in loaded.items()} == {
        "test": [0, 1],
        "train": [2, 3, 4, 6, 7, 8, 9],
    }
    assert next(run.rows()) == {"n": 2, "part": "train", "response": "Reply to: 2"}
    card = DatasetCard.load(project.path / "ready/README.md")
    assert (card.data.license, card.data.tags) == ("mit", ["dataprep", "synthetic"])
    for told in ("| seeds.jsonl |  | cc0-1.0 |", "| tuned-7b |  | generate |", "| filter | filter | 10 | 9 | 1 | 0 |"):
        assert told in card.text
    for private in ("127.0.0.1", "/home", "secret-folder", str(project.path), "<b>"):
        assert private not in card.content


def test_a_push_is_private_and_replaces_only_an_earlier_push(project, hub):
    sha = hub.add("org/seeds", {"train.jsonl": lines([{"part": "a"}, {"part": "b"}])}, license="mit")
    spec = {"input": "hf://datasets/org/seeds", "output": {"path": "hf://datasets/me/made", "split_by": "part"}}
    project.run(spec, "--limit", 1)
    assert "me/made" not in hub
    project.run(spec)
    files = hub["me/made"].at()[1]
    assert hub["me/made"].private
    assert set(files) == {".gitattributes", "README.md", "data/a.parquet", "data/b.parquet"}
    assert f"| org/seeds, config default, split train | {sha} | mit |" in files["README.md"].decode()

    project.write("in.jsonl", ROWS[:1])
    project.run({"input": "in.jsonl", "output": "hf://datasets/me/made"})
    files = hub["me/made"].at()[1]
    assert set(files) == {".gitattributes", "README.md", "data/train.parquet"}
    assert pq.read_table(io.BytesIO(files["data/train.parquet"])).to_pylist() == ROWS[:1]


@pytest.mark.parametrize(
    ("files", "private", "shown"),
    [({".gitattributes": ""}, False, "is public"), ({"README.md": "Mine."}, True, "did not write")],
)
def test_a_push_leaves_a_public_or_foreign_dataset_alone(project, hub, files, private, shown):
    hub.add("me/old", files, private=private)
    project.write("in.jsonl", ROWS)
    assert shown in project.run({"input": "in.jsonl", "output": "hf://datasets/me/old"}, code=1).stderr
    assert len(hub["me/old"].commits) == 1


def test_outputs_that_cannot_work_are_refused_before_the_run(project, hub, monkeypatch):
    project.write("in.jsonl", ROWS)
    project.write("mine/README.md", "My notes.")
    project.write("theirs/data/train.parquet", parquet(ROWS))
    project.run({"input": "in.jsonl", "output": {"path": "made", "format": "hub", "config": "easy"}})
    monkeypatch.delenv("HF_TOKEN")
    outputs = [
        "hf://datasets/me/new",
        "hf://datasets/me",
        {"path": "mine", "format": "hub"},
        {"path": "new", "format": "hub", "split": "../up"},
        {"path": "other", "format": "hub", "shard_rows": 5},
        {"path": "theirs", "format": "hub"},
        {"path": "made", "format": "hub", "config": "hard"},
        {"path": "whole", "format": "hub", "split": "all"},
    ]
    errors = project.run({"input": "in.jsonl", "output": outputs}, code=2).stderr.splitlines()
    causes = (
        "HF_TOKEN",
        "OWNER/NAME",
        "did not write",
        "letters, digits",
        "shard_rows",
        "data/train.parquet",
        'config "easy"',
        "not `all`",
    )
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))
