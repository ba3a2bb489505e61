"""Opening and listing files, local or behind a URL, compressed or not."""

from __future__ import annotations

import glob
import os
import posixpath
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, cast
from urllib.parse import urlsplit

import xxhash

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".xz": "xz"}


def is_url(location: str) -> bool:
    return "://" in location


def absolute(location: str, base: Path) -> str:
    return location if is_url(location) else os.path.abspath(base / os.path.expanduser(location))


def public_url(location: str) -> str:
    """A location without the password or signature that a URL may carry."""
    if not is_url(location):
        return location
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def suffixes(location: str) -> tuple[str, str | None]:
    """A file's format suffix, and its compression.

    >>> suffixes("data/A.JSONL.gz")
    ('.jsonl', 'gzip')
    """
    stem, suffix = posixpath.splitext(public_url(location).lower())
    return (posixpath.splitext(stem)[1], COMPRESSIONS[suffix]) if suffix in COMPRESSIONS else (suffix, None)


def open_binary(location: str) -> IO[bytes]:
    """Open for reading, decompressed according to the suffix."""
    compression = suffixes(location)[1]
    if not compression and not is_url(location):
        return open(location, "rb")
    import fsspec

    system, path = fsspec.core.url_to_fs(location) if is_url(location) else (fsspec.filesystem("file"), location)
    return cast("IO[bytes]", system.open(path, "rb", compression=compression))


def _visible(relative: str) -> bool:
    return not any(part.startswith((".", "~$", "__MACOSX")) for part in relative.split("/"))


def find(location: str) -> tuple[str, list[str], bool]:
    """The folder that a file, folder or glob starts from, the files below it, and whether it named a folder."""
    if location.startswith(("http://", "https://")):
        root, _, name = public_url(location).rpartition("/")
        return root, [name], False
    if is_url(location):
        import fsspec

        system, path = fsspec.core.url_to_fs(location)
        folder = system.isdir(path)
        found = system.find(path) if folder else [p for p in system.glob(path) if system.isfile(p)]
    else:
        path, folder = location, os.path.isdir(location)
        pattern = f"{glob.escape(path)}/**" if folder else path
        found = [path] if os.path.isfile(path) else filter(os.path.isfile, glob.glob(pattern, recursive=True))
    found = sorted(found)
    root = path if folder else posixpath.dirname(path)
    while (found and not found[0].startswith(root.rstrip("/") + "/")) or (not folder and _has_pattern(root, location)):
        root = posixpath.dirname(root)
    names = [file[len(root) :].lstrip("/") for file in found]
    if is_url(location):
        root = system.unstrip_protocol(root)
    return root.rstrip("/"), names if found == [path] else list(filter(_visible, names)), folder


def _has_pattern(root: str, location: str) -> bool:
    return glob.has_magic(root) and (is_url(location) or not os.path.isdir(root))


def file_stamps(model: str) -> list[tuple[str, int, int]]:
    """What stands for a revision when a model is a folder, whose weights a fine-tune may replace. Empty for a name."""
    members = sorted(Path(model).glob("*.*")) if os.path.isabs(model) else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in members]


def content_hash(location: str) -> str:
    """A hash of a file's bytes, or of the names and bytes of every file in a folder."""
    root, names, folder = find(location)
    hasher = xxhash.xxh3_128()
    for name in names:
        hasher.update(name.encode())
        path = f"{root}/{name}" if folder or not location.startswith("http") else location
        with open_binary(path) if is_url(path) else open(path, "rb") as file:
            while chunk := file.read(1 << 20):
                hasher.update(chunk)
    return hasher.hexdigest()


def compressed(file: IO[bytes], compression: str | None) -> AbstractContextManager[IO[bytes]]:
    """Wrap a file for writing. The same rows give the same bytes, so gzip's header has no name or time."""
    if compression == "gzip":
        from isal import igzip

        return cast("IO[bytes]", igzip.IGzipFile("", "wb", 3, file, mtime=0))  # type: ignore[no-untyped-call]
    if compression:
        import fsspec.compression

        return cast("IO[bytes]", fsspec.compression.compr[compression](file, mode="wb"))
    return nullcontext(file)
