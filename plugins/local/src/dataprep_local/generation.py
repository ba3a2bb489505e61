"""Writing replies in a thread of their own: a new request joins the batch as soon as a slot is free."""

from __future__ import annotations

import json
import queue
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from dataprep import DataprepError, Fail, RawReply, Request
from dataprep_local.choosing import Sampler, next_tokens
from dataprep_local.decoding import decoder_for
from dataprep_local.devices import choose, loading

if TYPE_CHECKING:
    from dataprep_local.backend import Local

DEFAULT_TEMPERATURE = 0.7
# Free white space lets a small model loop on it for ever.
_JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
# Where it names the keys itself, a model that is denied its line break after `{` goes on with nonsense such as `"":`.
_OPEN_JSON_STYLE: Any = {"whitespace_pattern": r"\n? {0,8}", "lenient": True}


@dataclass
class _Writing:
    future: Future[RawReply]
    prompt: list[int]
    limit: int
    sampler: Sampler
    tokens: list[int] = field(default_factory=list)


class Generation:
    def __init__(self, options: Local) -> None:
        with loading(options.model):
            from transformers import AutoModelForCausalLM, AutoTokenizer

            device, dtype = choose(options.device, options.dtype)
            self._tokenizer: Any = AutoTokenizer.from_pretrained(options.model, revision=options.revision)
            model: Any = AutoModelForCausalLM.from_pretrained(options.model, revision=options.revision, dtype=dtype)
            self._model = model.to(device).eval()
        if not self._tokenizer.chat_template:
            raise DataprepError(f"{options.model} has no chat template. Choose an instruction-tuned model.")
        ends = np.append(self._model.generation_config.eos_token_id or [], self._tokenizer.eos_token_id)
        self._ends = list(dict.fromkeys(map(int, ends)))
        self._decoder = decoder_for(self._model, options.concurrency)
        self._requests: queue.SimpleQueue[tuple[Request, Future[RawReply]] | None] = queue.SimpleQueue()
        self._writing: list[_Writing] = []
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[RawReply]:
        future: Future[RawReply] = Future()
        self._requests.put((request, future))
        return future

    def close(self) -> None:
        self._closed = True
        self._requests.put(None)
        self._thread.join()
        del self._model, self._decoder

    @torch.inference_mode()
    def _serve(self) -> None:
        while not self._closed:
            try:
                if self._writing and (len(self._writing) == self._decoder.capacity or self._requests.empty()):
                    self._step()
                elif (entry := self._requests.get()) and entry[1].set_running_or_notify_cancel():
                    self._admit(*entry)
            except Exception as error:
                while self._writing:
                    last = self._remove(len(self._writing) - 1)
                    last.future.set_exception(DataprepError(f"the local model failed: {error}"))

    def _admit(self, request: Request, future: Future[RawReply]) -> None:
        try:
            writing = self._prepare(request, future)
            logits = self._decoder.add(writing.prompt)
        except Exception as error:
            future.set_exception(error)
            return
        self._writing.append(writing)
        self._advance(len(self._writing) - 1, *next_tokens(logits[None], [writing.sampler]))

    def _step(self) -> None:
        logits = self._decoder.step([writing.tokens[-1] for writing in self._writing])
        tokens = next_tokens(logits, [writing.sampler for writing in self._writing])
        for slot in reversed(range(len(tokens))):
            self._advance(slot, tokens[slot])

    def _prepare(self, request: Request, future: Future[RawReply]) -> _Writing:
        if request.tools:
            raise Fail("unsupported", "the `local` backend makes no tool calls; use a server")
        # A schema leaves no room for a reasoning block.
        direct = {"enable_thinking": False} if request.schema else {}
        text = self._tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, tokenize=False, **direct
        )
        prompt = self._tokenizer(text, add_special_tokens=False)["input_ids"]
        context = getattr(self._model.config.get_text_config(), "max_position_embeddings", 1 << 30)
        if len(prompt) >= context:
            raise Fail("too_long", f"the prompt has {len(prompt)} tokens, and the model reads at most {context}")
        defaults = self._model.generation_config
        usual = (defaults.do_sample and defaults.temperature) or DEFAULT_TEMPERATURE
        sampler = Sampler(
            request.params.get("temperature", usual),
            request.params.get("top_p", defaults.top_p or 1),
            np.random.default_rng(request.seed),
            self._grammar(request.schema) if request.schema else None,
        )
        return _Writing(future, prompt, min(request.max_tokens or context, context - len(prompt)), sampler)

    @cached_property
    def _vocabulary(self) -> Any:
        import llguidance.hf

        size = self._model.get_output_embeddings().weight.shape[0]
        return llguidance.hf.from_tokenizer(self._tokenizer, size, self._ends)

    def _grammar(self, schema: dict[str, Any]) -> Any:
        from llguidance import LLMatcher

        style = _OPEN_JSON_STYLE if _has_open_object(schema) else _JSON_STYLE
        grammar = LLMatcher.grammar_from_json_schema(json.dumps(schema), style)
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise Fail("bad_schema", matcher.get_error())
        return matcher

    def _advance(self, slot: int, token: int) -> None:
        writing = self._writing[slot]
        writing.tokens.append(token)
        whole = token in self._ends
        if (grammar := writing.sampler.grammar) and not whole:
            whole = not grammar.consume_token(token) or grammar.is_stopped()
        if whole or len(writing.tokens) >= writing.limit:
            written = writing.tokens[:-1] if token in self._ends else writing.tokens
            text = self._tokenizer.decode(written, clean_up_tokenization_spaces=False)
            counts = {"input_tokens": len(writing.prompt), "output_tokens": len(writing.tokens)}
            self._remove(slot).future.set_result(
                RawReply(text, None, None, None, "stop" if whole else "length", **counts)
            )

    def _remove(self, slot: int) -> _Writing:
        self._decoder.remove(slot)
        self._writing[slot], self._writing[-1] = self._writing[-1], self._writing[slot]
        return self._writing.pop()


def _has_open_object(schema: Any) -> bool:
    """
    >>> _has_open_object({"type": "object", "properties": {"arguments": {"type": "object"}}})
    True
    """
    if isinstance(schema, dict):
        return (schema.get("type") == "object" and not schema.get("properties")) or _has_open_object([*schema.values()])
    return isinstance(schema, list) and any(map(_has_open_object, schema))
