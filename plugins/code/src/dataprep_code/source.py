"""Reading Python source without running it."""

from __future__ import annotations

import ast
import re
import warnings

from dataprep import code_blocks
from dataprep.chat import after_reasoning

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINES = re.compile(r"^(?:async def|def|class) (?![tT]est)|\binput\(|\bstdin\b", re.MULTILINE)
_ASSERTS = re.compile(r"\bassert")


def parse(source: str) -> ast.Module:
    """Raises `SyntaxError` for anything that the parser cannot take."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.removeprefix("\ufeff"))
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "nested too deeply") from None


def _pieces(text: str, wanted: re.Pattern[str]) -> list[str]:
    """Source as it is; or, of a chat reply, the code fences after its reasoning that have what is `wanted`."""
    if "```" not in text and not text.lstrip().startswith("<"):
        return [text]
    try:
        parse(text)
    except SyntaxError:
        text = after_reasoning(text)
        blocks = code_blocks(text, "python", "py", "python3")
        return list(filter(wanted.search, blocks)) or blocks[-1:] or [text]
    return [text]


def python_in(text: str) -> str:
    r"""A solution's source. In a reply it is the last fence that defines something: an example of use may follow.

    >>> python_in("Here:\n```python\ndef f(): ...\n```\nUse it so:\n```python\nf()\n```")
    'def f(): ...'
    """
    return _pieces(text, _DEFINES)[-1]


def assertions_in(text: str) -> str:
    """The source of tests. In a reply it is every fence that asserts something."""
    return "\n".join(_pieces(text, _ASSERTS))


def tests_for(code: str, reply: str) -> str:
    """The tests in a reply, less any copy of the code's own definitions, which they would test in its place."""
    tests = assertions_in(reply)
    try:
        own, written = ([n for n in parse(s).body if isinstance(n, _Function | ast.ClassDef)] for s in (code, tests))
    except SyntaxError:
        return tests
    lines = tests.split("\n")
    for node in reversed(written):
        if node.name in {definition.name for definition in own}:
            del lines[(node.decorator_list[0] if node.decorator_list else node).lineno - 1 : node.end_lineno]
    return "\n".join(lines).strip("\n")


class _Stubber(ast.NodeTransformer):
    def __init__(self, value: str) -> None:
        self.value, self.changed = ast.parse(value, mode="eval").body, False

    def visit_FunctionDef(self, node: _Function) -> _Function:
        self.changed = True
        node.body = [ast.Pass() if node.name == "__init__" else ast.Return(self.value)]
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        self.changed = True
        node.body = self.value
        return node


def stubbed(source: str, value: str) -> str | None:
    """The source with every function returning `value` at once, or None if it has no function."""
    stubber = _Stubber(value)
    tree = stubber.visit(parse(source))
    # An example at the top level may fail on a stub, which must not be taken for the tests' doing.
    forgive = [ast.ExceptHandler(None, None, [ast.Pass()])]
    tree.body = [
        node if isinstance(node, _Function | ast.ImportFrom) else ast.Try([node], forgive, [], []) for node in tree.body
    ]
    return ast.unparse(tree) if stubber.changed else None


def interface(source: str) -> str:
    """The functions and classes that the source defines, without their bodies.

    >>> print(interface("import os\\ndef add(a, b=1):\\n    return a + b"))
    def add(a, b=1):
        ...
    """

    def outline(body: list[ast.stmt]) -> list[ast.stmt]:
        public = [
            node
            for node in body
            if isinstance(node, _Function | ast.ClassDef)
            and (not node.name.startswith("_") or node.name.endswith("__"))
        ]
        for node in public:
            node.body = (outline(node.body) if isinstance(node, ast.ClassDef) else []) or [ast.Expr(ast.Constant(...))]
        return list(public)

    return ast.unparse(ast.Module(outline(parse(source).body), []))
