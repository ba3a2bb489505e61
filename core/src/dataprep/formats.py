"""What a file format implements: cutting a file into blocks of rows, and writing rows to a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, ClassVar

import msgspec

from dataprep.errors import DataprepError, Fail
from dataprep.files import open_binary
from dataprep.options import Options
from dataprep.rows import ENCODER, Row

if TYPE_CHECKING:
    from dataprep.runfolder import RunFolder

BLOCK_BYTES = 1 << 20
MAX_ROW_BYTES = 64 << 20

Numbered = tuple[int, Row | Fail]
"""A row, or why it could not be read, with its line or row number counted from 1. A document's is 0."""


def too_large() -> Fail:
    return Fail("row_too_large", f"a row may hold at most {MAX_ROW_BYTES >> 20} MiB")


def not_utf8() -> Fail:
    return Fail("not_utf8", "the text is not UTF-8; save the file as UTF-8")


@dataclass(frozen=True)
class InputFile:
    input: str
    name: str
    """The path below its input's folder, as origins and rejects show it."""
    location: str
    format: Format

    def open(self) -> IO[bytes]:
        return open_binary(self.location)


@dataclass(frozen=True)
class Block:
    """About a megabyte of a file, in whatever form its format's `parse` reads."""

    first: int
    data: bytes


@dataclass(frozen=True)
class Rows:
    """The rows of one output file. They wait on disk, and can be read as often as a format needs."""

    jsonl: Callable[[], Iterable[bytes]]

    def batches(self) -> Iterator[list[Row]]:
        return (msgspec.json.Decoder().decode_lines(chunk) for chunk in self.jsonl() if chunk)

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())


Staging = Callable[[str], AbstractContextManager[IO[bytes]]]
"""Opens a file that gets its final name only once every output of the run is complete."""


class Format(Options):
    """Implement `read`, `write` or both. Fields are options that a spec gives beside `path`."""

    format_name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    prefixes: ClassVar[tuple[str, ...]] = ()
    """URL prefixes that name a whole dataset, which is read without being listed as files."""
    whole_files: ClassVar[bool] = False
    """Each file is one row, whose seed comes from its path."""

    def read(self, file: InputFile) -> Iterator[Numbered]:
        raise DataprepError(f"the format `{self.format_name}` cannot be read")

    def blocks(self, file: InputFile) -> Iterator[Block]:
        """Runs in the driver. Override it, with `parse`, to leave the costly part of reading to the workers."""
        data = bytearray()
        for number, row in self.read(file):
            line = b"" if isinstance(row, Fail) else ENCODER.encode((number, row))
            if not line or len(line) > MAX_ROW_BYTES:
                fail = row if isinstance(row, Fail) else too_large()
                line = ENCODER.encode((number, (fail.kind, fail.message, fail.details)))
            data += line + b"\n"
            if len(data) >= BLOCK_BYTES:
                yield Block(0, bytes(data))
                data.clear()
        if data:
            yield Block(0, bytes(data))

    def parse(self, block: Block, name: str) -> Iterable[Numbered]:
        """Runs in a worker."""
        for number, row in msgspec.json.Decoder().decode_lines(block.data):
            yield number, row if isinstance(row, dict) else Fail(row[0], row[1], **row[2])

    def provenance(self, file: InputFile) -> dict[str, Any]:
        """For a dataset that is not a file: its revision, which stands in for its content, and its licence."""
        return {}

    def check_target(self, target: str) -> None:
        """Check cheaply, during validation, that an output can be written. Raise `DataprepError` to refuse."""

    def write(self, rows: Rows, file: IO[bytes]) -> None:
        raise NotImplementedError

    def save(self, rows: Rows, target: str, stage: Staging, run: RunFolder) -> None:
        """Override it when one output is several files."""
        with stage(target) as file:
            self.write(rows, file)

    @classmethod
    def writable(cls) -> bool:
        return cls.write is not Format.write or cls.save is not Format.save
