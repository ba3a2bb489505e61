"""Checks that run code, and call no model."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from dataprep import Check, Context, Drop, Fail, Operator, Reads, ReadsText, Row
from dataprep_code.judging import Tests, fault_in, tests_of, vacuity_of
from dataprep_code.sandbox import Sandbox
from dataprep_code.source import python_in


def _literal(source: str) -> str:
    try:
        ast.literal_eval(source)
    except (ValueError, SyntaxError):
        raise ValueError("a stub is a Python literal, such as `None`, `0` or `[]`") from None
    return source


Stub = Annotated[str, BeforeValidator(str), AfterValidator(_literal)]


class Sandboxed(Operator, Sandbox):
    """A step that runs code. It has the sandbox's options."""

    def preflight(self) -> None:
        self.require()

    @cached_property
    def sandbox(self) -> Sandbox:
        """The limits alone, which are cheap to send to a worker."""
        return Sandbox(**{name: getattr(self, name) for name in Sandbox.model_fields})


class Tested(Sandboxed):
    """A step that reads tests."""

    tests: Reads = Field("tests", description="Python source, a list of it, or cases with `input` and `output`.")
    entry_point: ReadsText | None = Field(
        None, description="The name of the function to pass to the tests' `check`, as in HumanEval."
    )

    def tests_in(self, row: Row) -> Tests:
        tests = tests_of(row[self.tests])
        if self.entry_point and not isinstance(tests, str):
            raise Fail("bad_tests", "`entry_point` is for tests that define `check`, not for cases")
        return f"{tests}\ncheck({row[self.entry_point]})" if self.entry_point else tests


class Run(Tested, Check):
    """Keep rows whose tests run to their end after the code, in one namespace, in a sandbox."""

    batch_rows = 4

    code: ReadsText = Field("code", description="Python source, or a reply that has it in a code fence.")

    def check(self, row: Row, ctx: Context) -> Drop | None:
        return fault_in(self.sandbox, python_in(row[self.code]), self.tests_in(row))


class CheckTests(Run):
    """Drop rows whose tests are vacuous: they pass with no code, or with the code's functions stubbed out."""

    stubs: list[Stub] = Field(["None"], description="What the stubbed functions return, one run for each.")

    def check(self, row: Row, ctx: Context) -> Drop | None:
        return vacuity_of(self.sandbox, python_in(row[self.code]), self.tests_in(row), self.stubs)
