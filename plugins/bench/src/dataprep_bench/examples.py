"""From texts and conversations to token sequences, and from those to the batches of one training."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep import Message
from dataprep_bench.lessons import Content, exchange
from dataprep_local.encoder import LONGEST_TOKEN

_NO_REASONING = "<think>\n\n</think>\n\n"
"""What some templates put before an answer in which they see no reasoning."""
_END = re.compile(r"\s*\S")
_SLOT = re.compile("\ue000(\\d+)\ue001")


@dataclass(frozen=True)
class Example:
    tokens: NDArray[np.int32]
    learnt: NDArray[np.bool_]
    truncated: bool = False

    def __len__(self) -> int:
        return len(self.tokens)


class Renderer:
    """Writes conversations in the tokenizer's chat template, or as `User:` and `Assistant:` if it has none."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length

    def _layout(self, turns: list[Message]) -> list[str]:
        """The template's own text and the turns' numbers, alternating. Searching for a turn's text could mislead."""
        slots = [turn | {"content": f"\ue000{number}\ue001"} for number, turn in enumerate(turns)]
        if self.tokenizer.chat_template:
            return _SLOT.split(self.tokenizer.apply_chat_template(slots, tokenize=False))
        ends = {"assistant": self.tokenizer.eos_token}
        lines = (f"{turn['role'].capitalize()}:\n{turn['content']}{ends.get(turn['role'], '')}\n" for turn in slots)
        return _SLOT.split((self.tokenizer.bos_token or "") + "".join(lines))

    def _text(self, content: Content) -> tuple[str, list[tuple[int, int]]]:
        """The text, and the spans of characters to learn."""
        if isinstance(content, str):
            start = self.tokenizer.bos_token or ""
            return start + content + self.tokenizer.eos_token, [(len(start), len(start) + len(content))]
        text, spans = "", []
        for place, piece in enumerate(self._layout(content)):
            turn = content[int(piece)] if place % 2 else {"role": "", "content": piece}
            if turn["role"] == "assistant":
                text = text.removesuffix(_NO_REASONING) if turn["content"].startswith("<think>") else text
                spans.append((len(text), len(text) + len(turn["content"])))
            text += turn["content"]
        return text, spans

    def examples(self, contents: Iterable[Content], *, with_end: bool = True) -> Iterator[Example]:
        """`with_end` also learns the token that closes an answer, so that the model learns to stop."""
        remaining = iter(contents)
        while rendered := [self._text(content) for content in itertools.islice(remaining, 256)]:
            texts = [text[: self.max_length * LONGEST_TOKEN] for text, _ in rendered]
            encoded = self.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
            for (text, spans), ids, offsets in zip(
                rendered, encoded["input_ids"], encoded["offset_mapping"], strict=True
            ):
                starts, stops = np.array(offsets[: self.max_length]).T
                learnt = np.zeros(len(starts), bool)
                for start, stop in spans:
                    end = _END.match(text, stop) if with_end else None
                    learnt |= (stops > start) & (starts < (end.end() if end else stop))
                learnt[0] = False
                yield Example(np.array(ids[: self.max_length], np.int32), learnt, len(ids) > self.max_length)

    def prompt(self, question: str) -> list[int]:
        """The tokens that come before the answer to a question, exactly as in training."""
        text, spans = self._text(exchange(question, ""))
        tokens: list[int] = self.tokenizer(text[: spans[0][0]], add_special_tokens=False)["input_ids"]
        return tokens

    def ends(self) -> list[int]:
        """What closes an answer. A base model's template often has another token for it than its end of text."""
        text, spans = self._text(exchange("", ""))
        after = text[spans[0][1] :].lstrip()
        closing = [number for token, number in self.tokenizer.get_added_vocab().items() if after.startswith(token)]
        return [self.tokenizer.eos_token_id, *closing]


def passes(examples: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """The examples over and over, each time in a new order."""
    while examples:
        yield from rng.sample(examples, len(examples))


def take(examples: Iterable[Example], tokens: int) -> list[Example]:
    """The first examples, as many as come closest to this many tokens."""
    taken: list[Example] = []
    for example in examples:
        if tokens < len(example) / 2 and (taken or tokens <= 0):
            break
        taken.append(example)
        tokens -= len(example)
    return taken


def steps_of(examples: Sequence[Example], batch_tokens: int) -> list[list[Example]]:
    """Consecutive batches of nearly equal token counts, so that equal tokens mean equal steps."""
    ends = np.cumsum([len(example) for example in examples])
    count = max(1, round(ends[-1] / batch_tokens))
    numbered = zip(((ends - 1) * count // ends[-1]).tolist(), examples, strict=True)
    return [[example for _, example in group] for _, group in itertools.groupby(numbered, lambda pair: pair[0])]
