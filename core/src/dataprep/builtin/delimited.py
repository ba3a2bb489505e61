"""CSV and TSV, as programs write them and as spreadsheets save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import IO, Any, ClassVar

from pydantic import Field, PositiveInt

from dataprep import MAX_ROW_BYTES, Fail, Format, InputFile, Numbered, Rows, not_utf8, to_json

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
_HEADER_HINT = "if a title stands above the column names, set `header` to their line"


class Csv(Format):
    """A line of column names, then rows. Every value is read as text, so `007` stays `007`."""

    format_name = "csv"
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)
    separators: ClassVar[str] = ",;\t|"

    delimiter: str | None = Field(
        None, min_length=1, max_length=1, description="By default the one that splits the column names most."
    )
    header: PositiveInt = Field(1, description="The line of the column names.")
    quoted: bool = Field(True, description="False to read quotation marks as ordinary text.")
    encoding: str = Field("utf-8-sig", description="For reading, such as `cp1252` or `utf-16`.")
    spreadsheet: bool = Field(True, description="Write `'` before text that a spreadsheet would run as a formula.")
    bom: bool = Field(False, description="Start the output with the mark by which Excel recognises UTF-8.")

    def read(self, file: InputFile) -> Iterator[Numbered]:
        csv.field_size_limit(MAX_ROW_BYTES)
        try:
            with io.TextIOWrapper(file.open(), self.encoding, newline="") as text:
                yield from self._rows(text)
        except UnicodeError:
            raise not_utf8() from None
        except LookupError as error:
            raise Fail("bad_encoding", str(error)) from None

    def _records(self, text: IO[str]) -> Iterator[tuple[int, list[str] | Fail]]:
        lines = enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1)
        start, first = next(((n, line) for n, line in lines if n >= self.header and line.strip(",;\t\r\n ")), (0, ""))
        if "\0" in first:
            raise not_utf8()
        delimiter, rest = self.delimiter, (line for _, line in lines)
        if declared := re.fullmatch(r"sep=(.)\s*", first):
            delimiter, start, first = declared[1], start + 1, next(rest, "")
        delimiter = delimiter or max(self.separators, key=re.sub('"[^"]*"', "", first).count)
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        # Typed by hand, a file has a space after every separator, as its column names show.
        spaced = 0 < first.count(delimiter) == first.count(f"{delimiter} ")
        dialect: Any = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": spaced, "strict": True}
        reader = csv.reader(itertools.chain([first], rest), **dialect)
        while True:
            line = start + reader.line_num
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                fail = Fail("bad_csv", f"line {line}: {error}; if quotation marks are text here, set `quoted: false`")
                if start + reader.line_num > line + 1:
                    # An open quotation swallowed the lines after it, so no later row can be trusted.
                    raise fail from None
                yield line, fail
            else:
                if any(map(str.strip, cells)):
                    yield line, cells

    def _rows(self, text: IO[str]) -> Iterator[Numbered]:
        records = self._records(text)
        header_line, header = next(records, (0, []))
        if isinstance(header, Fail):
            raise header
        names = [name.strip() for name in header]
        if len(names) > 1 and not names[0] and all(names[1:]):
            names[0] = "index"  # As pandas and R write their row labels.
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise Fail("bad_header", f"line {header_line} names two columns `{twice[0]}`")
        unnamed, needed = "" in names, max((n for n, name in enumerate(names, 1) if name), default=0)
        for line, cells in records:
            if isinstance(cells, Fail):
                yield line, cells
            elif len(cells) < needed or any(cells[len(names) :]):
                counts = f"it has {len(cells)} values, and line {header_line} has {len(names)} column names"
                yield (
                    line,
                    Fail("bad_csv", f"{counts}; {_HEADER_HINT}" if len(cells) > len(names) else counts, values=cells),
                )
            elif unnamed and any(cell and not name for name, cell in zip(names, cells, strict=False)):
                raise Fail(
                    "bad_header", f"line {line} has a value that line {header_line} does not name; {_HEADER_HINT}"
                )
            else:
                row = dict(zip(names, cells, strict=False))
                row.pop("", None)
                yield line, row

    def write(self, rows: Rows, file: IO[bytes]) -> None:
        names = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        text = io.TextIOWrapper(file, "utf-8-sig" if self.bom else "utf-8", newline="")
        writer = csv.writer(text, delimiter=self.delimiter or self.separators[0])
        writer.writerows([list(map(self._cell, names))] if names else [])
        for batch in rows.batches():
            columns = [[self._cell(row.get(name)) for row in batch] for name in names]
            writer.writerows(zip(*columns, strict=True))
        text.detach()

    def _cell(self, value: Any) -> str:
        if type(value) is int:
            return str(value)
        if not isinstance(value, str):
            return "" if value is None else to_json(value)
        return f"'{value}" if self.spreadsheet and _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


class Tsv(Csv):
    """As `csv`, with tabs."""

    format_name = "tsv"
    suffixes = (".tsv",)
    separators = "\t"
