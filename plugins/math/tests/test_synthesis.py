import itertools
import shutil
from pathlib import Path

import pytest

from dataprep import RawReply, SpecError, apply
from dataprep.testing import check_operator, scripted

CUT = RawReply("It is \\boxed{4} or maybe", finish="length")
ROW = {"problem": "What is 2 + 2?"}
YES, NO = ({"rationale": "Because.", "passes": passes} for passes in (True, False))
SOUND, UNSOUND = ({"conditions": [{"condition": "Two apples."} | verdict]} for verdict in (YES, NO))


def box(answer):
    return f"Adding them up gives \\boxed{{{answer}}}."


def run(step, row, replies):
    model = scripted(replies)
    done = apply(step, [row], models={"default": model}, max_failed=1)
    return done, [request.messages[-1]["content"] for request in model.requests]


def solve(replies, reference=None, **options):
    done, prompts = run({"math.solve": {"answer": "gold", "timeout": 60} | options}, ROW | {"gold": reference}, replies)
    return (done.rows or done.rejects)[0], len(prompts)


def test_with_a_reference_sampling_stops_at_the_first_right_solution():
    row, calls = solve([box(5), CUT, box("\\sqrt{16}")], 4)
    assert (row["solution"], row["final_answer"], row["agreement"], calls) == (box("\\sqrt{16}"), "\\sqrt{16}", None, 3)


def test_a_reference_of_zero_is_a_reference():
    reject, calls = solve(box(4), 0, samples=3)
    assert (reject["status"], reject["reason"], reject["found"], calls) == ("dropped", "wrong_answer", "4", 3)


def test_a_row_whose_samples_were_all_cut_off_fails():
    for reference in (4, None):
        reject, calls = solve(CUT, reference)
        assert (reject["status"], reject["reason"].partition(":")[0], calls) == ("failed", "truncated", 8)


def test_a_box_inside_the_reasoning_is_no_answer():
    assert solve(f"<think>{box(4)}</think>I give up.", 4)[0]["reason"] == "no_final_answer"


def test_pass_rate_and_shortest_take_all_samples():
    replies = [box(4), CUT, box(5), "\\boxed{4}", f"<think>{'Hm. ' * 9}</think>4"]
    row, calls = solve(replies, 4, samples=5, keep="shortest", pass_rate="rate")
    assert (row["solution"], row["rate"], calls) == ("\\boxed{4}", 0.75, 5)


def test_with_mark_unsolved_problems_stay_with_a_pass_rate_of_zero():
    row, _ = solve(box(5), 4, pass_rate="rate", mark="solved")
    assert (row["rate"], row["solved"]) == (0, False)


def test_a_truncated_sample_is_never_the_rejected_one():
    row, _ = solve([CUT, box(4), box(5)], 4, samples=3, keep="pair")
    assert (row["solution"], row["rejected"]) == (box(4), box(5))
    assert solve([CUT, box(4), box(4)], 4, samples=3, keep="pair")[0]["reason"] == "no_wrong_sample"


def test_equivalent_answers_vote_together_and_the_vote_stops_when_settled():
    row, calls = solve([box("0.5"), box(3), box("\\frac{1}{2}"), box("2^{-1}")], samples=5)
    assert (row["final_answer"], row["agreement"], calls) == ("0.5", 0.75, 4)


def test_a_vote_with_no_majority_says_how_it_went():
    reject, calls = solve([box(1), box(2), "No idea, sorry.", box(3)], samples=5)
    assert (reject["reason"], reject["votes"], calls) == ("no_majority", {"1": 1, "2": 1, "3": 1}, 4)
    assert solve([box(1), box(2), box(2), box(1)], samples=4, min_votes=1)[0]["reason"] == "no_majority"


def test_a_tower_of_powers_costs_the_vote_only_its_own_sample():
    row, _ = solve([box("9^{9^{9^9}}"), box(4), box(4)], samples=3, timeout=1)
    assert row["final_answer"] == "4"


@pytest.mark.parametrize("options", [{"samples": 1}, {"min_votes": 9}, {"samples": 1, "answer": "a", "keep": "pair"}])
def test_options_that_could_verify_nothing_are_refused(options):
    with pytest.raises(SpecError, match="samples"):
        run({"math.solve": options}, ROW | {"a": 1}, [])


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([NO], "not_a_clean_problem"),
        ([YES, NO], "bad_wording"),
        ([YES, YES, UNSOUND], "invalid_condition"),
        ([YES, YES, SOUND, NO], "contradiction"),
        ([YES, YES, SOUND, YES, NO], "missing_condition"),
    ],
)
def test_well_posed_stops_at_the_first_stage_that_fails(replies, reason):
    done, prompts = run("math.well_posed", ROW, replies)
    assert [(reject["reason"], reject["rationale"]) for reject in done.rejects] == [(reason, "Because.")]
    assert ["Two apples." in prompt for prompt in prompts] == [number > 2 for number in range(len(replies))]


