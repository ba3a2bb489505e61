"""`text.tag`: what the user wants, in a few words."""

from __future__ import annotations

from functools import cached_property

from pydantic import Field, PositiveInt

from dataprep import Context, Fail, ModelName, Prompt, Reads, Row, Transform, Writes, bundled
from dataprep.chat import text_of
from dataprep.shapes import TEXT, Schema, one_of, record, several
from dataprep.words import words


class Tag(Transform):
    """Have a model list the intents of each instruction. More tags mean a more complex one."""

    column: Reads = Field("instruction", description="The instruction, or a conversation, whose user turns are read.")
    output: Writes = Field("tags", description="A list of distinct tags.")
    choices: list[str] | None = Field(None, min_length=1, description="The only tags allowed. By default, any.")
    k: PositiveInt = Field(6, description="The most tags for one row.")
    prompt: Prompt = bundled("tag.md", "request", "choices", "most")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    @cached_property
    def shape(self) -> Schema:
        return record(tags=several(one_of(self.choices) if self.choices else TEXT | {"maxLength": 40}, 1, self.k))

    async def apply(self, row: Row, ctx: Context) -> Row:
        prompt = self.prompt(row, request=text_of(row[self.column], ["user"]), choices=self.choices, most=self.k)
        given = (await ctx.model.ask(prompt, self.shape))["tags"]
        spelled = given if self.choices else (" ".join(tag.lower().replace("_", " ").split()) for tag in given)
        if not (tags := list(dict.fromkeys(spelled if self.choices else filter(words, spelled)))):
            raise Fail("empty_reply", "the model gave only blank tags")
        ctx.metrics.observe("tags_per_row", len(tags))
        for tag in tags if self.choices else ():
            ctx.metrics.count(self.output, key=tag)
        return row | {self.output: tags}
