"""Whether code passes a row's tests, in any of the forms that datasets hold them, and whether they test anything."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from dataprep import Drop, Fail
from dataprep_code.sandbox import Sandbox
from dataprep_code.source import assertions_in, stubbed

_SHOWN = 300


class Case(NamedTuple):
    stdin: str
    stdout: str


Tests = str | list[Case]


def tests_of(value: Any) -> Tests:
    """Source, or cases for standard input and output.

    >>> tests_of(["assert f(1)", "assert f(2)"])
    'assert f(1)\\nassert f(2)'
    >>> tests_of('{"inputs": ["1 2"], "outputs": ["3"]}')
    [Case(stdin='1 2', stdout='3')]
    """
    # A list in a CSV cell is JSON or a Python literal. Run as Python, it would pass whatever the code does.
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = msgspec.json.decode(value)
        except ValueError:
            with suppress(SyntaxError, TypeError, ValueError):
                value = ast.literal_eval(value.strip())
    match value:
        case str():
            return assertions_in(value)
        case list() if all(isinstance(test, str) for test in value):
            return "\n".join(value)
        case {"fn_name": str()}:
            raise Fail("bad_tests", "cases with `fn_name` call a function; write them as `assert` statements")
        case {"inputs": list(inputs), "outputs": list(outputs)} | {"input": list(inputs), "output": list(outputs)}:
            if len(inputs) == len(outputs):
                return [Case(_text(given), _text(wanted)) for given, wanted in zip(inputs, outputs, strict=True)]
        case list() if all(isinstance(case, dict) and case.keys() >= {"input", "output"} for case in value):
            return [Case(_text(case["input"]), _text(case["output"])) for case in value]
    raise Fail("bad_tests", "tests are Python source, a list of it, or cases that each have `input` and `output`")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Fail("bad_tests", "a case's input and output are text, a number or a list of lines")
    return str(value).replace("\r\n", "\n")


def _lines(output: str) -> list[str]:
    return [line.rstrip() for line in output.rstrip().split("\n")]


def fault_in(sandbox: Sandbox, code: str, tests: Tests) -> Drop | None:
    """Why the code does not pass, with an `error` to show to whoever might repair it."""
    if isinstance(tests, str):
        result = sandbox.test(code, tests)
        return Drop(result.reason, error=result.error) if result.reason else None
    for number, case in enumerate(tests):
        result = sandbox.run(code, case.stdin)
        given = f"For the input {case.stdin[:_SHOWN]!r}:\n"
        if result.reason:
            return Drop(result.reason, error=given + result.error, case=number)
        if _lines(result.stdout) != _lines(case.stdout):
            error = f"{given}it printed {result.stdout[:_SHOWN]!r}, not {case.stdout[:_SHOWN]!r}"
            return Drop("wrong_output", error=error, case=number)
    return None if tests else Drop("no_tests", error="there are no cases")


def vacuity_of(sandbox: Sandbox, code: str, tests: Tests, stubs: Sequence[str]) -> Drop | None:
    """Says so if the tests pass with no code, or with this code's functions returning one of `stubs`."""
    if not (fault := fault_in(sandbox, "", tests)):
        return Drop("vacuous_tests", error="they pass with no code at all")
    if fault.reason in ("invalid_tests", "no_tests"):
        return fault
    for value in stubs if isinstance(tests, str) else ():
        try:
            stub = stubbed(code, value)
        except SyntaxError as error:
            return Drop("syntax_error", error=str(error))
        if stub and not fault_in(sandbox, stub, tests):
            return Drop("vacuous_tests", error=f"they pass when every function returns {value}")
    return None
