"""Trainings and their scores, kept in the cache so that none is done twice.

A training's folder holds its weights, `training.json` and one `scores-*.json` for each test it has taken.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash
from filelock import FileLock

from dataprep import DataprepError, cache_folder, digest, write_whole
from dataprep_bench.evals import Eval
from dataprep_bench.examples import Example, Renderer
from dataprep_bench.settings import Training
from dataprep_local.backend import Local
from dataprep_local.devices import choose, loading

if TYPE_CHECKING:
    from dataprep_bench.learner import Learner

FORMAT = 1
"""Part of every folder's name too: raise it when the same settings would train another model."""


@dataclass(frozen=True)
class Trial:
    folder: Path
    reused: bool
    scores: dict[str, list[float]]


class Trials:
    def __init__(self, base: Local, training: Training, evals: Mapping[str, Eval], checkpoint: Callable[[], None]):
        import transformers

        self._base, self._training, self._evals, self._checkpoint = base, training, evals, checkpoint
        with loading(base.model):
            tokenizer = transformers.AutoTokenizer.from_pretrained(base.model, revision=base.revision)
            config = Path(transformers.utils.hub.cached_file(base.model, "config.json", revision=base.revision) or "")
        if not tokenizer.eos_token:
            raise DataprepError(f"the tokenizer of {base.model} has no end-of-text token, so it cannot learn to stop.")
        self.renderer = Renderer(tokenizer, training.max_length)
        # A Hub model's folder is named for its commit, so a branch that has moved is another model.
        self._identity = [FORMAT, base.identity(), config.parent.name, str(choose(base.device, base.dtype)[1])]

    @cached_property
    def _score_files(self) -> dict[str, str]:
        return {name: f"scores-{test.identity()}.json" for name, test in self._evals.items()}

    def run(self, steps: list[list[Example]], seed: int) -> Trial:
        """Train on these batches and take every test, unless that has been done."""
        data = xxhash.xxh3_128()
        for example in (example for step in steps for example in step):
            data.update(example.tokens.tobytes() + example.learnt.tobytes())
        settings = self._training.model_dump(exclude={"checkpointing"})
        folder = cache_folder() / "bench" / digest([self._identity, settings, seed, data.hexdigest()])
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            reused = (folder / "training.json").exists()
            learner = None if reused else self._train(steps, seed, folder)
            for name, file in self._score_files.items():
                if not (folder / file).exists():
                    learner = learner or self._load(folder)
                    _write(folder / file, {"scores": self._evals[name].scores(learner, self.renderer)})
        scores = {name: json.loads((folder / file).read_text())["scores"] for name, file in self._score_files.items()}
        return Trial(folder, reused, scores)

    def _load(self, stored: Path | None) -> Learner:
        from dataprep_bench.learner import Learner

        return Learner(self._base, self._training, stored, self._checkpoint)

    def _train(self, steps: list[list[Example]], seed: int, folder: Path) -> Learner:
        learner = self._load(None)
        losses = learner.fit(steps, seed)
        shutil.rmtree(folder, ignore_errors=True)
        adapter_only = {"save_embedding_layers": False} if self._training.lora_rank else {}
        learner.model.save_pretrained(folder, **adapter_only)
        about = {"base": self._base.model, "seed": seed, "training": self._training.model_dump(), "losses": losses}
        _write(folder / "training.json", about)
        return learner


def _write(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, [json.dumps({"format": FORMAT} | content).encode()])
