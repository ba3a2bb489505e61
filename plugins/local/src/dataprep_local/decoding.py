"""Forward passes for replies that start and end at different times, in one batch."""

from __future__ import annotations

from collections import deque
from itertools import takewhile
from operator import eq
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer

from dataprep_local.cpu import speed_up

GROWTH = 64
REMEMBERED_PROMPTS = 4


def _width(lengths: list[int]) -> int:
    """Room for the longest text and its next token."""
    return (max(lengths) // GROWTH + 1) * GROWTH


class _Slots(DynamicLayer):
    """One layer's keys and values for every reply under way. Each writes in place, at its own position."""

    def __init__(self, batch: Batch) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.batch = batch
        self.stored: list[torch.Tensor] = []

    def fit(self, like: list[torch.Tensor], slots: int, width: int) -> None:
        """No wider than needed, since attention is fastest when it reads the whole of a contiguous block."""
        old = self.stored or [tensor[:0, :, :0] for tensor in like]
        if slots > old[0].shape[0] or width != old[0].shape[2]:
            slots = min(2 * slots, self.batch.capacity)
            self.stored = [tensor.new_zeros(slots, tensor.shape[1], width, tensor.shape[3]) for tensor in old]
            for new, tensor in zip(self.stored, old, strict=True):
                new[: tensor.shape[0], :, : tensor.shape[2]] = tensor[:slots, :, :width]

    def update(self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        rows = len(self.batch.lengths)
        self.fit([key_states, value_states], rows, _width(self.batch.lengths))
        for stored, new in zip(self.stored, (key_states, value_states), strict=True):
            stored[self.batch.rows, :, self.batch.positions] = new[:, :, 0]
        return tuple(stored[:rows] for stored in self.stored)

    def get_seq_length(self) -> int:
        return max(self.batch.lengths)


class Batch:
    """For models whose every layer attends to the whole text."""

    def __init__(self, model: Any, capacity: int) -> None:
        self.model, self.capacity = model, capacity
        self.lengths: list[int] = []
        self._layers = [_Slots(self) for _ in DynamicCache(config=model.config).layers]
        self._prompts: deque[tuple[list[int], DynamicCache]] = deque(maxlen=REMEMBERED_PROMPTS)

    def add(self, prompt: list[int]) -> torch.Tensor:
        """Read a prompt into the next slot, less the start that it shares with a recent one. Returns its logits."""
        cache = DynamicCache(config=self.model.config)
        shared = [sum(takewhile(bool, map(eq, prompt[:-1], earlier))) for earlier, _ in self._prompts]
        if known := max(shared, default=0):
            for number, (keys, values, *_) in enumerate(self._prompts[shared.index(known)][1]):
                cache.update(keys[:, :, :known], values[:, :, :known], number)
        logits = _forward(self.model, [prompt[known:]], cache)
        self._prompts.appendleft((prompt, cache))
        slot = len(self.lengths)
        for layer, (keys, values, *_) in zip(self._layers, cache, strict=True):
            layer.fit([keys, values], slot + 1, _width([*self.lengths, len(prompt)]))
            layer.stored[0][slot, :, : len(prompt)], layer.stored[1][slot, :, : len(prompt)] = keys[0], values[0]
        self.lengths.append(len(prompt))
        return logits[0]

    def step(self, tokens: list[int]) -> torch.Tensor:
        device = self.model.device
        self.rows, self.positions = torch.arange(len(tokens), device=device), torch.tensor(self.lengths, device=device)
        hidden = torch.arange(_width(self.lengths), device=device) > self.positions[:, None]
        mask = hidden.to(self.model.dtype)[:, None, None] * torch.finfo(self.model.dtype).min
        inputs = {"attention_mask": mask, "position_ids": self.positions[:, None]}
        logits = _forward(self.model, [[token] for token in tokens], Cache(layers=[*self._layers]), **inputs)
        self.lengths = [length + 1 for length in self.lengths]
        return logits

    def remove(self, slot: int) -> None:
        """Free a slot by moving the last one into it."""
        length, last = self.lengths.pop(), len(self.lengths)
        if slot < last:
            self.lengths[slot] = length
            for stored in (stored for layer in self._layers for stored in layer.stored):
                stored[slot, :, :length] = stored[last, :, :length]


class Single:
    """For models with sliding windows or recurrent layers: one reply at a time, in the model's own cache."""

    capacity = 1

    def __init__(self, model: Any) -> None:
        self.model = model

    def add(self, prompt: list[int]) -> torch.Tensor:
        self._cache = DynamicCache(config=self.model.config)
        return _forward(self.model, [prompt], self._cache)[0]

    def step(self, tokens: list[int]) -> torch.Tensor:
        return _forward(self.model, [tokens], self._cache)

    def remove(self, slot: int) -> None:
        del self._cache


def decoder_for(model: Any, capacity: int) -> Batch | Single:
    if any(type(layer) is not DynamicLayer for layer in DynamicCache(config=model.config).layers):
        return Single(model)
    speed_up(model)
    return Batch(model, capacity)


def _forward(model: Any, tokens: list[list[int]], cache: Cache, **inputs: torch.Tensor) -> torch.Tensor:
    ids = torch.tensor(tokens, device=model.device)
    output = model(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1, **inputs)
    logits: torch.Tensor = output.logits[:, -1].float()
    return logits
