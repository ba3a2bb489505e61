"""Naming a Hugging Face checkpoint in a spec, and loading it."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from dataprep import Batch, Context, DataprepError, file_stamps

if TYPE_CHECKING:
    import torch

NO_LIMIT = 1 << 30


def pretrained(auto_class: str, source: str, revision: str | None, **options: Any) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers

    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return getattr(transformers, auto_class).from_pretrained(
        source, revision=revision, trust_remote_code=False, **options
    )


class UsesCheckpoint(Batch):
    """An operator that names a checkpoint. Code that comes with a checkpoint is never run."""

    needs: ClassVar[tuple[str, str]] = ("transformers", '"./plugins/text[tokens]"')
    """A module, and what to install for it."""

    revision: str | None = Field(None, description="A branch, tag or commit on the Hub.")

    @property
    @abstractmethod
    def source(self) -> str: ...

    def preflight(self) -> None:
        if not (os.path.isabs(self.source) or re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", self.source)):
            raise DataprepError(f"{self.source} is neither a folder nor a name on the Hugging Face Hub")
        module, packages = self.needs
        if not find_spec(module):
            raise DataprepError(f"it needs an extra. In a clone of dataprep, run: pip install ./core {packages}")

    def fingerprint(self) -> Any:
        return file_stamps(self.source)


class RunsCheckpoint(UsesCheckpoint):
    """An operator that runs a checkpoint's network."""

    solo = True
    batch_rows = 256
    needs = ("dataprep_local", './plugins/local "./plugins/text[models]"')
    auto_class: ClassVar[str] = "AutoModelForCausalLM"

    device: str = Field("auto", description="`auto`, `cpu`, `cuda`, `cuda:N` or `mps`.")
    dtype: Literal["float32", "float16", "bfloat16"] | None = Field(
        None, description="By default float32 on a CPU, and elsewhere the precision that the checkpoint was saved in."
    )
    max_length: int | None = Field(None, ge=8, description="The most tokens that the network reads at once.")
    batch_tokens: PositiveInt | None = Field(None, description="Tokens in one pass: 1,024 on a CPU, else 8,192.")

    @cached_property
    def tokenizer(self) -> Any:
        return pretrained("AutoTokenizer", self.source, self.revision, truncation_side="right")

    @cached_property
    def network(self) -> Any:
        from dataprep_local.devices import choose, loading
        from dataprep_text.scoring.cpu import speed_up

        device, _ = choose(self.device)
        # Not the fastest precision: in bfloat16, GPT-2's perplexity moves by several percent.
        dtype = self.dtype or ("float32" if device.type == "cpu" else "auto")
        with loading(self.source):
            network, keys = pretrained(
                self.auto_class, self.source, self.revision, dtype=dtype, output_loading_info=True
            )
        if missing := sorted(keys["missing_keys"]):
            raise DataprepError(
                f"{self.source} was not trained for this: it lacks {', '.join(missing[:3])}, so scores would be random."
            )
        network.config.use_cache = False
        speed_up(network.to(device).eval())
        return network

    def start(self, ctx: Context) -> None:
        _ = self.tokenizer, self.network

    def stop(self) -> None:
        from dataprep_local.devices import free_gpu

        self.__dict__.pop("network", None)
        free_gpu()

    def ids(self, texts: list[str], *, special: bool = False) -> list[list[int]]:
        found: list[list[int]] = self.tokenizer(texts, add_special_tokens=special)["input_ids"] if texts else []
        return found

    def window(self, usual: int | None = None) -> int:
        positions = getattr(self.network.config, "max_position_embeddings", None) or NO_LIMIT
        return int(min(self.max_length or usual or NO_LIMIT, self.tokenizer.model_max_length, positions))

    def passes(self, sequences: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        from dataprep_local.passes import passes

        # A CPU is nearly as quick on a small pass, so it gains less from filling one than it loses on padding.
        most, shortest = (1024, 0.85) if self.network.device.type == "cpu" else (8192, 0)
        return passes(list(map(len, sequences)), self.batch_tokens or most, shortest=shortest)

    def padded(self, sequences: Sequence[Sequence[int]], fill: int = 0) -> torch.Tensor:
        import numpy as np
        import torch

        table = np.full((len(sequences), max(map(len, sequences))), fill)
        for row, sequence in zip(table, sequences, strict=True):
            row[: len(sequence)] = sequence
        return torch.from_numpy(table).to(self.network.device)

    def logits(self, sequences: Sequence[Sequence[int]], fill: int = 0, **inputs: Any) -> torch.Tensor:
        import torch

        mask = self.padded([[1] * len(ids) for ids in sequences])
        with torch.inference_mode():
            found: torch.Tensor = self.network(self.padded(sequences, fill), attention_mask=mask, **inputs).logits
        return found
