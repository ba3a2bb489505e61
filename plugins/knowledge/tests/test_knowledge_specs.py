import re

from dataprep import RawReply, apply
from dataprep.testing import check_operator, scripted
from dataprep.words import sentences

LOAN = "A standard loan at the Harbour Tool Library lasts 7 days."
BLADES = "Blunt blades cause kickback more often because they need more force to cut."
CONCEPT = {"question": "How long does a standard loan at the Harbour Tool Library last?", "answer": LOAN}
CASE = {
    "question": "Ana has kept a drill from the library for 9 days. Is it late?",
    "answer": "Yes: a loan lasts 7 days, not 9.",
}
STEPS = ["Blunt blades need more force to cut.", "More force causes kickback."]
REASONING = {"question": "Why is a blunt saw dangerous?", "steps": STEPS, "answer": "Blunt blades cause kickback."}


def author(prompt):
    if prompt.startswith("Check an answer"):
        return {"reason": "It says so.", "verdict": "supported"}
    if prompt.startswith("Find the knowledge"):
        found = [{"quote": LOAN, "kind": "rule"}] * 2 + [{"quote": BLADES, "kind": "cause"}]
        return {"knowledge": found if LOAN in prompt or BLADES in prompt else []}
    if LOAN in prompt:
        return {"concept": CONCEPT, "case": CASE}
    return {"reasoning": REASONING, "case": {"question": "What does the passage say?", "answer": BLADES}}


def test_the_construction_spec_traces_each_sample_and_accounts_for_each_chunk(project, server, specs):
    server.reply = author
    flags = ["--output", "o.jsonl", "--model", f"m@{server.url}", "--set", "steps.knowledge.confirm.method=judge"]
    project.run(specs / "knowledge/knowledge-construction.yaml", *flags)
    rows = project.read("o.jsonl")
    assert [row["type"] for row in rows] == ["concept", "case", "reasoning"]
    assert rows[2]["messages"][1]["content"] == f"1. {STEPS[0]}\n2. {STEPS[1]}\n\nBlunt blades cause kickback."
    for row in rows:
        lines = (specs / "knowledge/handbook" / row["place"]["file"]).read_text("utf-8").split("\n")
        first, last = row["place"]["lines"]
        assert row["evidence"] in "\n".join(lines[first - 1 : last])
    assert [(chunk["headings"][-1], chunk["status"]) for chunk in project.read("run/coverage.jsonl")] == [
        ("Contents", "skipped"),
        ("Membership", "nothing_kept"),
        ("Borrowing", "covered"),
        ("Safety", "covered"),
        ("Review questions", "skipped"),
    ]
    barren = project.summary["steps"][2]["panels"][1]
    assert [row[3] for row in barren["rows"]] == ["navigation (1)", "no_knowledge (1)", "exercises (1)"]


def test_the_quickstart_drops_invented_evidence_and_survives_cut_off_replies(project, server, specs):
    def reply(prompt):
        quote = sentences(re.findall(r"^Passage: (.*)", prompt, re.MULTILINE)[-1])[0].strip()
        if "Sourdough" in prompt:
            return RawReply("{", finish="length")
        evidence = "Bees are made of glass." if "Swarming" in prompt else quote
        return {"evidence": evidence, "question": f"What about {' '.join(quote.split()[-2:])}?", "answer": quote}

    server.reply = reply
    project.run(specs / "quickstart.yaml", "--output", "o.jsonl", "--model", f"m@{server.url}")
    rows = project.read("o.jsonl")
    assert len(rows) >= 10 and all(row["messages"][1]["content"] == row["evidence"] for row in rows)
    missed = {
        c["headings"][-1]: (c["status"], *c["reasons"]) for c in project.read("run/coverage.jsonl") if not c["samples"]
    }
    assert missed == {"Swarming": ("nothing_kept", "evidence_not_found"), "Sourdough": ("failed", "truncated")}


def test_the_chunks_spec_makes_a_corpus(project, specs):
    project.run(specs / "knowledge/knowledge-chunks.yaml", "--output", "o.jsonl")
    assert [row["title"].rpartition(" > ")[2] for row in project.read("o.jsonl")][1:] == ["Borrowing", "Safety"]


def test_the_writers_keep_the_operator_rules():
    models = {"default": scripted(author)}
    found = check_operator("knowledge.extract", [{"text": LOAN}], models=models)
    assert [reject["reason"] for reject in found.rejects] == ["duplicate", "evidence_not_found"]
    assert len(check_operator("knowledge.write", found.rows, models=models).rows) == 2
    nothing = apply("knowledge.write", found.rows, models={"default": scripted({"concept": None, "case": None})})
    assert nothing.rejects[0]["reason"] == "no_good_sample"
    models = {"default": scripted(CONCEPT | {"evidence": LOAN})}
    asked = check_operator({"knowledge.ask": {"focus_chars": 90}}, [{"text": f"{LOAN} {BLADES}"}], models=models)
    assert (len(asked.rows), asked.rejects[0]["reason"]) == (1, "duplicate")
    check_operator("knowledge.audit", apply("knowledge.chunk", [{"text": LOAN}]).rows)
