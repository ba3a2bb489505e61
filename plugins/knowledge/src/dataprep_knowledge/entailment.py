"""Scoring claims against a source with a natural language inference model."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from dataprep import DataprepError
from dataprep_local.devices import choose, loading
from dataprep_local.passes import passes

_WINDOW_TOKENS = 512


class Entailment:
    def __init__(self, name: str, device: str) -> None:
        self._device, dtype = choose(device, "auto")
        with loading(name):
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            self._model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype).to(self._device).eval()
        labels = {label.lower(): index for index, label in self._model.config.id2label.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise DataprepError(f"{name} is not an entailment model: its labels are {', '.join(labels)}.")
        self._labels = [labels["entailment"], labels["contradiction"]]

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[float, float]]:
        """For each premise and claim, the probabilities of entailment and of contradiction."""
        encoded = [self._tokenizer(*pair, truncation=True, max_length=_WINDOW_TOKENS) for pair in pairs]
        found: dict[int, tuple[float, float]] = {}
        tokens = 2048 if self._device.type == "cpu" else 16384
        for batch in passes([len(pair["input_ids"]) for pair in encoded], tokens):
            inputs = self._tokenizer.pad([encoded[at] for at in batch], return_tensors="pt").to(self._device)
            with torch.inference_mode():
                chances = self._model(**inputs).logits.float().softmax(-1)[:, self._labels]
            found.update(zip(batch, map(tuple, chances.tolist()), strict=True))
        return [found[at] for at in range(len(pairs))]
