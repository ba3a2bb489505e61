"""Compiled kernels over batches of texts. The names here are public; importing them imports numba."""

from dataprep_text.kernels.leaks import BenchmarkIndex, Leak
from dataprep_text.kernels.minhash import band_keys, signature_bytes, signatures
from dataprep_text.kernels.tokens import Hashes, ngram_hashes, word_hashes

__all__ = [
    "BenchmarkIndex",
    "Hashes",
    "Leak",
    "band_keys",
    "ngram_hashes",
    "signature_bytes",
    "signatures",
    "word_hashes",
]
