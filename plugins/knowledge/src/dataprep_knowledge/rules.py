"""The rules file: kinds of knowledge, types of sample, banned patterns and what to skip."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from dataprep import DataprepError, Operator, Options, SideFile

_NUMBERING = re.compile(r"^(?:[\d.]+|[IVX]+\.|[A-Z]\.)\s+|[\s:.]+$")


def _any_of(patterns: object) -> re.Pattern[str]:
    if not isinstance(patterns, list):
        raise ValueError("give a list of patterns")
    try:
        return re.compile("|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)", re.IGNORECASE)
    except re.error as error:
        raise ValueError(f"a pattern is not a regular expression: {error.msg}") from None


ByReason = dict[str, Annotated[re.Pattern[str], BeforeValidator(_any_of)]]


class SampleType(Options):
    description: str
    steps: tuple[PositiveInt, PositiveInt] | None = None
    example: dict[str, str | list[str]] | None = None


class Kind(Options):
    description: str
    samples: list[str] = Field(min_length=1)


class Coverage(Options):
    min_words: NonNegativeInt
    max_items: PositiveInt
    skip_headings: ByReason = {}

    def skipped_as(self, headings: Sequence[str]) -> str | None:
        """The reason to skip the section with this heading path, if there is one."""
        title = _NUMBERING.sub("", headings[-1]) if headings else ""
        return next((reason for reason, pattern in self.skip_headings.items() if pattern.fullmatch(title)), None)


class Banned(Options):
    question: ByReason = {}
    answer: ByReason = {}
    pair: ByReason = {}


class Rules(Options):
    example_fact: str = ""
    samples: dict[str, SampleType]
    knowledge: dict[str, Kind] = Field(min_length=1)
    coverage: Coverage
    banned: Banned

    @model_validator(mode="after")
    def _types_exist(self) -> Self:
        if unknown := {name for kind in self.knowledge.values() for name in kind.samples} - set(self.samples):
            raise ValueError(f"`knowledge` names the sample type `{min(unknown)}`, which `samples` lacks")
        return self


class Ruled(Operator):
    rules: SideFile | None = Field(None, description="Your copy of `rules.toml`. By default the plugin's own.")

    @cached_property
    def ruling(self) -> Rules:
        path = self.rules or Path(__file__).with_name("rules.toml")
        try:
            return Rules.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            raise DataprepError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except (OSError, ValueError) as error:
            raise DataprepError(f"{path}: {error}") from None

    def preflight(self) -> None:
        self.ruling  # noqa: B018
