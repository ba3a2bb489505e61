import io
import json
import os
import re
import sys
import zipfile

import pytest
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from dataprep.testing import check_operator
from dataprep.words import words
from dataprep_knowledge.readers.markdown import tidy
from dataprep_knowledge.readers.pdf import read_pdf
from dataprep_knowledge.readers.reflow import Spelling, reflow
from dataprep_knowledge.readers.web import read_html
from dataprep_knowledge.readers.word import read_docx

PARSE = {"input": "docs", "steps": ["knowledge.parse"], "output": "out.jsonl", "max_failed": 1}


def pdf(*pages, **options):
    """Each page is its lines, or None for a scan."""
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for lines in pages:
        if lines is None:
            canvas.drawImage(ImageReader(Image.new("L", (60, 80), 200)), 0, 0, 595, 842)
        for number, line in enumerate(lines or ()):
            canvas.drawString(72, 600 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def docx(body, **parts):
    file, space = io.BytesIO(), 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {space}>{xml}</w:{name}>")
    return file.getvalue()


def test_each_bad_file_fails_alone_with_its_cause(project):
    good = pdf(["The first page speaks of otters."], None, ["The third page speaks of herons."])
    files = {
        "good.pdf": good,
        "scan.pdf": pdf(None, None),
        "locked.pdf": pdf(["Secret."], encrypt="password"),
        "cut.pdf": good[:300],
        "page.pdf": b"<html>Not found</html>",
        "cut.docx": docx("")[:60],
        "blank.docx": docx("<w:p/>"),
        "old.doc": b"\xd0\xcf\x11\xe0" + bytes(600),
        "locked.docx": b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
        "empty.md": "\n",
        "app.html": "<script>start()</script><div id=root></div>",
        "latin.html": "<p>café</p>".encode("cp1252"),
    }
    for name, content in files.items():
        project.write(f"docs/{name}", content)
    project.run(PARSE)
    assert {r["source"]: r["reason"].partition(":")[0] for r in project.rejects if r["status"] == "failed"} == {
        "scan.pdf": "scanned",
        "locked.pdf": "encrypted",
        "locked.docx": "encrypted",
        "cut.pdf": "broken_file",
        "page.pdf": "broken_file",
        "cut.docx": "broken_file",
        "old.doc": "old_word_format",
        "blank.docx": "no_text",
        "empty.md": "no_text",
        "app.html": "no_text",
        "latin.html": "not_utf8",
    }
    (row,) = project.read("out.jsonl")
    assert row["empty_pages"] == [2]
    assert project.summary["steps"][0]["panels"][0]["rows"] == [["good.pdf, page 2"]]
    project.run(
        PARSE | {"input": "docs/good.pdf", "steps": ["knowledge.parse", {"knowledge.chunk": {"max_chars": 40}}]}
    )
    assert [row["place"]["pages"] for row in project.read("out.jsonl")] == [[1, 1], [3, 3]]


def test_a_pdf_of_over_a_thousand_pages_is_read_to_its_end():
    assert "Zebras" in read_pdf(pdf(*[[]] * 1001, ["Zebras come last."]))[1001]


def test_running_headers_go_and_sentences_and_tables_cross_pages():
    def margins(canvas, document):
        canvas.drawString(72, 810, "Annual Otter Survey")
        canvas.drawString(290, 30, f"Page {document.page}")

    style, file = getSampleStyleSheet(), io.BytesIO()
    prose = "Otters " + " ".join(f"swim{n} and dive" for n in range(900)) + "."
    rows = [["River", "Otters", "Year"], *([f"River {n}", str(n * 3), str(1900 + n)] for n in range(90))]
    table = Table(rows, repeatRows=1, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])
    story = [
        Paragraph("Findings", style["Heading1"]),
        Paragraph(prose, style["Normal"]),
        Paragraph("Counts", style["Heading1"]),
        table,
    ]
    SimpleDocTemplate(file, topMargin=50, bottomMargin=50).build(story, onFirstPage=margins, onLaterPages=margins)
    text = "".join(read_pdf(file.getvalue()))
    assert "Annual Otter" not in text and "Page " not in text
    assert text.startswith(f"# Findings\n\n{prose}\n\n# Counts")
    assert [line.strip("| ").split(" | ") for line in text.split("\n") if line.startswith("| ")] == rows


