"""Removing running headers, footers and page numbers.

liteparse's own removal also takes a long table's first and last rows from every page, if they differ only in
their digits. So here a line must not look like the lines of the body either.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from liteparse import ParsedPage, TextItem

_BAND = 0.12
"""The share of a page's height, at its top and at its bottom, where running lines are looked for."""
_SAME_LINE = 4
_NUMBER = re.compile(r"\d+|^[ivx]+$")
_WORD = re.compile(r"[^\W_]+")


class _Line(NamedTuple):
    items: list[str]
    y: float
    size: float
    in_margin: bool
    shape: str
    """Its text, whatever its numbers are."""


def _lines(page: ParsedPage) -> list[_Line]:
    rows: list[tuple[float, list[TextItem]]] = []
    for item in sorted(page.text_items, key=attrgetter("y")):
        if not rows or item.y - rows[-1][0] > _SAME_LINE:
            rows.append((item.y, []))
        rows[-1][1].append(item)
    lines = []
    for number, (y, row) in enumerate(rows):
        items = [item.text for item in sorted(row, key=attrgetter("x"))]
        in_margin = (number < 3 and y < _BAND * page.height) or (
            len(rows) - number <= 3 and y > (1 - _BAND) * page.height
        )
        lines.append(_Line(items, y, row[0].height, in_margin, _NUMBER.sub("0", " ".join(items))))
    return lines


def without_running_lines(pages: Sequence[ParsedPage]) -> list[str]:
    """Each page's Markdown, less the margin's lines that recur at one height on other pages."""
    lines = list(map(_lines, pages))
    recurring = Counter((line.shape, line.y // _SAME_LINE) for page in lines for line in page if line.in_margin)
    in_body = Counter(line.shape for page in lines for line in page if not line.in_margin)
    # "Chapter 1" and "Chapter 2" recur as well, but in larger type.
    largest = 1.3 * median(line.size for page in lines for line in page)
    texts = []
    for page, found in zip(pages, lines, strict=True):
        parts = page.markdown.split("\n\n") if found else []
        for line in (line for line in found if line.in_margin):
            times = sum(recurring[line.shape, line.y // _SAME_LINE + near] for near in (-1, 0, 1))
            if times >= 2 and in_body[line.shape] < times and line.size <= largest:
                _remove(parts, line.items)
        texts.append("\n\n".join(parts))
    return texts


def _remove(parts: list[str], items: list[str]) -> None:
    """A line is a paragraph of its own, or clings to the first or last one, or is scattered over the columns."""
    if not (said := _WORD.findall(" ".join(items))):
        return
    line = r"[\W_]*+".join(said)
    prose = [at for at, part in enumerate(parts) if not part.startswith(("|", "```"))]
    ends = [(at, rf"^[\W_]*+{line}[\W_]*+$") for at in prose]
    ends += [(at, rf"^[#*\s]*+{line}\**+\s+") for at in prose if at == 0]
    ends += [(at, rf"\s\**+{line}\**+$") for at in prose if at == len(parts) - 1]
    # A page number between two columns clings to either. Taken only if nothing else could be it.
    if line.isdigit() and len(re.findall(rf"\b{line}\b", " ".join(parts))) == 1:
        ends += [(at, rf"^{line} | {line}$") for at in prose]
    for at, pattern in ends:
        if found := re.search(pattern, parts[at]):
            parts[at] = parts[at][: found.start()] + parts[at][found.end() :]
            return
    for item in items if len(items) > 1 else ():
        _remove(parts, [item])
