"""Scores from how surprised a language model is by a text."""

from __future__ import annotations

import math
from functools import cached_property

from pydantic import Field

from dataprep import Checkpoint, Context, DataprepError, Fail, Outcome, Reads, Row, Writes
from dataprep.chat import text_of
from dataprep_text.scoring.checkpoints import RunsCheckpoint
from dataprep_text.scoring.exchanges import last_exchange, turns_of

USUAL_WINDOW = 2048
UNSCORED = -100
LOSS_TOKENS = 64
"""Losses are taken for so many at a time, since they need a second copy of the logits."""
Continuation = tuple[list[int], list[int]]
"""Tokens that are given, and the tokens after them that are predicted."""


class _Likelihood(RunsCheckpoint):
    checkpoint: Checkpoint = Field("openai-community/gpt2", description="A causal model on the Hub, or a folder.")
    output: Writes

    @property
    def source(self) -> str:
        return self.checkpoint

    @cached_property
    def opening(self) -> list[int]:
        """What stands before a document, so that its first token is predicted too."""
        tokens = [t for t in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id) if t is not None]
        if not tokens or any("Masked" in name for name in self.network.config.architectures or ()):
            raise DataprepError(f"{self.source} is not a causal language model.")
        return tokens[:1]

    def start(self, ctx: Context) -> None:
        super().start(ctx)
        _ = self.opening

    def losses(self, groups: list[list[Continuation]]) -> list[list[float]]:
        """For each continuation, the summed negative log-likelihood of its predicted tokens."""
        import numpy as np
        import torch
        from torch.nn.functional import cross_entropy

        wanted = [continuation for group in groups for continuation in group]
        sequences = [(given + predicted)[:-1] for given, predicted in wanted]
        sums = np.empty(len(wanted))
        for numbers in self.passes(sequences):
            chosen = (wanted[number] for number in numbers)
            targets = self.padded([[UNSCORED] * (len(given) - 1) + predicted for given, predicted in chosen], UNSCORED)
            logits = self.logits([sequences[number] for number in numbers]).flatten(0, 1)
            blocks = zip(torch.split(logits, LOSS_TOKENS), torch.split(targets.flatten(), LOSS_TOKENS), strict=True)
            each = [cross_entropy(some.float(), ids, ignore_index=UNSCORED, reduction="none") for some, ids in blocks]
            sums[numbers] = torch.cat(each).view_as(targets).sum(1).tolist()
        remaining = iter(sums.tolist())
        return [[next(remaining) for _ in group] for group in groups]

    def written(self, row: Row, exponent: float, ctx: Context) -> Outcome:
        if not math.isfinite(exponent):
            return Fail("not_finite", "the model gave no number; try `dtype: float32`")
        value = float(f"{math.exp(exponent):.5g}")
        ctx.metrics.observe(self.output, value)
        return row | {self.output: value}


class Perplexity(_Likelihood):
    """Write a language model's perplexity on each text. Garbled text scores high, and repetitive text very low."""

    column: Reads = Field("text", description="The text or conversation.")
    output: Writes = Field("perplexity", description="The perplexity, over every token.")

    def batch(self, rows: list[Row], ctx: Context) -> list[Outcome]:
        texts, window = self.ids([text_of(row[self.column]) for row in rows]), self.window(USUAL_WINDOW)
        windows = [
            [(ids[at - 1 : at] if at else self.opening, ids[at : at + window]) for at in range(0, len(ids), window)]
            for ids in texts
        ]
        return [
            self.written(row, sum(losses) / len(ids), ctx) if ids else Fail("empty_text", "there is nothing to score")
            for row, ids, losses in zip(rows, texts, self.losses(windows), strict=True)
        ]


class Ifd(_Likelihood):
    """Write instruction-following difficulty: a response's perplexity after its instruction, over that without.

    Near 1, the instruction helps little, so the row is hard. Above 1 it hinders, which suggests a mismatch.
    """

    column: Reads = Field("messages", description="The conversation, or the instruction.")
    response: Reads | None = Field(None, description="The answer, if `column` is an instruction.")
    output: Writes = Field("ifd", description="The ratio.")

    def batch(self, rows: list[Row], ctx: Context) -> list[Outcome]:
        exchanges = [last_exchange(turns_of(row, self.column, self.response)) for row in rows]
        asked, answers = self.ids([f"{q}\n" for q, _ in exchanges]), self.ids([answer for _, answer in exchanges])
        window = self.window(USUAL_WINDOW)
        groups: list[list[Continuation]] = []
        for question, answer in zip(asked, answers, strict=True):
            ctx.metrics.count("truncated", int(len(question) + len(answer) > window))
            given = question[-max(window // 2, window - len(answer)) :]
            predicted = answer[: window - len(given)]
            groups.append([(self.opening + given, predicted), (self.opening, predicted)] if answer else [])
        return [
            self.written(row, (losses[0] - losses[1]) / len(group[0][1]), ctx)
            if group
            else Fail("empty_text", "the response is empty")
            for row, group, losses in zip(rows, groups, self.losses(groups), strict=True)
        ]