def test_a_judge_that_does_not_answer_is_never_a_yes():
    assert run("math.well_posed", ROW, "This is not true")[0].rejects[0]["status"] == "failed"


def test_a_boxed_answer_in_a_problem_needs_no_model_but_an_empty_box_is_fine():
    step = {"math.well_posed": {"stages": ["clean"]}}
    assert run(step, {"problem": "What is 2 + 2? \\boxed{4}"}, [])[0].rejects[0]["reason"] == "leaked_answer"
    assert run(step, {"problem": "What is 2 + 2? Answer in \\boxed{}."}, [YES])[0].rows


def test_a_solution_in_place_of_a_problem_is_dropped_whatever_the_judge_would_say():
    step = {"math.well_posed": {"stages": ["clean"]}}
    worked = "To solve for x, we need to isolate it, which gives us x = 15 / 3. Finally, we find that x = 5."
    assert run(step, {"problem": worked}, YES)[0].rejects[0]["reason"] == "not_a_clean_problem"
    assert run(step, {"problem": "If we double x, we get 10. Find x."}, YES)[0].rows


def test_partners_differ_share_a_topic_and_mostly_stay_when_a_row_is_added():
    def partners(count):
        rows = [{"problem": f"{n % 2}: {n}", "topic": n % 2} for n in range(count)] + [{"problem": "x", "topic": 9}]
        return {row["problem"]: row["partner"] for row in check_operator({"math.pair": {"by": "topic"}}, rows).rows}

    before, after = partners(20), partners(21)
    assert before.pop("x") is None
    assert all(other != problem and other[0] == problem[0] for problem, other in before.items())
    assert sum(after[problem] != other for problem, other in before.items()) == 1


def test_vary_keeps_only_what_is_new():
    step = {"math.vary": {"samples": 4, "partner": "other", "method": "how"}}
    replies = ["**Problem:** What is 2 - 2?", "what is 2+2?", CUT, "What is 2 - 2?", "What is (2 + 2) * 3?"]
    replies[0] = f"How to change it: Turn it round.\n\n{replies[0]}"
    done, prompts = run(step, ROW | {"other": "What is 4 * 3?"}, replies)
    assert [(row["new_problem"], row["how"]) for row in done.rows] == [
        ("What is 2 - 2?", "variant"),
        ("What is (2 + 2) * 3?", "fusion"),
    ]
    assert sorted(reject["status"] for reject in done.rejects) == ["dropped", "dropped", "failed"]
    assert len(set(prompts)) == 5


def teacher():
    numbers = itertools.count()

    def reply(prompt):
        if prompt.startswith("Write"):
            return f"What is 4 + {next(numbers)} * 0?"
        if prompt.startswith("Classify"):
            return {"rationale": "A sum.", "topic": "arithmetic", "difficulty": 1}
        return box(4) if prompt.startswith("Solve") else SOUND if '"conditions"' in prompt else YES

    return reply


@pytest.mark.parametrize("name", ["well_posed", "vary", "label", "solve"])
def test_conformance(name):
    assert check_operator(f"math.{name}", [ROW], models={"default": scripted(teacher())}).rows


@pytest.fixture
def own(project, specs):
    return Path(shutil.copytree(specs / "math", project.path / "specs"))


def test_the_verification_spec(project, own):
    project.run(own / "math-verification.yaml")
    assert len(project.read("specs/out/math-verification.jsonl")) == 3
    assert [reject["reason"] for reject in project.rejects] == ["wrong_answer", "no_final_answer", "repetitive"]


def test_the_synthesis_spec(project, own, server):
    server.reply = teacher()
    project.run(own / "math-synthesis.yaml", "--model", f"test@{server.url}")
    rows = project.read("specs/out/math-synthesis.jsonl")
    assert [row["method"] for row in rows] == ["variant", "variant", "fusion"] * 4
    asked = {"role": "user", "content": rows[0]["problem"]}
    assert project.read("specs/out/math-synthesis-rl.jsonl")[0] == {"prompt": [asked], "answer": "4"}
    answered = {"role": "assistant", "content": box(4)}
    assert project.read("specs/out/math-synthesis-sft.jsonl")[0] == {"messages": [asked, answered]}
