"""Inputs: from a file, folder, glob, URL or list of them, to files that each have a format."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, ValidationInfo
from pydantic_core import core_schema

from dataprep import files
from dataprep.errors import DataprepError, Fail
from dataprep.formats import Block, Format, InputFile, Numbered
from dataprep.options import Options, base_folder
from dataprep.plugins import Plugins
from dataprep.rows import Row, digest, lookup, source_of

T = TypeVar("T")
_Base = Callable[[str], Path]
_ABOUT_THE_FOLDER = ("readme", "license", "licence", "dataset_info", "dataset_infos")


class Input(Options):
    """One input. Any other key is an option of its format."""

    model_config = ConfigDict(extra="allow")

    path: str = Field(description="A file, folder, glob or URL.")
    format: str | None = Field(None, description="By default, chosen by each file's suffix.")
    name: str | None = Field(None, description="What `origin.input` says. By default the file's or folder's name.")
    id: str | None = Field(None, description="A column that identifies a row, so that edits keep its samples.")
    column: str | None = Field(None, description="In a side input: the column that the step reads from it.")
    license: str | None = Field(None, description="Recorded with the run, for dataset cards and lineage.")
    rows: PositiveInt | None = Field(None, description="Take this many rows, at random.")
    tokens: PositiveInt | None = Field(None, description="Take about this many tokens, at random.")
    weight: PositiveFloat | None = Field(None, description="This input's share of the rows, against the others'.")


@dataclass
class Listing:
    """The files that one input turned out to be."""

    entry: Input
    name: str
    root: str
    files: list[InputFile]
    skipped: list[str] = field(default_factory=list)


def blocks_of(file: InputFile) -> Iterator[Block]:
    try:
        yield from file.format.blocks(file)
    except DataprepError:
        raise
    except Exception as error:  # Each decompressor and store has errors of its own.
        cause = str(error).replace(file.location, files.public_url(file.location)) if file.location else error
        raise DataprepError(f"cannot read {file.name}: {cause}") from None


class _Held(Format):
    format_name = "python"

    def read(self, file: InputFile) -> Iterator[Numbered]:
        for number, row in enumerate(self.__dict__["rows"], 1):
            yield number, row if isinstance(row, dict) else Fail("not_an_object", "a row must be a dict")

    def provenance(self, file: InputFile) -> dict[str, Any]:
        return {"digest": digest(self.__dict__["rows"])}


class Source:
    """The type of `input`, and of any option that takes what `input` takes."""

    def __init__(
        self,
        value: Any,
        base: _Base = lambda path: Path(),
        plugins: Plugins | None = None,
        ignore: Collection[str] = (),
    ) -> None:
        entries = [_entry(element, base) for element in (value if isinstance(value, list) else [value])]
        if not entries:
            raise ValueError("name at least one input")
        plugins = plugins or Plugins()
        self.inputs: list[Listing] = []
        for entry in entries:
            name = entry.name or posixpath.basename(files.public_url(entry.path).rstrip("/")).partition(".")[0]
            if any(name == other.name for other in self.inputs):
                name = f"{name}_{len(self.inputs) + 1}"
            self.inputs.append(_list(entry, name, plugins, ignore))
        self._tell_names_apart()

    @classmethod
    def of_rows(cls, rows: Iterable[Row]) -> Source:
        """Rows that a program already holds. Their sources are `rows:1`, `rows:2` and so on."""
        source, held = cls.__new__(cls), _Held()
        held.__dict__["rows"] = list(rows)
        source.inputs = [Listing(Input(path="rows"), "rows", "", [InputFile("rows", "rows", "", held)])]
        return source

    def _tell_names_apart(self) -> None:
        seen = Counter(file.name for file in self.files)
        clashing = [i for i in self.inputs if not files.is_url(i.root) and any(seen[f.name] > 1 for f in i.files)]
        root = posixpath.commonpath([listing.root or "/" for listing in clashing]) if clashing else ""
        for listing in clashing:
            listing.root = root
            listing.files = [
                InputFile(f.input, posixpath.relpath(f.location, root), f.location, f.format) for f in listing.files
            ]

    @property
    def files(self) -> list[InputFile]:
        return [file for listing in self.inputs for file in listing.files]

    def records(self, listing: Listing | None = None) -> Iterator[tuple[str, Row | Fail]]:
        """Each row, or why it could not be read, with its `file:line`."""
        for file in listing.files if listing else self.files:
            for block in blocks_of(file):
                for line, row in file.format.parse(block, file.name):
                    yield source_of(file.name, line), row

    def rows(self, listing: Listing | None = None) -> Iterator[tuple[str, Row]]:
        """Each row with its `file:line`. A side input must be whole, so an unreadable row ends the run."""
        for source, row in self.records(listing):
            if isinstance(row, Fail):
                raise DataprepError(f"{source}: {row}")
            yield source, row

    def values(self, column: str) -> Iterator[tuple[str, str, Any]]:
        """Input name, `file:line` and value, from each input's own `column` or else from this one."""
        return self.map(lambda row, own: lookup(row, own or column))

    def map(self, function: Callable[[Row, str | None], T]) -> Iterator[tuple[str, str, T]]:
        """As `values`, with `function` of each row and its input's own `column`. A `Fail` ends the run."""
        for listing in self.inputs:
            for source, row in self.rows(listing):
                try:
                    yield listing.name, source, function(row, listing.entry.column)
                except Fail as error:
                    raise DataprepError(f"{source}: {error.message}. Its columns are {', '.join(row)}.") from None

    def fingerprint(self) -> list[Any]:
        return [(f.name, f.format.provenance(f) or files.content_hash(f.location)) for f in self.files]

    def dump(self) -> list[dict[str, Any]]:
        return [i.entry.model_dump(exclude_none=True) | {"path": files.public_url(i.entry.path)} for i in self.inputs]

    @classmethod
    def _validate(cls, value: Any, info: ValidationInfo) -> Source:
        if isinstance(value, cls):
            return value
        context = info.context or {}
        return cls(value, partial(base_folder, info), context.get("plugins"), context.get("ignore", ()))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate, serialization=core_schema.plain_serializer_function_ser_schema(cls.dump)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        one = [{"type": "string"}, Input.model_json_schema()]
        return {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}], "x-kind": "input"}


