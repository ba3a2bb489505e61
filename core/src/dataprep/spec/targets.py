"""Outputs must be writable, and must not replace anything that the run reads."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from dataprep import files
from dataprep.engine.publish import earlier_shards, shard_names
from dataprep.engine.step import Step
from dataprep.errors import Problem
from dataprep.sources import Source
from dataprep.spec.document import Document
from dataprep.spec.plan import Output
from dataprep.spec.problems import Place


def problems(
    document: Document, source: Source, steps: list[Step], outputs: list[tuple[Output | None, Place]]
) -> Iterator[Problem]:
    used = {path: f"a file that step `{step.id}` reads" for step in steps for path in step.side_files}
    used |= {file.location: "an input" for file in source.files} | {document.file: "the spec"}
    taken = {_real(path): what for path, what in used.items() if path}
    for output, place in outputs:
        if not output or not output.path or (files.is_url(output.path) and output.format.prefixes):
            continue
        real = _real(output.path)
        replaced = [real] if real in taken else []
        if output.shard_rows:
            replaced += filter(shard_names(real).fullmatch, taken)
            replaced += [path for path in map(os.path.realpath, earlier_shards(output.path)) if path in taken]
        if replaced:
            name = posixpath.basename(replaced[0])
            yield place.problem(f"would replace {taken[replaced[0]]}, {name}.", "Choose another path.")
        elif fault := _remote_fault(output.path) if files.is_url(real) else _local_fault(Path(real), output):
            yield place.problem(f"cannot be written: {fault}.")
        taken[real] = "another output"


def _real(location: str) -> str:
    path = location.removeprefix("file://")
    return files.public_url(path) if files.is_url(path) else os.path.realpath(path)


def _local_fault(path: Path, output: Output) -> str | None:
    if path.exists() and not path.is_file() and output.format.suffixes:
        return f"{output.path} is not a plain file"
    folder = next(parent for parent in path.parents if parent.exists())
    return None if folder.is_dir() and os.access(folder, os.W_OK) else f"{folder} is not a folder that you may write to"


def _remote_fault(url: str) -> str | None:
    import fsspec

    try:
        system, path = fsspec.core.url_to_fs(url)
        if system.async_impl and not files.is_url(path):
            system.info(path.partition("/")[0])
    except PermissionError:
        return None  # A key may write below a prefix, and not look at the bucket.
    except FileNotFoundError:
        return "its bucket does not exist"
    except Exception as error:
        return str(error).replace(url, files.public_url(url)).rstrip(".")
    return None
