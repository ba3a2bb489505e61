"""Quicker ways to the same float32 numbers on a CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import linear
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D


class _OneDnn(torch.overrides.TorchFunctionMode):
    """Linear layers through oneDNN: up to twice as fast as torch's default on AMD's AVX-512, and slower on AVX2."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is linear and not kwargs and args[0].dim() > 1 and args[0].numel():
            return linear(args[0].to_mkldnn(), *args[1:]).to_dense()
        return function(*args, **kwargs or {})


def speed_up(network: Any) -> None:
    if network.device.type != "cpu" or network.dtype != torch.float32:
        return
    # GPT-2 has its own forms of two standard layers.
    for name, layer in list(network.named_modules()):
        if isinstance(layer, NewGELUActivation):
            network.set_submodule(name, torch.nn.GELU("tanh"))
        elif isinstance(layer, Conv1D):
            plain = torch.nn.Linear(layer.nx, layer.nf, device="meta")
            plain.weight, plain.bias = torch.nn.Parameter(layer.weight.T.contiguous()), layer.bias
            network.set_submodule(name, plain)
    onednn: Any = torch.backends.mkldnn
    if not (onednn.is_available() and torch.cpu._is_avx512_supported()):
        return
    forward = network.forward

    def through_onednn(*args: Any, **kwargs: Any) -> Any:
        with _OneDnn():
            return forward(*args, **kwargs)

    network.forward = through_onednn
