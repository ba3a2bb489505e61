"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from conftest import Page

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("plugins/*/README.md")])


@pytest.mark.parametrize("page", ["tutorial.md", "plugins.md"])
def test_a_page_can_be_followed_word_for_word(project, server, page):
    """A block with a file name is saved, and `sh` and `python` blocks are run. `console` blocks install things."""
    server.reply = lambda prompt: r"That makes \boxed{36}."
    for language, name, text in Page.BLOCK.findall((ROOT / "docs" / page).read_text()):
        if name:
            project.write(name, text.replace("http://localhost:8000/v1", server.url))
        elif language == "sh":
            for line in text.splitlines():
                project.dataprep(*shlex.split(line)[1:])
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=project.path, check=True)
    if page == "tutorial.md":
        assert (len(project.read("out/train.jsonl")), len(server.requests)) == (2, 12)
    else:
        assert project.read("runs/calm/rejects.jsonl")[0]["reason"] == "shouting"


def test_the_readmes_spec_keeps_right_answers(page, project, server):
    server.reply = lambda prompt: r"\boxed{4}"
    rows = [{"question": "What is 2 + 2?", "answer": 4}, {"question": "Name the third prime.", "answer": 5}]
    project.write("questions.jsonl", rows + rows)
    page("README.md").spec()
    assert project.read("out/answers.jsonl") == [rows[0] | {"response": r"\boxed{4}"}]


def test_the_page_on_specs_splits_by_product_and_mixes_by_weight(page, project, server):
    server.reply = lambda prompt: {"rationale": "", "specific": 2 if "vague" in prompt else 5}
    reviews = "".join(f"p{n % 10},Review {n} is {'very ' * 8}{'vague' if n < 10 else 'exact'}\n" for n in range(30))
    project.write("reviews.csv", "product,text\n" + reviews)
    specs = page("docs/specs.md")
    specs.spec()
    assert [output["rows"] for output in project.summary["outputs"]] == [18, 2]

    project.write("math.jsonl", [{"kind": "math"}] * 6)
    (project.path / "code").mkdir()
    pq.write_table(pa.table({"kind": ["code"] * 9}), project.path / "code/a.parquet")
    specs.spec()
    assert Counter(row["kind"] for row in project.read("run/output/rows.jsonl")) == {"math": 6, "code": 4}


def test_the_page_on_models_estimates_and_prunes(page, project, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "key")
    project.write("in.jsonl", [{"n": n} for n in range(40)])
    models = page("docs/models.md")
    models.spec(around="{}input: in.jsonl\nsteps: [generate: {prompt: '{{ n }}'}]")
    assert project.summary["written"] == 40
    assert "Cost per written row" in models.commands()[0].stdout
    assert ["40 entries" in done.stdout for done in models.commands()] == [True, False]


def test_every_plugins_page_has_a_test_that_runs_it():
    pages = [page for page in ROOT.glob("plugins/*/README.md") if re.search("^```(yaml|sh)", page.read_text(), re.M)]
    tests = "".join(file.read_text() for file in ROOT.glob("plugins/*/tests/*.py"))
    assert [page for page in pages if f'page("{page.relative_to(ROOT)}")' not in tests] == []


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", Page.BLOCK.sub("", page.read_text())):
            path, _, anchor = target.partition("#")
            file = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor and file.is_file() else []
            anchors = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not file.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.relative_to(ROOT)}: {target}")
    assert broken == []
