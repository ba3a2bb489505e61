import io
import sys

from reportlab.pdfgen.canvas import Canvas

FACTS = [
    "Otters close their ears and nostrils when they dive under water.",
    "A holt is the den in which an otter raises its cubs.",
]


def test_the_page_turns_a_pdf_into_a_checked_question_and_reads_scans_with_mineru(page, project, server, monkeypatch):
    canvas = Canvas(io.BytesIO())
    for number, line in enumerate(FACTS):
        canvas.drawString(72, 600 - 14 * number, line)
    project.write("my_pdfs/otters.pdf", canvas.getpdfdata())
    server.reply = lambda prompt: {"evidence": FACTS[1], "question": "What is a holt?", "answer": FACTS[1]}
    manual = page("plugins/knowledge/README.md")
    manual.commands()
    manual.spec()
    (row,) = project.read("out/qa.jsonl")
    assert (row["answer"], row["place"]) == (FACTS[1], {"file": "otters.pdf", "pages": [1, 1], "lines": None})

    # It stands in for MinerU, and gives the arguments that it got as the document's text.
    script = f"""#!{sys.executable}
import json, sys, zipfile
result = [{{"type": "text", "text": " ".join(sys.argv[7:]), "page_idx": 0}}]
zipfile.ZipFile(sys.argv[4], "w").writestr("content_list.json", json.dumps(result))
"""
    project.write("bin/mineru-kit", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(project.path / "bin"))
    manual.spec(around="input: my_pdfs\noutput: scans.jsonl\n{}")
    assert project.read("scans.jsonl")[0]["text"] == "--tier standard"
