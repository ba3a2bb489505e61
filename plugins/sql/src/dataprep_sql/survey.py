"""Reading a database's catalogue, and keeping it with the run."""

from __future__ import annotations

import csv
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from dataprep import DataprepError, Fail, digest, suggest
from dataprep_sql.catalog import Catalog, Table, dotted, quote
from dataprep_sql.database import Database
from dataprep_sql.engines.connection import Connection
from dataprep_sql.errors import Rejected
from dataprep_sql.reader import Reader

FORMAT = 1
SCANNED_ROWS = 1000
KEPT_VALUES = 20
VALUE_CHARS = 60


class Saved(msgspec.Struct):
    format: int
    database: str
    catalog: Catalog


def structure(reader: Reader) -> Catalog:
    """The allowed tables, with no values."""

    def read(connection: Connection) -> Catalog:
        tables = connection.tables()
        if reader.tables is not None:
            fold = str if reader.target.url else str.lower
            tables = [table for table in tables if fold(table.full_name) in map(fold, reader.tables)]
        names = {name.lower() for t in tables for name in (t.schema, t.name, *(column.name for column in t.columns))}
        return Catalog(reader.target.dialect, connection.home, tables, sorted(names & connection.keywords()))

    return reader.using(read)


def check_tables(reader: Reader) -> None:
    """Raise `ValueError` if an allowed table does not exist."""
    known = [table.full_name for table in reader.using(lambda connection: connection.tables())]
    for name in reader.tables or ():
        if name not in known and (reader.target.url or name.lower() not in map(str.lower, known)):
            raise ValueError(f"the database has no table `{name}`. {suggest(name, known)}")


def saved_catalog(reader: Reader, database: Database, run_dir: Path, refresh: bool) -> Catalog:
    """A server's catalogue is read once for a run folder. A file's is read on each run."""
    target = reader.target
    path = run_dir / "schemas" / f"{digest((target.location, database.tables, database.values))[:16]}.json"
    earlier = _load(path) if path.exists() and not refresh else None
    if earlier and target.url:
        return earlier
    catalog = structure(reader)
    if not catalog.tables:
        raise Fail("bad_database", f"{target.location} has no tables{' that `tables` lists' * bool(database.tables)}")
    for table in catalog.tables:
        _sample(table, reader, database, earlier.find(table.full_name) if earlier else None)
    if not target.url:
        _add_descriptions(catalog, Path(target.location).parent / "database_description")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not `write_whole`, which lists the folder each time, and a dataset may have thousands of databases.
    staged = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    staged.write_bytes(msgspec.json.format(msgspec.json.encode(Saved(FORMAT, target.location, catalog))))
    staged.replace(path)
    return catalog


def _load(path: Path) -> Catalog:
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=Saved)
    except msgspec.DecodeError as error:
        raise DataprepError(f"cannot read the saved schema {path}: {error}. Delete it to read it afresh.") from None
    if saved.format > FORMAT:
        raise DataprepError(f"{path} was written by a newer dataprep-sql (format {saved.format}). Upgrade.")
    return saved.catalog


def _sample(table: Table, reader: Reader, database: Database, earlier: Table | None) -> None:
    dialect, limits = reader.target.dialect, replace(reader.limits, rows=SCANNED_ROWS)
    source = dotted(table.schema and quote(table.schema, dialect), quote(table.name, dialect))
    before = {column.name: column.values for column in earlier.columns} if earlier else {}
    for column in (column for column in table.columns if database.shows_values(table.full_name, column.name)):
        name = quote(column.name, dialect)
        sql = f"SELECT {name} FROM {source} WHERE {name} IS NOT NULL LIMIT {SCANNED_ROWS}"
        # A column that is too large, too slow or closed to this account is shown without values.
        with suppress(Rejected):
            found = _literals(value for (value,) in reader.using(lambda c, sql=sql: c.fetch(sql, limits)))  # type: ignore[misc]
            # Earlier samples that are still true stay, so that new rows change no prompt.
            kept = before.get(column.name)
            column.values = kept if kept and set(kept) <= set(found) else found[:KEPT_VALUES]


def _literals(values: Iterable[Any]) -> list[str]:
    found: dict[str, None] = {}
    for value in values:
        if isinstance(value, int | float | Decimal):
            found[str(value).upper() if isinstance(value, bool) else str(value)] = None
        elif not isinstance(value, bytes | list | dict) and (text := " ".join(str(value).splitlines())):
            text = text if len(text) <= VALUE_CHARS else f"{text[:VALUE_CHARS]}…"
            found["'" + text.replace("'", "''") + "'"] = None
    return list(found)


def _add_descriptions(catalog: Catalog, folder: Path) -> None:
    """BIRD describes each table's columns in a CSV file beside the database."""
    for path in sorted(folder.glob("*.csv")):
        if not (table := catalog.find(path.stem)):
            continue
        # Some of BIRD's own files have stray bytes in another encoding.
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = csv.DictReader(file, restval="", skipinitialspace=True)
            lines.fieldnames = [name.strip().lower() for name in lines.fieldnames or ()]
            if "original_column_name" not in lines.fieldnames:
                raise Fail("bad_description", f"{path} must be comma-separated UTF-8, headed `original_column_name,…`")
            described = {line["original_column_name"].strip().lower(): line for line in lines}
        for column in (column for column in table.columns if column.name.lower() in described):
            line = described[column.name.lower()]
            parts = (line.get(key, "") for key in ("column_name", "column_description", "value_description"))
            notes = dict.fromkeys(" ".join(part.split()) for part in parts)
            column.comment = "; ".join(n for n in notes if n and n.lower() != column.name.lower()) or column.comment
