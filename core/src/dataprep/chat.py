"""The one chat form: a list of OpenAI-style messages, read from Alpaca, ShareGPT or messages rows.

A message has `role` (`system`, `user`, `assistant` or `tool`) and `content`. An assistant's may have
`reasoning`, and `tool_calls` of `{"type": "function", "function": {"name", "arguments"}}` with parsed arguments.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import msgspec

from dataprep.errors import Fail
from dataprep.models.backend import Message, RawReply
from dataprep.models.replies import split_reasoning
from dataprep.rows import Row, json_type, to_json

_ROLES = {
    **{name: name for name in ("system", "user", "assistant", "tool")},
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "model", "bot", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function", "function_response", "ipython"), "tool"),
    "developer": "system",
}
_REASONING = ("reasoning", "reasoning_content", "thinking")
_THINKING_ENDS = re.compile(r"</(?:think|thinking|reasoning)>|<\|end_of_thought\|>")
_THINKING_BEGINS = re.compile(r"<(?:think|thinking|reasoning)>|<\|begin_of_thought\|>")
CONVERSATION_COLUMNS = ("messages", "conversations", "conversation")
QUESTION_COLUMNS = ("instruction", "prompt", "question", "problem", "query")
ANSWER_COLUMNS = ("output", "response", "completion", "solution", "answer")


def _parsed(value: Any, what: str) -> Any:
    try:
        return msgspec.json.decode(value) if isinstance(value, str) else value
    except ValueError:
        raise Fail("bad_chat", f"{what} is not JSON") from None


def _tool_call(call: Any) -> dict[str, Any]:
    function = call.get("function", call) if isinstance(call, dict) else None
    if not isinstance(function, dict) or "name" not in function:
        raise Fail("bad_chat", "a tool call has no name")
    arguments = _parsed(function.get("arguments") or {}, "a tool call's `arguments`")
    named = {"id": call["id"]} if call.get("id") else {}
    return named | {"type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _content(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in value):
        return "".join(part["text"] for part in value)
    if not isinstance(value, str):
        raise Fail("bad_chat", "a turn's content is not text")
    return value


def _message(turn: Any) -> Message:
    if not isinstance(turn, dict):
        raise Fail("bad_chat", f"a turn is {json_type(type(turn))}, not an object with a `role`")
    speaker = str(turn.get("role") or turn.get("from")).lower()
    if speaker not in _ROLES:
        raise Fail("bad_chat", f"a turn has the unknown role `{speaker}`")
    role, content = _ROLES[speaker], turn.get("content") if turn.get("content") is not None else turn.get("value")
    calls = turn.get("tool_calls") or []
    if speaker == "function_call":
        parsed = _parsed(content, "a function call")
        calls, content = parsed if isinstance(parsed, list) else [parsed], None
    if role == "tool" and isinstance(content, dict):
        content = to_json(content)
    message: Message = {"role": role, "content": "" if calls and content is None else _content(content)}
    if role == "assistant":
        reasoning = next((turn[key] for key in _REASONING if turn.get(key)), None)
        if message["content"].lstrip().startswith("<think>") and "</think>" in message["content"]:
            message["content"], reasoning = split_reasoning(RawReply(message["content"], reasoning))
        message |= {"reasoning": reasoning} if reasoning else {}
        message |= {"tool_calls": [_tool_call(call) for call in calls]} if calls else {}
    return message | {key: turn[key] for key in ("name", "tool_call_id", "weight") if turn.get(key) is not None}


def to_messages(value: Any, role: str = "user") -> list[Message]:
    """A list of turns in any known form, one turn, or one text spoken by `role`.

    >>> to_messages([{"from": "human", "value": "Hi"}])
    [{'role': 'user', 'content': 'Hi'}]
    """
    if isinstance(value, str):
        return [_message({"role": role, "content": value})]
    return [_message(turn) for turn in (value if isinstance(value, list) else [value])]


def _first(row: Row, columns: Collection[str]) -> Any:
    return next((row[name] for name in columns if row.get(name) not in (None, "", [])), None)


def _history(earlier: Any) -> list[Message]:
    """Alpaca's pairs of a question and its answer, or turns."""
    if isinstance(earlier, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in earlier):
        turns = (turn for pair in earlier for turn in zip(pair, ("user", "assistant"), strict=True))
        return [message for text, role in turns for message in to_messages(text, role)]
    if isinstance(earlier, list) and all(isinstance(turn, dict) for turn in earlier):
        return to_messages(earlier)
    raise Fail("bad_chat", "`history` is neither a list of turns nor of [question, answer] pairs")


def messages_of(row: Row) -> list[Message]:
    """The conversation in a messages, ShareGPT or Alpaca row, or in one with a question and an answer."""
    if (turns := _first(row, CONVERSATION_COLUMNS)) is not None:
        messages = to_messages(_parsed(turns, "the conversation"))
    elif (question := _first(row, QUESTION_COLUMNS)) is not None:
        messages = _history(_parsed(row.get("history") or [], "`history`"))
        if "instruction" in row and (context := _first(row, ("input", "context"))) is not None:
            question = f"{_content(question)}\n\n{context if isinstance(context, str) else to_json(context)}"
        messages += to_messages(question)
        if (answer := _first(row, ANSWER_COLUMNS)) is not None:
            messages += to_messages(answer if isinstance(answer, str | list | dict) else to_json(answer), "assistant")
    else:
        raise Fail("bad_chat", "the row has no `messages`, `conversations`, `instruction`, `prompt` or `question`")
    has_system = any(message["role"] == "system" for message in messages)
    return [*to_messages(row["system"], "system"), *messages] if row.get("system") and not has_system else messages


def content_of(row: Row) -> str | list[Message]:
    """What a model would be trained on: the row's conversation, or its `text` if no conversation is answered.

    >>> content_of({"prompt": "Write a story.", "text": "Once upon a time"})
    'Once upon a time'
    """
    text = row.get("text")
    answered = _first(row, CONVERSATION_COLUMNS) or (_first(row, QUESTION_COLUMNS) and _first(row, ANSWER_COLUMNS))
    return text if isinstance(text, str) and not answered else messages_of(row)


def tools_of(row: Row) -> list[dict[str, Any]]:
    """A row's tools, each as `{"type": "function", "function": {...}}`."""
    tools = _parsed(row.get("tools") or [], "`tools`")
    return [tool if "function" in tool else {"type": "function", "function": tool} for tool in tools]


def text_of(value: Any, roles: Collection[str] = ("user", "assistant")) -> str:
    """A text as it is, or the turns of a conversation that these roles spoke, joined by blank lines."""
    if isinstance(value, str):
        return value
    if not isinstance(value, list):
        raise Fail("not_text", "the value is neither text nor a conversation")
    return "\n\n".join(turn["content"] for turn in to_messages(value) if turn["role"] in roles and turn["content"])


def after_reasoning(text: str) -> str:
    """What follows the reasoning in a solution that a column holds. Reasoning that never ends leaves nothing.

    >>> after_reasoning("<think>3?</think> 4"), after_reasoning("<think>3")
    ('4', '')
    """
    return _THINKING_BEGINS.split(_THINKING_ENDS.split(text)[-1], maxsplit=1)[0].strip()
