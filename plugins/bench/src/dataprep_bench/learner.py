"""A causal language model that is fine-tuned, stored and scored."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
import transformers

from dataprep import DataprepError
from dataprep_bench.examples import Example, Renderer
from dataprep_bench.settings import Training
from dataprep_local.backend import Local
from dataprep_local.devices import choose, free_gpu, loading
from dataprep_local.passes import passes

PASS_TOKENS = {"cpu": 1024, "mps": 2048, "cuda": 8192}
"""The most tokens, padding included, in one pass through the model."""
REPLY_ROWS = 32
"""The most replies written side by side, since each may grow to many times its prompt."""


class Learner:
    """The base model, or with `stored` a finished fine-tune of it. `checkpoint` is called before each pass."""

    def __init__(self, base: Local, training: Training, stored: Path | None, checkpoint: Callable[[], None]) -> None:
        self.training, self._checkpoint = training, checkpoint
        self.device, self._precision = choose(base.device, base.dtype)
        if self._precision == torch.float16:
            self._precision = torch.float32  # Gradients underflow in float16.
        whole = training.lora_rank is None
        source, revision = (str(stored), None) if stored and whole else (base.model, base.revision)
        free_gpu()  # Of the last training's model.
        with loading(base.model):
            # Weights that are trained stay in float32, where small updates do not round away.
            dtype = torch.float32 if whole else self._precision
            self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(source, revision=revision, dtype=dtype)
            if stored and not whole:
                self.model = peft.PeftModel.from_pretrained(self.model, stored)
            self.model.to(self.device).eval()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16)

    def _passes(self, lengths: Sequence[int], most: float = math.inf) -> Iterator[list[int]]:
        return passes(lengths, PASS_TOKENS[self.device.type], rows=most, shortest=0.6)

    def _summed_losses(self, examples: list[Example]) -> torch.Tensor:
        """Each example's loss, summed over its learnt tokens."""
        self._checkpoint()
        # Padding goes on the right, where a causal model never looks, so no mask is needed.
        tokens, learnt = (
            torch.nn.utils.rnn.pad_sequence([torch.from_numpy(part) for part in parts], True).to(self.device)
            for parts in zip(*((example.tokens, example.learnt) for example in examples), strict=True)
        )
        tokens, scored = tokens.long(), learnt[:, 1:]
        # Logits are a large share of the work and memory, so only those that are scored are made.
        head = self.model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, hidden: (hidden[0][scored][None],)), self._autocast():
            logits = self.model(input_ids=tokens[:, :-1], use_cache=False).logits[0]
        losses = torch.nn.functional.cross_entropy(logits.float(), tokens[:, 1:][scored], reduction="none")
        return losses.new_zeros(scored.shape).masked_scatter(scored, losses).sum(1)

    def fit(self, steps: list[list[Example]], seed: int) -> list[float]:
        """Train, and return each step's loss."""
        torch.manual_seed(seed)
        if self.training.checkpointing:
            self.model.activation_checkpointing_enable()
        if rank := self.training.lora_rank:
            config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
            self.model = peft.get_peft_model(self.model, config)
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(weights, weight_decay=0, fused=self.device.type != "mps")
        warm, history = math.ceil(len(steps) / 10), []
        self.model.train()
        for number, step in enumerate(steps, 1):
            decay = (1 + math.cos(math.pi * (number - warm) / (len(steps) + 1 - warm))) / 2
            optimiser.param_groups[0]["lr"] = self.training.learning_rate * (number / warm if number < warm else decay)
            total, count = 0.0, sum(int(example.learnt.sum()) for example in step)
            for group in self._passes([len(example) for example in step]):
                loss = self._summed_losses([step[index] for index in group]).sum() / count
                loss.backward()  # type: ignore[no-untyped-call]
                total += loss.item()
            if not math.isfinite(total):
                raise DataprepError(f"training diverged at step {number}. Lower `training.learning_rate`.")
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            history.append(total)
        self.model.eval()
        return history

    @torch.no_grad()
    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each example's mean loss per learnt token, in nats."""
        sums = np.empty(len(examples))
        for group in self._passes([len(example) for example in examples]):
            sums[group] = self._summed_losses([examples[index] for index in group]).cpu().numpy()
        return [float(total / example.learnt.sum()) for total, example in zip(sums, examples, strict=True)]

    @torch.no_grad()
    def answers(self, prompts: list[list[int]], renderer: Renderer, max_tokens: int) -> list[str]:
        """The greedy answer to each prompt."""
        found: dict[int, str] = {}
        tokenizer, end = renderer.tokenizer, renderer.tokenizer.eos_token_id
        # Sampling options that came with the model, such as a repetition penalty, would change the answers.
        greedy = {"do_sample": False, "repetition_penalty": 1.0, "max_new_tokens": max_tokens, "pad_token_id": end}
        ends = [*renderer.ends(), *np.atleast_1d(self.model.generation_config.eos_token_id or end).tolist()]
        for group in self._passes([len(prompt) for prompt in prompts], REPLY_ROWS):
            self._checkpoint()
            width = len(prompts[group[0]])
            tokens = torch.tensor([[end] * (width - len(prompts[index])) + prompts[index] for index in group])
            mask = torch.arange(width) >= torch.tensor([[width - len(prompts[index])] for index in group])
            inputs = {"input_ids": tokens.to(self.device), "attention_mask": mask.long().to(self.device)}
            with self._autocast():
                written = self.model.generate(**inputs, **greedy, eos_token_id=ends)[:, width:]
            for index, reply in zip(group, written.tolist(), strict=True):
                found[index] = tokenizer.decode(
                    [token for token in reply if token not in ends], skip_special_tokens=True
                )
        return [found[index] for index in range(len(prompts))]
