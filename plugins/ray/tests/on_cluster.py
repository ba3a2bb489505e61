"""What must hold on a cluster. `test_ray.py` runs these inside one."""

import json
import os
import shutil
import signal
import subprocess
import time

import fsspec
import pytest

pytestmark = pytest.mark.skipif(os.getppid() != 1, reason="runs under two_nodes.py")

PLUGIN = '''
import os, sys, time
from pathlib import Path
from dataprep import Check, SpecPath

def note(folder, what):
    node = sys.modules["ray"].get_runtime_context().get_node_id() if "ray" in sys.modules else "local"
    with (folder / what).open("a") as file:
        print(node, os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES") or "none", file=file)

class Watch(Check):
    """Note where each thousandth row runs. Die or wait at the row that a flag file names."""
    folder: SpecPath

    def check(self, row, ctx):
        if row["n"] % 1000 == 0:
            note(self.folder, "ran")
            time.sleep(0.3)
            if (flag := self.folder / f"die{row['n']}").exists():
                flag.unlink()
                os.kill(os.getpid(), 9)
            while (self.folder / f"wait{row['n']}").exists():
                time.sleep(0.1)

class Classify(Check):
    """Stands for a step that loads a model."""
    solo = True
    folder: SpecPath

    def start(self, ctx):
        note(self.folder, "loaded")

    def check(self, row, ctx):
        return None
'''


@pytest.fixture
def spec(project, server):
    words = [" ".join(f"w{(n % 7000) * 31 + k}" for k in range(30)) for n in range(10_000)]
    project.write(
        "in.jsonl",
        [{"n": n, "text": text + (" again" if n >= 7000 else ""), "pad": "x" * 200} for n, text in enumerate(words)],
    )
    project.write("mine.py", PLUGIN)
    steps = [
        {"mine.watch": {"folder": "."}},
        {"filter": {"where": "n % 500 < 400 and 1 / (n - 7)"}},
        {"text.dedup": {"column": "text", "method": "minhash"}},
        {"mine.classify": {"folder": "."}},
        {"generate": {"prompt": "{{ n }}", "when": "n % 100 == 1"}},
        "shuffle",
    ]
    models = {"default": server.model()}
    return project.write("spec.yaml", {"plugins": ["mine.py"], "models": models, "input": "in.jsonl", "steps": steps})


def results(project, run):
    summary = json.loads((project.path / run / "summary.json").read_text())
    files = [
        (project.path / run / name).read_bytes() for name in ("output/rows.jsonl", "rejects.jsonl", "origins.jsonl")
    ]
    return summary["read"], summary["written"], summary["steps"], files


def noted(project, what):
    lines = [line.split() for line in (project.path / what).read_text().splitlines()]
    (project.path / what).unlink()
    return lines


def test_a_killed_worker_and_a_killed_driver_give_what_a_local_run_gives(project, server, spec):
    project.dataprep("run", spec, "--run-dir", "local")
    local = results(project, "local")
    assert [(step["dropped"], step["failed"]) for step in local[2][1:3]] == [(2000, 1), (2399, 0)]
    noted(project, "ran"), noted(project, "loaded")

    die = project.write("die4000", "")
    project.dataprep("run", spec, "--run-dir", "ray", "--executor", "ray")
    assert not die.exists()
    assert results(project, "ray") == local
    assert len({node for node, _, _ in noted(project, "ran")} - {"local"}) == 2
    assert [gpu for _, _, gpu in noted(project, "loaded")] == ["0"]

    wait = project.write("wait9000", "")
    driver = project.start("run", spec, "--run-dir", "resumed", "--executor", "ray")
    deadline = time.monotonic() + 200
    while not any(project.path.glob("resumed/work/*.done")):
        assert time.monotonic() < deadline and driver.poll() is None
        time.sleep(0.1)
    driver.send_signal(signal.SIGKILL)
    driver.wait()
    wait.unlink()
    project.dataprep("run", spec, "--run-dir", "resumed", "--executor", "ray")
    assert results(project, "resumed") == local
    assert json.loads((project.path / "resumed/summary.json").read_text())["partitions"]["reused"] >= 1
    assert len(server.requests) == 56


@pytest.fixture
def store(project, monkeypatch):
    """A real S3 server, inside the cluster's network namespace, with the bucket `data`."""
    if not shutil.which("minio"):
        pytest.skip("MinIO is not installed")
    user, password, address = "dataprep", "only-for-this-test", "127.0.0.1:9000"
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    settings |= {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password, "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"AWS_ENDPOINT_URL": f"http://{address}"}).items():
        monkeypatch.setenv(name, value)
    (project.path / "minio/data").mkdir(parents=True)
    with subprocess.Popen(["minio", "server", "--quiet", "--address", address, project.path / "minio"]) as server:
        system, deadline = fsspec.filesystem("s3", use_listings_cache=False), time.monotonic() + 120
        while not system.exists("data"):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        yield system
        server.kill()


def test_input_and_output_may_be_on_object_storage(project, store):
    store.pipe({"data/in/part-00000.jsonl": b'{"n": 1}\n{"n": 2}\n', "data/in/more/b.csv": b"n\n3\n"})
    spec = {"input": "s3://data/in", "steps": [{"filter": {"where": "n | int > 1"}}]}
    project.run(spec | {"output": "s3://data/out/o.jsonl"}, "--executor", "ray")
    assert store.cat("data/out/o.jsonl") == b'{"n":"3"}\n{"n":2}\n'

    assert "bucket does not exist" in project.run(spec | {"output": "s3://dtaa/o.jsonl"}, code=2).stderr
    shards = {"path": "s3://data/in/part.jsonl", "shard_rows": 10}
    assert "would replace an input" in project.run(spec | {"output": shards}, code=2).stderr
