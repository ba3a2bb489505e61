"""Outputs must be writable, and must not replace anything that the run reads."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from dataprep import files
from dataprep.engine.publish import earlier_shards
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
    taken = {os.path.realpath(path): what for path, what in used.items() if path}
    for output, place in outputs:
        if not output or not output.path or files.is_url(output.path):
            continue
        real = Path(os.path.realpath(output.path))
        replaced = [real, *map(Path.resolve, earlier_shards(output.path) if output.shard_rows else ())]
        folder = next(parent for parent in real.parents if parent.exists())
        if clash := next((path for path in replaced if str(path) in taken), None):
            yield place.problem(f"would replace {taken[str(clash)]}, {clash.name}.", "Choose another path.")
        elif real.exists() and not real.is_file() and output.format.suffixes:
            yield place.problem(f"names {output.path}, which is not a plain file.")
        elif not folder.is_dir() or not os.access(folder, os.W_OK):
            yield place.problem(f"cannot be written: {folder} is not a folder that you may write to.")
        taken[str(real)] = "another output"
