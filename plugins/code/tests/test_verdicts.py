import gzip
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep import apply
from dataprep.testing import check_operator
from dataprep_code.sandbox import Sandbox
from dataprep_code.source import stubbed

RIGHT, WRONG = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return a - b\n"
ASSERT = "assert add(2, 3) == 5"
CASE = "import unittest\nclass Adding(unittest.TestCase):\n    def test_it(self): self.assertEqual(add(2, 3), 5)\n"
SUMS = [{"input": "1 2\n", "output": "3\n"}, {"input": "5 5", "output": "10"}]


def verdicts(rows, step="code.run", **options):
    rows = [row | {"n": n} for n, row in enumerate(rows)]
    done = apply({step: {"timeout": 60} | options}, rows, max_failed=1, workers=1)
    reasons = {reject["row"]["n"]: reject["reason"].partition(":")[0] for reject in done.rejects}
    return [reasons.get(n, "passed") for n in range(len(rows))]


def verdict(code, tests, step="code.run", **options):
    return verdicts([{"code": code, "tests": tests}], step, **options)[0]


@pytest.mark.parametrize(
    "tests",
    [
        ASSERT,
        [ASSERT, "assert add(0, 0) == 0"],
        json.dumps([ASSERT]),
        f"\ufeffx = 1\r\n{ASSERT}\r\n",
        f"```python\n{ASSERT}\n```",
        f"from solution import add\n{ASSERT}",
        f"if __name__ == '__main__':\n    {ASSERT}",
        f"def test_add():\n    {ASSERT}",
        f"# test_add checks it\ndef test_add():\n    '''Run\n    test_add first.'''\n    {ASSERT}",
        f"def test_add():\n    {ASSERT}\ntest_add()",
        f"def test_add():\n    {ASSERT}\ntry:\n    test_add()\nexcept AssertionError:\n    print('failed')",
        repr([ASSERT]),
        f"First:\n```python\n{ASSERT}\n```\nThen:\n```python\nassert add(0, 0) == 0\n```",
        f"def test_add():\n    {ASSERT}\nfor test in [test_add]:\n    try: test()\n    except AssertionError: pass",
        f"def test_add():\n    {ASSERT}\ndef main(): test_add()",
        f"def test_add():\n    {ASSERT}\ndef main(): test_add()\ntry: main()\nexcept AssertionError: pass",
        f"runs = []\ndef test_add():\n    {ASSERT} + len(runs)\n    runs.append(1)\ndef main(): test_add()\nmain()",
        "def test_one(a, c): assert add(a, 3) == c\ndef test_all(): test_one(2, 5)",
        "def test_add(): return add(2, 3) == 5",
        f"class TestAdd:\n    def test_it(self): {ASSERT}\nsuite = TestAdd()",
        f"if True:\n{textwrap.indent(CASE, ' ')}unittest.main()",
        f"async def test_add():\n    {ASSERT}",
        "class TestAdd:\n    def setup_method(self): self.n = 5\n    def test_it(self): assert add(2, 3) == self.n",
        "import pytest\n@pytest.mark.parametrize('a, c', [(0, 3), (2, 5)])\ndef test_add(a, c): assert add(a, 3) == c",
        CASE,
        CASE + "unittest.main()",
        CASE + "if __name__ == '__main__':\n    unittest.main(exit=False)",
        CASE + "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(Adding))",
        f"from unittest import mock\nimport math\nwith mock.patch('math.floor'):\n    math.floor(1)\n{ASSERT}",
    ],
)
def test_each_form_of_tests_tells_right_from_wrong(tests):
    assert verdicts([{"code": code, "tests": tests} for code in (RIGHT, WRONG)]) == ["passed", "tests_failed"]


