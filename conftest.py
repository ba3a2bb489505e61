"""Fixtures for every package's tests."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from dataprep.testing import ChatServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parent
COMMAND = str(Path(sys.executable).with_name("dataprep"))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DATAPREP_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def data():
    """The folder of real public data."""
    if not os.environ.get("DATAPREP_TEST_DATA"):
        pytest.skip("DATAPREP_TEST_DATA is not set")
    return Path(os.environ["DATAPREP_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def specs():
    return REPOSITORY / "specs"


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@dataclass
class Project:
    """A user's working folder, with the installed command."""

    path: Path

    def write(self, name, content):
        """Bytes or text as they are, a list as JSON lines, a dict as a spec."""
        if isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=2)
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def read(self, name):
        return [json.loads(line) for line in (self.path / name).read_bytes().split(b"\n") if line]

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([COMMAND, *map(str, args)], cwd=self.path, **pipes | options)

    def dataprep(self, *args, code=0, timeout=600):
        """Run the command, and check its exit code."""
        done = subprocess.run(
            [COMMAND, *map(str, args)], cwd=self.path, capture_output=True, text=True, timeout=timeout
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def run(self, spec, *args, **options):
        """Run a spec, given as a dict, YAML text or a path, with `run` as its run folder."""
        path = spec if isinstance(spec, Path) else self.write("spec.yaml", spec).name
        return self.dataprep("run", path, "--run-dir", "run", *args, **options)

    @property
    def summary(self):
        return json.loads((self.path / "run/summary.json").read_text())

    @property
    def rejects(self):
        return self.read("run/rejects.jsonl")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


class Page:
    """The `yaml`, `sh` and `python` blocks of a page of the manual. Each method runs the next block of its language.

    `console` blocks need what a test lacks, such as a cluster or a GPU, and are not run.
    """

    BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

    def __init__(self, path, project, server):
        text = (REPOSITORY / path).read_text().replace("http://localhost:8000/v1", server.url)
        self.project = project
        self.left = [block for block in self.BLOCK.findall(text) if block[0] in {"yaml", "sh", "python"}]
        shutil.copytree(REPOSITORY / "specs", project.path / "specs", ignore=shutil.ignore_patterns("out", "runs"))

    def take(self, language):
        block = next(block for block in self.left if block[0] == language)
        self.left.remove(block)
        return block[2]

    def spec(self, *args, around="{}", **options):
        """`around` completes a block that is part of a spec: the block stands in for its `{}`."""
        return self.project.run(around.replace("{}", self.take("yaml"), 1), *args, **options)

    def commands(self, *run_args):
        """`run_args` are added to `dataprep run`, to choose a model. Of `pip install`, only the folders are checked."""
        done = []
        for line in self.take("sh").replace("\\\n", "").splitlines():
            program, *args = shlex.split(line, comments=True) or [None]
            if program == "pip":
                assert all((REPOSITORY / arg.partition("[")[0] / "pyproject.toml").exists() for arg in args[1:]), line
            elif program:
                assert program == "dataprep", line
                done.append(self.project.dataprep(*args, *(run_args if args[0] == "run" else ())))
        return done

    def python(self):
        code = [sys.executable, "-c", self.take("python")]
        return subprocess.run(code, cwd=self.project.path, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def page(project, server):
    """Opens a page of the manual, and checks afterwards that all its examples were run."""
    opened = []
    yield lambda path: opened.append(Page(path, project, server)) or opened[-1]
    assert [block for each in opened for block in each.left] == []


@pytest.fixture
def browser():
    """A real Chromium, found on PATH."""
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found)
        yield launched
        launched.close()
