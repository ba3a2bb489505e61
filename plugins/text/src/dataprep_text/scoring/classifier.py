"""`text.score`: classifiers, regressors and reward models."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from dataprep import (
    Checkpoint,
    Context,
    DataprepError,
    Drop,
    Fail,
    Marks,
    Operator,
    Outcome,
    Reads,
    Row,
    Writes,
    suggest,
)
from dataprep.chat import text_of
from dataprep_text.scoring.checkpoints import RunsCheckpoint
from dataprep_text.scoring.exchanges import last_exchange, turns_of
from dataprep_text.scoring.presets import PRESETS, Long, Preset, PresetName


@dataclass
class Piece:
    """Tokens that the network reads at once. A row's score is the weighted mean of its pieces' scores."""

    ids: list[int]
    weight: int = 1
    segments: list[int] | None = None


class Score(Marks, RunsCheckpoint):
    """Score rows with a Hugging Face classifier or reward model, or with a preset: FineWeb-Edu, QuRating or Deita.

    A model with one output writes a number. One with several writes an object with a number for each label.
    """

    auto_class = "AutoModelForSequenceClassification"

    column: Reads = Field("text", description="The text or conversation.")
    response: Reads | None = Field(None, description="An answer to `column`, for models that score a pair.")
    preset: PresetName | None = Field(None, description="A published scorer.")
    checkpoint: Checkpoint | None = Field(None, description="A name on the Hub, or a folder; else the preset's.")
    output: Writes = Field("score", description="The score.")
    label: str | None = Field(None, description="Write only this label's number.")
    min: float | dict[str, float] | Literal["preset"] | None = Field(
        None, description="Drop rows below this: a number, a number for each label, or `preset` for the usual cuts."
    )
    long: Long | None = Field(None, description="Average a long text over `windows` (the default), or `truncate` it.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.preset or self.checkpoint):
            raise ValueError("give `preset` or `checkpoint`")
        if self.min == "preset" and self.setup.cut is None:
            raise ValueError("only `fineweb_edu` and `qurating` have usual cuts; give `min` a number")
        if self.setup.heads:
            self.cuts_for(list(self.setup.heads), ValueError)
        return self

    def specialised(self) -> Operator:
        return _Deita.model_construct(None, **self.__dict__) if str(self.preset).startswith("deita") else self

    @property
    def setup(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def source(self) -> str:
        return self.checkpoint or self.setup.checkpoint

    @cached_property
    def labels(self) -> list[str]:
        config = self.network.config
        if self.setup.heads and len(self.setup.heads) != config.num_labels:
            raise DataprepError(f"{self.source} has {config.num_labels} outputs, not {len(self.setup.heads)}.")
        return list(self.setup.heads or (config.id2label[number] for number in range(config.num_labels)))

    def cuts_for(self, labels: list[str], error: type[Exception]) -> dict[str, float]:
        cut = self.setup.cut if self.min == "preset" else self.min
        for name in (self.label, *(cut if isinstance(cut, dict) else ())):
            if name and name not in labels:
                raise error(f"{self.source} has no label `{name}`. {suggest(name, labels)}")
        if cut is None or isinstance(cut, dict):
            return cut or {}
        if labels[1:] and not self.label:
            raise error(f"say which label `min` is for, in `label`: {', '.join(labels)}")
        return {self.label or labels[0]: float(cut)}

    @cached_property
    def cuts(self) -> dict[str, float]:
        return self.cuts_for(self.labels, DataprepError)

    def start(self, ctx: Context) -> None:
        super().start(ctx)
        _ = self.cuts

    def batch(self, rows: list[Row], ctx: Context) -> list[Outcome]:
        import numpy as np

        parts: list[list[Piece] | Fail] = []
        for row in rows:
            try:
                parts.append(self.pieces(row, ctx))
            except Fail as fail:
                parts.append(fail)
        pieces = [piece for part in parts if isinstance(part, list) for piece in part]
        scores = np.empty((len(pieces), len(self.labels)))
        for numbers in self.passes([piece.ids for piece in pieces]):
            scores[numbers] = self.scored([pieces[number] for number in numbers])
        outcomes: list[Outcome] = []
        for row, part in zip(rows, parts, strict=True):
            if isinstance(part, Fail):
                outcomes.append(part)
                continue
            own, scores = scores[: len(part)], scores[len(part) :]
            outcomes.append(self.verdict(row, np.average(own, 0, [piece.weight for piece in part]).tolist(), ctx))
        return outcomes

    def pieces(self, row: Row, ctx: Context) -> list[Piece]:
        value, special = row[self.column], self.setup.special_tokens
        is_document = self.preset or (not self.response and isinstance(value, str))
        if not is_document and self.tokenizer.chat_template:
            text = self.tokenizer.apply_chat_template(turns_of(row, self.column, self.response), tokenize=False)
            return self.encoded([text], special=False, divisible=False, ctx=ctx)
        if not is_document and self.response:
            pair = last_exchange(turns_of(row, self.column, self.response))
            return self.encoded(list(pair), special=special, divisible=False, ctx=ctx)
        text = text_of(turns_of(row, self.column, self.response) if self.response else value)
        return self.encoded([text], special=special, divisible=True, ctx=ctx)

    def encoded(self, texts: list[str], *, special: bool, divisible: bool, ctx: Context) -> list[Piece]:
        window = self.window(self.setup.window)
        truncate = (self.long or self.setup.long) == "truncate"
        whole = self.tokenizer(*texts, add_special_tokens=special)
        added = self.tokenizer.num_special_tokens_to_add(len(texts) > 1) if special else 0
        if len(whole["input_ids"]) <= added:
            raise Fail("empty_text", "there is nothing to score")
        if len(whole["input_ids"]) <= window:
            return [Piece(whole["input_ids"], 1, whole.get("token_type_ids"))]
        if truncate:
            ctx.metrics.count("truncated")
            cut = self.tokenizer(*texts, add_special_tokens=special, truncation=True, max_length=window)
            return [Piece(cut["input_ids"], 1, cut.get("token_type_ids"))]
        if not divisible:
            tokens = len(whole["input_ids"])
            raise Fail("too_long", f"{tokens} tokens, and the model reads {window}; `long: truncate` scores the start")
        inner = [at for at, sequence in enumerate(whole.sequence_ids()) if sequence is not None]
        ids, first, end = whole["input_ids"], inner[0], inner[-1] + 1
        spans = pairwise([*range(first, end, window - added), end])
        return [Piece(ids[:first] + ids[start:stop] + ids[end:], stop - start) for start, stop in spans]

    def scored(self, pieces: list[Piece]) -> Any:
        config = self.network.config
        fill = self.own_padding
        if fill is None:
            # A decoder scores its last token that is not padding, so padding must differ from every last token.
            config.pad_token_id = fill = next(n for n in count() if all(piece.ids[-1] != n for piece in pieces))
        inputs = {}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = self.padded([piece.segments or [0] * len(piece.ids) for piece in pieces])
        logits = self.logits([piece.ids for piece in pieces], fill, **inputs).float().cpu()
        if self.setup.heads or config.num_labels == 1 or config.problem_type == "regression":
            return logits.numpy()
        return (logits.sigmoid() if config.problem_type == "multi_label_classification" else logits.softmax(-1)).numpy()

    @cached_property
    def own_padding(self) -> int | None:
        token = getattr(self.network.config, "pad_token_id", None)
        return token if isinstance(token, int) and token >= 0 else None

    def verdict(self, row: Row, numbers: list[float], ctx: Context) -> Outcome:
        if not all(map(math.isfinite, numbers)):
            return Fail("not_finite", "the model gave no number; try `dtype: float32`")
        scores = {label: round(number, 4) for label, number in zip(self.labels, numbers, strict=True)}
        single = self.label or (self.labels[0] if len(self.labels) == 1 else None)
        for name, score in ({self.output: scores[single]} if single else scores).items():
            ctx.metrics.observe(name, score)
        scored = row | {self.output: scores[single] if single else scores}
        low = next((label for label, cut in self.cuts.items() if scores[label] < cut), None)
        if low is None:
            return scored
        return Drop("low_score", row=scored, label=self.output if len(scores) == 1 else low, min=self.cuts[low])


class _Deita(Score):
    """Deita's scorers are language models: a score is the expected next digit, from 1 to 6, averaged over turns."""

    auto_class = "AutoModelForCausalLM"

    @cached_property
    def labels(self) -> list[str]:
        return [self.output]

    @cached_property
    def template(self) -> str:
        """The wording that the checkpoint was tuned on, which its model card gives."""
        from transformers.utils.hub import cached_file

        with open(str(cached_file(self.source, "README.md", revision=self.revision)), encoding="utf-8") as card:
            found = re.search(r'_template\s*=\s*\(?\s*("[^"\n]*\{instruction\}[^"\n]*")', card.read())
        if not found:
            raise DataprepError(f'the README.md of {self.source} has no line `score_template = "… {{instruction}} …"`.')
        return str(ast.literal_eval(found[1]))

    def start(self, ctx: Context) -> None:
        _ = self.template
        super().start(ctx)

    def pieces(self, row: Row, ctx: Context) -> list[Piece]:
        turns = [turn for turn in turns_of(row, self.column, self.response) if turn["role"] != "system"]
        exchanges = [
            {"instruction": turn["content"], "output": after["content"]}
            for turn, after in pairwise([*turns, {"role": "", "content": ""}])
            if turn["role"] == "user" and (after["role"] == "assistant" or "{output}" not in self.template)
        ]
        if not exchanges:
            raise Fail("no_response", "no user's turn has an answer; name its column in `response`")
        parts = re.split(r"\{(instruction|output)\}", self.template)
        texts = ["".join(said[part] if n % 2 else part for n, part in enumerate(parts)) for said in exchanges]
        pieces = [Piece(ids) for ids in self.ids(texts, special=True)]
        if (longest := max(len(piece.ids) for piece in pieces)) > self.window():
            raise Fail("too_long", f"{longest} tokens, and the model reads {self.window()}")
        return pieces

    def scored(self, pieces: list[Piece]) -> Any:
        ends = [len(piece.ids) - 1 for piece in pieces]
        digits = self.tokenizer.convert_tokens_to_ids(list("123456"))
        logits = self.logits([piece.ids for piece in pieces])[range(len(pieces)), ends][:, digits]
        return logits.float().softmax(-1).cpu().numpy() @ [[1], [2], [3], [4], [5], [6]]
