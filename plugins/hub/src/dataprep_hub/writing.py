"""A Parquet file for each split, and pushing a folder of them."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from dataprep import DataprepError, Plugins, Rows
from dataprep_hub.card import MARK

SPLIT_NAME = r"(?!all$)\w+"
SPLIT_RULE = "use letters, digits and `_`, and not `all`"
MOST_SPLITS = 100


def write_splits(rows: Rows, folder: Path, split: str, column: str | None) -> dict[str, int]:
    """Write `data/SPLIT.parquet`, and count the rows of each. All rows are written first, for one schema."""
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    (folder / "data").mkdir()
    with (whole := folder / "rows").open("wb") as file:
        Plugins().format_named("parquet")().write(rows, file)
    counts: Counter[str] = Counter()
    with ExitStack() as files:
        table, writers = files.enter_context(pq.ParquetFile(whole)), dict[str, Any]()
        if not table.metadata.num_rows:
            raise DataprepError("there are no rows, and `datasets` cannot load an empty dataset.")
        if column and column not in table.schema_arrow.names:
            raise DataprepError(f"the rows have no `{column}` to split by.")
        if not column:
            counts[split] = table.metadata.num_rows
        for group in map(table.read_row_group, range(table.num_row_groups) if column else ()):
            for name in group[column].unique().to_pylist():
                if not (isinstance(name, str) and re.fullmatch(SPLIT_NAME, name)):
                    raise DataprepError(f"{name!r:.60} in `{column}` is no split name: {SPLIT_RULE}.")
                if name not in writers:
                    if len(writers) == MOST_SPLITS:
                        raise DataprepError(f"`{column}` has more than {MOST_SPLITS} values to split by.")
                    writer = pq.ParquetWriter(folder / f"data/{name}.parquet", group.schema, compression="zstd")
                    writers[name] = files.enter_context(writer)
                writers[name].write_table(part := group.filter(pc.field(column) == name))
                counts[name] += part.num_rows
    if column:
        whole.unlink()
    else:
        whole.rename(folder / f"data/{split}.parquet")
    return dict(sorted(counts.items()))


def refuse_foreign(where: str, card: Path | None, files: Collection[str], config: str) -> None:
    """Only an earlier output of the same configuration may be replaced."""
    if files and not card:
        raise DataprepError(f"{where} holds files that dataprep did not write, such as {min(files)}. Write elsewhere.")
    if not card:
        return
    text = card.read_text("utf-8", errors="replace")
    if MARK not in text:
        raise DataprepError(f"{where} has a README.md that dataprep did not write. Move it, or write elsewhere.")
    found = re.search(r'^configs: \[\{"config_name": (".*?"), ', text, re.MULTILINE)
    if found and json.loads(found[1]) != config:
        raise DataprepError(f"{where} holds the config {found[1]}, which this would replace. Write elsewhere.")


def push(folder: Path, repo: str, config: str, private: bool) -> None:
    """One commit, which replaces the card and the splits of an earlier push."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi()
    api.create_repo(repo, repo_type="dataset", private=private, exist_ok=True)
    info = api.dataset_info(repo)
    if private and not info.private:
        raise DataprepError(f"{repo} exists and is public. Set `private: false` to push to it.")
    there = {sibling.rfilename for sibling in info.siblings or ()} - {".gitattributes"}
    card = "README.md" in there and api.hf_hub_download(repo, "README.md", repo_type="dataset", revision=info.sha)
    refuse_foreign(repo, Path(card) if card else None, there, config)
    new = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.*"))}
    stale = [name for name in sorted(there - new.keys()) if re.fullmatch(r"data/\w+\.parquet", name)]
    changes: list[Any] = [*map(CommitOperationAdd, new, new.values()), *map(CommitOperationDelete, stale)]
    api.create_commit(repo, changes, commit_message="Write with dataprep", repo_type="dataset", parent_commit=info.sha)
