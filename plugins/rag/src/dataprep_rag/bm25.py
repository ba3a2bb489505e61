"""BM25 as Lucene scores it, over postings whose weights are computed when the index is built."""

from __future__ import annotations

import re
import string
import unicodedata
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import chain, count
from operator import add
from pathlib import Path

import msgspec
import numpy as np
import regex
import Stemmer  # type: ignore[import-not-found]
from numpy.typing import NDArray

from dataprep_rag.corpus import Corpus
from dataprep_rag.storage import building, mapped

K1, B = 1.2, 0.75
_PAIRED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_RUN = regex.compile(rf"([[{_PAIRED}]&&[\p{{L}}\p{{M}}]]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_PAIRED}]]+)", regex.V1)
_ACCENTS = re.compile("[\u0300-\u036f]")
_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and are as at be but by did do does for from had has have how if in into is it its of on or s such that
        the their then there these they this to was were what when where which whom whose with""",
    )
)


def _tokens(text: str) -> list[bytes]:
    """Runs between ASCII spaces and punctuation. The slow work is then done once for each distinct one."""
    return text.encode().translate(_SPACES).split()


def _terms(token: bytes, stemmer: Stemmer.Stemmer) -> list[str]:
    """Stems; and for scripts whose words have no spaces or take particles, characters and pairs of them."""
    if token.isascii():
        word = token.decode().lower()
        return [] if word in _STOP_WORDS else [stemmer.stemWord(word)]
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", token.decode()).casefold()))
    terms: list[str] = []
    for paired, word in _RUN.findall(text):
        if paired:
            terms += [*paired, *map(add, paired, paired[1:])]
        elif word not in _STOP_WORDS:
            terms.append(stemmer.stemWord(word))
    return terms


@lru_cache(1 << 14)
def _query_terms(token: bytes) -> list[str]:
    # A stemmer cannot be shared between threads, and costs little to make.
    return _terms(token, Stemmer.Stemmer("english", 0))


class Bm25:
    def __init__(self, corpus: Corpus) -> None:
        folder = corpus.folder / "bm25"
        self._size = len(corpus)
        with building(folder) as scratch:
            if scratch:
                self._build(corpus, scratch)
        self._ids: dict[str, int] = msgspec.json.decode((folder / "terms.json").read_bytes())
        self._starts, self._passages, self._weights = (
            mapped(folder / f"{name}.npy") for name in ("starts", "passages", "weights")
        )

    def _build(self, corpus: Corpus, folder: Path) -> None:
        ids: dict[str, int] = defaultdict(count().__next__)
        known: dict[bytes, tuple[int, ...]] = {}
        stemmer = Stemmer.Stemmer("english", 0)
        pairs, counts = [], []
        lengths: list[int] = []
        for texts in corpus.texts(4096):
            tokens = list(map(_tokens, texts))
            if len(known) > 1 << 20:
                known.clear()
            for token in set(chain.from_iterable(tokens)).difference(known):
                known[token] = tuple(map(ids.__getitem__, _terms(token, stemmer)))
            found = [list(chain.from_iterable(map(known.__getitem__, passage))) for passage in tokens]
            sizes = list(map(len, found))
            numbers = np.repeat(np.arange(len(lengths), len(lengths) + len(found)), sizes)
            terms = np.fromiter(chain.from_iterable(found), np.int64, len(numbers))
            pair, times = np.unique(terms << 32 | numbers, return_counts=True)
            pairs.append(pair)
            counts.append(times.astype(np.float32))
            lengths += sizes
        joined = np.concatenate(pairs)
        order = np.argsort(joined, kind="stable")
        term, passage = (joined[order] >> 32).astype(np.int32), joined[order].astype(np.int32)
        frequency, spread = np.concatenate(counts)[order], np.bincount(term, minlength=len(ids))
        rarity = np.log1p((len(corpus) - spread + 0.5) / (spread + 0.5)).astype(np.float32)
        damping = (K1 * (1 - B + B * np.array(lengths) / (np.mean(lengths) or 1))).astype(np.float32)
        np.save(folder / "weights.npy", rarity[term] * frequency / (frequency + damping[passage]))
        np.save(folder / "passages.npy", passage)
        np.save(folder / "starts.npy", np.concatenate([[0], np.cumsum(spread)]))
        (folder / "terms.json").write_bytes(msgspec.json.encode(ids))

    def scores(self, query: str) -> NDArray[np.float32]:
        """A score for every passage: zero where it shares no term with the query."""
        scores = np.zeros(self._size, np.float32)
        for term, times in Counter(chain.from_iterable(map(_query_terms, _tokens(query)))).items():
            if (number := self._ids.get(term)) is not None:
                span = slice(*self._starts[number : number + 2].tolist())
                weights = self._weights[span]
                np.add.at(scores, self._passages[span], weights if times == 1 else weights * times)
        return scores
