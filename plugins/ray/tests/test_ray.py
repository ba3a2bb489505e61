import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.ray.tests.two_nodes import UNSHARE, can_isolate

HERE = Path(__file__).parent
pytestmark = pytest.mark.skipif(
    not can_isolate(), reason="Ray is tested only in a network namespace, and `unshare` failed"
)


def test_on_a_real_cluster_of_two_nodes(tmp_path):
    tests = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path / 't'}", HERE / "on_cluster.py"]
    done = subprocess.run([sys.executable, HERE / "two_nodes.py", *tests], capture_output=True, text=True, timeout=900)
    expected = "2 passed" if shutil.which("minio") else "1 passed, 1 skipped"
    assert done.returncode == 0 and expected in done.stdout, done.stdout + done.stderr


def test_with_no_cluster_the_run_stops_and_starts_none(project, monkeypatch):
    monkeypatch.setenv("RAY_TMPDIR", str(project.path))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    project.write("spec.yaml", {"steps": []})
    command = [*UNSHARE, Path(sys.executable).with_name("dataprep"), "run", "spec.yaml", "--executor", "ray"]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 3 and "ray start --head" in done.stderr
