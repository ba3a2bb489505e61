from benchmarks.case import Case, prose


def row(number, rng):
    worked = f"{prose(rng, 80)} So it is $\\boxed{{{number}}}$."
    return {"problem": f"{prose(rng, 24)} What is {number}?", "response": worked, "answer": number + number % 2}


def algebra(number, rng):
    return {"response": f"\\boxed{{(x+{number})^2}}", "answer": f"x^2+{2 * number}x+{number**2 + number % 2}"}


def symbolic(number, rng):
    return {"response": f"\\boxed{{0, {number}.5}}", "answer": f"\\frac{{{2 * number + 1 + number % 2}}}{{2}}, 0"}


def judge(prompt):
    verdict = {"rationale": "Fine.", "passes": True}
    return {"conditions": [{"condition": "One."} | verdict]} if '"conditions"' in prompt else verdict


LABELS = {"rationale": "A sum.", "topic": "algebra", "difficulty": 2}
CASES = [
    Case("math.verify", ["math.verify"], row),
    Case("math.verify algebra", ["math.verify"], algebra, 30_000),
    Case("math.verify symbolic", ["math.verify"], symbolic, 1_000),
    Case("math.extract", [{"math.extract": {"column": "response", "output": "found"}}], row),
    Case("math.quality", [{"math.quality": {"column": "response"}}], row, 30_000),
    Case("math.pair", ["math.pair"], row),
    Case("math.vary", ["math.vary"], row, 2_000, reply=lambda prompt: f"What is {hash(prompt)}?"),
    Case("math.well_posed", ["math.well_posed"], row, 1_000, reply=judge),
    Case("math.label", ["math.label"], row, 3_000, reply=lambda prompt: LABELS),
    Case("math.solve", ["math.solve"], row, 1_000, reply=lambda prompt: "So \\boxed{4}."),
]
