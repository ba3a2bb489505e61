"""Searching a corpus by its words, its vectors or both."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dataprep import Embedder, digest
from dataprep_rag.bm25 import Bm25
from dataprep_rag.corpus import Corpus, Passage
from dataprep_rag.storage import mapped

_SCORES_AT_ONCE = 1 << 25
_GROUPS = 256
Vectors = NDArray[np.float32]
Hits = Iterator[tuple[Passage, float]]
"""Best first. A passage is read only when it is reached."""


async def passage_vectors(corpus: Corpus, embedder: Embedder, prefix: str) -> Vectors:
    """The corpus as one matrix on disk. If this is cut short, the reply cache has the vectors made so far."""
    path = corpus.folder / f"dense-{digest((embedder.identity, prefix))}.npy"
    if not path.exists():
        scratch, done = path.with_suffix(f".{uuid.uuid4().hex}"), 0
        try:
            for texts in corpus.texts(8192):
                vectors = (await embedder.embed([prefix + text for text in texts])).vectors
                if not done:
                    matrix = np.lib.format.open_memmap(scratch, "w+", np.float32, (len(corpus), vectors.shape[1]))
                matrix[done : done + len(texts)] = vectors
                done += len(texts)
            matrix.flush()
            os.replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
    return mapped(path)


@dataclass
class Index:
    corpus: Corpus
    bm25: Bm25 | None
    bm25_weight: float
    vectors: Vectors | None = None

    def search(self, queries: list[str], embedded: Vectors | None, k: int) -> list[Hits]:
        """For each query its best passages, best first. BM25 alone gives none that share no term with it."""
        hits: list[Hits] = []
        for query, dense in zip(queries, self._similarities(embedded, len(queries)), strict=True):
            lexical = self.bm25.scores(query) if self.bm25 else None
            if dense is None or lexical is None:
                scores = lexical if dense is None else dense
                assert scores is not None
            else:
                scores = (1 - self.bm25_weight) * _scaled(dense) + self.bm25_weight * _scaled(lexical)
            best = _best(scores, k, 0 if dense is None else -np.inf)
            hits.append(zip(map(self.corpus.__getitem__, best.tolist()), scores[best].tolist(), strict=True))
        return hits

    def _similarities(self, embedded: Vectors | None, queries: int) -> Iterator[Vectors | None]:
        if embedded is None or self.vectors is None:
            yield from [None] * queries
            return
        step = max(1, _SCORES_AT_ONCE // len(self.corpus))
        for start in range(0, queries, step):
            yield from embedded[start : start + step] @ self.vectors.T


def _scaled(scores: Vectors) -> Vectors:
    """The average passage at 0 and the best at 1, so that scores of any range can be added."""
    centred: Vectors = scores - scores.mean()
    return centred / np.float32(centred.max() or 1)


def _best(scores: Vectors, k: int, above: float) -> NDArray[np.intp]:
    """The `k` highest, earlier ones first among equals."""
    floor = -np.inf
    if k <= _GROUPS <= len(scores):
        # The k-th highest of the groups' maxima is no higher than the k-th score, and far cheaper to find.
        peaks = scores[: len(scores) // _GROUPS * _GROUPS].reshape(-1, _GROUPS).max(axis=0)
        floor = np.partition(peaks, -k)[-k]
    candidates = np.flatnonzero(scores >= floor if floor > above else scores > above)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