def _entry(value: Any, base: _Base) -> Input:
    entry = Input.model_validate({"path": str(value)} if isinstance(value, str | Path) else value)
    return entry.model_copy(update={"path": files.absolute(entry.path, base(entry.path))})


def _list(entry: Input, name: str, plugins: Plugins, ignore: Collection[str]) -> Listing:
    chosen = plugins.format_named(entry.format) if entry.format else plugins.format_of_url(entry.path)
    options = entry.model_extra or {}
    if chosen and chosen.prefixes:
        return Listing(entry, name, entry.path, [InputFile(name, name, entry.path, chosen.model_validate(options))])
    try:
        root, names, folder = files.find(entry.path)
    except (OSError, ImportError) as error:
        raise ValueError(f"cannot list {files.public_url(entry.path)}: {error}") from None
    # What the run writes is no input, unless the input itself lies there.
    skip = tuple(f"{path}/" for path in ignore if not f"{entry.path}/".startswith(f"{path}/"))
    names = [n for n in names if not f"{root}/{n}/".startswith(skip)]
    if not names:
        raise ValueError(f"{files.public_url(entry.path)} {'holds no file' if folder else 'does not exist'}")
    kinds = _kinds(names, chosen, folder, plugins)
    formats: dict[type[Format], Format] = {}
    for kind in set(kinds.values()):
        others = {key for other in kinds.values() for key in other.model_fields} - set(kind.model_fields)
        formats[kind] = kind.model_validate({key: value for key, value in options.items() if key not in others})
    single = entry.path.startswith(("http://", "https://"))
    found = [InputFile(name, n, entry.path if single else f"{root}/{n}", formats[kind]) for n, kind in kinds.items()]
    return Listing(entry, name, root, found, [n for n in names if n not in kinds])


def _kinds(names: list[str], chosen: type[Format] | None, folder: bool, plugins: Plugins) -> dict[str, type[Format]]:
    """The format of each file to read. Other files in a folder are skipped, and the run lists them."""
    if chosen:
        kinds = {n: chosen for n in names if not folder or files.suffixes(n)[0] in chosen.suffixes}
    else:
        kinds = {n: kind for n in names if (kind := plugins.format_of_suffix(files.suffixes(n)[0]))}
    if not kinds:
        raise ValueError(f"cannot tell how to read {names[0]}; set `format`, for example `format: jsonl`")
    data = {n: k for n, k in kinds.items() if posixpath.basename(n).partition(".")[0].lower() not in _ABOUT_THE_FOLDER}
    documents = [n for n, kind in data.items() if kind.whole_files]
    tables = [n for n, kind in data.items() if not kind.whole_files]
    if documents and tables:
        raise ValueError(
            f"it holds both documents ({documents[0]}) and tables ({tables[0]}); "
            f"choose with `format: documents`, `format: {data[tables[0]].format_name}` or a glob"
        )
    return data if tables else {n: kind for n, kind in kinds.items() if kind.whole_files or not documents}
