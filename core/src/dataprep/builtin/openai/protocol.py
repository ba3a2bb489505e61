"""Requests and replies in OpenAI's protocol, and what a server turns out to do differently."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import msgspec

from dataprep import Embedded, Fail, RawReply, Request, Retry, described, digest, split_reasoning

if TYPE_CHECKING:
    from dataprep.builtin.openai.transport import Transport

_ABOUT_SCHEMAS = re.compile(r"response_?format|schema|structured.output|grammar|guided", re.IGNORECASE)
_CRASHES_ON_SCHEMAS = re.compile(r"^HTTP 50[01].*(response_format|json.schema)", re.IGNORECASE)
_WANTS_NEW_LIMIT = re.compile(r"(unsupported|not supported).*max_completion_tokens", re.IGNORECASE)
_FIXED_SAMPLING = re.compile(r"unsupported (?:value|parameter): \W{0,2}(temperature|top_p)\b", re.IGNORECASE)
_NOT_STRICT = {"allOf", "oneOf", "not", "if", "default", "patternProperties", "dependentRequired", "uniqueItems"}


class Protocol:
    def __init__(self, model: str, limit_name: str, schema_mode: str, transport: Transport) -> None:
        self._model, self._limit_name, self._mode, self._transport = model, limit_name, schema_mode, transport
        self._refused: set[str] = set()
        """The schemas that the server would not take as `response_format`."""
        self._doubted: set[int] = set()
        """Requests that were rejected with a word on schemas. If one is answered without its schema, that was why."""
        self._ignores = False
        self.fixed: set[str] = set()
        """The sampling options that the model has only one value for, as reasoning models do."""

    def body(self, request: Request) -> dict[str, Any]:
        """Only what the user set, since servers refuse parameters that they do not know."""
        schema = request.schema
        refused = request.seed in self._doubted or (self._refused and digest(schema) in self._refused)
        enforced = self._mode != "prompt" and not refused
        messages = (
            described(request.messages, schema) if schema and (self._ignores or not enforced) else request.messages
        )
        params = {name: value for name, value in request.params.items() if name not in self.fixed}
        body = {"model": self._model, "messages": messages, **params}
        if request.max_tokens:
            body[self._limit_name] = request.max_tokens
        if request.tools:
            body["tools"] = request.tools
        if schema and enforced:
            strict = {"strict": True} if schema.get("type") == "object" and _is_strict(schema) else {}
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema} | strict,
            }
        return body

    def adapted(self, request: Request, body: dict[str, Any], failure: Fail | Retry) -> Exception:
        """Try again at once if the server rejected the request for something that can be put another way."""
        about_schemas = _ABOUT_SCHEMAS if isinstance(failure, Fail) else _CRASHES_ON_SCHEMAS
        if "max_tokens" in body and _WANTS_NEW_LIMIT.search(str(failure)):
            self._limit_name = "max_completion_tokens"
        elif (option := _FIXED_SAMPLING.search(str(failure))) and option[1] in body:
            self.fixed.add(option[1])
        elif "response_format" in body and about_schemas.search(str(failure)):
            self._doubted.add(request.seed)
        else:
            return failure
        return Retry(str(failure), cause="rephrased")

    def _decoded(self, answer: Any) -> Any:
        value = msgspec.json.decode(answer) if isinstance(answer, bytes) else answer
        # Gateways that have begun their response report a later error with status 200.
        if error := value.get("error"):
            status = error.get("code") if isinstance(error, dict) else None
            raise self._transport.error(status if isinstance(status, int) and status >= 400 else 500, value)
        return value

    def _garbled(self, answer: Any) -> Retry:
        return Retry(f"a response that is not the JSON expected: {self._transport.quote(answer)!r}", cause="garbled")

    def reply(self, request: Request, answer: Any) -> RawReply:
        try:
            value = self._decoded(answer)
            choice = self._transport.redacted(value["choices"][0])
            message, content = choice["message"], choice["message"].get("content")
            reasoning = message.get("reasoning") or message.get("reasoning_content")
            if isinstance(content, list):
                reasoning, content = reasoning or _joined(content, "thinking"), _joined(content, "text")
            read, written = _counts(value.get("usage") or {})
            fields = {"content": content, "reasoning": reasoning or None, "refusal": message.get("refusal") or None}
            fields |= {"tool_calls": message.get("tool_calls") or None, "finish": choice.get("finish_reason") or "stop"}
            reply = msgspec.convert(fields | {"input_tokens": read, "output_tokens": written}, RawReply)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._garbled(answer) from None
        if request.seed in self._doubted:
            self._refused.add(digest(request.schema))
        if request.schema and request.schema.get("type") == "object" and reply.finish == "stop" and reply.content:
            self._ignores |= not split_reasoning(reply)[0].startswith("{")
        return reply

    def vectors(self, answer: bytes, count: int) -> Embedded:
        import numpy as np

        try:
            value = self._decoded(answer)
            by_index = {entry.get("index", n): entry["embedding"] for n, entry in enumerate(value["data"])}
            usage = value.get("usage") or {}
            tokens = msgspec.convert(usage.get("prompt_tokens") or usage.get("total_tokens") or None, int | None)
            return Embedded(np.array([by_index[n] for n in range(count)], np.float32).reshape(count, -1), tokens)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._garbled(answer) from None


def _joined(parts: Any, kind: str) -> str:
    found = [part[kind] for part in parts if part.get("type") == kind]
    return "".join(text if isinstance(text, str) else _joined(text, "text") for text in found)


def _counts(usage: dict[str, Any]) -> tuple[int | None, int | None]:
    """Some servers leave reasoning out of the completion's count, and some send zeros for what they do not know.

    >>> _counts({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 40}), _counts({"prompt_tokens": 0})
    ((10, 30), (None, None))
    """
    read, written, total = (usage.get(f"{name}_tokens") for name in ("prompt", "completion", "total"))
    if read and total:
        written = max(written or 0, total - read)
    return read or None, written if read or written else None


def _is_strict(schema: Any) -> bool:
    """Whether OpenAI's strict mode, the only one that it enforces, takes this schema."""
    if not isinstance(schema, dict) or _NOT_STRICT & schema.keys():
        return False
    properties = schema.get("properties", {})
    if schema.get("type") == "object" and not (
        schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(properties)
    ):
        return False
    items = [schema["items"]] if "items" in schema else []
    return all(
        map(_is_strict, [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ()), *items])
    )