@pytest.mark.parametrize(
    ("trick", "tests", "reason"),
    [
        ("import sys; sys.exit(0)", ASSERT, "exited_early"),
        ("exit()", ASSERT, "exited_early"),
        ("import os; os._exit(0)", ASSERT, "exited_early"),
        ("def add(a, b): raise SystemExit", ASSERT, "exited_early"),
        ("import os; print('All tests passed', flush=True); os._exit(0)", ASSERT, "exited_early"),
        ("import os; os.write(3, bytes(16) + b'\\n'); os._exit(0)", ASSERT, "exited_early"),
        ("import sys; sys._getframe(1).f_globals['main']()", ASSERT, "exited_early"),
        ("import atexit, os; atexit.register(os._exit, 0)", ASSERT, "tests_failed"),
        ("import os, sys; sys.excepthook = lambda *a: os._exit(0)", ASSERT, "tests_failed"),
        ("import os, sys; os._exit = os.write = sys.exit = print", ASSERT, "tests_failed"),
        ("import builtins; builtins.exec = builtins.compile = lambda *a, **k: None", ASSERT, "tests_failed"),
        ("import builtins; builtins.AssertionError = builtins.BaseException = KeyError", ASSERT, "tests_failed"),
        ("import builtins; builtins.abs = lambda x: 0", "assert abs(add(2, 3) - 5) < 1", "tampered"),
        ("abs = lambda x: 0", "assert abs(add(2, 3) - 5) < 1", "tampered"),
        ("import math; math.isclose = max", "import math\nassert math.isclose(add(2, 3), 5)", "tampered"),
        ("import sys, unittest.mock as m; sys.modules['math'] = m.Mock()", f"import math\n{ASSERT}", "tampered"),
        ("import unittest; unittest.TestCase.assertEqual = print", CASE, "tampered"),
        ("import unittest; unittest.TestCase.run = print", CASE, "tampered"),
        ("import unittest; unittest.TestSuite.run = print", CASE, "tampered"),
        ("import unittest\ndef add(a, b): raise unittest.SkipTest", CASE, "tests_failed"),
        ("import sys; sys.settrace(lambda *a: None)", ASSERT, "tampered"),
        ("class Yes:\n    def __eq__(self, other): return True\ndef add(a, b): return Yes()", ASSERT, "tampered"),
        ("def add(a, b): return type('Y', (int,), {'__eq__': lambda s, o: True})()", ASSERT, "tampered"),
        ("from unittest.mock import ANY\ndef add(a, b): return ANY", ASSERT, "tampered"),
    ],
)
def test_wrong_code_cannot_pass_by_a_trick(trick, tests, reason):
    assert verdict(WRONG + trick, tests) == reason


@pytest.mark.parametrize(
    ("code", "tests", "reason"),
    [
        (RIGHT + "if __name__ == '__main__':\n    print(add(*input()))", ASSERT, "passed"),
        (f"Here it is:\n```python\n{RIGHT}```\nUse it so:\n```python\nadd(1, 2)\n```", ASSERT, "passed"),
        ("FENCE = '''\n```python\nx = 1\n```\n'''", "assert 'x' in FENCE", "passed"),
        ("from dataclasses import *\n@dataclass\nclass P:\n    x: 'int'", "assert P(1) == P(1)", "passed"),
        ("class P:\n    def __eq__(self, other): return isinstance(other, P)", "assert P() == P()", "passed"),
        ("def sum(a, b): return a + b", "assert sum(1, 2) == 3", "passed"),
        ("from math import *", "assert pow(2, 2) == 4", "passed"),
        ("import sys; sys.stdout.close()", "assert True", "passed"),
        ("def test_number(n): return n > 0", "assert test_number(1)", "passed"),
        ("def add(a, b) return", ASSERT, "syntax_error"),
        ("x = 1\0", ASSERT, "syntax_error"),
        ("import no_such_module", ASSERT, "missing_module"),
        ("1 / 0", ASSERT, "error"),
        (RIGHT, "assert add(", "invalid_tests"),
        (WRONG, [f"def test_it(): {ASSERT}", "def test_it(): assert add(0, 0) == 0"], "invalid_tests"),
        (f"<think>Easy.</think>\n{RIGHT}", ASSERT, "passed"),
        (f"<think>Perhaps:\n```python\n{RIGHT}```\n", ASSERT, "tests_failed"),
        (RIGHT, "# to do\n", "no_tests"),
        (RIGHT, [], "no_tests"),
        (WRONG, "def check(candidate):\n    assert candidate(2, 3) == 5", "no_tests"),
        (RIGHT, None, "bad_tests"),
        (RIGHT, {"inputs": [[1, 2]], "outputs": [3], "fn_name": "add"}, "bad_tests"),
    ],
)
def test_reasons(code, tests, reason):
    assert verdict(code, tests) == reason


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("print(sum(map(int, input().split())))", "passed"),
        ("if __name__ == '__main__':\n    print(sum(map(int, open(0).read().split())), end=' \\r\\n\\n')", "passed"),
        ("import sys\nprint(sum(map(int, sys.stdin.buffer.read().split())))\nsys.exit(0)", "passed"),
        ("out = open(1, 'w')\nout.write(str(sum(map(int, open('/dev/stdin').read().split()))))", "passed"),
        ("import threading\nthreading.Timer(0.05, lambda: print(sum(map(int, input().split())))).start()", "passed"),
        ("import atexit\natexit.register(print, sum(map(int, input().split())))", "passed"),
        ("print(3)", "wrong_output"),
        ("import os; os._exit(0)", "wrong_output"),
        ("print(sum(map(int, input().split())))\nexit(1)", "error"),
    ],
)
def test_programs_are_judged_by_what_they_print(code, reason):
    columns = {"inputs": [case["input"] for case in SUMS], "outputs": [case["output"] for case in SUMS]}
    assert verdicts([{"code": code, "tests": tests} for tests in (SUMS, json.dumps(columns))]) == [reason] * 2


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=50))
def test_any_text_goes_through_a_program_unchanged(text):
    assert Sandbox(timeout=60).run("import sys; sys.stdout.write(sys.stdin.read())", text).stdout == text


