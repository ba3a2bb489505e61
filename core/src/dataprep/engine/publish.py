"""Writing outputs, each under its final name only when all of them are complete."""

from __future__ import annotations

import json
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from dataprep import files
from dataprep.errors import DataprepError
from dataprep.formats import Rows


class Publication:
    """Files written beside their targets, renamed together on success and deleted on failure."""

    def __init__(self) -> None:
        self._staged: dict[str, Path] = {}
        self.obsolete: list[Path] = []

    @contextmanager
    def stage(self, target: str) -> Iterator[IO[bytes]]:
        if files.is_url(target):
            handle, name = tempfile.mkstemp(prefix="dataprep-")
            os.close(handle)
            path = Path(name)
        else:
            # A link is followed, so that the file it points to is the one replaced.
            real = Path(target).resolve()
            target, path = str(real), real.with_name(f".{real.name}.{os.getpid()}-{threading.get_native_id()}.writing")
            path.parent.mkdir(parents=True, exist_ok=True)
            _delete_abandoned(real)
        self._staged[target] = path
        with path.open("wb") as raw, files.compressed(raw, files.suffixes(target)[1]) as file:
            yield file
        with path.open("rb") as written:
            os.fsync(written.fileno())

    def update_json(self, target: str, entries: dict[str, Any]) -> None:
        """Add entries to a JSON object in a file, which other outputs and the user may also have added to."""
        staged = self._staged.get(target if files.is_url(target) else str(Path(target).resolve()))
        try:
            with files.open_binary(str(staged or target)) as file:
                entries = json.load(file) | entries
        except FileNotFoundError:
            pass
        except (ValueError, TypeError) as error:
            raise DataprepError(f"{target} is not a JSON object: {error}") from None
        with self.stage(target) as file:
            file.write(json.dumps(entries, indent=2, ensure_ascii=False).encode() + b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._commit()
        finally:
            for path in self._staged.values():
                path.unlink(missing_ok=True)

    def _commit(self) -> None:
        for target, path in self._staged.items():
            if files.is_url(target):
                import fsspec

                system, remote = fsspec.core.url_to_fs(target)
                # Object stores, fsspec's async kinds, need no folders, and would create a misspelt bucket.
                if not system.async_impl:
                    system.makedirs(system._parent(remote), exist_ok=True)
                system.put_file(str(path), remote)
            else:
                path.replace(target)
        for path in self.obsolete:
            if str(path.resolve()) not in self._staged:
                path.unlink()


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a crash leaves the old one."""
    with Publication() as publication, publication.stage(str(path)) as file:
        file.writelines(chunks)


def _delete_abandoned(target: Path) -> None:
    """Remove what a killed run was writing."""
    for path in target.parent.glob(".*.writing"):
        name, _, writer = path.name.removesuffix(".writing").rpartition(".")
        if name == f".{target.name}" and (pid := writer.partition("-")[0]).isdigit():
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                path.unlink(missing_ok=True)
            except PermissionError:
                continue


def _split_name(target: str) -> tuple[str, str]:
    found = re.search(r"\.\w+(\.(gz|zstd?|bz2|xz))?$", target, re.IGNORECASE)
    return (target[: found.start()], found[0]) if found else (target, "")


def shards(target: str, chunks: Sequence[tuple[int, Callable[[], bytes]]], size: int) -> Iterator[tuple[str, Rows]]:
    """Cut chunks of JSONL, each given with its number of rows, into files of `size` rows."""
    stem, suffix = _split_name(target)
    total = sum(count for count, _ in chunks)

    def between(low: int, high: int) -> Iterable[bytes]:
        start = 0
        for count, read in chunks:
            if count and start < high and start + count > low:
                yield b"\n".join(read().split(b"\n")[max(low - start, 0) : min(high - start, count)]) + b"\n"
            start += count

    for number, low in enumerate(range(0, total or 1, size)):
        yield f"{stem}-{number:05d}{suffix}", Rows(lambda low=low: between(low, low + size))  # type: ignore[misc]


def shard_names(target: str) -> re.Pattern[str]:
    stem, suffix = _split_name(target)
    return re.compile(rf"{re.escape(stem)}-\d{{5}}{re.escape(suffix)}")


def earlier_shards(target: str) -> list[Path]:
    pattern, folder = shard_names(target), Path(target).parent
    return [path for path in folder.iterdir() if pattern.fullmatch(str(path))] if folder.is_dir() else []
