"""Sealed partitions on disk, each one file named by the key of all that made it."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import xxhash

from dataprep.engine.journal import Tally


@dataclass
class Sealed:
    tallies: dict[str, Tally]
    sections: dict[str, bytes]


class _Header(msgspec.Struct):
    tallies: dict[str, Tally]
    sizes: dict[str, int]
    digest: str


@dataclass(frozen=True)
class Stored:
    path: Path
    spans: dict[str, tuple[int, int]]
    digest: str

    def read(self, section: str) -> bytes:
        start, size = self.spans[section]
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def lines(self, section: str) -> list[bytes]:
        """With their ends. This is several times quicker than `bytes.split`."""
        return io.BytesIO(self.read(section)).readlines()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, sealed: Sealed) -> tuple[Stored, dict[str, Tally]]:
        """Under a passing name. Only the driver calls `keep`, so a worker that outlives it can replace nothing."""
        hasher = xxhash.xxh3_128()
        for data in sealed.sections.values():
            hasher.update(data)
        header = _Header(
            sealed.tallies, {name: len(data) for name, data in sealed.sections.items()}, hasher.hexdigest()
        )
        line = msgspec.json.encode(header) + b"\n"
        path = self.folder / f"{os.urandom(16).hex()}.writing"
        with path.open("wb") as file:
            file.writelines([line, *sealed.sections.values()])
        return _stored(path, header, len(line)), sealed.tallies

    def keep(self, key: str, written: Stored, *, reusable: bool) -> Stored:
        return replace(written, path=written.path.replace(self.folder / f"{key}.{'done' if reusable else 'once'}"))

    def get(self, key: str) -> tuple[Stored, dict[str, Tally]] | None:
        """A finished partition, unless it is missing or damaged."""
        path = self.folder / f"{key}.done"
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError), path.open("rb") as file:
            line = file.readline()
            header = msgspec.json.decode(line, type=_Header)
            if xxhash.xxh3_128_hexdigest(file.read()) == header.digest:
                return _stored(path, header, len(line)), header.tallies
        return None

    def prune(self, keep: Collection[Path] | None) -> None:
        """Delete what no rerun can use and, given `keep`, every other partition too."""
        for path in self.folder.iterdir():
            if path.is_file() and (path.suffix != ".done" or (keep is not None and path not in keep)):
                path.unlink()


def _stored(path: Path, header: _Header, start: int) -> Stored:
    spans = {}
    for name, size in header.sizes.items():
        spans[name] = start, size
        start += size
    return Stored(path, spans, header.digest)
