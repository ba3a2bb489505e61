import json
import random
import shutil

from benchmarks.case import prose


def test_the_page(page, project, hub, show, monkeypatch):
    manual = page("plugins/lineage/README.md")
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    hub.dataset("meta-math/MetaMathQA", "All data are augmented from the training sets of GSM8K and MATH.")
    hub.dataset("openai/gsm8k", created="2021-10")
    problems = [prose(random.Random(number), 36) for number in range(100)]
    project.write("train.jsonl", [{"question": text} for text in problems[:80]])
    project.write("test.jsonl", [{"question": text} for text in problems[80:]])
    project.write("metamath.jsonl", [{"query": text} for text in problems[40:85]])
    _, scanned, shown, _ = manual.commands()
    assert "40  50.0%      88.9%      confirmed" in scanned.stdout
    assert "meta-math/MetaMathQA  leaked  25.0%" in shown.stdout
    assert "hendrycks/competition_math" in (project.path / "lineage.html").read_text()

    shutil.copytree(project.path / "specs/lineage/cards", project.path / "cards")
    manual.spec()
    edges = json.loads((project.path / "out/lineage.json").read_text())["edges"]
    assert ("example/worked-sums", "example/tutor-mix") in {(edge["source"], edge["target"]) for edge in edges}
    assert (project.path / "out/lineage.html").exists()

    project.write("edges.csv", "source,target,confidence\nFooSet,my-org/mix,0.5\n")
    project.dataprep("lineage", "add", "edges.csv")
    project.write("lineage.review.yaml", manual.take("yaml"))
    decided = {edge["source"]: (edge["status"], edge["relation"]) for edge in show("my-org/mix")["sources"]}
    assert decided == {"FooSet": ("rejected", "inclusion"), "their-org/foo-set": ("accepted", "fusion")}
