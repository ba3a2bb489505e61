"""The places in a passage that may name a dataset: links, ids, known names, and words that stand where a name would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from dataprep_lineage import cues, names
from dataprep_lineage.passages import Passage

Kind = Literal["link", "linked_known", "name", "benchmark", "linked_name", "announced", "unknown"]
_LINK = re.compile(
    r"""\[(?P<label>[^\[\]]{0,200})\]\((?P<url>[^\s)]{1,500})[^)\n]{0,100}\)"""
    r"""|<a [^>]{0,200}?href=["']?(?P<href>[^\s"'>]{1,500})[^>]{0,200}>(?P<text>[^<]{0,200})</a>"""
    r"""|(?P<bare>(?:https?|hf)://[^\s<>()\[\]"'`|,]{1,500})"""
)
_ID = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]{1,40}/[A-Za-z\d][\w.-]{1,95}(?<![.-])(?![\w/])", re.ASCII)
_NAME = r"(?:[A-Z\d][\w+]*(?:[.-]\w+)*|[a-z]+[A-Z\d_][\w-]*)"
_CALLED_A_DATASET = re.compile(rf"(?<![\w-])({_NAME}(?: {_NAME}){{0,3}})[*`\"]* (?:[dD]ata ?set|[cC]orpus)\b")
_COINED = r"(?![A-Z][a-z]+-[A-Z][a-z]+\b)[A-Z][a-z]*(?:-?[A-Z\d])[\w+]+(?:[.-]\w+)*"
"""No ordinary word has a capital or a digit inside it, `Spanish-English` and its like apart."""
_COINED_NAMES = re.compile(rf"(?>({_COINED}))(?!['’]s| API)[*`\"]*(?:(?:, and|,| and) [*`\"]*)?")
_BULLET = re.compile(r"[\W\d]*")
_LOOKS_LIKE_A_NAME = re.compile(r"(?=.*[^\W\d_]{2})[^\W_][\w+./-]*(?: [A-Z\d][\w+.-]*){0,3}")
NO_NAME = re.compile(
    r"(?i)(the|this|these|that|our|an?|each|all|total|sum|overall|other|multiple|original|extended|unknown|none|here|link|paper"
    r"|github|data ?sets?|train\w*|test|valid\w*|dev|english|translated|hugging ?face|code|source|website|new|more"
    r"|readme|jsonl?|csv|tsv|html|xml|pdfs?|urls?|llms?|.*licen[sc]e)\b(?![-_])"
)


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    name: str
    kind: Kind

    def before(self, text: str) -> str:
        return text[max(self.start - 400, 0) : self.start]


def mentions(passage: Passage) -> tuple[str, list[Mention]]:
    """The passage with its links blanked, and the datasets that it names."""
    found: list[Mention] = []

    def blank_link(link: re.Match[str]) -> str:
        label = (link["label"] or link["text"] or "").strip("*`_ ")
        if named := _linked(link["url"] or link["href"] or link["bare"], label):
            found.append(Mention(*link.span(), *named))
        return _blank(link)

    def blank_id(written: re.Match[str]) -> str:
        if not (kind := _kind_of_id(written, passage)):
            return written[0]
        found.append(Mention(*written.span(), names.canonical(written[0]), kind))
        return _blank(written)

    plain = _LINK.sub(blank_link, passage.text) if "/" in passage.text else passage.text
    plain = _ID.sub(blank_id, plain) if "/" in plain else plain
    found += [Mention(start, end, name, _kind(name)) for start, end, name in names.find(plain)]
    called = _CALLED_A_DATASET.finditer(plain) if "ataset" in plain or "orpus" in plain else ()
    taken = {at for mention in found for at in range(mention.start, mention.end)}
    announced = dict(_announced(passage, plain))
    for start, end in [*(match.span(1) for match in called), *_source_cells(passage, plain), *announced.items()]:
        if _is_name(plain[start:end]) and taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            name = names.canonical(plain[start:end])
            found.append(Mention(start, end, name, _kind(name) if passage.kind == "row" else "unknown"))
    found = [replace(m, kind="announced") if m.kind == "unknown" and m.start in announced else m for m in found]
    return plain, [mention for mention in found if mention.kind == "link" or not cues.MODEL.search(mention.name)]


def _blank(found: re.Match[str]) -> str:
    return "\0" * len(found[0])


def opens(before: str) -> bool:
    """Whether nothing but numbers and signs stand before a name."""
    return not re.search(r"[^\W\d_]", before)


def _kind_of_id(written: re.Match[str], passage: Passage) -> Kind | None:
    """A slash also joins words, as in `train/test`, so an id that is not known must be set apart from the prose."""
    if names.known(written[0]):
        return "link"
    before, name = written.string[max(written.start() - 100, 0) : written.start()], written[0].partition("/")[2]
    if re.search(r"\.[a-z]+$", name):
        return None
    apart = (passage.kind in ("item", "row") and opens(before.rpartition("|")[2])) or cues.derives(before)
    return "name" if before.endswith("`") or (apart and re.search(r"[-_\d]|[a-z][A-Z]", name)) else None


def _kind(name: str) -> Kind:
    known = names.known(name)
    return ("benchmark" if known.benchmark else "name") if known else "unknown"


def _is_name(text: str) -> bool:
    return bool(_LOOKS_LIKE_A_NAME.fullmatch(text)) and not NO_NAME.match(text)


def _linked(url: str, label: str) -> tuple[str, Kind] | None:
    if names.HUB_LINK.search(url):
        return names.canonical(url), "link"
    if re.search(r"(huggingface|hf)\.co/(?!papers)|\.(png|jpe?g|svg|gif)$|^#|wikipedia\.org/wiki", url):
        return None  # A model, a space, a picture, a place in the page or a word's explanation.
    label = re.sub(r"(?i)^the | (data ?set|corpus|benchmark)$", "", label)
    page = re.search(r"(?:github\.com/[^/]+|/catalog|/datasets?)/([\w.-]+)", url)
    for text in (label, page[1] if page else ""):
        if "://" not in text and (first := next(names.find(text), None)):
            return first[2], "linked_known" if _kind(first[2]) == "name" else _kind(first[2])
    if kaggle := re.search(r"kaggle\.com/datasets/[\w-]+/([\w-]+)", url):
        return kaggle[1], "linked_known"
    return (label, "linked_name") if _is_name(label) and not (label.isalpha() and label.islower()) else None


def _announced(passage: Passage, plain: str) -> Iterator[tuple[int, int]]:
    """Where a source's name is due: after "derived from", or first in an entry of a list of sources.

    The span is empty unless a coined word stands there, as in "derived from SmSA and AdvBench".
    """
    listed = _BULLET.match(plain) if passage.kind == "item" and cues.LIST_OF_SOURCES.search(passage.lead) else None
    for cue in filter(None, [listed, *cues.DERIVED.finditer(plain)]):
        yield (at := cue.end()), at
        while name := _COINED_NAMES.match(plain, at):
            yield name.span(1)
            at = name.end()


@lru_cache(16)
def header(table: str) -> list[str]:
    return table.partition("\n")[0].strip().strip("|").split("|")


def _source_cells(passage: Passage, plain: str) -> Iterator[tuple[int, int]]:
    if passage.kind == "row":
        for title, cell in zip(header(passage.table), re.finditer(r"[^|]+", plain), strict=False):
            if cues.SOURCE_COLUMN.search(title) and (name := cell[0].strip(" \t*`")):
                start = cell.start() + cell[0].find(name)
                yield start, start + len(name)
