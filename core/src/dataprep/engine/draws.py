"""Pauses that the engine adds to a plan: to draw some of the rows, or to let one model leave a GPU to the next."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, Any

from dataprep.engine.step import Step
from dataprep.operators import Dataset, Generator

if TYPE_CHECKING:
    from dataprep.context import Context
    from dataprep.engine.gathered import Gathered
    from dataprep.rows import Row
    from dataprep.spec.plan import Plan

TARGET = "(target)"
FREE_STEP_ROWS = 1000
"""An estimate's sample for the steps before its first model."""


class Draw(Dataset):
    """Lets on the rows with the lowest seeds: an even sample, which a larger one contains. The rest are no rejects."""

    seeded = True

    rows: int | None = None

    def features(self, rows: list[Row], ctx: Context) -> Any:
        return array("Q", ctx.seeds)

    def decide(self, data: Gathered, ctx: Context) -> Any:
        return data.array().argsort().argsort()


def costs(step: Step, plan: Plan) -> bool:
    """Whether a step calls a model. A whole-dataset step with a free embedder is better off with every row."""
    priced = any(plan.models[name].price for name in step.embedders.values())
    return bool(step.chat_models or (step.embedders and (priced or not isinstance(step.operator, Dataset))))


def with_draws(plan: Plan, sample: int | None, target: int | None) -> list[Step]:
    steps = plan.all_steps
    costly = [number for number, step in enumerate(steps) if costs(step, plan)]

    def after_the_last(*shapes: type) -> int:
        free = steps[: costly[0]] if costly else steps
        return max((number + 1 for number, step in enumerate(free) if isinstance(step.operator, shapes)), default=0)

    before = {number: (f"(pause {number})", Draw()) for number in _handovers(plan)}
    if sample:
        sizes = {after_the_last(Dataset): max(FREE_STEP_ROWS, sample)} | dict.fromkeys(costly, sample)
        before |= {number: (f"(sample {number})", Draw(rows=rows)) for number, rows in sizes.items()}
    elif target:
        # After the steps that multiply rows or need all of them, so that a draw is of chunks, say, and not of books.
        before[after_the_last(Dataset, Generator)] = TARGET, Draw()
    drawn = []
    for number, step in enumerate([*steps, None]):
        if number in before:
            drawn.append(Step(before[number][0], "draw", before[number][1]))
        drawn += [step] if step else []
    return drawn


def _handovers(plan: Plan) -> list[int]:
    """The steps whose model needs a device that another model of the same stage holds."""
    numbers, held = [], set[str]()
    for number, step in enumerate(plan.all_steps):
        if any(plan.models[new].clashes_with(plan.models[old]) for new in step.models for old in held - {new}):
            numbers.append(number)
            held = set()
        held = set() if isinstance(step.operator, Dataset) else held | step.models
    return numbers
