"""Following columns from the input through every step, without running any."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from dataprep.engine.step import Step
from dataprep.errors import Fail, Problem, suggest
from dataprep.options import Location, Role, leaves
from dataprep.rows import Row, json_type, lookup, path_parts
from dataprep.sources import Source, blocks_of
from dataprep.spec.comparisons import compared_as_numbers, tested_for_truth
from dataprep.spec.problems import Place
from dataprep.templates import Expression

QUICK_BYTES = 1
"""One block of each input is usually enough."""
DEEP_BYTES = 128 << 20
"""How much of each input is read before a column is called missing."""
_FROM_OTHER_LANGUAGES = {
    "len": "For a length, write `text | length`.",
    "float": "For a number, write `score | float`.",
    "int": "For a whole number, write `score | int`.",
    "null": "For a null, write `none`.",
}


@dataclass
class Columns:
    """The columns at one point of a spec. Those still as the input gave them have the types seen in it."""

    types: dict[str, set[str] | None] | None
    """None if they cannot be known."""
    paths: set[str] = field(default_factory=set)
    """The paths into columns that the spec reads and the input has."""
    flags: dict[str, str] = field(default_factory=dict)
    """The input's columns that hold truth values as text, each with its text for true."""

    def through(self, step: Step, place: Place, problems: list[Problem]) -> Columns:
        if self.types is None:
            return self
        operator, types = step.operator, self.types
        texts = operator.named(Role.READS_TEXT)
        reads = [*operator.named(Role.READS).items(), *texts.items(), *operator.template_reads()]
        reads += [(("when",), name) for name in sorted(step.when.required - {"origin"})] if step.when else []
        for at, path in reads:
            problems += self._read(path, place, at, text=at in texts)
        problems += self._text_as_values(step, place)
        for at, name in operator.named(Role.WRITES).items():
            if name in types and not step.overwrite:
                hint = "Choose another name, or set `overwrite: true`."
                problems.append(place.problem(f"writes `{name}`, which the rows already have.", hint, at=at))
        try:
            kept = operator.columns_kept(list(types))
        except ValueError as error:
            problems.append(place.problem(f"cannot work: {error}.", f"The columns are {', '.join(types)}."))
            kept = None
        if kept is None:
            return Columns(None)
        written = dict.fromkeys([*operator.named(Role.WRITES, Role.REWRITES).values(), *operator.columns_changed(kept)])
        return Columns({name: types.get(name) for name in kept} | written, self.paths, self.flags)

    def _text_as_values(self, step: Step, place: Place) -> Iterator[Problem]:
        texts = {name for name, seen in (self.types or {}).items() if seen == {"text"}}
        for at, _, value in [*leaves(step.operator), (("when",), None, step.when)]:
            if isinstance(value, Expression):
                misread = compared_as_numbers(value)
                if at[-1] in ("where", "when"):
                    misread |= self.flags.keys() & tested_for_truth(value.parse())
                for name in sorted(misread & texts):
                    reading = f"lower == '{self.flags[name]}'" if name in self.flags else "float"
                    message = f"reads `{name}` as a number or truth value, but the input has text there."
                    yield place.problem(message, f"Write `{name} | {reading}`.", at=at)

    def _read(self, path: str, place: Place, at: Location, *, text: bool) -> list[Problem]:
        types = self.types or {}
        root = path if path in types else str(path_parts(path)[0])
        if root not in types:
            message = f"reads `{root}`, which no earlier step or input provides."
            return [place.problem(message, _FROM_OTHER_LANGUAGES.get(root) or suggest(root, types), at=at)]
        seen = types[root]
        if seen and root != path and path not in self.paths:
            return [place.problem(f"reads `{path}`, but no `{root}` in the input has that part.", at=at)]
        if seen and root == path and text and "text" not in seen:
            return [
                place.problem(f"reads `{path}` as text, but the input has {' or '.join(sorted(seen))} there.", at=at)
            ]
        return []


def input_columns(source: Source, steps: list[Step], most_bytes: int) -> Columns:
    wanted = {
        p for s in steps for p in s.operator.named(Role.READS, Role.READS_TEXT).values() if len(path_parts(p)) > 1
    }
    types: dict[str, set[str]] = {}
    paths: set[str] = set()
    spellings: dict[str, set[str]] = {}
    rows = 0
    for listing in source.inputs:
        left, formats = most_bytes, set()
        for file in listing.files:
            kind = file.name.rpartition(".")[2]
            for block in blocks_of(file) if left > 0 or kind not in formats else ():
                for _, row in file.format.parse(block, file.name):
                    if not isinstance(row, Fail):
                        rows += 1
                        for name, value in row.items():
                            types.setdefault(name, set()).add(json_type(type(value)))
                            if isinstance(value, str) and len(seen := spellings.setdefault(name, set())) < 4:
                                seen.add(value[:6].lower())
                        paths.update(path for path in wanted - paths if _has(row, path))
                formats.add(kind)
                if (left := left - len(block.data)) <= 0:
                    break
    pairs = ("false", "true"), ("0", "1")
    flags = {name: yes for name, seen in spellings.items() for no, yes in pairs if {no} <= seen <= {no, yes, ""}}
    return Columns({name: seen - {"null"} for name, seen in types.items()} if rows else None, paths, flags)


def _has(row: Row, path: str) -> bool:
    try:
        lookup(row, path)
    except Fail:
        return False
    return True
