"""SQLite: a file, or a script that is loaded into memory."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import groupby
from operator import itemgetter, methodcaller
from pathlib import Path

from dataprep import Fail
from dataprep_sql.catalog import Column, ForeignKey, Table
from dataprep_sql.engines import watchdog
from dataprep_sql.engines.connection import Connection, Limits
from dataprep_sql.errors import Rejected
from dataprep_sql.results import Rows
from dataprep_sql.targets import Target, is_script

SCRIPT_SECONDS = 60
_QUERY_FAULTS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_AUTH)
_COMMENTED = re.compile(r"""^\s*["`\[]?(\w+)[^\n']*?--[ \t]*([^\r\n]*\S)""", re.MULTILINE)


class Sqlite(Connection):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        path = Path(target.location)
        try:
            uri = ":memory:" if is_script(target.location) else f"{path.as_uri()}?mode=ro"
            self.raw = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            # ATTACH and VACUUM INTO would create files, even from a read-only connection.
            self.raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            if is_script(target.location):
                with watchdog.limit(SCRIPT_SECONDS, self.raw.interrupt):
                    self.raw.executescript(path.read_text("utf-8-sig"))
            self.raw.executescript("PRAGMA query_only = ON; SELECT count(*) FROM sqlite_master")
        except UnicodeDecodeError:
            raise Fail("bad_database", f"{path} is not UTF-8; save it as UTF-8") from None
        except (sqlite3.Error, ValueError) as error:
            raise Fail("bad_database", f"cannot open {path}: {error}") from None
        # Some of Spider's databases hold text that is not UTF-8.
        self.raw.text_factory = methodcaller("decode", "utf-8", "backslashreplace")

    def fetch(self, sql: str, limits: Limits) -> Rows:
        cursor = self.raw.cursor()
        self.raw.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(max(limits.size, 1 << 20), 1 << 30))
        try:
            with watchdog.limit(limits.seconds, self.raw.interrupt):
                return limits.take(cursor.execute(sql))
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code == sqlite3.SQLITE_INTERRUPT:
                raise limits.timed_out() from None
            if code == sqlite3.SQLITE_TOOBIG:
                raise limits.too_large() from None
            if code in _QUERY_FAULTS:
                raise Rejected("sql_error", str(error)) from None
            raise Fail("bad_database", f"{self.target.location}: {error}") from None
        finally:
            cursor.close()

    def tables(self) -> list[Table]:
        return list(self._tables())

    def _tables(self) -> Iterator[Table]:
        """Read here, since SQLAlchemy changes declared types, drops comments and stops at a broken view."""
        listed = """SELECT name, sql FROM sqlite_master JOIN pragma_table_list AS list USING (name)
            WHERE list.type <> 'shadow' AND sqlite_master.type <> 'trigger' AND substr(name, 1, 7) <> 'sqlite_'
            ORDER BY name"""
        described = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        linked = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
        for name, source in self.raw.execute(listed).fetchall():
            with suppress(sqlite3.OperationalError):
                columns = self.raw.execute(described, [name]).fetchall()
                links = [list(rows) for _, rows in groupby(self.raw.execute(linked, [name]), itemgetter(0))]
                comments = dict(_COMMENTED.findall(source))
                yield Table(
                    name,
                    [Column(column, kind, comments.get(column, "")) for column, kind, _ in columns],
                    [column for column, _, place in sorted(columns, key=itemgetter(2)) if place],
                    [ForeignKey([r[2] for r in rows], rows[0][1], [r[3] for r in rows if r[3]]) for rows in links],
                    comments.get("CREATE", ""),
                )

    def keywords(self) -> Set[str]:
        from sqlalchemy.dialects.sqlite.base import SQLiteIdentifierPreparer

        return SQLiteIdentifierPreparer.reserved_words
