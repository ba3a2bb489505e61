import json
import shutil
from pathlib import Path

import pytest

QUICK = {"seeds": 1, "tokens": 200, "evals.accuracy.limit": 2, "evals.accuracy.max_tokens": 4}
ANSWERS = {"textbook": "It is {}.", "synthetic": "{}", "forum": "lol who knows, not {}"}


def changed(options):
    return [word for key, value in options.items() for word in ("--set", f"steps.0.bench.finetune.{key}={value}")]


def sums(answer, numbers):
    return [{"question": f"What follows {n}?", "answer": answer.format(n + 1)} for n in numbers]


@pytest.mark.real_model
def test_the_page(page, project):
    manual = page("plugins/bench/README.md")
    manual.commands(*changed(QUICK), "--run-dir", "run")
    about = project.summary["steps"][0]["metrics"]["sets"]["bench-candidate"]
    assert about["evals"]["loss"]["verdict"] == "helps"
    assert json.loads(Path(about["models"][0], "training.json").read_text())["format"] == 1
    assert "change from adding each candidate" in (project.path / "run/report.html").read_text()

    for name, answer in ANSWERS.items():
        project.write(f"{name}.jsonl", sums(answer, range(4)))
    project.write("dolly-15k.jsonl", [{"instruction": "Say hello.", "response": "Hello."}])
    project.write("held-out.jsonl", sums(ANSWERS["textbook"], range(3, 6)))
    # The harness would download its task.
    manual.spec(*changed({"seeds": 1, "tokens": 40, "evals.arc": "{kind: loss, data: held-out.jsonl}"}))
    sets = project.summary["steps"][0]["metrics"]["sets"]
    assert {name: own["leaked"] for name, own in sets.items()} == dict.fromkeys(ANSWERS, 1)

    shutil.copytree(project.path / "run", project.path / "runs/construction")
    scores = {f"{name}.jsonl": {"das": -number} for number, name in enumerate(ANSWERS)}
    project.write("runs/das/summary.json", {"format": 1, "steps": [{"id": "das.score", "metrics": {"sets": scores}}]})
    project.write("my-results.csv", "name,accuracy\ntextbook,30\nsynthetic,20\nforum,10\n")
    trained, own = (done.stdout.splitlines()[1].split() for done in manual.commands())
    assert (trained[2], own[2:4]) == ("3", ["3", "1.00"])
