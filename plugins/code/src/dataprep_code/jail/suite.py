"""Running tests in any of their usual forms: statements, pytest's functions and classes, or unittest's."""

import ast
import builtins
import re
import sys
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from types import CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from .tampering import Watch, wildcard_in

# The code under test may replace any built-in. This module's functions keep the real ones.
globals()["__builtins__"] = dict(vars(builtins))

_DEFINITIONS = re.compile(r"^(?:async +def|def|class) +(\w+)", re.MULTILINE).findall
_USES_CHECK = re.compile(r"^(?!def |\s*#).*\bcheck\s*[(,)\]]", re.MULTILINE).search


class NotPassed(BaseException):
    """With a reason and a message."""


def _is_test(name: str) -> bool:
    return name.lower().startswith("test")


def _surely_called(tree: ast.Module) -> set[str]:
    """The functions that running the tests calls by name, outside any `try` block that could swallow a failure."""
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    asleep = {name: node for name, node in functions.items() if not _is_test(name)}
    waiting: list[ast.AST] = [node for node in tree.body if node not in asleep.values()]
    called = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions:
            called.add(node.func.id)
            waiting += [asleep.pop(node.func.id)] if node.func.id in asleep else []
        if not (isinstance(node, ast.Try) and node.handlers):
            waiting += ast.iter_child_nodes(node)
    return called


class Suite:
    """Made before the code under test has run."""

    def __init__(self, program: CodeType, source: str) -> None:
        self.program, self.watch = program, Watch(program, source)
        self.defined = _DEFINITIONS(source)
        if "check" in self.defined and not _USES_CHECK(source):
            raise NotPassed("no_tests", "the tests define `check` but never call it; set `entry_point`")
        named = list(filter(_is_test, self.defined))
        called = _surely_called(ast.parse(source)) if named else set()
        self.uncalled = [name for name in named if name not in called]
        if twice := [name for name, count in Counter(self.uncalled).items() if count > 1]:
            raise NotPassed("invalid_tests", f"two tests are named `{twice[0]}`, so the first would never run")
        if unittest := self.watch.modules.get("unittest"):
            # It would end the process, or let failures go by. `_run_cases` runs what it would have.
            vars(unittest)["main"] = lambda *arguments, **options: None

    def run(self, namespace: dict[str, Any], code: str) -> None:
        if trick := self.watch.replaced(namespace):
            raise NotPassed("tampered", trick)
        exec(self.program, namespace)
        unittest = sys.modules.get("unittest")
        for name, test in list(namespace.items()):
            if unittest and isinstance(test, type) and issubclass(test, unittest.TestCase):
                if name in self.defined or test.__module__ == "__main__":
                    _run_cases(test)
            elif name in self.uncalled and test:
                _run_plain(test)
        if trick := self.watch.replaced(namespace) or wildcard_in(code):
            raise NotPassed("tampered", trick)


def _run_plain(test: Any) -> None:
    """A test function, or a class of them, as pytest would call it."""
    if not isinstance(test, type):
        return _call(test)
    for name in [name for name in dir(test) if name.startswith("test")]:
        instance = test()
        if isinstance(setup := getattr(test, "setup_method", None), FunctionType):
            setup(*[instance, getattr(instance, name)][: setup.__code__.co_argcount])
        _call(getattr(instance, name))
    return None


def _call(test: Callable[..., Any]) -> None:
    cases: list[dict[str, Any]] = [{}]
    for mark in getattr(test, "pytestmark", ()):
        if mark.name == "parametrize":
            names = mark.args[0].replace(",", " ").split() if isinstance(mark.args[0], str) else mark.args[0]
            values = [value if len(names) > 1 else [value] for value in mark.args[1]]
            cases = [case | dict(zip(names, value, strict=True)) for case in cases for value in values]
    for case in cases:
        result = test(**case)
        if isinstance(result, CoroutineType):
            import_module("asyncio").run(result)
        elif isinstance(result, GeneratorType):
            list(result)
        elif result is False:
            raise NotPassed("tests_failed", f"`{test.__name__}` returned False")


def _run_cases(case: Any) -> None:
    import unittest

    raised: list[Any] = []

    class Result(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            raised.append(err[1])

        addFailure = addError

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            raised.extend(err[1:2] if err else ())

    result = Result()
    unittest.TestLoader().loadTestsFromTestCase(case).run(result)
    if raised:
        raise raised[0]
    if result.skipped or result.unexpectedSuccesses:
        raise NotPassed("tests_failed", f"a test of `{case.__name__}` was skipped, or passed when it should fail")
