"""What a model backend implements: one attempt at one request. Caching, limits and retries are the client's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from msgspec import Struct, field
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from dataprep.errors import DataprepError
from dataprep.options import Options

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from dataprep.engine.executor import Executor

Message = dict[str, Any]
Cause = Literal["error", "overloaded", "unreachable", "lost", "garbled", "rephrased"]


class Request(Struct, omit_defaults=True):
    messages: list[Message]
    params: dict[str, Any] = field(default_factory=dict)
    """Sampling options that the user set, by their OpenAI names."""
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    max_tokens: int | None = None
    seed: int = 0
    """Differs for every sample. A backend that samples for itself uses it; servers are not sent it."""


class RawReply(Struct, omit_defaults=True):
    """A reply as it arrived. The cache stores this, so that a changed parser costs no new request."""

    content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    finish: str = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    """How long it took. The client fills this in."""

    @property
    def metered(self) -> bool:
        return self.input_tokens is not None and self.output_tokens is not None


class Embedded(Struct):
    vectors: NDArray[np.float32]
    tokens: int | None = None
    truncated: list[bool] | None = None
    """For each text, whether it was cut to the encoder's limit; None where the backend cannot tell."""


class Retry(Exception):
    """This attempt failed, and another may work. Raise `Fail` to fail the row, or `Stopped` to stop the run.

    `after` is the wait that the server asked for. `overloaded` and `unreachable` are never the row's fault; a reply
    that was `lost` or `garbled` may have been billed; a request to be `rephrased` goes again at once.
    """

    def __init__(self, message: str, *, after: float | None = None, cause: Cause = "error") -> None:
        super().__init__(message)
        self.after, self.cause = after, cause


class Price(Options):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat = 0

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class BatchState(Struct):
    ended: bool
    progress: str
    error: str | None = None


class BatchService(ABC):
    """A provider's Batch API. Its methods raise what `Backend.chat` does."""

    most_requests: ClassVar[int]
    most_bytes: ClassVar[int]
    price: Price | None

    @abstractmethod
    async def upload(self, requests: dict[str, Request]) -> str:
        """Hand over named requests, at no cost yet."""

    @abstractmethod
    async def start(self, upload: str) -> str:
        """The id of the batch for an upload, which is started unless it already was."""

    @abstractmethod
    async def state(self, batch: str) -> BatchState: ...

    @abstractmethod
    async def results(self, batch: str, requests: dict[str, Request]) -> dict[str, RawReply | Exception]: ...


class Backend(Options):
    """One entry of a spec's `models`."""

    backend_name: ClassVar[str]

    model: str = Field(description="The model's name.")
    concurrency: PositiveInt = Field(64, description="The most requests in flight at once.")
    temperature: NonNegativeFloat | None = Field(None, description="Sent only if set.")
    top_p: float | None = Field(None, gt=0, le=1, description="Sent only if set.")
    max_tokens: PositiveInt | None = Field(None, description="The most tokens in a reply.")
    price: Price | None = Field(None, description="US dollars per million tokens: `{input: 0.15, output: 0.6}`.")
    embed_rows: PositiveInt = Field(256, description="The most texts in one embedding request.")
    requests_per_minute: PositiveFloat | None = Field(None, description="Requests are spaced evenly to stay below it.")
    tokens_per_minute: PositiveFloat | None = Field(None, description="The same, for input and output tokens.")
    retries: NonNegativeInt = Field(9, description="Further attempts after a server error or a lost reply.")
    patience: PositiveFloat = Field(60, description="Seconds of nothing but 429s before the run stops.")

    def identity(self) -> dict[str, Any]:
        """All that decides a reply besides the request. It is part of every cache key, so keep it stable."""
        return {"backend": self.backend_name, "model": self.model}

    def params(self) -> dict[str, Any]:
        """The sampling options that the user set."""
        return {name: value for name in ("temperature", "top_p") if (value := getattr(self, name)) is not None}

    def preflight(self) -> None:
        """Check cheaply, during validation, what the options name. Raise `DataprepError` to refuse."""

    def devices(self) -> frozenset[str]:
        """The GPUs that the model takes for itself. Models that share one are run in separate stages."""
        return frozenset()

    def shared_devices(self) -> frozenset[str]:
        """The GPUs that the model uses, with room left for others that share."""
        return frozenset()

    def clashes_with(self, other: Backend) -> bool:
        return any(a.devices() & (b.devices() | b.shared_devices()) for a, b in ((self, other), (other, self)))

    def batch_service(self) -> BatchService | None:
        """Where chat requests go instead of to `chat`, if anywhere."""
        return None

    def notes(self) -> list[str]:
        """What the user should know at the end of a run. Each note follows "Model `NAME`"."""
        return []

    async def open(self, executor: Executor) -> None:
        """Called before the first request that the cache cannot answer."""

    async def close(self) -> None:
        """Called when no later stage needs the model, however the run ends."""

    async def chat(self, request: Request) -> RawReply:
        raise DataprepError(f"the backend `{self.backend_name}` cannot chat")

    async def embed(self, texts: list[str]) -> Embedded:
        raise DataprepError(f"the backend `{self.backend_name}` cannot embed")
