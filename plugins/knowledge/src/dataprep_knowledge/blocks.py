"""Markdown as a list of blocks: headings, code, tables and prose, each with its place in the text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

FENCE = (
    r"^[ \t]*(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)"
    r"(?s:.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)"
)
_BLOCK = re.compile(
    rf"(?P<code>{FENCE})"
    r"|(?P<heading>^ {0,3}(?P<hashes>#{1,6})[ \t\xa0]+(?P<title>\S.*))"
    r"|(?P<underlined>^(?P<name>[^\s|>*#-].*+)\n(?P<rule>={3,}|-{3,})[ \t\r]*$)"
    r"|(?P<table>(?P<header>^(?=.*+\n[ \t:|]*+-)[^|\n]*+\|.*+\n[ \t:-]*+\|[ \t:|-]*+\r?$)(?:\n[^|\n]*+\|.*)*)"
    r"|(?P<prose>^[^\S\n]*+\S.*(?:\n(?![^\S\n]*+(?:$|```|~~~|#{1,6}[ \t\xa0]|\|))"
    r"(?!(?:[-*+]|\d+[.)]) +(?:```|~~~)).*)*)",
    re.MULTILINE,
)


class Block(NamedTuple):
    kind: Literal["heading", "code", "table", "prose"]
    start: int
    end: int
    level: int = 0
    label: str = ""
    """A heading's title, or a table's header lines."""


def blocks(text: str) -> Iterator[Block]:
    """Every block in order. Only white space lies between them."""
    for found in _BLOCK.finditer(text):
        start, end = found.start(), found.start() + len(found[0].rstrip())
        if found["heading"]:
            yield Block("heading", start, end, len(found["hashes"]), _plain(found["title"]))
        elif found["underlined"]:
            yield Block("heading", start, end, 1 if "=" in found["rule"] else 2, _plain(found["name"]))
        elif found["table"]:
            yield Block("table", start, end, label=found["header"] + "\n")
        else:
            yield Block("code" if found["code"] else "prose", start, end)


def _plain(title: str) -> str:
    """Without emphasis, closing hashes or an `{#anchor}`."""
    title = re.sub(r"\{#[\w.:-]++\}\s*$", "", title)
    opening, _, last = title.strip().rpartition(" ")
    return (title if last.strip("#") else opening).replace("**", "").strip()


def body_of(text: str) -> str:
    """Without headings and descriptions of images."""
    kept = (text[block.start : block.end] for block in blocks(text) if block.kind != "heading")
    return re.sub(r"!\[[^\[\]]*+\]", "", "\n\n".join(kept)).strip()


def headings_of(row: Mapping[str, Any]) -> list[str]:
    """A chunk's heading path. Rows from elsewhere may have none, or one heading as text."""
    path = row.get("headings") or []
    return [str(heading) for heading in (path if isinstance(path, list) else [path]) if heading]


def table(rows: list[list[str]]) -> str:
    """A Markdown table whose header is the first row."""
    width = max(map(len, rows))
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] + [""] * (width - len(row)) for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * width, *cells[1:]])