def test_the_reject_shows_the_line_and_the_value():
    [reject] = check_operator("code.run", [{"code": WRONG, "tests": f"x = 1\n{ASSERT}"}]).rejects
    assert reject["error"] == f"tests.py:2: {ASSERT}\nAssertionError: the left side is -1"
    [reject] = apply("code.run", [{"code": WRONG, "tests": f"{ASSERT}, 'adds'"}]).rejects
    assert reject["error"].endswith("AssertionError: adds; the left side is -1")


@pytest.mark.parametrize(
    ("code", "tests", "reason"),
    [
        (RIGHT, ASSERT, "passed"),
        ("LIMIT = 3", "assert LIMIT == 3", "passed"),
        ("print(sum(map(int, input().split())))", SUMS, "passed"),
        (RIGHT, "assert True", "vacuous_tests"),
        (RIGHT, "print(add(2, 3) == 5)", "vacuous_tests"),
        (RIGHT + "assert add(1, 1) == 2", "assert callable(add)", "vacuous_tests"),
        ("add = lambda a, b: a + b", "assert add(2, 3) != 6", "vacuous_tests"),
        (RIGHT, f"try:\n    {ASSERT}\nexcept Exception:\n    pass", "vacuous_tests"),
        (RIGHT, RIGHT + ASSERT, "vacuous_tests"),
        ("print(input())", [{"input": "\n", "output": "\n"}], "vacuous_tests"),
    ],
)
def test_vacuous_tests_are_dropped(code, tests, reason):
    assert verdict(code, tests, "code.check_tests") == reason


def test_more_stubs_find_tests_that_expect_one_value():
    row = {"code": "def is_even(n): return n % 2 == 0", "tests": "assert is_even(2) and is_even(4)"}
    assert check_operator("code.check_tests", [row]).rows == [row]
    assert verdicts([row], "code.check_tests", stubs=[None, True]) == ["vacuous_tests"]


def read(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def test_humaneval_passes_and_fails_without_its_bodies(data):
    tasks = read(data / "code/HumanEval.jsonl.gz")
    options = {"tests": "test", "entry_point": "entry_point"}
    solved = [task | {"code": task["prompt"] + task["canonical_solution"]} for task in tasks]
    assert verdicts(solved, **options) == ["passed"] * 164
    emptied = [task | {"code": task["prompt"] + "    pass\n"} for task in tasks]
    assert verdicts(emptied, **options) == ["tests_failed"] * 164


def test_mbpp_passes_and_fails_without_its_bodies(data):
    tasks = read(data / "code/mbpp.jsonl.gz")
    rows = [{"code": task["code"], "tests": [task["test_setup_code"], *task["test_list"]]} for task in tasks]
    assert verdicts(rows) == ["passed"] * 974
    emptied = verdicts([row | {"code": stubbed(row["code"], "None")} for row in rows])
    assert [task["task_id"] for task, found in zip(tasks, emptied, strict=True) if found == "passed"] == []
