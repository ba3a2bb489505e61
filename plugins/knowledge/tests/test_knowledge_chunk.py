import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep import SpecError, apply
from dataprep.testing import check_operator
from dataprep_knowledge.splitting import Splitter


def chunks(text, **options):
    return apply({"knowledge.chunk": options}, [{"text": text}], workers=1).rows


def squeezed(text):
    return "".join(text.split())


def paragraphs(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(f"w{rng.randrange(9999)}" for _ in range(rng.randint(15, 40))) + "." for _ in range(count)]


@pytest.mark.parametrize(
    "text",
    [
        " ".join(f"word{n}" for n in range(2000)),
        "汉字文本无空格" * 715,
        "x" * 3000,
        "Same again. " * 900,
        " " * 900 + "a",
    ],
    ids=["words", "han", "one_word", "repeats", "spaces"],
)
def test_unbroken_text_is_covered_within_the_limit(text):
    found = [row["text"] for row in chunks(text, max_chars=500)]
    assert max(map(len, found)) <= 500
    assert squeezed("".join(found)) == squeezed(text)
    assert len(found) <= 2 * len(text) / 500 + 1
    assert " " not in text or " ".join(found).split() == text.split()


FRAGMENTS = [
    "# A",
    "## B b",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "\t",
    "word",
    "End. ",
    "好。",
    "- ",
    "===",
    "\u2028",
    "\f",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=120).map("".join), st.integers(1, 80))
def test_any_text_is_covered_within_any_limit(text, limit):
    pieces = list(Splitter(limit, limit // 4).split(text))
    assert all(0 < len(piece.text) <= limit and piece.text == text[piece.start : piece.end] for piece in pieces)
    assert squeezed("".join(piece.text for piece in pieces)) == squeezed(text)


def test_a_comment_in_a_fence_is_no_heading_and_the_code_stays_whole():
    code = "```python\n# comment\n\nx = 1\n\n## another\ny = 2\n```"
    before, after = paragraphs(2)
    rows = chunks(f"# Guide\n\n## Install\n\n{before}\n\n{code}\n\n{after}", max_chars=280)
    assert {tuple(row["headings"]) for row in rows} == {("Guide", "Install")}
    assert sum(code in row["text"] for row in rows) == 1


def test_sections_give_heading_paths_and_line_ranges():
    one, two, three = paragraphs(3)
    rows = chunks(f"# Book\n\n## One\n\n{one}\n\n### Deep ###\n\n{two}\n\nC#\n---\n{three}\n", min_chars=50)
    assert [(row["headings"], row["place"]["lines"]) for row in rows] == [
        (["Book", "One"], [1, 5]),
        (["Book", "One", "Deep"], [7, 9]),
        (["Book", "C#"], [11, 13]),
    ]


def test_short_sections_are_merged():
    rows = chunks("".join(f"## Part {n}\n\nShort.\n\n" for n in range(60)), max_chars=400)
    assert all(100 <= len(row["text"]) <= 400 and row["text"].startswith("## Part") for row in rows)


def test_every_part_of_a_long_table_has_its_header():
    header, lines = "| name | value |\n|---|---|\n", [f"| item {n} | {n * 7} |" for n in range(100)]
    found = [row["text"] for row in chunks(header + "\n".join(lines), max_chars=300)]
    assert all(text.startswith(header) and len(text) <= 300 for text in found)
    assert [line for text in found for line in text.split("\n")[2:]] == lines


def test_a_limit_in_tokens_holds(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(8)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    text = "\n\n".join(paragraphs(20))
    rows = chunks(text, max_tokens=30, tokenizer_file=str(tmp_path / "tokenizer.json"))
    assert 20 < max(len(re.findall(r"\w+|\.", row["text"])) for row in rows) <= 30
    assert squeezed("".join(row["text"] for row in rows)) == squeezed(text)
    with pytest.raises(SpecError, match="tokenizer"):
        chunks(text, max_tokens=30)


def test_documents_with_one_name_in_different_folders_get_distinct_ids(project):
    for folder in "ab":
        project.write(f"docs/{folder}/notes.md", "Twice the same.\n\nTwice the same.\n")
    project.run(
        {"input": "docs", "steps": ["knowledge.parse", {"knowledge.chunk": {"max_chars": 20}}], "output": "o.jsonl"}
    )
    rows = project.read("o.jsonl")
    assert len({row["chunk_id"] for row in rows}) == 4
    assert [row["place"]["file"] for row in rows] == ["a/notes.md"] * 2 + ["b/notes.md"] * 2


def test_editing_a_paragraph_buys_only_the_chunks_near_it(project, server):
    text = paragraphs(200)
    steps = ["knowledge.parse", {"knowledge.chunk": {"max_chars": 700}}, {"generate": {"prompt": "{{ text }}"}}]
    spec = {"models": {"default": server.model()}, "input": "doc.md", "steps": steps}
    project.write("doc.md", "\n\n".join(text))
    project.run(spec)
    bought = len(server.requests)
    text[20] += "\nA new line of text, which moves every later line." * 3
    project.write("doc.md", "\n\n".join(text))
    project.run(spec)
    assert bought > 45
    assert 1 <= len(server.requests) - bought <= 3


def test_pages_are_left_out_once_the_text_has_changed():
    rows = [{"text": text, "page_starts": [0, 5, 9]} for text in ("abc\n\ndefg", "changed since")]
    assert [row["place"]["pages"] for row in check_operator("knowledge.chunk", rows).rows] == [[1, 2], None]


def test_a_run_of_blank_lines_becomes_one_except_in_code_and_lines_keep_their_numbers():
    code = "```\na\n\n\nb\n```"
    (row,) = chunks(f"\n\n# Title\n\n\n \n\nText.\n\n\n{code}")
    assert (row["text"], row["place"]["lines"]) == (f"# Title\n\nText.\n\n{code}", [3, 16])


def test_a_short_summary_is_not_skipped_with_the_exercises_beside_it():
    summary, glossary = (
        f"## {title}\n\n{'Money stores value well. ' * 6}".strip() for title in ("Summary", "Glossary")
    )
    text = f"{summary}\n\n## Review questions\n\n{'Name a store of value. ' * 30}\n\n{glossary}"
    applied = apply(["knowledge.chunk", "knowledge.triage"], [{"text": text}])
    assert [row["text"] for row in applied.rows] == [summary, glossary]
    assert [reject["reason"] for reject in applied.rejects] == ["exercises"]
