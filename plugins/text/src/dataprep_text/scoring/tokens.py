"""`text.tokens`: lengths as the trainer will see them."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from functools import cached_property
from typing import Any

from pydantic import Field, PositiveInt

from dataprep import Checkpoint, Context, DataprepError, Drop, Marks, Outcome, Reads, Row, Writes
from dataprep.chat import text_of, tools_of
from dataprep_text.scoring.checkpoints import UsesCheckpoint
from dataprep_text.scoring.exchanges import turns_of

_LOAD = """
import sys
source, revision, *sys.path[:] = sys.argv[1:]
sys.modules["torch"] = None
import pickle
from dataprep_text.scoring.checkpoints import pretrained
try:
    pickle.dump(pretrained("AutoTokenizer", source, revision or None), sys.stdout.buffer)
except Exception as error:
    sys.exit(str(error))
"""


class Tokens(Marks, UsesCheckpoint):
    """Count tokens with the tokenizer of the model that you will train, and drop rows that a trainer would cut.

    A conversation is counted through the chat template, with its reasoning and the row's `tools`.
    """

    column: Reads = Field("text", description="The text or conversation.")
    response: Reads | None = Field(None, description="An answer to `column`. The two are counted as a conversation.")
    checkpoint: Checkpoint = Field(description="The model to be trained: a name on the Hub, or a folder.")
    output: Writes = Field("tokens", description="The count, special tokens included.")
    max: PositiveInt | None = Field(None, description="Drop rows with more tokens than this.")

    @property
    def source(self) -> str:
        return self.checkpoint

    @cached_property
    def tokenizer(self) -> Any:
        """Loaded in a process that cannot see torch, which `AutoTokenizer` would import and the tokenizer never uses.

        Reading `tokenizer.json` alone would be quicker, but gives other counts than a trainer's for some checkpoints.
        """
        command = [sys.executable, "-c", _LOAD, self.source, self.revision or "", *sys.path]
        done = subprocess.run(command, capture_output=True, env=os.environ | {"TRANSFORMERS_VERBOSITY": "error"})
        if done.returncode:
            raise DataprepError(f"cannot load the tokenizer of {self.source}: {done.stderr.decode().strip()}")
        return pickle.loads(done.stdout)

    def start(self, ctx: Context) -> None:
        _ = self.tokenizer

    def batch(self, rows: list[Row], ctx: Context) -> list[Outcome]:
        is_chat = [bool(self.response) or isinstance(row[self.column], list | dict) for row in rows]
        chats = self.counts([self.rendered(row) for row, chat in zip(rows, is_chat, strict=True) if chat], False)
        texts = self.counts(
            [text_of(row[self.column]) for row, chat in zip(rows, is_chat, strict=True) if not chat], True
        )
        outcomes: list[Outcome] = []
        for row, chat in zip(rows, is_chat, strict=True):
            count = (chats if chat else texts).pop()
            ctx.metrics.observe(self.output, count)
            ctx.metrics.count("total_tokens", count)
            counted = row | {self.output: count}
            outcomes.append(Drop("too_long", row=counted) if self.max and count > self.max else counted)
        return outcomes

    def counts(self, texts: list[str], special: bool) -> list[int]:
        """Last first. The wrapper's own call also works out offsets and builds lists, at twice the time."""
        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        return [len(encoding) for encoding in backend.encode_batch_fast(texts[::-1], add_special_tokens=special)]

    def rendered(self, row: Row) -> str:
        turns = turns_of(row, self.column, self.response)
        if not self.tokenizer.chat_template:
            raise DataprepError(f"{self.source} has no chat template. Name the instruction-tuned model of its family.")
        in_template = any(key in str(self.tokenizer.chat_template) for key in ("reasoning_content", "thinking"))
        for turn in turns:
            if (reasoning := turn.pop("reasoning", None)) and in_template:
                turn |= {"reasoning_content": reasoning, "thinking": reasoning}
            elif reasoning:
                turn["content"] = f"<think>\n{reasoning}\n</think>\n\n{turn['content']}"
        return str(self.tokenizer.apply_chat_template(turns, tools=tools_of(row) or None, tokenize=False))
