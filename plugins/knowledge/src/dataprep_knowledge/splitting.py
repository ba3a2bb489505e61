"""Where to cut a document.

Cuts are chosen from the top down: headings first, then blocks, lines, sentences and words. Among equals, the
hash of the following text decides. A cut therefore depends on its neighbourhood rather than on all that came
before it, and an edit moves only the cuts near it.
"""

from __future__ import annotations

import re
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from dataprep.words import sentences
from dataprep_knowledge.blocks import blocks

# How unwelcome a cut is. A cut before a heading costs its level, from 1 to 6.
_BLOCK, _LINE, _SENTENCE, _WORD, _LETTER, _AFTER_HEADING = range(7, 13)
_ITEM = re.compile(r"(?<=\n)(?=[ \t]*+(?:[-*+]|\d+[.)]) )")
_LINES = re.compile(r".*\n?").findall
_WORDS = re.compile(r"\s*\S+\s*").findall
_Span = tuple[int, int]
"""The first atom, and the one after the last."""


class Piece(NamedTuple):
    text: str
    start: int
    end: int
    headings: tuple[str, ...]


class _Atom(NamedTuple):
    """Text that is never cut."""

    start: int
    end: int
    cost: int
    headings: tuple[str, ...]
    header: str
    """What to repeat if a chunk starts here, in the middle of a table."""
    opens_block: bool


def _stretches(atoms: list[_Atom], skipped: Callable[[tuple[str, ...]], object]) -> list[_Span]:
    """Runs of sections that are all skipped, or all kept."""
    sections = pairwise([*(at for at, atom in enumerate(atoms) if not at or atom.cost < _BLOCK), len(atoms)])
    runs = (list(run) for _, run in groupby(sections, lambda span: not skipped(atoms[span[1] - 1].headings)))
    return [(run[0][0], run[-1][1]) for run in runs]


