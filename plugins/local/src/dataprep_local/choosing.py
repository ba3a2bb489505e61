"""Choosing every reply's next token at once, on the model's own device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

LEAST_WEIGHT = 2e-9
"""Of the best token's. Tokens below it have no chance worth sorting for."""


@dataclass
class Sampler:
    temperature: float
    top_p: float
    random: np.random.Generator
    grammar: Any = None


def next_tokens(logits: torch.Tensor, samplers: Sequence[Sampler]) -> list[int]:
    """A token for each row of `logits`, which it may overwrite. Each draws from its own generator alone."""
    if not logits.amax(1).isfinite().all():
        raise ValueError("its numbers overflowed. Set `dtype: float32`.")
    if bound := [row for row, sampler in enumerate(samplers) if sampler.grammar]:
        masks = bytearray().join(samplers[row].grammar.compute_bitmask() for row in bound)
        packed = torch.frombuffer(masks, dtype=torch.uint8).to(logits.device).view(len(bound), -1, 1)
        allowed = (packed >> torch.arange(8, dtype=torch.uint8, device=logits.device) & 1).flatten(1)
        logits[bound] = logits[bound].masked_fill(allowed[:, : logits.shape[1]] == 0, -torch.inf)
    best, tokens = logits.max(1, keepdim=True)
    if drawn := [row for row, sampler in enumerate(samplers) if sampler.temperature]:
        tokens[drawn] = _draw((logits - best)[drawn], [samplers[row] for row in drawn]).to(tokens.device)
    return tokens[:, 0].tolist()


def _draw(gaps: torch.Tensor, samplers: list[Sampler]) -> torch.Tensor:
    # Apple's GPUs have no double precision, and single precision cannot add a rare token to the sum.
    gaps = gaps.cpu() if gaps.is_mps else gaps
    settings = [(sampler.temperature, sampler.top_p, sampler.random.random()) for sampler in samplers]
    temperature, top_p, point = torch.tensor(settings, dtype=torch.float64, device=gaps.device).T[:, :, None]
    weights = gaps.div_(temperature.float().clamp(min=1e-30)).exp_()
    if any(sampler.top_p < 1 for sampler in samplers):
        ranked = weights.topk(int((weights >= LEAST_WEIGHT).sum(1).max())).values
        mass = ranked.cumsum(1, dtype=torch.float64)
        last = ranked.gather(1, torch.searchsorted(mass, top_p * mass[:, -1:]))
        weights.masked_fill_((weights < last) & (top_p < 1), 0)
    mass = weights.cumsum(1, dtype=torch.float64)
    return torch.searchsorted(mass, point * mass[:, -1:], right=True)
