"""Checking that a question needs its hops, and scoring answers."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from dataprep import (
    Check,
    Context,
    Drop,
    Fail,
    ModelName,
    Prompt,
    Reads,
    ReadsText,
    Reply,
    Row,
    Transform,
    Writes,
    bundled,
)
from dataprep.words import words
from dataprep_rag.hops import Hop, fault, hops_of, negatives_of, says
from dataprep_rag.matching import match


class Answer(Reply):
    answer: str


def _answers(*values: Any) -> list[str]:
    found = [one for value in values if value is not None for one in (value if isinstance(value, list) else [value])]
    if not found or not all(isinstance(one, str | int | float) for one in found):
        raise Fail("bad_answer", "an answer is text, a number or a list of them")
    return list(map(str, found))


class Verify(Check):
    """Keep questions whose chain holds, and that need every one of their passages.

    First without a model: each hop's answer is in its passage, each hop goes on from the one before, and the
    question reveals no answer. Then the model must answer it with all the passages, and fail to with none, and
    with any one of them removed. It stops at the first of these that says no.
    """

    question: ReadsText = Field("question", description="The question.")
    answer: ReadsText = Field("answer", description="The answer. The row's `aliases`, if it has any, count too.")
    hops: Reads = Field("hops", description="The hops, each with `question`, `answer` and `text`.")
    negatives: Reads | None = Field(
        None, description="From `rag.negatives`. A hop is then needless only if it still is with these mixed in."
    )
    threshold: float = Field(0.7, gt=0, le=1, description="The F1 from which a reply counts as right.")
    prompt: Prompt = bundled("answer.md", "asked", "passages")
    model: ModelName = Field("default", description="The entry of `models` to use.")

    async def check(self, row: Row, ctx: Context) -> Drop | None:
        hops, answers = hops_of(row[self.hops]), _answers(row[self.answer], row.get("aliases"))
        kind = row.get("type") or ("bridge" if len(hops) > 1 else "single")
        if not words(answers[0]):
            return Drop("empty_answer")
        if found := fault(kind, row[self.question], answers, hops):
            return found

        async def attempt(given: list[Hop]) -> tuple[bool, str]:
            # Sorted, so that the order of the passages does not give the chain away.
            prompt = self.prompt(row, asked=row[self.question], passages=sorted(hop.passage for hop in given))
            reply = (await ctx.model.ask(prompt, Answer, temperature=0)).answer
            # A sentence around the answer is right too, unless the question offers the answer as a choice.
            within = says(reply, answers) and not says(row[self.question], answers)
            return within or match(reply, answers)[1] >= self.threshold, reply

        right, reply = await attempt(hops)
        if not right:
            return Drop("unanswerable", reply=reply)
        if (await attempt([]))[0]:
            return Drop("answered_without_passages")
        others = negatives_of(row[self.negatives]) if self.negatives else []
        for number in range(len(hops)) if len(hops) > 1 else ():
            rest = hops[:number] + hops[number + 1 :]
            # Shown one passage with one birthplace, a model names it, whoever was asked about. That is no shortcut.
            if (await attempt(rest))[0] and (not others or (await attempt(rest + others))[0]):
                return Drop("hop_not_needed", hop=number + 1)
        return None


class Score(Transform):
    """Score a short answer by exact match and F1, as SQuAD and HotpotQA do. The metrics hold their means."""

    response: ReadsText = Field("response", description="The answer to score.")
    answer: Reads = Field("answer", description="The right answer, or a list of them.")
    aliases: Reads | None = Field(None, description="More right answers.")
    exact_match: Writes = Field("exact_match", description="True or false.")
    f1: Writes = Field("f1", description="From 0 to 1.")

    def apply(self, row: Row, ctx: Context) -> Row:
        exact, f1 = match(row[self.response], _answers(row[self.answer], row[self.aliases] if self.aliases else None))
        for name, amount in (("scored", 1), ("exact_match", exact), ("f1", f1)):
            ctx.metrics.count(name, amount)
        return row | {self.exact_match: exact, self.f1: f1}

    def summarise(self, metrics: dict[str, Any]) -> dict[str, Any]:
        return metrics | {
            name: round(metrics[name] / metrics["scored"], 6) for name in ("exact_match", "f1") if metrics
        }
