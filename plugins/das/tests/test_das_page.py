import pytest

SUMS = [{"question": f"What is {n} plus {n + 3}?", "answer": f"It is {2 * n + 3}."} for n in range(20)]
PLACES = ["harbour", "forest", "market", "castle", "garden", "desert", "library", "station"]


@pytest.mark.real_model
def test_the_page(page, project):
    tales = [{"text": f"We walked through the {place} in the rain."} for place in PLACES]
    files = {"a": tales, "web": tales, "b": SUMS[:8], "synthetic": SUMS[:9], "target": SUMS[8:]}
    for name, rows in files.items():
        project.write(f"{name}.jsonl", rows)
    manual = page("plugins/das/README.md")

    (ranked,) = manual.commands()
    assert [line.split()[1] for line in ranked.stdout.splitlines()[1:3]] == ["b.jsonl", "a.jsonl"]
    assert "Map of the sets" in (project.path / "runs/das/report.html").read_text()

    manual.spec("--set", "steps.1.das.select.k=2")
    assert list(project.summary["steps"][0]["metrics"]["sets"]) == ["synthetic", "web"]
    assert [row in SUMS[:8] for row in project.read("out/selected.jsonl")] == [True, True]
    assert [reject["row"] for reject in project.rejects if reject["reason"] == "proxy_copy"] == [SUMS[8]]
