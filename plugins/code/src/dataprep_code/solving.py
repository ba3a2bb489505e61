"""Steps in which a model writes tests or code, and the sandbox decides what is kept."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from dataprep import (
    Attempt,
    Context,
    Drop,
    Location,
    Marks,
    ModelName,
    Prompt,
    Reads,
    ReadsText,
    Reply,
    Rewrites,
    Role,
    Row,
    Solver,
    Transform,
    Writes,
    bundled,
)
from dataprep.sampling import until_verified
from dataprep_code.checks import Sandboxed, Stub, Tested
from dataprep_code.judging import Tests, fault_in, tests_of, vacuity_of
from dataprep_code.source import interface, python_in, tests_for

_NOT_THE_CODES_FAULT = ("invalid_tests", "no_tests")


class Example(Reply):
    input: str
    output: str


class Examples(Reply):
    cases: list[Example]


def _outline(code: str) -> str:
    try:
        return interface(code)
    except SyntaxError:
        return ""


class WriteTests(Sandboxed, Marks, Transform):
    """Have a model write tests for a task, until some are not vacuous. It sees the code's signatures, not its logic."""

    instruction: ReadsText = Field("instruction", description="The task.")
    code: ReadsText = Field("code", description="A solution, whose functions the tests will call.")
    output: Writes = Field("tests", description="Python source, or a list of cases with `input` and `output`.")
    style: Literal["function", "stdio"] = Field("function", description="Assertions, or cases for a whole program.")
    count: PositiveInt = Field(5, description="How many assertions or cases to ask for.")
    samples: PositiveInt = Field(2, description="The most sets of tests to sample for a row.")
    stubs: list[Stub] = Field(["None", "True", "False"], description="Tests must fail on functions that return these.")
    prompt: Prompt = bundled("tests.md", "task", "interface", "style", "count")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        code = python_in(row[self.code])
        outline = _outline(code)
        if self.style == "function" and not outline:
            return Drop("nothing_to_test", error="the code does not parse, or defines no public function or class")
        prompt = self.prompt(row, task=row[self.instruction], interface=outline, style=self.style, count=self.count)

        async def attempt(sample: int) -> Row | Drop:
            tests: str | list[Row]
            if self.style == "function":
                tests = tests_for(code, await ctx.model.ask(prompt, sample=sample))
            else:
                tests = (await ctx.model.ask(prompt, Examples, sample=sample)).model_dump()["cases"]
            fault = await ctx.offload(vacuity_of, self.sandbox, code, tests_of(tests), self.stubs)
            written = row | {self.output: tests}
            return Drop(fault.reason, row=written, **fault.details) if fault else written

        async def usable(outcome: Row | Drop) -> bool:
            return not isinstance(outcome, Drop)

        found = await until_verified(attempt, usable, self.samples)
        return (found.right or found.wrong)[0]


class Repairing(Tested):
    """A step that shows a model its failing code and the error, a bounded number of times."""

    instruction: ReadsText = Field("instruction", description="The task.")
    repairs: NonNegativeInt = Field(2, description="The most times that a failing solution is sent back.")
    rounds: Writes | None = Field(None, description="How many repairs the solution needed.")
    repair_prompt: Prompt = bundled("repair.md", "task", "attempt", "error", description="The request for a repair.")

    async def tested(self, row: Row, ctx: Context, made: Attempt, sample: int = 0) -> Attempt:
        """The first version of this solution that passes, or else the last."""
        tests = self.tests_in(row)
        for number in range(self.repairs + 1):
            made.fault = await ctx.offload(fault_in, self.sandbox, python_in(made.text), tests)
            if not made.fault or made.fault.reason in _NOT_THE_CODES_FAULT or number == self.repairs:
                break
            error = made.fault.details["error"]
            prompt = self.repair_prompt(row, task=row[self.instruction], attempt=python_in(made.text), error=error)
            # Its own sample number, so that a model that changed nothing is not served the same reply again.
            reply = await ctx.model.ask(prompt, sample=sample * (self.repairs + 1) + number)
            made = Attempt(python_in(reply))  # The reasoning of a repair is about an error that the row will not show.
        ctx.metrics.count("repairs", number)
        made.columns = {self.rounds: number} if self.rounds else {}
        return made


class Repair(Repairing, Marks, Transform):
    """Run a row's tests, and have a model repair code that fails them. Drop the row if it still fails."""

    code: Rewrites = Field("code", description="The solution. A repaired one takes its place.")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    def named(self, *roles: Role) -> dict[Location, str]:
        return super().named(*roles) | ({("code",): self.code} if Role.READS_TEXT in roles else {})

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        made = await self.tested(row, ctx, Attempt(row[self.code]))
        row = row | {self.code: made.text} | made.columns
        return Drop(made.fault.reason, row=row, **made.fault.details) if made.fault else row


class Solve(Repairing, Solver):
    """Sample solutions to a task until one passes its tests. With `tests: null`, write one solution, untested."""

    output: Writes = Field("code", description="The solution's source.")
    tests: Reads | None = Field(  # type: ignore[assignment]
        "tests", description="Python source, a list of it, or cases with `input` and `output`."
    )
    repairs: NonNegativeInt = Field(0, description="The most times that each failing sample is sent back.")
    prompt: Prompt = bundled("solve.md", "task", "example", "stdio")

    @model_validator(mode="after")
    def _can_judge(self) -> Self:
        if self.tests is None and (self.needs_all or self.repairs or self.rounds or self.mark):
            raise ValueError("`keep`, `pass_rate`, `repairs`, `rounds` and `mark` need `tests`")
        return self

    async def apply(self, row: Row, ctx: Context) -> Row | Drop:
        tests = self.tests_in(row) if self.tests else ""
        prompt = self.prompt(row, task=row[self.instruction], example=_example(tests), stdio=not isinstance(tests, str))

        async def attempt(sample: int) -> Attempt:
            reply = await ctx.model.complete(prompt, sample=sample)
            made = Attempt(python_in(reply.text), reply.reasoning)
            return await self.tested(row, ctx, made, sample) if self.tests else made

        return await self.solve(row, ctx, attempt)


def _example(tests: Tests) -> str:
    """One assertion, which tells the model what to call its function. The others stay unseen."""
    lines = tests.splitlines() if isinstance(tests, str) else []
    assertions = [line for line in lines if line.startswith("assert ")]
    return assertions[0] if len(assertions) > 1 else ""
