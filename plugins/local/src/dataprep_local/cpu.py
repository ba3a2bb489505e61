"""Faster layers for writing replies on an x86 CPU, where a step is a few rows against all the weights and keys."""

from __future__ import annotations

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION = "dataprep_cpu"


class _Packed(torch.nn.Module):
    """A linear layer whose weights are already in oneDNN's own order, instead of being reordered for each token."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach()), layer.bias

    def forward(self, hidden: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(hidden, self.weight, self.bias, "none", [], "")


def _attend(module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any) -> Any:
    """For one new token in bfloat16, plain products are up to three times as fast as torch's fused attention."""
    rows, heads, tokens, width = query.shape
    if tokens > 1 or attention_mask is None or attention_mask.dtype == torch.bool:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    query, key = query.reshape(rows * key.shape[1], -1, width), key.flatten(0, 1).mT
    rounded = query @ key
    # Some models' scores run into the thousands, where bfloat16 is off by whole nats. This adds back what it lost.
    scores = rounded.float() + torch.baddbmm(-rounded, query, key)
    scores = scores.view(rows, heads, 1, -1) * (options.get("scaling") or width**-0.5) + attention_mask
    weights = scores.softmax(-1).to(value.dtype).view_as(rounded)
    return (weights @ value.flatten(0, 1)).view(rows, 1, heads, -1), None


def speed_up(model: Any) -> None:
    """In place. Not for recurrent models, some of which read a layer's weights without calling it."""
    halved = model.dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    usable = torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()  # type: ignore[no-untyped-call]
    if not (model.device.type == "cpu" and usable and (halved or model.dtype == torch.float32)):
        return
    for name in [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]:
        if name.endswith(("_proj", "lm_head")):
            model.set_submodule(name, _Packed(model.get_submodule(name)))
    if halved and model.config._attn_implementation == "sdpa":
        AttentionInterface.register(ATTENTION, _attend)
        AttentionMaskInterface.register(ATTENTION, sdpa_mask)
        model.set_attn_implementation(ATTENTION)
