"""One split of a dataset, pinned to a commit and streamed."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from dataprep import DataprepError, Fail, Row, Source, suggest
from dataprep_hub.address import PREFIX, Address

_EXACT = {".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv"}


class Split:
    def __init__(self, location: str, config: str | None, split: str | None, revision: str | None) -> None:
        import datasets
        from huggingface_hub import HfApi

        # Otherwise each load is reported to a download counter.
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        self.about: dict[str, Any] = {}
        if address := Address.of(location):
            info = HfApi().dataset_info(address.repo, revision=revision or address.revision)
            stated = info.card_data and (info.card_data.get("license_name") or info.card_data.get("license"))
            self.about = {"dataset": address.repo, "revision": info.sha}
            self.about |= {"license": ", ".join(stated) if isinstance(stated, list) else stated} if stated else {}
            # With the prefix, a folder of the same name is not taken for it.
            location = PREFIX + address.repo
        self._builder = datasets.load_dataset_builder(
            location, config, revision=self.about.get("revision"), data_files=address.files if address else None
        )
        splits = [str(name) for name in self._builder.config.data_files]
        self._name = split or (splits[0] if len(splits) == 1 else "train")
        if self._name not in splits:
            raise DataprepError(f"{location} has no split `{self._name}`. {suggest(self._name, splits)}")
        if address:
            self.about |= {"config": self._builder.config.name, "split": self._name}

    def rows(self) -> Iterator[Row | Fail]:
        """dataprep's own readers keep values exactly, where `datasets` would make 7 of "007" or a date of a text."""
        files = list(self._builder.config.data_files[self._name])
        formats = [_EXACT.get(PurePosixPath(re.sub(r"\.(gz|zst|bz2|xz)$", "", file)).suffix) for file in files]
        if None in formats or self._has_reader_options():
            stream = self._builder.as_streaming_dataset(self._name)
            # Images and sounds stay as their bytes and paths.
            yield from stream.decode(False) if stream.features else stream
            return
        for file, kind in zip(files, formats, strict=True):
            yield from (row for _, row in Source({"path": file, "format": kind}).records())

    def _has_reader_options(self) -> bool:
        import datasets

        config, general = self._builder.config, {field.name for field in dataclasses.fields(datasets.BuilderConfig)}
        names = {field.name for field in dataclasses.fields(config)} - general - {"features"}
        return any(getattr(config, name) != getattr(type(config)(), name) for name in names)
