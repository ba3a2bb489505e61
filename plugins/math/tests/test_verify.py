import gzip
import json
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dataprep import apply
from dataprep.testing import check_operator
from dataprep_math.answers import final_answer
from dataprep_math.arithmetic import equal_in_value
from dataprep_math.equality import plainly_equal

CASES = [json.loads(line) for line in Path(__file__).with_name("answers.jsonl").read_text("utf-8").splitlines()]


def verdicts(pairs, **options):
    rows = [{"n": n, "response": response, "answer": answer} for n, (response, answer) in enumerate(pairs)]
    done = apply({"math.verify": {"timeout": 30} | options}, rows, max_failed=1, workers=1)
    reasons = {reject["row"]["n"]: reject["reason"].partition(":")[0] for reject in done.rejects}
    return [reasons.get(n, "right") for n in range(len(rows))]


def read(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def test_answers_as_models_and_datasets_write_them():
    found = verdicts([case[:2] for case in CASES])
    assert [(case, verdict) for case, verdict in zip(CASES, found, strict=True) if verdict != case[2]] == []


def test_marked_only_does_not_guess_from_the_last_sentence():
    pairs = [("So she makes $18.", "18"), ("#### 18", "18")]
    assert verdicts(pairs, marked_only=True) == ["no_final_answer", "right"]


def test_a_missing_reference_or_response_is_a_failure_not_a_wrong_answer():
    pairs = [("\\boxed{1}", None), ("\\boxed{1}", " "), (None, "1"), ("\\boxed{1}", {"value": 1})]
    assert verdicts(pairs) == ["no_reference", "no_reference", "not_an_answer", "not_an_answer"]


def test_a_tower_of_powers_is_decided_and_the_next_row_is_verified(project):
    rows = [{"response": f"\\boxed{{{answer}}}", "answer": "2"} for answer in ("9^{9^{9^9}}", "\\sqrt{4}")]
    project.write("in.jsonl", rows)
    project.run({"input": "in.jsonl", "steps": [{"math.verify": {"timeout": 2}}], "output": "out.jsonl"}, timeout=120)
    assert project.read("out.jsonl") == rows[1:]
    assert [(reject["status"], reject["reason"]) for reject in project.rejects] == [("dropped", "timeout")]


@pytest.mark.parametrize(
    "piece",
    ["\\boxed{", "\\boxed{1}", "$", "\\[", "1", "1 ", "(", " ", "answer is ", "**", "\\", "1+", "x+", "\\text{a}"],
)
def test_a_reply_that_repeats_one_thing_to_its_limit_is_read(piece):
    assert verdicts([(piece * 100_000, "7")]) in (["no_final_answer"], ["wrong_answer"])


@given(st.fractions(), st.fractions())
def test_fractions_are_equal_only_if_their_values_are(one, other):
    def latex(value, factor):
        return f"{'-' * (value < 0)}\\frac{{{abs(value.numerator) * factor}}}{{{value.denominator * factor}}}"

    assert plainly_equal(latex(one, 1), latex(one, 3)) is True
    assert plainly_equal(latex(one, 1), latex(other, 2)) is (one == other)
    assert plainly_equal(latex(one, 1), latex(one + Fraction(1, 10**30), 1)) is False


def expressions():
    """Pairs of LaTeX and the same in Python, over the variables x and y."""
    forms = [
        ("({}+{})", "({}+{})"),
        ("({}-{})", "({}-{})"),
        ("({})({})", "({})*({})"),
        ("\\frac{{{}}}{{{}}}", "({})/({})"),
    ]
    forms += [("({}+{})^2", "({}+{})**2"), ("(-{} \\cdot {})", "(-{}*{})")]

    def joined(form, one, other):
        return tuple(spelling.format(a, b) for spelling, a, b in zip(form, one, other, strict=True))

    leaves = st.sampled_from("xy237").map(lambda leaf: (leaf, leaf))
    return st.recursive(leaves, lambda inner: st.builds(joined, st.sampled_from(forms), inner, inner), max_leaves=6)


@given(expressions())
def test_school_algebra_agrees_with_sympy(expression):
    import sympy

    latex, value = expression[0], sympy.expand(sympy.sympify(expression[1]))
    if not value.has(sympy.zoo, sympy.nan):
        assert equal_in_value(latex, sympy.latex(value).replace("\\left", "").replace("\\right", "")) is not False
        assert equal_in_value(latex, f"{latex} + 10^{{-12}}") is not True


@given(st.text("\\boxed{}$ .=*#\n1aA", max_size=40), st.integers())
def test_nothing_in_the_reasoning_changes_the_answer(noise, number):
    assert final_answer(f"<think>{noise}</think>So it is \\boxed{{{number}}}.") == str(number)
    assert final_answer(noise) != ""


def test_extract_writes_the_answer_for_rl():
    done = check_operator("math.extract", [{"solution": "So \\boxed{\\frac12}."}, {"solution": "No idea, sorry."}])
    assert [row["answer"] for row in done.rows] == ["\\frac12"]
    assert [reject["reason"] for reject in done.rejects] == ["no_final_answer"]


def test_verify_conforms():
    assert check_operator({"math.verify": {"mark": "ok"}}, [{"response": "A: 2", "answer": 3}]).rows[0]["ok"] is False


@pytest.mark.parametrize(
    ("solution", "options", "reason"),
    [
        ("Two and two make four, so \\boxed{4}.", {"format": "boxed"}, None),
        ("Two and two make four.\n#### 4", {}, None),
        ("Two and two make four.\n#### 4", {"format": "boxed"}, "not_boxed"),
        ("<think>It must be \\boxed{4}.</think>Done.", {}, "no_final_answer"),
        ("Two and two make 4, of course.", {"format": "any"}, None),
        ("\\boxed{4}", {}, "too_short"),
        ("Two and two make four, so \\boxed{4}.", {"max_chars": 30}, "too_long"),
        ("Wait, let me check that again. " * 40 + "\\boxed{4}", {}, "repetitive"),
        ("等一下，我再检查一遍。" * 40 + "\\boxed{4}", {}, "repetitive"),
        ("".join(f"For n = {n} the sum is {n * n}. " for n in range(99)) + "\\boxed{4}", {}, None),
    ],
    ids=range(10),
)
def test_quality(solution, options, reason):
    done = check_operator({"math.quality": options}, [{"solution": solution}])
    assert [reject["reason"] for reject in done.rejects] == ([reason] if reason else [])


def test_gsm8k_verdicts_agree_with_openais_labels(data):
    rows = read(data / "math/gsm8k_6b_solutions.jsonl.gz")
    found = verdicts([(row["solution"], row["ground_truth"]) for row in rows])
    agreed = sum((verdict == "right") == row["is_correct"] for row, verdict in zip(rows, found, strict=True))
    assert agreed >= 0.999 * 2638


def test_math500_solutions_match_their_own_answers_and_not_the_next_ones(data):
    rows = read(data / "math/math500.jsonl.gz")
    assert verdicts([(row["solution"], row["answer"]) for row in rows]) == ["right"] * 500
    moved = list(pairwise(rows))
    found = verdicts([(row["solution"], other["answer"]) for row, other in moved])
    same = [row["answer"] == other["answer"].removeprefix("x=") for row, other in moved]
    assert [verdict == "right" for verdict in found] == same
