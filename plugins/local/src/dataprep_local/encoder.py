"""Embedding with sentence-transformers, in batches of like length that fill a token budget."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from dataprep import Embedded, digest, file_stamps
from dataprep_local.devices import choose, free_gpu, loading, uses_gpu
from dataprep_local.passes import passes

BATCH_TOKENS = {"cpu": 2048, "mps": 16384, "cuda": 32768}
LONGEST_TOKEN = 100
"""In characters. The end of a text that is surely past the model's limit is not worth tokenising."""


@lru_cache(maxsize=2)
def _load(name: str, revision: str | None, device: str, dtype: str, files: str) -> Any:
    with loading(name):
        from sentence_transformers import SentenceTransformer

        place, precision = choose(device, dtype)
        return SentenceTransformer(name, revision=revision, device=str(place), model_kwargs={"dtype": precision})


def release() -> None:
    """An encoder on the CPU stays loaded for a program's next run."""
    if uses_gpu():
        _load.cache_clear()
        free_gpu()


def encode(name: str, revision: str | None, device: str, dtype: str, texts: list[str]) -> Embedded:
    model = _load(name, revision, device, dtype, digest(file_stamps(name)))
    limit = model.max_seq_length
    starts = [text[: limit * LONGEST_TOKEN] for text in texts]
    lengths = [len(ids) for ids in model.tokenizer(starts, truncation=True, max_length=limit + 1)["input_ids"]]
    groups = list(passes(lengths, BATCH_TOKENS[model.device.type]))
    # Results stay on the device until the end, so that a GPU works on one pass while the next is tokenised.
    parts = [model.encode([starts[n] for n in some], batch_size=len(some), convert_to_tensor=True) for some in groups]
    vectors = np.empty((len(texts), parts[0].shape[1]), np.float32)
    vectors[np.concatenate(groups)] = np.concatenate([part.float().cpu().numpy() for part in parts])
    cut = [length > limit or len(text) > limit * LONGEST_TOKEN for length, text in zip(lengths, texts, strict=True)]
    return Embedded(vectors, sum(min(length, limit) for length in lengths), cut)
