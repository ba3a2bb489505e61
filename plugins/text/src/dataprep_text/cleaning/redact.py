"""The `text.redact` step."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

from pydantic import Field

from dataprep import Context
from dataprep_text.cleaning.rewriting import Rewriter

if TYPE_CHECKING:
    from dataprep_text.cleaning.private import Finder

Kind = Literal["email", "phone", "ip", "card", "iban", "national_id", "secret"]


class Redact(Rewriter):
    """Replace personal data and secrets with placeholders such as `[EMAIL]`, in a text or anywhere in a chat.

    It finds what has a recognisable form. Names and street addresses have none, and stay.
    """

    kinds: list[Kind] = Field(list(get_args(Kind)), min_length=1, description="What to replace.")
    placeholders: dict[Kind, str] = Field({}, description="Other placeholders, such as `{email: name@example.com}`.")

    @cached_property
    def _finder(self) -> Finder:
        from dataprep_text.cleaning.private import Finder

        return Finder(self.kinds)

    @cached_property
    def _placeholders(self) -> dict[str, str]:
        return {kind: self.placeholders.get(kind, f"[{kind.upper()}]") for kind in self.kinds}

    def entry(self, key: str, value: Any, ctx: Context) -> Any:
        if type(value) not in (str, int):
            return self.walk(value, ctx)
        # In a tool's arguments, only the key may say that a value is a password or a phone number.
        rewritten = self.rewrite(text := str(value), ctx, f'{key}: "')
        return value if rewritten == text else rewritten

    def rewrite(self, text: str, ctx: Context, label: str = "") -> str:
        pieces, done = [], 0
        for first, last, kind in self._finder.spans(f'{label}{text}"' if label else text):
            start, end = max(first - len(label), 0), last - len(label)
            if end > 0:
                ctx.metrics.count("redacted", key=kind)
                is_json_number = text[0] in "{[" and text.endswith(('":', '": '), 0, start)
                placeholder = self._placeholders[kind]
                pieces += [text[done:start], f'"{placeholder}"' if is_json_number else placeholder]
                done = end
        return "".join([*pieces, text[done:]])
