"""The `local` backend."""

from __future__ import annotations

import asyncio
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt

from dataprep import Backend, Checkpoint, Embedded, Executor, RawReply, Request, file_stamps, in_thread
from dataprep_local.devices import free_gpu

if TYPE_CHECKING:
    from dataprep_local.generation import Generation


class Local(Backend):
    """A transformers chat model, or a sentence-transformers encoder, by its Hub name or its folder."""

    backend_name = "local"

    model: Checkpoint = Field(description="A name on the Hugging Face Hub, or a folder.")
    concurrency: PositiveInt = Field(16, description="The most replies written side by side.")
    max_tokens: PositiveInt | None = Field(1024, description="The most tokens in a reply.")
    embed_rows: PositiveInt = Field(1024, description="The most texts handed to the encoder at once.")
    revision: str | None = Field(None, description="A branch, tag or commit on the Hub.")
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$", description="By default the best there is.")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", description="By default bfloat16 where the hardware has it."
    )

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"revision": self.revision or file_stamps(self.model) or None, "dtype": self.dtype}

    def shared_devices(self) -> frozenset[str]:
        kind, _, number = self.device.partition(":")
        visible, index = os.environ.get("CUDA_VISIBLE_DEVICES"), int(number or 0)
        names = [str(index)] if visible is None else visible.split(",")[index : index + 1]
        return frozenset(f"cuda:{name.strip()}" for name in names if kind in ("auto", "cuda"))

    @cached_property
    def _loading(self) -> asyncio.Future[Generation]:
        def load() -> Generation:
            from dataprep_local.generation import Generation

            return Generation(self)

        return in_thread(load)

    async def open(self, executor: Executor) -> None:
        self.__dict__["_executor"] = executor

    async def chat(self, request: Request) -> RawReply:
        generation = await asyncio.shield(self._loading)
        return await asyncio.wrap_future(generation.submit(request))

    async def embed(self, texts: list[str]) -> Embedded:
        from dataprep_local.encoder import encode

        executor: Executor = self.__dict__["_executor"]
        self.__dict__["_embedded"] = True
        return await executor.call(encode, self.model, self.revision, self.device, self.dtype, texts, solo=self.model)

    async def close(self) -> None:
        loading = self.__dict__.pop("_loading", None)
        if loading and loading.done() and not loading.exception():
            await in_thread(loading.result().close)
            await in_thread(free_gpu)
        if self.__dict__.pop("_embedded", False):
            from dataprep_local.encoder import release

            executor: Executor = self.__dict__["_executor"]
            holders = (executor.call(release, solo=self.model) for _ in range(executor.solo_workers))
            await asyncio.gather(*holders, return_exceptions=True)
