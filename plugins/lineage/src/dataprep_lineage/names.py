"""Dataset names: telling two spellings of one name from two versions, and finding known names in text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

_PART = r"[A-Za-z0-9_][\w.-]{0,95}"
HUB_ID = re.compile(rf"(?!.*\.\.){_PART}(/{_PART})?", re.ASCII)
HUB_LINK = re.compile(
    rf"(?:(?:huggingface|hf)\.co/|hf://)datasets/({_PART}(?:/(?!(?:viewer|blob|tree|resolve|raw)\b){_PART})?)", re.ASCII
)
_LATIN = "A-Za-zÀ-ɏ"
_ATOM = re.compile(rf"[{_LATIN}]+?(?=[vV]\d)|[{_LATIN}]+|\d+(?:\.\d+)*|\+")
_NOISE = re.compile(r"v(?=\d)|(?<=\d)\.0(?![\d.])|[^\w.]|_|(?<!\d)\.|\.(?!\d)")
_VERSION = re.compile(r" ([vV]\d+(\.\d+)*|\d\.\d|\d)(?![\w%]|[.,]\d| ?[kKMB]\b)")
_PREFIX = re.compile(rf"[{_LATIN}\d][{_LATIN}\d-]*(?<!--)\Z")
_SUFFIX = re.compile(rf"(?:[-.]?\d+|-?[{_LATIN}]+|\+){{1,9}}")
_SAME_DATASET = re.compile(r"(?i)[- ]?(train\w*|test|dev|validation|based|derived|dataset|corpus|v?1(\.0)?|\d+k)")


@dataclass(frozen=True)
class Known:
    id: str
    domain: str
    benchmark: bool


@lru_cache(1 << 16)
def key(name: str) -> str:
    """What two spellings of a name share, and two versions do not.

    >>> key("SQuAD v2.0") == key("rajpurkar/squad_v2") != key("SQuAD")
    True
    """
    return _NOISE.sub("", name.rpartition("/")[2].casefold().replace("+", "plus"))


class _Index:
    def __init__(self) -> None:
        self.ids: dict[str, Known] = {}
        self.loose: dict[str, Known] = {}
        self.exact: dict[str, Known] = {}
        self.declared: dict[str, Known] = {}
        """Also the ordinary words, for places where only a dataset's name can stand."""
        section = [""]
        for line in files(__package__).joinpath("known.txt").read_text("utf-8").splitlines():
            if line.startswith("["):
                section = line.strip("[]").split()
            elif line and not line.startswith("#"):
                self._add(line.split(" | "), section)
        self.prefixes = {name[:end] for name in self.declared for end in range(1, len(name) + 1)}

    def _add(self, names: list[str], section: list[str]) -> None:
        known = Known(names[0].replace("/-", "/"), section[0], "benchmark" in section)
        self.ids[known.id.lower()] = known
        for name in (names[0].rpartition("/")[2], *names[1:]):
            if not name.startswith("-"):
                self.declared[spelled := key(name.replace("/", " "))] = known
                (self.exact if name[0] == "=" else self.loose)[name[1:] if name[0] == "=" else spelled] = known


index = cache(_Index)


def known(name: str) -> Known | None:
    """The well-known dataset with this id, or with this name if it has no owner."""
    return index().ids.get(name.lower()) if "/" in name else index().declared.get(key(name))


def canonical(name: str) -> str:
    """The Hub id for a link, an id, a known name or a saved card's file name. Any other name stays as it is.

    >>> canonical("GSM-8K"), canonical("cards/my-org__my-set.md"), canonical("GSM8K-RFT")
    ('openai/gsm8k', 'my-org/my-set', 'GSM8K-RFT')
    """
    name = name.strip()
    if link := HUB_LINK.search(name):
        name = link[1].rstrip(".")
    elif name.endswith(".md"):
        path = name.removesuffix(".md").removesuffix("/README").split("/")
        name = path[-1].replace("__", "/", 1) if "__" in path[-1] else "/".join(path[-2:])
    return found.id if (found := known(name)) else name


def find(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and id of each known name. A variant, such as `GSM8K-RFT`, comes under its own name.

    >>> [name for _, _, name in find("math from MATH, Open Hermes 2.5 and OpenHermes 3")]
    ['hendrycks/competition_math', 'teknium/OpenHermes-2.5', 'OpenHermes 3']
    """
    names, done = index(), 0
    for first in _ATOM.finditer(text):
        if first[0].lower() not in names.prefixes or first.start() < done:
            continue
        start, atom, best = first.start(), first, None
        while (spelled := key((written := text[start : atom.end()]).replace("/", " "))) in names.prefixes or (
            atom[0] in "vV"
        ):
            phrase = " " in written and written[1:].islower() and not any(map(str.isdigit, written))
            if found := names.exact.get(written) or (None if phrase else names.loose.get(spelled)):
                best = atom.end(), found.id
            following = _ATOM.search(text, atom.end(), atom.end() + 40)
            if not following or text[atom.end() : following.start()] not in ("", " ", "-", "_", "/"):
                break
            atom = following
        if best:
            start, done, name = _whole_name(text, start, *best)
            yield start, done, name


def _whole_name(text: str, start: int, end: int, name: str) -> tuple[int, int, str]:
    before = _PREFIX.search(text, max(start - 30, 0), start) if text[start - 1 : start].strip(" _") else None
    after = _VERSION.match(text, end) or _SUFFIX.match(text, end)
    stop = after.end() if after else end
    if before or (after and not _SAME_DATASET.fullmatch(after[0])):
        start = before.start() if before else start
        name = text[start:stop]
    return start, stop, name
