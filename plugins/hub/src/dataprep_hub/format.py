"""The format's options."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from dataprep import DataprepError, Format, InputFile, Numbered, Rows, RunFolder, Staging
from dataprep_hub.address import PREFIX, Address
from dataprep_hub.card import card
from dataprep_hub.reading import Split
from dataprep_hub.writing import SPLIT_NAME, SPLIT_RULE, push, refuse_foreign, write_splits


@contextmanager
def _plainly(subject: str) -> Iterator[None]:
    """`datasets` and the Hub's client raise errors of many families."""
    try:
        yield
    except DataprepError:
        raise
    except Exception as error:
        raise DataprepError(f"{subject}: {' '.join(str(error).split())}") from None


class Hub(Format):
    """A dataset at `hf://datasets/OWNER/NAME`, or with `format: hub` a folder laid out as one."""

    format_name = "hub"
    prefixes = (PREFIX,)

    split: str | None = Field(None, description="By default `train` or, when reading, the only one.")
    config: str | None = Field(None, description="The dataset's configuration, also called its subset.")
    revision: str | None = Field(None, description="Reading: a branch, tag or commit. By default the latest.")
    split_by: str | None = Field(None, description="Writing: a column that names each row's split.")
    license: str | None = Field(None, description="Writing: the new dataset's licence, such as `cc-by-4.0`.")
    private: bool = Field(True, description="Writing: push only to a private dataset.")

    @cached_property
    def _splits(self) -> dict[str, Split]:
        """Looked up once, so that a run reads the commit that it records."""
        return {}

    def _opened(self, file: InputFile) -> Split:
        if file.location not in self._splits:
            with _plainly(f"cannot read {file.location}"):
                self._splits[file.location] = Split(file.location, self.config, self.split, self.revision)
        return self._splits[file.location]

    def read(self, file: InputFile) -> Iterator[Numbered]:
        with _plainly(f"cannot read {file.location}"):
            yield from enumerate(self._opened(file).rows(), 1)

    def provenance(self, file: InputFile) -> dict[str, Any]:
        return self._opened(file).about

    def check_target(self, target: str) -> None:
        address = Address.of(target)
        if self.split and (self.split_by or not re.fullmatch(SPLIT_NAME, self.split)):
            raise DataprepError(f"give either `split_by` or a `split`, and in its name {SPLIT_RULE}.")
        if self.revision or (address and (address.revision or address.files)):
            raise DataprepError("an output is a whole dataset, with no revision or file name.")
        if address:
            from huggingface_hub import get_token

            if not get_token():
                raise DataprepError("pushing needs a token. Set HF_TOKEN, or run `hf auth login`.")
        elif Path(target).is_file():
            raise DataprepError(f"{target} is a file, and this format writes a folder.")
        else:
            readme, splits = Path(target, "README.md"), Path(target).glob("data/*.parquet")
            names = [f"data/{path.name}" for path in splits]
            refuse_foreign(target, readme if readme.exists() else None, names, self.config or "default")

    def save(self, rows: Rows, target: str, stage: Staging, run: RunFolder) -> None:
        with tempfile.TemporaryDirectory(dir=run.path) as scratch:
            folder = Path(scratch)
            splits = write_splits(rows, folder, self.split or "train", self.split_by)
            (folder / "README.md").write_text(card(run, splits, self.config or "default", self.license), "utf-8")
            if address := Address.of(target):
                with _plainly("the push failed"):
                    push(folder, address.repo, self.config or "default", self.private)
                return
            for path in folder.rglob("*.*"):
                with path.open("rb") as source, stage(f"{target}/{path.relative_to(folder)}") as file:
                    shutil.copyfileobj(source, file)
