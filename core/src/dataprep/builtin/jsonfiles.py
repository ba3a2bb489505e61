"""JSON Lines, and JSON files that hold a list of rows."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from pydantic import Field

from dataprep import (
    BLOCK_BYTES,
    MAX_ROW_BYTES,
    Block,
    Fail,
    Format,
    InputFile,
    Numbered,
    Row,
    Rows,
    not_utf8,
    too_large,
)

_decode = msgspec.json.Decoder().decode
_DECIMALS = msgspec.json.Encoder(decimal_format="number")
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_USUAL_CAUSES = {
    rb"^\[(\s*\{|$)": "the file is a JSON list, not JSON lines; name it .json, or set `format: json`",
    rb"\}\r\{": "lines end in a carriage return alone; save the file with LF or CRLF line ends",
    rb"[:,\[]\s*-?(NaN|Infinity)\b": "NaN and Infinity are not JSON; write null",
    rb"^```": "a Markdown code fence is not JSON; delete the line",
}


class Jsonl(Format):
    """One JSON object on each line."""

    format_name = "jsonl"
    suffixes = (".jsonl", ".ndjson")

    def blocks(self, file: InputFile) -> Iterator[Block]:
        first = 1
        with file.open() as stream:
            while data := stream.read(BLOCK_BYTES):
                if first == 1 and data.startswith(_UTF16):
                    raise not_utf8()
                rest = b"" if data.endswith(b"\n") else stream.readline(MAX_ROW_BYTES + 1)
                data += rest
                while len(rest) > BLOCK_BYTES and not rest.endswith(b"\n"):
                    # The line is past the limit, or the file's last. What is left of it is not kept.
                    rest = stream.readline(MAX_ROW_BYTES)
                yield Block(first, data)
                first += data.count(b"\n") + (not data.endswith(b"\n"))

    def parse(self, block: Block, name: str) -> Iterable[Numbered]:
        rows: list[Numbered] = []
        for number, line in enumerate(io.BytesIO(block.data), block.first):
            try:
                row = _decode(line) if len(line) <= MAX_ROW_BYTES else None
            except (ValueError, RecursionError):
                row = None
            if type(row) is dict:
                rows.append((number, row))
            elif line := line.removeprefix(codecs.BOM_UTF8).strip():
                rows.append((number, _careful(line)))
        return rows

    def write(self, rows: Rows, file: IO[bytes]) -> None:
        for chunk in rows.jsonl():
            file.write(chunk)


def _careful(line: bytes) -> Row | Fail:
    """The row on a line, or what is wrong with it."""
    if len(line) > MAX_ROW_BYTES:
        return too_large()
    try:
        return _as_row(_decode(line.decode()))
    except UnicodeDecodeError:
        return not_utf8()
    except (ValueError, RecursionError) as error:
        cause = next((text for pattern, text in _USUAL_CAUSES.items() if re.search(pattern, line)), str(error))
        return Fail("bad_json", cause, text=line[:2000].decode(errors="replace"))


def _as_row(value: Any) -> Row | Fail:
    return value if isinstance(value, dict) else Fail("not_an_object", "a row must be a JSON object", value=value)


class Json(Format):
    """A list of objects, read as a stream and numbered from 1. A file of JSON lines is read as that."""

    format_name = "json"
    suffixes = (".json",)

    key: str | None = Field(None, description='Where the list is, in a file such as `{"data": [...]}`.')

    def blocks(self, file: InputFile) -> Iterator[Block]:
        with file.open() as stream:
            start = stream.readline(MAX_ROW_BYTES).removeprefix(codecs.BOM_UTF8).strip()
        is_lines = not self.key and start.startswith(b"{") and isinstance(_careful(start), dict)
        return Jsonl().blocks(file) if is_lines else super().blocks(file)

    def parse(self, block: Block, name: str) -> Iterable[Numbered]:
        return Jsonl().parse(block, name) if block.first else super().parse(block, name)

    def read(self, file: InputFile) -> Iterator[Numbered]:
        import ijson

        with file.open() as stream:
            start = stream.read(4096)
        if start.startswith(_UTF16):
            raise not_utf8()
        opening = start.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
        if opening == b"{" and not self.key:
            raise Fail("not_a_list", "the file holds an object, not a list of rows; name the list's `key`")
        number = 0
        with file.open() as stream:
            stream.read(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
            try:
                # Read as decimals, since ijson's floats come with 64-bit integers.
                for number, value in enumerate(
                    ijson.items(stream, f"{self.key}.item" if self.key else "item") if opening else (), 1
                ):
                    yield number, _as_row(_decode(_DECIMALS.encode(value)))
            except ijson.JSONError as error:
                cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
                advice = "; save the file as UTF-8" if "UTF8" in cause else ""
                raise Fail("bad_json", f"after row {number}, {cause.splitlines()[0].rstrip('.')}{advice}") from None
        if opening and not number and (self.key or opening != b"["):
            raise Fail("not_a_list", f"the file has no list of rows{f' under `{self.key}`' if self.key else ''}")

    def write(self, rows: Rows, file: IO[bytes]) -> None:
        separator = b"\n"
        file.write(b"[")
        for chunk in filter(None, rows.jsonl()):
            file.write(separator + chunk[:-1].replace(b"\n", b",\n"))
            separator = b",\n"
        file.write(b"\n]\n")
