"""An exception as a few lines that a person, or a model asked for a repair, can act on."""

import ast
import reprlib
from contextlib import suppress
from types import FrameType

SOLUTION, TESTS = "solution.py", "tests.py"
_MOST_FRAMES = 4
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlist = _BRIEF.maxtuple = _BRIEF.maxset = _BRIEF.maxdict = 20


def explain(error: BaseException, sources: dict[str, str]) -> str:
    """The lines of the code and the tests that led to the error, and its message."""
    places, trace, last = [], error.__traceback__, None
    while trace:
        if (file := trace.tb_frame.f_code.co_filename) in sources:
            places.append((file, trace.tb_lineno))
            last = trace.tb_frame
        trace = trace.tb_next
    message = "(a message that cannot be shown)"
    with suppress(Exception):
        message = str(error)[:1000]
    if isinstance(error, SyntaxError) and error.filename in sources and error.lineno:
        places.append((error.filename, error.lineno))
        message = error.msg
    lines = {file: source.split("\n") for file, source in sources.items()}
    quoted = [(file, n, "".join(lines[file][n - 1 : n]).strip()) for file, n in dict.fromkeys(places) if n]
    if isinstance(error, AssertionError) and last:
        message = "; ".join(filter(None, [message, _left_side(quoted[-1][2], last)]))
    shown = [f"{file}:{number}: {line[:300]}" for file, number, line in quoted[-_MOST_FRAMES:]]
    return "\n".join([*shown, f"{type(error).__name__}: {message}".removesuffix(": ")])


def _left_side(line: str, frame: FrameType) -> str:
    """What `assert f(x) == y` got, found by evaluating `f(x)` once more."""
    with suppress(BaseException):
        match ast.parse(line).body:
            case [ast.Assert(test=ast.Compare(left=left))]:
                value = eval(compile(ast.Expression(left), TESTS, "eval"), frame.f_globals, frame.f_locals)
                return f"the left side is {_BRIEF.repr(value)}"
    return ""
