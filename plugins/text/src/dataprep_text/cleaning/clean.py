"""The `text.clean` step."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from dataprep import Context
from dataprep_text.cleaning.rewriting import Rewriter

StepName = Literal[
    "unicode",
    "compatibility",
    "markup",
    "urls",
    "emoji",
    "citations",
    "boilerplate",
    "fragments",
    "whitespace",
    "lowercase",
]


class Clean(Rewriter):
    """Normalise a text, or each turn of a chat, by named steps.

    `unicode` repairs mojibake and removes invisible characters; `compatibility` applies NFKC; `markup`, `urls`,
    `emoji` and `citations` remove those; `boilerplate` removes lines such as cookie notices and menus;
    `fragments` removes every line that is no sentence, as C4 does; `whitespace` tidies spaces and blank lines,
    and keeps indentation; `lowercase` lowers the case. They run in this order. A row is dropped if nothing is left.
    """

    steps: list[StepName] = Field(["unicode", "whitespace"], min_length=1, description="The steps to apply.")

    @cached_property
    def _chosen(self) -> list[tuple[str, Callable[[str], str]]]:
        from dataprep_text.cleaning.steps import STEPS

        return [(name, step) for name, step in STEPS.items() if name in self.steps]

    def entry(self, key: str, value: Any, ctx: Context) -> Any:
        return self.walk(value, ctx) if key in ("content", "value", "text") else value

    def rewrite(self, text: str, ctx: Context) -> str:
        for name, step in self._chosen:
            before, text = text, step(text)
            if text != before:
                ctx.metrics.count("changed", key=name)
        return text
