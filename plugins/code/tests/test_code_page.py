import gzip
import json

ADD = "def add(a, b):\n    return a + b"
REPLIES = {"Describe": "Write a sum.", "Rewrite": "Write add(a, b).", "Solve": ADD, "Write": "assert add(2, 3) == 5"}


def test_the_page(page, project, server):
    server.reply = lambda prompt: REPLIES.get(prompt.split()[0], {"feedback": "Fine.", "score": 9})
    readme = page("plugins/code/README.md")
    readme.commands("--model", f"test@{server.url}")
    assert len(project.read("specs/code/out/code-verification.jsonl")) == 2
    assert [row["code"] for row in project.read("specs/code/out/code-synthesis.jsonl")] == [ADD] * 4

    task = {"prompt": "def add(a, b):\n", "canonical_solution": "    return a + b\n", "entry_point": "add"}
    tasks = [task | {"test": f"def check(f):\n    assert f(2, 3) {claim}"} for claim in ("== 5", "== 6", "!= 6")]
    project.write("HumanEval.jsonl.gz", gzip.compress("\n".join(map(json.dumps, tasks)).encode()))
    readme.spec()
    assert [row["test"] for row in project.read("out/verified.jsonl")] == [tasks[0]["test"]]
    assert [reject["reason"] for reject in project.rejects] == ["tests_failed", "vacuous_tests"]

    printed = readme.python()
    assert printed.startswith("False tests_failed\n") and printed.endswith("the left side is 4\ncba\n\n")
