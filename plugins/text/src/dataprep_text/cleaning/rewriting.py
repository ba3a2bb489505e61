"""The base of steps that rewrite a text, or each text in a chat."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from pydantic import Field

from dataprep import Context, Drop, Fail, Reads, Row, Transform, Writes


class Rewriter(Transform):
    column: Reads = Field("text", description="A text or a chat.")
    output: Writes | None = Field(None, description="A new column for the result. By default `column` is rewritten.")

    @abstractmethod
    def rewrite(self, text: str, ctx: Context) -> str: ...

    @abstractmethod
    def entry(self, key: str, value: Any, ctx: Context) -> Any:
        """What becomes of one entry of a turn, or of an object inside a turn."""

    def walk(self, value: Any, ctx: Context) -> Any:
        if isinstance(value, str):
            return self.rewrite(value, ctx)
        if isinstance(value, list):
            return [self.walk(element, ctx) for element in value]
        if isinstance(value, dict):
            return {key: self.entry(key, inner, ctx) for key, inner in value.items()}
        return value

    def apply(self, row: Row, ctx: Context) -> Row | Drop:
        value = row[self.column]
        if not isinstance(value, str | list | dict):
            raise Fail("not_text", f"`{self.column}` is neither text nor a conversation")
        if not self.output and self.column not in row:
            raise Fail("not_a_column", f"`{self.column}` is a path; name the whole column, or set `output`")
        result = self.walk(value, ctx)
        if result == "" and str(value).strip():
            return Drop("nothing_left")
        return row | {self.output or self.column: result}
