import pytest

STEPS = """{}
steps:
  - generate: {prompt: "What is the capital of France? Answer in one sentence."}
  - embed: {column: response}
output: out.jsonl
"""


@pytest.mark.real_model
def test_the_page(page, project):
    manual = page("plugins/local/README.md")
    manual.commands()
    manual.spec("--set", "models.default.temperature=0", around=STEPS)
    (row,) = project.read("out.jsonl")
    assert "Paris" in row["response"]
    assert len(row["embedding"]) == 384