def test_a_hyphen_stays_only_where_it_belongs_to_the_word():
    lines = ["a well-", "known frame-", "work, a state-", "of-the-art and well-known one, for docu-", "ments of state"]
    text = "a wellknown framework, a stateof-the-art and well-known one, for documents of state"
    expected = "a well-known framework, a state-of-the-art and well-known one, for documents of state"
    assert reflow([text], Spelling(lines)) == [expected]


def test_a_footnote_does_not_cut_a_sentence():
    opening = "Herons wait " + "and wait " * 12 + "for the incom"
    assert reflow([f"{opening}-\n\n1 A footnote.", "ing tide."], Spelling([])) == [
        f"1 A footnote.\n\n{opening}ing",
        " tide.",
    ]


def test_word_keeps_headings_numbering_tables_and_notes_with_changes_accepted():
    def p(text, settings="", more=""):
        return f"<w:p><w:pPr>{settings}</w:pPr><w:r><w:t>{text}</w:t></w:r>{more}</w:p>"

    def item(depth):
        return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'

    changes = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>10</w:t></w:r></w:ins>"
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>'
    body = (
        p("Terms", '<w:pStyle w:val="berschrift2"/>')
        + p("Pay ", item(0), changes + raised + '<w:r><w:footnoteReference w:id="2"/></w:r>')
        + p("in cash", item(1))
        + f"<w:sdt><w:sdtContent>{p('Leave', item(0))}</w:sdtContent></w:sdt>"
        + f"<w:tbl><w:tr><w:tc>{p('a|b')}</w:tc></w:tr><w:tr><w:tc>{p('1')}{p('2')}</w:tc></w:tr></w:tbl>"
    )
    levels = '<w:lvl><w:lvlText w:val="%1."/></w:lvl>'
    levels += '<w:lvl><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="%1(%2)"/></w:lvl>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    document = docx(
        body,
        styles='<w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>',
        numbering=numbering + '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
        footnotes=f'<w:footnote w:id="2">{p("Net.")}</w:footnote>',
    )
    assert read_docx(document).split("\n\n") == [
        "## Terms",
        "1. Pay 10^6^[^f2]",
        "[^f2]: Net.",
        "1(i) in cash",
        "2. Leave",
        "| a\\|b |\n| --- |\n| 1 2 |",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_html_gives_its_content_in_the_encoding_it_declares(encoding):
    page = (
        f"<meta charset={encoding}><header>Site</header><nav><button>Home</button></nav>"
        "<form><h1>Café</h1><p>See <a href=/x>prices</a>.</p></form><footer>Imprint</footer>"
    )
    assert read_html(page.encode(encoding)) == "# Café\n\nSee prices."


def test_tidy_markdown_keeps_code_and_line_numbers():
    text = (
        "---\ntitle: Fees\nlayout: page\n---\n<!-- a\nnote -->\n"
        '<div class="x">\n**Fee**{: .term} is [due](http://a.b/c_(d)) if a < b > c, f[i](x) or <your-key>.\n</div>\n'
        "<table>\n<tr><th>A</th></tr>\n<tr><td>1</td></tr>\n</table>\n"
        "```html\n<div>[a](b) &amp;</div>\n```\nEnd"
    )
    lines = tidy(text).split("\n")
    assert len(lines) == len(text.split("\n"))
    assert list(filter(None, lines)) == [
        "# Fees",
        "**Fee** is due if a < b > c, f[i](x) or <your-key>.",
        *("| A |", "| --- |", "| 1 |"),
        *("```html", "<div>[a](b) &amp;</div>", "```", "End"),
    ]
    assert check_operator("knowledge.parse", [{"path": "a.txt", "text": text}]).rows[0]["text"] == text


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (r"See [\[link\]](#fig_2).", "See [link]."),
        ("[![Build](a.svg)](https://ci.example) passes", "![Build] passes"),
        ("## Funds {#ch17_05}", "## Funds"),
        ('Text\n\n[1]: https://a.example "A"\n[^1]: https://b.example', "Text\n\n\n[^1]: https://b.example"),
        ("<style>p {color: red}</style>Text<script>go()</script>", "Text"),
        ("<div>3</div><div>4</div>", "3 4"),
        ("---\ntitle: T\ntags:\n  - a\n- b\n\n# why\n---\nText", "# T" + "\n" * 8 + "Text"),
        ("---\nNote: no front matter.\n\nIt is text.\n---", "---\nNote: no front matter.\n\nIt is text.\n---"),
    ],
)
def test_markup_goes_and_text_stays(markdown, expected):
    assert tidy(markdown).strip() == expected


