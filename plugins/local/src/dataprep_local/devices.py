"""Where a model runs and in what precision, and loading it quietly. Other plugins use this too."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dataprep import DataprepError

if TYPE_CHECKING:
    import torch

# torch's threads spin while they wait for each other. That is a little faster on an idle machine, and up to twenty
# times slower once another process takes one of their cores. It must be settled before torch is imported.
if os.getloadavg()[0] >= 1:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_LOADING = threading.RLock()
"""While it builds a model, transformers changes torch's default type and initialisers for the whole process."""


def choose(device: str = "auto", dtype: str = "auto") -> tuple[torch.device, torch.dtype]:
    """The best device, with bfloat16 wherever the hardware computes in it."""
    import torch

    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    place = torch.device(device)
    if place.type != "cpu" and (place.index or 0) >= (count := getattr(torch, place.type).device_count()):
        raise DataprepError(f"`device: {device}` is not there: torch {torch.__version__} finds {count} such devices.")
    if dtype != "auto":
        return place, getattr(torch, dtype)
    if place.type == "cuda":
        return place, torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    native = place.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return place, torch.bfloat16 if native else torch.float32


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Around the loading of a Hugging Face model: one at a time, no telemetry or progress bars, and one clear error."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Or on a GPU transformers would download and run compiled layers from the Hub, even for a model in a folder.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    with _LOADING:
        import torch
        import transformers

        # cuDNN plans attention anew for each shape, which takes far longer than a pass, and few passes share a shape.
        torch.backends.cuda.enable_cudnn_sdp(False)
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            yield
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise DataprepError(f"cannot load the model {model}: {cause}") from error


def uses_gpu() -> bool:
    """Whether this process has started CUDA."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized())


def free_gpu() -> None:
    """torch keeps the memory of models that are gone, where a server that starts next would need it."""
    if uses_gpu():
        gc.collect()
        sys.modules["torch"].cuda.empty_cache()
