def reply(prompt):
    if prompt.startswith("Solve"):
        return "Adding them up gives \\boxed{4}."
    if prompt.startswith("Write"):
        return f"What is 4 + {len(prompt)} * 0?"
    if prompt.startswith("Classify"):
        return {"rationale": "A sum.", "topic": "arithmetic", "difficulty": 1}
    return {"conditions": []} if '"conditions"' in prompt else {"rationale": "Fine.", "passes": True}


def test_the_page(page, project, server):
    server.reply, readme = reply, page("plugins/math/README.md")
    readme.commands("--model", f"test@{server.url}")
    assert len(project.read("specs/math/out/math-verification.jsonl")) == 3
    assert {row["answer"] for row in project.read("specs/math/out/math-synthesis-rl.jsonl")} == {"4"}

    project.write(
        "problems.jsonl", [{"problem": "What is 2 + 2?", "answer": 4}, {"problem": "And 2 + 3?", "answer": 5}]
    )
    readme.spec()
    [row] = project.read("out/sft.jsonl")
    assert [turn["content"] for turn in row["messages"]] == ["What is 2 + 2?", reply("Solve")]
    assert [reject["reason"] for reject in project.rejects] == ["wrong_answer"]
