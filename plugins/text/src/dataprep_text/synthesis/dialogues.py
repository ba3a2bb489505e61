"""Conversations in which a model plays both sides, one turn at a time."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import AsyncIterator
from typing import Any

from pydantic import Field, PositiveInt

from dataprep import (
    Context,
    Drop,
    Fail,
    Generator,
    Message,
    ModelName,
    Prompt,
    Reads,
    ReadsText,
    Reply,
    Row,
    Writes,
    bundled,
    to_json,
)
from dataprep.chat import tools_of
from dataprep.sampling import draw_each
from dataprep.shapes import TEXT, one_of, record, several
from dataprep.words import token_f1, words
from dataprep_text.synthesis.echoes import echoes
from dataprep_text.synthesis.toolcalls import check_schemas, parameters_of

INTENTS = [
    "solve a practical problem",
    "learn a subject, from the basics up",
    "decide between options",
    "plan a project",
    "find the cause of something that went wrong",
    "improve a piece of writing",
]
REPEAT_F1 = 0.9
_KEY = re.compile(r"[$@]?\w")


class Said(Reply):
    message: str = Field(min_length=1)


def transcript(messages: list[Message]) -> str:
    lines = []
    for message in messages:
        calls = [call["function"] for call in message.get("tool_calls", ())]
        lines += [f"ASSISTANT calls {call['name']} with {to_json(call['arguments'])}" for call in calls]
        lines += [f"{message['role'].upper()}: {message['content']}"] if message["content"] else []
    return "\n".join(lines)


def repeats(messages: list[Message]) -> bool:
    """True if the last turn is blank, or nearly the same as an earlier turn of either speaker."""
    *earlier, last = (words(message["content"]) for message in messages if message["role"] != "tool")
    return not last or any(token_f1(last, turn) >= REPEAT_F1 for turn in earlier)


async def user_speaks(prompt: str, wording: Prompt, messages: list[Message], sample: int, ctx: Context) -> str | None:
    """Add the user's next turn, and return its flaw if it has one."""
    said = (await ctx.model.ask(prompt, Said, sample=sample)).message.strip()
    messages.append({"role": "user", "content": said})
    return "echoed_prompt" if echoes(said, wording.source) else "repeated_turn" if repeats(messages) else None


class _Conversations(Generator):
    seeded = True

    turns: PositiveInt = Field(3, description="How many times the user speaks.")
    samples: PositiveInt = Field(1, description="Conversations for each row. Each becomes a row.")
    output: Writes = Field("messages", description="The conversation.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def rows(self, row: Row, ctx: Context) -> AsyncIterator[Row | Drop | Fail]:
        async def one(sample: int) -> Row | Drop:
            messages: list[Message] = []
            flaw = await self.converse(row, messages, sample, ctx)
            made = row | {self.output: messages}
            return Drop(flaw, row=made) if flaw else made

        for made in await draw_each(one, range(self.samples)):
            yield made

    @abstractmethod
    async def converse(self, row: Row, messages: list[Message], sample: int, ctx: Context) -> str | None:
        """Fill `messages`. Stops at the first flaw, and returns its name."""


class Dialogue(_Conversations):
    """Write multi-turn chats that stay on course: the user's goal is outlined first, and each turn follows it."""

    column: ReadsText = Field("topic", description="What the chat is about.")
    intents: list[str] = Field(INTENTS, min_length=1, description="What the user is after; one is drawn for a chat.")
    system: Prompt | None = Field(None, description="The assistant's system prompt. It is kept in the conversation.")
    outline_prompt: Prompt = bundled("outline.md", "subject", "intent", "turns", description="Plans the user's turns.")
    prompt: Prompt = bundled("user.md", "subject", "intent", "point", "transcript", description="Writes one of them.")

    async def converse(self, row: Row, messages: list[Message], sample: int, ctx: Context) -> str | None:
        intents = ctx.random().sample(self.intents, len(self.intents))
        aim = {"subject": row[self.column], "intent": intents[sample % len(intents)]}
        shape = record(points=several(TEXT | {"maxLength": 200}, self.turns, self.turns))
        outline = await ctx.model.ask(self.outline_prompt(row, **aim, turns=self.turns), shape, sample=sample)
        if self.system:
            messages.append({"role": "system", "content": self.system(row)})
        for point in outline["points"]:
            prompt = self.prompt(row, **aim, point=point, transcript=transcript(messages[bool(self.system) :]))
            if flaw := await user_speaks(prompt, self.prompt, messages, sample, ctx):
                return flaw
            messages.append({"role": "assistant", "content": await ctx.model.ask(messages, sample=sample)})
            if repeats(messages):
                return "repeated_turn"
        return None


class ToolDialogue(_Conversations):
    """Write conversations in which the assistant calls the row's tools, with arguments that fit their schemas.

    No tool is run: the model makes up each result.
    """

    tools: Reads = Field("tools", description="The tools: a list, or its JSON text.")
    turns: PositiveInt = Field(1, description="How many times the user speaks.")
    max_calls: PositiveInt = Field(3, description="The most calls for one user turn. A dialogue that needs more goes.")
    prompt: Prompt = bundled("tool_user.md", "offered", "wanted", "transcript", description="Writes the user's turn.")
    act_prompt: Prompt = bundled(
        "tool_act.md", "offered", "transcript", "stage", "tool", description="Writes each of the other turns."
    )

    async def converse(self, row: Row, messages: list[Message], sample: int, ctx: Context) -> str | None:
        tools = tools_of({"tools": row[self.tools]})
        if not (schemas := parameters_of(tools)):
            raise Fail("bad_tool", f"`{self.tools}` holds no tool")
        check_schemas(schemas)
        offered = [tool["function"] for tool in tools]
        order = ctx.random().sample(offered, len(offered))
        for turn in range(self.turns):
            wanted = order[(sample * self.turns + turn) % len(order)]["name"]
            prompt = self.prompt(row, offered=offered, wanted=wanted, transcript=transcript(messages))
            if flaw := await user_speaks(prompt, self.prompt, messages, sample, ctx):
                return flaw
            if flaw := await self.respond(row, messages, offered, schemas, sample, ctx):
                return flaw
        return None if any("tool_calls" in message for message in messages) else "no_tool_call"

    async def respond(
        self, row: Row, messages: list[Message], offered: list[Any], schemas: dict[str, Any], sample: int, ctx: Context
    ) -> str | None:
        async def ask(stage: str, shape: Any, tool: str = "") -> Any:
            prompt = self.act_prompt(row, offered=offered, transcript=transcript(messages), stage=stage, tool=tool)
            return await ctx.model.ask(prompt, shape, sample=sample)

        choice = record(action=one_of([*(f"call {name}" for name in schemas), "answer"]))
        made: list[dict[str, Any]] = []
        while (action := (await ask("choose", choice))["action"]) != "answer":
            if len(made) == self.max_calls:
                return "too_many_calls"
            name = action.removeprefix("call ")
            function = {"name": name, "arguments": await ask("arguments", schemas[name], name)}
            if function in made:
                # Its result is already there, so all that is left is to answer.
                break
            made.append(function)
            # Some chat templates refuse an id that is not nine letters and digits.
            call_id = f"call{len(messages):05d}"
            call = {"id": call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            result = await ask("result", {"type": "object"}, name)
            messages.append({"role": "tool", "content": to_json(result), "name": name, "tool_call_id": call_id})
            if not all(map(_KEY.match, result)):
                return "garbled_result"
        messages.append({"role": "assistant", "content": (await ask("answer", Said)).message.strip()})
        return "repeated_turn" if repeats(messages) else None
