"""The backend's options. Requests go to the server as they do to any OpenAI-compatible one."""

from __future__ import annotations

import os
from collections.abc import Awaitable
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from dataprep import (
    Backend,
    Checkpoint,
    Embedded,
    Executor,
    OpenAI,
    RawReply,
    Request,
    Retry,
    Stopped,
    file_stamps,
)
from dataprep_vllm.server import Server, executable

T = TypeVar("T")
FLAGS = (
    "revision",
    "runner",
    "dtype",
    "reasoning_parser",
    "max_model_len",
    "tensor_parallel_size",
    "data_parallel_size",
    "gpu_memory_utilization",
)
"""Options that are flags of `vllm serve` under the same name."""


class _Connection(OpenAI):
    secret: str = Field(repr=False)
    cuts: bool

    def key(self) -> str:
        return self.secret

    async def embed(self, texts: list[str]) -> Embedded:
        # Otherwise one text past the model's limit has the whole request refused.
        body = {"model": self.model, "input": texts, "truncate_prompt_tokens": -1 if self.cuts else None}
        return self.protocol.vectors(await self.transport.send("POST", "embeddings", body), len(texts))


class VLLM(Backend):
    """A chat or embedding model on this machine's GPUs, by its Hub name or its folder."""

    backend_name = "vllm"

    model: Checkpoint = Field(description="A name on the Hugging Face Hub, or a folder.")
    concurrency: PositiveInt = Field(256, description="The most requests in flight at once.")
    revision: str | None = Field(None, description="A branch, tag or commit on the Hub.")
    runner: Literal["generate", "pooling"] | None = Field(
        None, description="`pooling` for an embedding model that vLLM does not recognise as one."
    )
    dtype: str | None = Field(None, description="Such as `bfloat16`. By default the model's own.")
    reasoning_parser: str | None = Field(None, description="Lets a reasoning model think before a schema applies.")
    max_model_len: PositiveInt | None = Field(None, description="The most tokens in a prompt and its reply.")
    tensor_parallel_size: PositiveInt = Field(1, description="The GPUs that one copy of the model is split over.")
    data_parallel_size: PositiveInt = Field(1, description="The copies of the model.")
    gpu_memory_utilization: float | None = Field(None, gt=0, le=1, description="The share of each GPU to take.")
    gpus: list[NonNegativeInt] | None = Field(
        None, description="Which of the visible GPUs to use, counted from 0. By default the first ones."
    )
    args: list[str] = Field([], description="More flags for `vllm serve`, such as `[--quantization=fp8]`.")
    extra_body: dict[str, Any] = Field({}, description="More fields for each chat request, such as `{top_k: 20}`.")
    timeout: PositiveFloat = Field(1800, description="Seconds to wait for one reply.")
    startup_timeout: PositiveFloat = Field(3600, description="Seconds to wait for the model to download and load.")

    @model_validator(mode="after")
    def _fits_its_gpus(self) -> Self:
        needed = self.tensor_parallel_size * self.data_parallel_size
        if self.gpus is not None and len(set(self.gpus)) < needed:
            raise ValueError(f"`gpus` names {len(set(self.gpus))}, and its parallel sizes need {needed}")
        self._gpu_names()
        OpenAI(model=self.model, extra_body=self.extra_body)
        return self

    def _gpu_names(self) -> list[str]:
        numbers = self.gpus or range(self.tensor_parallel_size * self.data_parallel_size)
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
            return [str(number) for number in numbers]
        names = [name.strip() for name in visible.split(",") if name.strip()]
        if max(numbers) >= len(names):
            raise ValueError(f"it needs GPU {max(numbers)}, and CUDA_VISIBLE_DEVICES shows {len(names)}")
        return [names[number] for number in numbers]

    def devices(self) -> frozenset[str]:
        return frozenset(f"cuda:{name}" for name in self._gpu_names())

    def identity(self) -> dict[str, Any]:
        deciding = self.model_dump(include={"revision", "runner", "dtype", "reasoning_parser", "args"})
        return super().identity() | deciding | {"files": file_stamps(self.model)}

    def params(self) -> dict[str, Any]:
        return self.extra_body | super().params()

    def preflight(self) -> None:
        executable()

    def arguments(self) -> list[str]:
        flags = [f"--{name.replace('_', '-')}={value}" for name in FLAGS if (value := getattr(self, name))]
        return [self.model, *flags, "--disable-uvicorn-access-log", *self.args]

    async def open(self, executor: Executor) -> None:
        self.__dict__["server"] = server = Server(self.arguments(), self._gpu_names(), self.startup_timeout)
        # Cached vectors are not tied to `max_model_len`, so it must never decide what is embedded.
        self.__dict__["connection"] = _Connection(
            model=self.model,
            base_url=f"{server.url}/v1",
            timeout=self.timeout,
            secret=server.key,
            cuts=not self.max_model_len,
        )
        await server.ready()

    async def close(self) -> None:
        if connection := self.__dict__.pop("connection", None):
            await connection.close()
        if server := self.__dict__.pop("server", None):
            await server.stop()

    async def _unless_dead(self, attempt: Awaitable[T]) -> T:
        try:
            return await attempt
        except Retry:
            if ending := self.__dict__["server"].ending():
                raise Stopped(ending) from None
            raise

    async def chat(self, request: Request) -> RawReply:
        connection: OpenAI = self.__dict__["connection"]
        return await self._unless_dead(connection.chat(request))

    async def embed(self, texts: list[str]) -> Embedded:
        connection: OpenAI = self.__dict__["connection"]
        return await self._unless_dead(connection.embed(texts))
