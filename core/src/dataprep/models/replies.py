"""From a raw reply to an answer: reasoning split off, failures named, JSON validated."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import msgspec
from pydantic import BaseModel, ConfigDict, ValidationError

from dataprep.errors import Fail
from dataprep.models.backend import Message, RawReply
from dataprep.rows import to_json

_FENCED = re.compile(r"^[ \t]*```(?:json)?\s*(.*)```[ \t]*$", re.DOTALL | re.IGNORECASE | re.MULTILINE)
_BLOCK = re.compile(
    r"(?P<fence>`{3,})(?P<language>[\w+#-]*)[^\n`]*\n(?P<code>.*?)^[ \t]*(?P=fence)`*[ \t\r]*$",
    re.DOTALL | re.MULTILINE,
)
_LOOSE_BLOCK = re.compile(r"```(?P<language>[\w+#-]*)[ \t\r]*\s(?P<code>.*?)```", re.DOTALL)
"""Closed on the code's last line, which may also be its first."""


class Reply(BaseModel):
    """The shape of a structured reply. The model writes fields in order, so put a rationale before its verdict."""

    model_config = ConfigDict(defer_build=True, json_schema_extra={"additionalProperties": False})


@dataclass(frozen=True)
class Shape:
    """A JSON Schema for the model, and the check of what comes back, which raises `ValueError`."""

    schema: dict[str, Any]
    parse: Callable[[str], Any]


def shape_of(wanted: type[BaseModel] | dict[str, Any]) -> Shape:
    return _schema_shape(to_json(wanted)) if isinstance(wanted, dict) else _class_shape(wanted)


@cache
def _class_shape(cls: type[BaseModel]) -> Shape:
    def parse(text: str) -> BaseModel:
        try:
            return cls.model_validate_json(text, strict=True)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()) from None

    return Shape(_untitled(cls.model_json_schema()), parse)


def _untitled(schema: Any) -> Any:
    """Titles repeat the class and field names: they cost tokens, and a rename would change the cache key."""
    if isinstance(schema, dict):
        return {k: _untitled(v) for k, v in schema.items() if not (k == "title" and isinstance(v, str))}
    return [_untitled(v) for v in schema] if isinstance(schema, list) else schema


@lru_cache(maxsize=256)
def _schema_shape(source: str) -> Shape:
    import jsonschema
    import referencing

    schema = msgspec.json.decode(source)
    # An empty registry, so that a `$ref` never fetches a URL.
    validator = jsonschema.Draft202012Validator(schema, registry=referencing.Registry())

    def parse(text: str) -> Any:
        value = msgspec.json.decode(text)
        if error := jsonschema.exceptions.best_match(validator.iter_errors(value)):
            raise ValueError(error.message[:300])
        return value

    return Shape(schema, parse)


def described(messages: list[Message], schema: dict[str, Any]) -> list[Message]:
    """The conversation with the schema in its system prompt, for a server that does not enforce schemas."""
    wish = f"Reply with JSON only, which must fit this JSON Schema: {to_json(schema)}"
    first = messages[0]
    if first["role"] != "system" or not isinstance(first["content"], str):
        return [{"role": "system", "content": wish}, *messages]
    return (
        messages if wish in first["content"] else [first | {"content": f"{first['content']}\n\n{wish}"}, *messages[1:]]
    )


def split_reasoning(reply: RawReply) -> tuple[str, str | None]:
    """The answer, and the reasoning that came before it.

    >>> split_reasoning(RawReply("<think>two and two</think>4"))
    ('4', 'two and two')
    """
    text, thoughts = (reply.content or "").strip(), [reply.reasoning or ""]
    before, closed, after = text.partition("</think>")
    if text.startswith("<think>") or (closed and "<think>" not in before and not _is_json(text)):
        thoughts.append(before.removeprefix("<think>"))
        text = after.strip()
    return text, "\n".join(dict.fromkeys(t.strip() for t in thoughts if t.strip())) or None


def _is_json(text: str) -> bool:
    """A closing tag inside a JSON string is part of the answer."""
    try:
        return isinstance(msgspec.json.decode(text), dict | list)
    except ValueError:
        return False


def answer_of(reply: RawReply) -> tuple[str, str | None]:
    """As `split_reasoning`, for a reply that is whole. Anything else raises `Fail`."""
    text, reasoning = split_reasoning(reply)
    if reply.refusal:
        raise Fail("refused", reply.refusal)
    if reply.finish == "length":
        raise Fail("truncated", "the reply reached its token limit; raise `max_tokens`", reply=text[-500:])
    if reply.finish not in ("stop", "tool_calls"):
        raise Fail("unfinished", f"the reply ended with `{reply.finish}`", reply=text[-500:])
    if not text and not reply.tool_calls:
        raise Fail("empty_reply", "the reply holds no answer")
    return text, reasoning


def parse_json(text: str, shape: Shape) -> Any:
    """The validated value of a reply that is JSON, bare or in one code fence. Nothing is repaired."""
    fenced = None if text.startswith(("{", "[")) else _FENCED.search(text)
    return shape.parse(fenced[1] if fenced else text)


def code_block(text: str, *languages: str) -> str | None:
    r"""The last closed code fence in one of these languages, or else the last that names no language.

    >>> code_block("```sql\nSELECT 1\n```\nThis gives:\n```\n1\n```", "sql")
    'SELECT 1'
    """
    return next(reversed(code_blocks(text, *languages)), None)


def code_blocks(text: str, *languages: str) -> list[str]:
    r"""Every closed code fence in one of these languages, or else every one that names no language.

    >>> code_blocks("```sql\nSELECT 1;``` or ```sql SELECT 2```", "sql")
    ['SELECT 1;', 'SELECT 2']
    """
    fences = list(_BLOCK.finditer(text)) or _LOOSE_BLOCK.finditer(text)
    blocks = [(found["language"].lower(), textwrap.dedent(found["code"]).strip("\r\n")) for found in fences]
    named = [code for language, code in blocks if language in languages]
    return named or [code for language, code in blocks if not language]
