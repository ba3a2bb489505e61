"""The `text.blocklist` step."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from dataprep import Check, Context, DataprepError, Drop, Fail, Reads, Row, SideFile
from dataprep.chat import text_of
from dataprep_text.scripts import UNSPACED

if TYPE_CHECKING:
    import regex
    from ahocorasick_rs import AhoCorasick

PATTERN_SECONDS = 5


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _host(address: str) -> str:
    return (urlsplit(address if "//" in address else f"//{address}").hostname or "").strip("*.")


class Blocklist(Check):
    """Drop rows that have a listed word or phrase, match a pattern, or come from a listed domain.

    Words match whole and without case, so `ass` does not block `class`. In scripts without spaces they match anywhere.
    """

    column: Reads = Field("text", description="A text or a chat; with `match: domains`, a URL.")
    words: list[str] = Field([], description="Words and phrases, or with `match: domains`, domains.")
    file: SideFile | None = Field(None, description="More of them, one a line. `# ` starts a comment line.")
    patterns: list[str] = Field([], description="Regular expressions. Start one with `(?i)` to ignore case.")
    match: Literal["words", "domains"] = Field("words", description="A domain blocks its subdomains too.")
    max_matches: int = Field(0, ge=0, description="How many matches a row may have and stay.")

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        if not (self.words or self.file or self.patterns):
            raise ValueError("give `words`, `file` or `patterns`")
        return self

    def preflight(self) -> None:
        if not (self._patterns + self._entries):
            raise DataprepError("the list is empty")
        if self.match == "domains" and (spaced := next((entry for entry in self._entries if " " in entry), None)):
            raise DataprepError(f"`{spaced}` is no domain. Put one on each line, and nothing else")

    @cached_property
    def _entries(self) -> list[str]:
        try:
            lines = self.file.read_text("utf-8-sig").splitlines() if self.file else []
        except (OSError, UnicodeDecodeError) as error:
            raise DataprepError(f"cannot read {self.file} as UTF-8 text: {error}") from None
        entries = map(_folded, chain(self.words, (line for line in lines if not line.startswith("# "))))
        return [entry for entry in dict.fromkeys(map(_host, entries) if self.match == "domains" else entries) if entry]

    @cached_property
    def _patterns(self) -> list[regex.Pattern[str]]:
        import regex

        try:
            return [regex.compile(pattern) for pattern in self.patterns]
        except regex.error as error:
            raise DataprepError(f"`{error.pattern!s}` is no regular expression: {error}") from None

    @cached_property
    def _domains(self) -> frozenset[str]:
        return frozenset(self._entries)

    @cached_property
    def _searchers(self) -> tuple[AhoCorasick, regex.Pattern[str], regex.Pattern[str]]:
        """One for every entry at once, and those that refuse a start and an end inside a word."""
        import regex
        from ahocorasick_rs import AhoCorasick

        letter = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
        inside = rf"(?V1)(?<={letter})(?={letter})"
        # Korean writes its particles onto the word before.
        return AhoCorasick(self._entries), regex.compile(inside), regex.compile(rf"{inside}(?!\p{{Hangul}})")

    def _words_in(self, text: str) -> Iterator[tuple[str, str]]:
        (searcher, bad_start, bad_end), text = self._searchers, _folded(text)
        for entry, start, end in searcher.find_matches_as_indexes(text, overlapping=True):
            if not (bad_start.match(text, start) or bad_end.match(text, end)):
                yield "blocked_word", self._entries[entry]

    def _matches(self, text: str) -> Iterator[tuple[str, str]]:
        if self.match == "domains":
            labels = _host(text.strip()).split(".")
            domains = (".".join(labels[first:]) for first in range(len(labels)))
            yield from (("blocked_domain", domain) for domain in domains if domain in self._domains)
        elif self._entries:
            yield from self._words_in(text)
        for pattern in self._patterns:
            try:
                yield from (
                    ("blocked_pattern", found[0][:200]) for found in pattern.finditer(text, timeout=PATTERN_SECONDS)
                )
            except TimeoutError:
                raise Fail("timeout", f"`{pattern.pattern}` took over {PATTERN_SECONDS} s on this row") from None

    def check(self, row: Row, ctx: Context) -> Drop | None:
        for reason, found in islice(self._matches(text_of(row[self.column])), self.max_matches, None):
            return Drop(reason, found=found)
        return None
