"""The options of the `openai` backend, and one attempt at one request."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, field_serializer, field_validator, model_validator

from dataprep import Backend, DataprepError, Embedded, Fail, RawReply, Request, Retry, public_url
from dataprep.builtin.openai.protocol import Protocol

if TYPE_CHECKING:
    from dataprep import BatchService
    from dataprep.builtin.openai.transport import Transport

OPENAI_URL = "https://api.openai.com/v1"
_NOT_EXTRA = {"model", "messages", "n", "best_of", "stream", "max_tokens", "max_completion_tokens", "n_predict"}


class OpenAI(Backend):
    """Any OpenAI-compatible server."""

    backend_name = "openai"

    base_url: str | list[str] = Field(
        OPENAI_URL,
        repr=False,
        description="The address that ends in `/v1`, or a list of replicas. The first one identifies cached replies.",
    )
    api_key_env: str | None = Field(
        None, description="The environment variable that holds the key. For OpenAI's own address, `OPENAI_API_KEY`."
    )
    timeout: PositiveFloat = Field(600, description="Seconds to wait for one reply.")
    extra_body: dict[str, Any] = Field({}, description="More fields for each chat request, such as `{top_k: 20}`.")
    schema_mode: Literal["auto", "prompt"] = Field(
        "auto", description="`prompt` never sends `response_format`, and describes the JSON wanted instead."
    )
    batch: bool = Field(False, description="Send chat requests through the provider's Batch API.")
    batch_discount: float = Field(0.5, ge=0, le=1, description="The share of `price` that the Batch API takes off.")

    @field_validator("base_url")
    @classmethod
    def _addresses(cls, value: str | list[str]) -> str | list[str]:
        for url in [value] if isinstance(value, str) else value or [""]:
            try:
                parts = urlsplit(url)
                valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            except ValueError:
                valid = False
            if not valid or "@" in parts.path + parts.query + parts.fragment:
                raise ValueError("it should be an address like http://localhost:8000/v1, with any password URL-encoded")
        return value

    @field_validator("api_key_env")
    @classmethod
    def _a_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("it should be the name of an environment variable, never the key")
        return name

    @field_validator("extra_body")
    @classmethod
    def _adds_only(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if clash := _NOT_EXTRA & fields.keys():
            raise ValueError(f"`{min(clash)}` would defeat the cache and the budget; use `max_tokens` or `samples`")
        return fields

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.batch and self._urls[1:]:
            raise ValueError("`batch` takes one `base_url`")
        if self.api_key_env and any("@" in url for url in self._urls):
            raise ValueError("give `api_key_env` or a password in `base_url`, not both")
        return self

    @field_serializer("base_url")
    def _without_secrets(self, value: str | list[str]) -> str | list[str]:
        return public_url(value) if isinstance(value, str) else [public_url(url) for url in value]

    @property
    def _urls(self) -> list[str]:
        return [self.base_url] if isinstance(self.base_url, str) else self.base_url

    @property
    def _is_openai(self) -> bool:
        return all(url.rstrip("/") == OPENAI_URL for url in self._urls)

    def key(self) -> str | None:
        variable = self.api_key_env or ("OPENAI_API_KEY" if self._is_openai else None)
        key = os.environ.get(variable, "").strip() if variable else None
        if key is not None and not (key and key.isascii() and key.isprintable()):
            # A name that is long and in mixed case is most likely a key, pasted in its place.
            shown = variable if str(variable).isupper() or len(str(variable)) < 24 else "that `api_key_env` names"
            raise DataprepError(f"the environment variable {shown} {'holds no usable key' if key else 'is not set'}.")
        return key

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"url": public_url(self._urls[0]).rstrip("/")}

    def params(self) -> dict[str, Any]:
        return self.extra_body | super().params()

    def preflight(self) -> None:
        self.key()

    @cached_property
    def transport(self) -> Transport:
        from dataprep.builtin.openai.transport import Transport

        return Transport(self._urls, self.key(), self.timeout)

    @cached_property
    def protocol(self) -> Protocol:
        limit_name = "max_completion_tokens" if self._is_openai else "max_tokens"
        return Protocol(self.model, limit_name, self.schema_mode, self.transport)

    def notes(self) -> list[str]:
        fixed = self.protocol.fixed if "protocol" in self.__dict__ else ()
        return [f"takes no `{option}`, so its replies were sampled with the server's own." for option in sorted(fixed)]

    async def close(self) -> None:
        if transport := self.__dict__.pop("transport", None):
            await transport.close()

    async def chat(self, request: Request) -> RawReply:
        body = self.protocol.body(request)
        try:
            return self.protocol.reply(request, await self.transport.send("POST", "chat/completions", body))
        except (Fail, Retry) as failure:
            raise self.protocol.adapted(request, body, failure) from None

    async def embed(self, texts: list[str]) -> Embedded:
        answer = await self.transport.send("POST", "embeddings", {"model": self.model, "input": texts})
        return self.protocol.vectors(answer, len(texts))

    def batch_service(self) -> BatchService | None:
        from dataprep.builtin.openai.batch import OpenAIBatches

        return OpenAIBatches(self) if self.batch else None