def test_html_keeps_questions_that_unfold_and_the_main_element_with_the_content():
    page = "<main>Menu</main><main><h2><button>Why?</button></h2><p>So.</p><video src=a.webm></video><button>Up"
    assert read_html(page.encode()) == "## Why?\n\nSo."


def test_word_keeps_symbols_and_marks_struck_text():
    struck = "<w:r><w:rPr><w:strike/></w:rPr><w:t>30</w:t></w:r>"
    runs = f'{struck}<w:r><w:t>5 </w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>'
    assert read_docx(docx(f"<w:p>{runs}</w:p>")) == "~~30~~5 μg"


STRUCTURED = {
    "pages": [
        {
            "page_idx": 0,
            "blocks": [{"type": "doc_title", "level": 1, "content": "Otters"}, {"type": "footer", "content": "x"}],
        },
        {
            "page_idx": 1,
            "blocks": [
                {"type": "table", "content": "<table><tr><td>A</td></tr></table>", "captions": [{"content": "T"}]}
            ],
        },
    ]
}
CONTENT_LIST = [
    {"type": "text", "text": "Otters", "text_level": 1, "page_idx": 0},
    {"type": "table", "table_body": "<table><tr><td>A</td></tr></table>", "table_caption": ["T"], "page_idx": 1},
]
FROM_MINERU = "# Otters\n\nT\n\n| A |\n| --- |"


def test_mineru_folders_give_one_row_for_each_document(project):
    project.write("docs/new/structured_content.json", STRUCTURED)
    project.write("docs/old/auto/old_content_list.json", json.dumps(CONTENT_LIST))
    for other in ("new/middle_json.json", "new/markdown.md", "old/auto/old_layout.pdf"):
        project.write(f"docs/{other}", "{}")
    project.run(
        PARSE | {"input": {"path": "docs", "format": "mineru"}, "steps": ["knowledge.parse", "knowledge.chunk"]}
    )
    assert [(row["text"], row["place"]["pages"]) for row in project.read("out.jsonl")] == [(FROM_MINERU, [1, 2])] * 2


def test_the_mineru_engine_runs_its_command(project, monkeypatch):
    project.write("docs/scan.pdf", pdf(None))
    spec = PARSE | {"steps": [{"knowledge.parse": {"engine": "mineru"}}]}
    monkeypatch.setenv("PATH", str(project.path / "bin"))
    assert "mineru-kit" in project.run(spec, code=2).stderr
    member = ("structured_content.json", json.dumps(STRUCTURED))
    script = f"import sys, zipfile\nzipfile.ZipFile(sys.argv[4], 'w').writestr{member!r}"
    os.chmod(project.write("bin/mineru-kit", f"#!{sys.executable}\n{script}"), 0o755)
    project.run(spec)
    assert project.read("out.jsonl")[0]["text"] == FROM_MINERU


def test_real_documents_parse_and_their_chunks_cover_them(project, data):
    spec = {"input": str(data / "knowledge"), "steps": ["knowledge.parse"], "output": "out.jsonl", "max_failed": 0}
    project.run(spec)
    texts = {row["path"]: row["text"] for row in project.read("out.jsonl")}
    assert len(texts) == len(list((data / "knowledge").iterdir()))
    paper, table = texts["paper_specter_acl2020.pdf"], texts["table_ca_warn_report.pdf"]
    assert "representing individual words or sentences" in paper  # over a column's end and two footnotes
    assert "outperform the state-of-the-art on a variety" in paper  # over a page's end
    assert re.findall(r"\b22[78]\d\b", paper) == ["2270", "2282"]  # cited once; no page keeps its number
    assert table.count("| Notice Date |") == 1 and table.count("\n|---") == 2
    assert "Jump to content" not in texts["wikipedia_duck.html"]
    project.run(spec | {"steps": ["knowledge.parse", {"knowledge.chunk": {"max_chars": 1200}}]})
    chunks = project.read("out.jsonl")
    assert max(len(row["text"]) for row in chunks) <= 1200
    for path, text in texts.items():
        found = iter(word for row in chunks if row["path"] == path for word in words(row["text"]))
        assert all(word in found for word in words(text)), path
