"""`bench.finetune`: the construction track."""

from __future__ import annotations

import itertools
import random
import sys
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PositiveInt

from dataprep import (
    Checkpoint,
    Context,
    DataprepError,
    Dataset,
    Expression,
    Gathered,
    Reads,
    Row,
    RunFolder,
    Source,
    Stopped,
    hash64,
    suggest,
)
from dataprep.panels import Intervals, Panel, Table
from dataprep_bench.evals import AnyEval
from dataprep_bench.lessons import Content, items_of, lesson_of, question_of
from dataprep_bench.settings import Training
from dataprep_local.backend import Local
from dataprep_local.devices import free_gpu

if TYPE_CHECKING:
    from dataprep_bench.examples import Example
    from dataprep_bench.trials import Trial, Trials

_CELLS = ("{baseline:.4f}", "{score:.4f}", "{difference:+.4f}", "{ci_low:+.4f} to {ci_high:+.4f}", "{verdict}")


class Finetune(Dataset):
    """Fine-tune on a general set alone and with these rows added, test both, and report the difference."""

    base: Checkpoint = Field(description="The model to fine-tune: its Hub name or its folder.")
    general: Source = Field(description="The general set that every model is trained on: whatever `input` takes.")
    evals: dict[str, AnyEval] = Field(
        min_length=1, description="Tests by name, each of `kind` `loss`, `choice`, `exact` or `harness`."
    )
    column: Reads | None = Field(None, description="Text or messages. By default the row's conversation or `text`.")
    by: Expression | None = Field(None, description="Splits the rows into candidates, such as `origin.input`.")
    baseline: str | None = Field(None, description="Compare with this candidate, not with the general set alone.")
    seeds: PositiveInt = Field(3, description="Trainings of each mixture. With one, intervals cover only the items.")
    epochs: PositiveInt = Field(1, description="Passes over the general set and the candidate, without `tokens`.")
    tokens: PositiveInt | None = Field(None, description="Train every model on this many tokens instead.")
    share: float = Field(0.5, gt=0, le=1, description="With `tokens`: the part of them that the candidate supplies.")
    training: Training = Field(default_factory=Training, description="Settings that every training shares.")
    revision: str | None = Field(None, description="The base model's branch, tag or commit on the Hub.")
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$", description="By default the best there is.")
    dtype: Literal["auto", "float32", "bfloat16"] = Field("auto", description="By default bfloat16 where it is fast.")

    def preflight(self) -> None:
        if next(items_of(self.general, lesson_of), None) is None:
            raise DataprepError("`general` has no rows.")
        for test in self.evals.values():
            test.preflight()

    def features(self, rows: list[Row], ctx: Context) -> list[tuple[str, Content]]:
        return [(str(self.by(row)) if self.by else "candidate", lesson_of(row, self.column)) for row in rows]

    @cached_property
    def _control(self) -> tuple[threading.Event, threading.Lock]:
        return threading.Event(), threading.Lock()

    def _checkpoint(self) -> None:
        if self._control[0].is_set():
            raise Stopped("Interrupted.")

    def stop(self) -> None:
        # A process that exits while torch computes in another thread aborts.
        stopping, working = self._control
        stopping.set()
        with working:
            stopping.clear()

    def decide(self, data: Gathered, ctx: Context) -> None:
        if ctx.rehearsal:
            return
        from dataprep_bench.trials import Trials

        with self._control[1]:
            base = Local(model=self.base, revision=self.revision, device=self.device, dtype=self.dtype)
            trials = Trials(base, self.training, self.evals, self._checkpoint)
            candidates: dict[str, list[Content]] = {}
            for name, content in itertools.chain.from_iterable(data.features()):
                candidates.setdefault(name, []).append(content)
            for name, value in self._compare(trials, candidates).items():
                ctx.metrics.set(name, value)
            free_gpu()

    def _compare(self, trials: Trials, candidates: dict[str, list[Content]]) -> dict[str, Any]:
        if self.baseline is not None and self.baseline not in candidates:
            raise DataprepError(f"`baseline` names no candidate. {suggest(self.baseline, candidates)}")
        general = self._prepare(trials, "general", list(items_of(self.general, lesson_of)))
        arms = [(general[0], general[1], "the general set alone")]
        arms += [(*self._prepare(trials, name, contents), name) for name, contents in candidates.items()]
        done: list[list[Trial]] = [[] for _ in arms]
        for seed, (number, (examples, about, name)) in itertools.product(range(self.seeds), enumerate(arms)):
            steps = self._steps(general[0], examples if number else [], seed)
            about["trained_tokens"].append(sum(len(example) for step in steps for example in step))
            print(f"Training {seed * len(arms) + number + 1} of {self.seeds * len(arms)}: {name!r}", file=sys.stderr)
            done[number].append(trials.run(steps, seed))
            about["models"].append(str(done[number][-1].folder))
        baseline = done[0 if self.baseline is None else 1 + list(candidates).index(self.baseline)]
        sets = {
            name: about | {"evals": {test: self._difference(test, own, baseline) for test in self.evals}}
            for (_, about, name), own in zip(arms[1:], done[1:], strict=True)
        }
        reused = sum(trial.reused for own in done for trial in own)
        return {"trained": self.seeds * len(arms) - reused, "reused": reused, "general": general[1], "sets": sets}

    def _prepare(self, trials: Trials, name: str, contents: list[Content]) -> tuple[list[Example], dict[str, Any]]:
        tested = {_plain(question) for test in self.evals.values() for question in test.questions()}
        examples = list(trials.renderer.examples(c for c in contents if _plain(question_of(c)) not in tested))
        if not examples:
            raise DataprepError(f"every row of {name} has a question that is in a test, so none is left to train on.")
        if not (usable := [example for example in examples if example.learnt.any()]):
            raise DataprepError(f"no row of {name} has an answer within `training.max_length`. Raise that.")
        return usable, {
            "rows": len(contents),
            "tokens": sum(map(len, usable)),
            "truncated": sum(example.truncated for example in examples),
            "unused": len(examples) - len(usable),
            "leaked": len(contents) - len(examples),
            "trained_tokens": [],
            "models": [],
        }

    def _steps(self, general: list[Example], added: list[Example], seed: int) -> list[list[Example]]:
        from dataprep_bench.examples import passes, steps_of, take

        rng = random.Random(seed)
        if self.tokens is None:
            order = list(itertools.islice(passes(general + added, rng), self.epochs * len(general + added)))
        else:
            # Each seed draws the same general rows for every mixture, which keeps the pairs close.
            order = take(passes(added, random.Random(f"added {seed}")), round(self.tokens * self.share))
            order += take(
                passes(general, rng), self.tokens - sum(map(len, order)) if self.share < 1 or not added else 0
            )
            rng.shuffle(order)
        return steps_of(order, self.training.batch_tokens)

    def _difference(self, test: str, own: list[Trial], baseline: list[Trial]) -> dict[str, Any]:
        import numpy as np

        from dataprep_bench.statistics import mean_interval

        scores, before = (np.array([trial.scores[test] for trial in side]) for side in (own, baseline))
        low, difference, high = mean_interval(scores - before)
        sign = 1 if self.evals[test].higher_is_better else -1
        return {
            "items": scores.shape[1],
            "baseline": float(before.mean()),
            "score": float(scores.mean()),
            "difference": difference,
            "ci_low": low,
            "ci_high": high,
            "gain": sign * difference,
            "verdict": "unclear" if low <= 0 <= high else "helps" if sign * difference > 0 else "hurts",
        }

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        if not (sets := metrics.get("sets")):
            return
        yield Table(
            title=f"Change against {self.baseline or 'the general set alone'}",
            note=f"95% intervals over {'seeds and items' if self.seeds > 1 else 'items only, from one seed'}.",
            printed=True,
            columns=["candidate", "test", "baseline", "score", "difference", "95% interval", "verdict"],
            rows=[
                [name, test, *(cell.format(**result) for cell in _CELLS)]
                for name, about in sets.items()
                for test, result in about["evals"].items()
            ],
        )
        for test, options in self.evals.items():
            results = {name: about["evals"][test] for name, about in sets.items()}
            yield Intervals(
                title=f"{test}: change from adding each candidate",
                note=f"{'Higher' if options.higher_is_better else 'Lower'} is better.",
                values={name: (r["ci_low"], r["difference"], r["ci_high"]) for name, r in results.items()},
            )
        counts = ("rows", "leaked", "truncated", "unused", "tokens")
        yield Table(
            title="Training data",
            note="Left out: `leaked` rows, whose question is in a test, and `unused` ones, cut before their answer.",
            columns=["set", *counts],
            rows=[
                [name, *(about[n] for n in counts)]
                for name, about in [("(general)", metrics["general"]), *sets.items()]
            ],
        )


def _plain(text: str) -> int:
    return hash64(text.casefold().split())
