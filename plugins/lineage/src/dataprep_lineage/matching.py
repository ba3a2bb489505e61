"""Which rows of many datasets are the same question, found by sorting hashes and never by comparing all pairs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep_lineage.graph import Scan
from dataprep_text.buckets import links

Array = NDArray[Any]
SKETCH_VALUES = 256
_LEAST_AGREEING = 8
"""With fewer equal values than this, two sketches say too little about their overlap."""
_CHUNK = 1 << 16


def describe(questions: list[str], similarity: float) -> dict[str, Array]:
    from dataprep_text.kernels import band_keys, ngram_hashes, signature_bytes, signatures, word_hashes

    exact = np.array([xxhash.xxh3_64_intdigest(" ".join(q.casefold().split()).encode()) for q in questions], np.uint64)
    words = word_hashes(questions)
    minima = signatures(ngram_hashes(words, 5))
    wordless = np.diff(words.offsets) == 0
    minima[wordless] = np.outer(exact[wordless].astype(np.uint32), np.arange(1, 256, 2, dtype=np.uint32))
    return {"exact": exact, "bands": band_keys(minima, similarity), "bytes": signature_bytes(minima)}


def groups(bands: Iterable[Array], signature_bytes: Array, similarity: float) -> Array:
    """For each row, the first row of its group of copies and near-copies."""
    first = np.arange(len(signature_bytes))
    for keys in bands:
        # Each row of a bucket is compared with the one before it, and only until it has a match.
        rows, earlier = links(keys)
        unmatched = np.flatnonzero(first[rows] == rows)
        for start in range(0, len(unmatched), _CHUNK):
            mine, theirs = rows[unmatched[start : start + _CHUNK]], earlier[unmatched[start : start + _CHUNK]]
            alike = (signature_bytes[mine] == signature_bytes[theirs]).mean(axis=1) >= similarity
            first[mine[alike]] = theirs[alike]
    while (first != (further := first[first])).any():
        first = further
    return first


def distinct(values: Array) -> Array:
    ordered: Array = np.sort(values)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def shared_counts(members: list[Array], rows: int) -> Array:
    """For every two datasets, the groups that both have."""
    from scipy.sparse import csr_array

    columns = np.concatenate(members)
    table = csr_array(
        (np.ones(len(columns), np.int64), columns, np.cumsum([0, *map(len, members)])), (len(members), rows)
    )
    counts: Array = (table @ table.T).toarray()
    return counts


def sketch(exact: Array) -> bytes:
    """Stored graphs hold these, so the hash, the seed and the scheme are part of their format."""
    from datasketch import MinHash

    minhash = MinHash(SKETCH_VALUES, seed=1, hashfunc=int, scheme="affine32")
    values = exact.astype(np.uint32).tolist()
    for start in range(0, len(values), 1024):
        minhash.update_batch(values[start : start + 1024])
    return bytes(minhash.hashvalues.astype("<u4").tobytes())


def contained(scans: Mapping[str, Scan], threshold: float) -> Iterator[tuple[str, str, int]]:
    """From sketches alone: two datasets of which one holds much of the other, and an estimate of the rows shared."""
    from datasketch import LeanMinHash, MinHashLSHEnsemble

    hashes = {
        name: LeanMinHash(seed=1, hashvalues=np.frombuffer(scan.sketch, "<u4"), scheme="affine32")
        for name, scan in scans.items()
    }
    # Every candidate is checked below, so a miss costs more than a false one.
    index = MinHashLSHEnsemble(threshold, SKETCH_VALUES, num_part=8, m=2, weights=(0.1, 0.9))
    index.index([(name, hashes[name], scan.unique) for name, scan in scans.items()])
    for name, scan in scans.items():
        for other in sorted(set(index.query(hashes[name], scan.unique)) - {name}):
            jaccard = hashes[name].jaccard(hashes[other])
            shared = min(round(jaccard * (scan.unique + scans[other].unique) / (1 + jaccard)), scan.unique)
            if jaccard * SKETCH_VALUES >= _LEAST_AGREEING and shared >= threshold * scan.unique:
                yield name, other, shared
