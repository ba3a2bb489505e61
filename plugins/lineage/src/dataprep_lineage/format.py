"""A lineage graph as a spec's input or output."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from dataprep import Format, InputFile, Numbered, Rows, RunFolder, Staging


class Lineage(Format):
    """A lineage graph. It is written from the rows of `lineage.trace` or `lineage.sources`, and read as a row for
    each dataset, with its edges and figures.
    """

    format_name = "lineage"

    also: list[Literal["html", "graphml", "mmd"]] = Field([], description="Exports to write beside the graph.")

    def read(self, file: InputFile) -> Iterator[Numbered]:
        from dataprep_lineage.graph import decode
        from dataprep_lineage.review import Review, beside
        from dataprep_lineage.rows import to_rows
        from dataprep_lineage.settle import settle
        from dataprep_lineage.structure import Structure

        with file.open() as stream:
            graph = decode(stream.read(), file.name)
        if "://" not in file.location:
            Review(beside(Path(file.location))).apply(graph)
        settle(graph)
        figures = Structure(graph).table
        return enumerate((row | figures[row["id"]] for row in to_rows(graph)), 1)

    def save(self, rows: Rows, target: str, stage: Staging, run: RunFolder) -> None:
        from dataprep_lineage.export import WRITERS
        from dataprep_lineage.rows import from_rows
        from dataprep_lineage.settle import settle

        graph = from_rows((f"row {number}", row) for number, row in enumerate(rows, 1))
        settle(graph)
        stem = re.sub(r"\.json(\.\w+)?$", "", target)
        for kind, path in [("json", target), *((kind, f"{stem}.{kind}") for kind in self.also)]:
            with stage(path) as file:
                file.write(WRITERS[kind](graph))
