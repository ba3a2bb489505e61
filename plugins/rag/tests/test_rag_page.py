import json


def test_the_page_puts_passages_beside_each_question(page, project, server, specs):
    project.write("passages.jsonl", (specs / "rag/passages.jsonl").read_bytes())
    project.write("questions.jsonl", [{"question": "Who founded Wexcombe College, the art school?"}])
    manual = page("plugins/rag/README.md")
    manual.commands()
    manual.spec("--set", f"models.embedder={json.dumps(server.model())}")
    (row,) = project.read("out/with-passages.jsonl")
    assert len(row["passages"]) == 5
    assert row["passages"][0] == project.read("passages.jsonl")[6]
