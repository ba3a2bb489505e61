"""`text.similarity`: how many words a text shares with a reference."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Literal

from pydantic import Field

from dataprep import Batch, Context, Fail, Reads, Row, Writes

ORDERS = 4


def _counted(groups: list[list[str]], orders: int) -> list[tuple[list[int], list[int]]]:
    """For each text and its references: their lengths in words, and how many n-grams of each order match."""
    import numpy as np

    from dataprep_text.kernels import ngram_hashes, word_hashes
    from dataprep_text.kernels.overlap import shared

    words, firsts = word_hashes([text for group in groups for text in group]), np.cumsum([0, *map(len, groups)])
    grams = [words, *(ngram_hashes(words, n) for n in range(2, orders + 1))]
    matches, lengths = np.array([shared(*each, firsts) for each in grams]).T.tolist(), np.diff(words.offsets).tolist()
    return list(zip((lengths[start:end] for start, end in pairwise(firsts.tolist())), matches, strict=True))


def _bleu(lengths: list[int], matches: list[int]) -> float:
    """Sentence BLEU with exponential smoothing, over as many orders as the text has."""
    length, *references = lengths
    if not matches[0]:
        return float(not length and 0 in references)
    logs, smoothing = [], 1
    for order, count in enumerate(matches[:length]):
        smoothing *= 1 if count else 2
        logs.append(math.log((count or 1 / smoothing) / (length - order)))
    nearest = min(references, key=lambda other: (abs(other - length), other))
    return math.exp(sum(logs) / len(logs) + min(0, 1 - nearest / length))


def bleus(groups: list[list[str]]) -> list[float]:
    """Of each group's first text against the rest.

    >>> bleus([["a b", "c", "A, b"]])
    [1.0]
    """
    return [_bleu(*counts) for counts in _counted(groups, ORDERS)]


def best_f1s(groups: list[list[str]]) -> list[float]:
    """
    >>> best_f1s([["a b", "c", "b c"]])
    [0.5]
    """
    pairs = _counted([[text, reference] for text, *references in groups for reference in references], 1)
    scores = (2 * matches[0] / sum(lengths) if any(lengths) else 1.0 for lengths, matches in pairs)
    return [max(next(scores) for _ in group[1:]) for group in groups]


class Similarity(Batch):
    """Write how close a text is to a reference, from 0 to 1, by BLEU or token F1. Case and punctuation do not count."""

    column: Reads = Field("response", description="The text.")
    reference: Reads = Field("reference", description="The reference text, or a list of acceptable ones.")
    method: Literal["f1", "bleu"] = Field("f1", description="Token F1 against the best reference, or sentence BLEU.")
    output: Writes = Field("similarity", description="The score.")

    def _texts(self, row: Row) -> list[str]:
        given = row[self.reference]
        texts = [row[self.column], *(given if isinstance(given, list) else [given])]
        if len(texts) < 2 or not all(type(text) in (str, int, float) for text in texts):
            raise Fail("not_text", f"`{self.column}` and `{self.reference}` must hold text or numbers")
        return list(map(str, texts))

    def batch(self, rows: list[Row], ctx: Context) -> list[Row]:
        scores = (bleus if self.method == "bleu" else best_f1s)(list(map(self._texts, rows)))
        for score in scores:
            ctx.metrics.observe(self.output, score)
        return [row | {self.output: round(score, 6)} for row, score in zip(rows, scores, strict=True)]
