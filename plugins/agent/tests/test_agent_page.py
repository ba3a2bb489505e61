import os
import subprocess
import sys

from benchmarks.agent.tasks import KETTLE


def test_the_page(page, project, server):
    manual = page("plugins/agent/README.md")
    project.write("docs/kettle.md", KETTLE)
    answer = "The Norvik kettle holds 1.7 litres of water."
    needs = ["Cut the documents into chunks.", "Ask questions and answer them."]

    def reply(prompt):
        if prompt.startswith("You plan"):
            return {"needs": needs}
        if prompt.startswith("Decide whether"):
            return {"why": "", "spec": "none", "left": []}
        if prompt.startswith("Choose"):
            return {"why": "", "choice": "knowledge.chunk" if prompt.rstrip().endswith(needs[0]) else "knowledge.ask"}
        if prompt.startswith("Set the options"):
            return {}
        return {"evidence": answer, "question": "How much water does the Norvik kettle hold?", "answer": answer}

    server.reply = reply
    planned, _ = manual.commands()
    assert "Wrote pipeline.yaml" in planned.stdout
    assert {row["answer"] for row in project.read("out/pipeline.jsonl")} == {answer}

    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run(manual.take("sh"), shell=True, check=True, cwd=project.path, env=os.environ | {"PATH": path})
    assert (project.path / ".claude/skills/dataprep/SKILL.md").read_text().startswith("---\nname: dataprep\n")
