"""The check of an answer's meaning, by an entailment model or a judge."""

from __future__ import annotations

import re
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from dataprep import (
    Batch,
    Check,
    Checkpoint,
    Context,
    DataprepError,
    Drop,
    Expression,
    Location,
    Marks,
    ModelName,
    Operator,
    Prompt,
    ReadsText,
    Reply,
    Role,
    Row,
    bundled,
    file_stamps,
)
from dataprep.words import sentences, words
from dataprep_knowledge.support import content

if TYPE_CHECKING:
    from dataprep_knowledge.entailment import Entailment

_PREMISE_CHARS = 700
_STEP = re.compile(r"^\d+\. ", re.MULTILINE)


class Verdict(Reply):
    reason: str
    verdict: Literal["supported", "not_stated", "contradicted"]


class Confirm(Marks):
    """Keep answers whose meaning follows from their source, by an entailment model or by a judge.

    It catches what `knowledge.ground` cannot: the source's own words, put together to say something else.
    """

    column: ReadsText = Field("text", description="The source.")
    question: ReadsText = Field("question", description="The question.")
    answer: ReadsText = Field("answer", description="The answer.")
    method: Literal["entailment", "judge"] = Field("entailment", description="`entailment` needs the extra so named.")
    require: Literal["support", "no_contradiction"] = Field(
        "support", description="`no_contradiction` also keeps conclusions that go beyond what the source states."
    )
    scenario: Expression | None = Field(None, description="True for rows whose question sets up a case: facts to use.")
    classifier: Checkpoint = Field(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", description="The entailment model. This one reads English."
    )
    threshold: float = Field(0.5, ge=0, le=1, description="The least probability of what is required.")
    device: str = Field("auto", description="Where the entailment model runs: `cpu`, `cuda` or `mps`.")
    model: ModelName = Field("default", description="The judge: an entry of `models`.")
    prompt: Prompt = bundled("confirm.md", "passage", "asked", "answered", description="The judge's prompt.")

    def specialised(self) -> Operator:
        return (_Judged if self.method == "judge" else _Entailed).model_construct(None, **self.__dict__)

    def named(self, *roles: Role) -> dict[Location, Any]:
        return super().named(*(role for role in roles if role != Role.MODEL or self.method == "judge"))

    def fingerprint(self) -> Any:
        return file_stamps(self.classifier)

    def preflight(self) -> None:
        if self.method == "entailment" and not find_spec("dataprep_local"):
            raise DataprepError(
                "`method: entailment` needs the plugin `local`: run `pip install ./core ./plugins/local` in a clone "
                "of dataprep, or set `method: judge`"
            )


class _Entailed(Confirm, Batch):
    solo = True
    batch_rows = 32

    @cached_property
    def entailment(self) -> Entailment:
        from dataprep_knowledge.entailment import Entailment

        return Entailment(self.classifier, self.device)

    def start(self, ctx: Context) -> None:
        self.entailment  # noqa: B018

    def stop(self) -> None:
        from dataprep_local.devices import free_gpu

        self.__dict__.pop("entailment", None)
        free_gpu()

    def batch(self, rows: list[Row], ctx: Context) -> list[Drop | None]:
        pairs = [self._pairs(row) for row in rows]
        scores = iter(self.entailment.scores([pair for group in pairs for pair in group]))
        outcomes: list[Drop | None] = []
        for group in pairs:
            judged = [(*next(scores), claim) for _, claim in group]
            score, against, claim = min((e if self.require == "support" else 1 - c, c, claim) for e, c, claim in judged)
            ctx.metrics.observe("score", score)
            reason = "contradicted" if against > 0.5 else "not_stated"
            outcomes.append(Drop(reason, claim=claim, score=round(score, 3)) if score < self.threshold else None)
        return outcomes

    def _pairs(self, row: Row) -> list[tuple[str, str]]:
        """Each sentence of the answer, with the part of the source that bears on it."""
        question, answer = row[self.question], row[self.answer]
        claims = [part.strip() for line in _STEP.sub("", answer).split("\n") for part in sentences(line) if words(part)]
        # A name or a phrase says nothing without its question.
        if len(claims) <= 1 and len(words(answer)) < 8:
            claims = [f"{question} {answer}"]
        given = f" {question}" if self.scenario and self.scenario(row) else ""
        return [(relevant(row[self.column], claim) + given, claim) for claim in claims or [answer]]


class _Judged(Confirm, Check):
    async def check(self, row: Row, ctx: Context) -> Drop | None:
        prompt = self.prompt(row, passage=row[self.column], asked=row[self.question], answered=row[self.answer])
        reply = await ctx.model.ask(prompt, Verdict, temperature=0)
        accepted = reply.verdict == "supported" or (reply.verdict == "not_stated" and self.require != "support")
        return None if accepted else Drop(reply.verdict, rationale=reply.reason)


def relevant(source: str, claim: str) -> str:
    """The sentences that share most with the claim, in their order. Entailment models are trained on short premises."""
    parts = [part.strip() for line in source.split("\n") for part in sentences(line) if part.strip()]
    wanted, stems = content(claim), [content(part) for part in parts]
    left, chosen, size = set(wanted), [], 0
    candidates = list(range(len(parts)))
    while candidates and size < _PREMISE_CHARS:
        best = max(candidates, key=lambda at: (len(stems[at] & left), len(stems[at] & wanted)))
        candidates.remove(best)
        chosen.append(best)
        left -= stems[best]
        size += len(parts[best])
    return " ".join(parts[at] for at in sorted(chosen))
