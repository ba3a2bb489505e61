"""What a row teaches, and reading side inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from dataprep import Fail, Message, Row, Source, lookup, to_json
from dataprep.chat import content_of, to_messages

T = TypeVar("T")
Content = str | list[Message]
"""Plain text, all of which is learnt, or a conversation, whose assistant turns are."""


def items_of(source: Source, item: Callable[[Row, str | None], T]) -> Iterator[T]:
    return (found for *_, found in source.map(item))


def lesson_of(row: Row, column: str | None) -> Content:
    """What a row teaches: the named column, or else the row's conversation, or else its `text`."""
    value = lookup(row, column) if column else content_of(row)
    if isinstance(value, str) and value.strip():
        return value
    if not isinstance(value, list):
        raise Fail("not_text", "the value is empty, or neither text nor a conversation")
    turns = [{"role": turn["role"], "content": _spoken(turn)} for turn in to_messages(value)]
    if not any(turn["role"] == "assistant" and turn["content"] for turn in turns):
        raise Fail("no_answer", "the conversation has no assistant turn")
    return turns


def exchange(question: str, answer: str) -> Content:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def question_of(content: Content) -> str:
    return content if isinstance(content, str) else " ".join(t["content"] for t in content if t["role"] == "user")


def _spoken(turn: Message) -> str:
    thought = f"<think>\n{turn['reasoning']}\n</think>\n\n" if turn.get("reasoning") else ""
    return "".join([thought, turn["content"], *(to_json(call["function"]) for call in turn.get("tool_calls", ()))])