class Splitter:
    def __init__(
        self,
        max_chars: int,
        min_chars: int,
        within_tokens: Callable[[str], bool] | None = None,
        *,
        longest_sentence: int = 1,
    ) -> None:
        """A sentence of up to `longest_sentence` characters stays whole, even if it passes the limit."""
        self._longest_sentence = longest_sentence
        self._max, self._min, self._within_tokens = max_chars, min_chars, within_tokens

    def _fits(self, text: str) -> bool:
        return len(text) <= self._max and (not self._within_tokens or self._within_tokens(text))

    def split(self, text: str, skipped: Callable[[tuple[str, ...]], object] = lambda path: False) -> Iterator[Piece]:
        """Pieces within the limit that hold, in order, every character but the white space between them.

        No piece holds both a section whose heading path is `skipped` and one whose path is not.
        """
        atoms = list(self._atoms(text))
        # Markup that was removed leaves its lines behind. Between blocks, a run of them becomes one.
        blanks = [
            at
            for at, (before, atom) in enumerate(pairwise(atoms), 1)
            if atom.opens_block and text.count("\n", before.end, atom.start) > 2
        ]

        def joined(first: int, stop: int) -> str:
            within = blanks[bisect_right(blanks, first) : bisect_left(blanks, stop)]
            runs = pairwise([first, *within, stop])
            return atoms[first].header + "\n\n".join(text[atoms[a].start : atoms[b - 1].end] for a, b in runs)

        def fits(first: int, stop: int) -> bool:
            return atoms[stop - 1].end - atoms[first].start <= self._max and self._fits(joined(first, stop))

        spans: list[_Span] = []
        for first, stop in self._spans(text, atoms, fits, _stretches(atoms, skipped)):
            if spans and atoms[first].cost >= _BLOCK and fits(spans[-1][0], stop):
                first = spans.pop()[0]
            spans.append((first, stop))
        for first, stop in spans:
            sections: Counter[tuple[str, ...]] = Counter()
            for atom in atoms[first:stop]:
                sections[atom.headings] += atom.end - atom.start
            yield Piece(
                joined(first, stop), atoms[first].start, atoms[stop - 1].end, max(sections, key=sections.__getitem__)
            )

    def _spans(
        self, text: str, atoms: list[_Atom], fits: Callable[[int, int], bool], parts: list[_Span]
    ) -> Iterator[_Span]:
        starts, ends = [atom.start for atom in atoms], [atom.end for atom in atoms]
        keys = [atom.cost << 32 | zlib.crc32(text[atom.start : atom.start + 24].encode()) for atom in atoms]
        pending = parts[::-1]
        while pending:
            first, stop = pending.pop()
            # These cuts leave enough on both sides.
            low = bisect_left(ends, starts[first] + self._min, first, stop) + 1
            high = bisect_right(starts, ends[stop - 1] - self._min, first, stop)
            best = min(keys[low:high], default=_AFTER_HEADING << 32)
            if stop - first == 1 or (best >> 32 >= _BLOCK and fits(first, stop)):
                yield first, stop
                continue
            if best >> 32 == _AFTER_HEADING:
                low, high = first + 1, stop
                best = min(keys[low:high])
            # In text that repeats itself, the cut nearest the middle keeps the work from growing quadratic.
            middle = (low + high) // 2
            cut = keys.index(best, middle if best in keys[middle:high] else low)
            pending += [(cut, stop), (first, cut)]

    def _atoms(self, text: str) -> Iterator[_Atom]:
        path: list[tuple[int, str]] = []
        headings: tuple[str, ...] = ()
        heading_at: int | None = None
        for block in blocks(text):
            body, cost = text[block.start : block.end], _BLOCK if heading_at is None else _AFTER_HEADING
            if block.kind == "heading":
                subheading = heading_at is not None and block.level > path[-1][0]
                path = [*(entry for entry in path if entry[0] < block.level), (block.level, block.label)]
                headings, cost = tuple(title for _, title in path), _AFTER_HEADING if subheading else block.level
            # A paragraph is cut sooner than parted from its heading; a table or code is not.
            lead = text[heading_at : block.start] if heading_at is not None and block.kind == "prose" else ""
            heading_at = block.start if block.kind == "heading" else None
            if self._fits(lead + body):
                yield _Atom(block.start, block.end, cost, headings, "", True)
                continue
            header = block.label if block.kind == "table" and self._fits(block.label * 2) else ""
            at = block.start
            for part, part_cost in self._parts(body, _LINE, _ITEM.split if block.kind == "prose" else _LINES, lead):
                # Only a line of its own keeps its indentation.
                start = at if part_cost == _LINE else at + len(part) - len(part.lstrip())
                end, offset = at + len(part.rstrip()), at - block.start
                at += len(part)
                if part.strip():
                    in_rows = offset >= len(header) and self._fits(header + text[start:end])
                    price = cost or (_AFTER_HEADING if header and offset <= len(header) else part_cost)
                    yield _Atom(start, end, price, headings, header if in_rows else "", bool(cost))
                    cost = 0

    def _parts(
        self, text: str, cost: int, cut: Callable[[str], list[str]], lead: str = ""
    ) -> Iterator[tuple[str, int]]:
        """The text in parts that fit, each with the cost of a cut before it."""
        for part in cut(text):
            whole = len(part) <= (self._longest_sentence if cost == _SENTENCE else 1)
            if whole or self._fits((lead if cost < _WORD else "") + part.rstrip()):
                yield part, cost
            elif part.strip():
                cutters: dict[int, Callable[[str], list[str]]] = {_LINE: sentences, _SENTENCE: _WORDS}
                finer = cutters.get(cost, self._letters)
                for number, (small, small_cost) in enumerate(self._parts(part, min(cost + 1, _LETTER), finer, lead)):
                    yield small, small_cost if number else cost
            else:
                yield part, cost
            lead = ""

    def _letters(self, text: str) -> list[str]:
        size = max(1, min(len(text) // 2, self._max // 8))
        return [text[at : at + size] for at in range(0, len(text), size)]
