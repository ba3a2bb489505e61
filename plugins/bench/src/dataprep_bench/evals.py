"""What a fine-tuned model is tested on. Every kind gives one score per item, so that models can be paired."""

from __future__ import annotations

import importlib.util
import itertools
import re
import string
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt

from dataprep import DataprepError, Fail, Options, Row, SideFile, Source, digest, lookup
from dataprep_bench.lessons import Content, exchange, items_of, lesson_of, question_of

if TYPE_CHECKING:
    from dataprep_bench.examples import Example, Renderer
    from dataprep_bench.learner import Learner

T = TypeVar("T")


class Eval(Options):
    higher_is_better: ClassVar[bool] = True

    limit: PositiveInt | None = Field(None, description="Use only the first items.")

    def preflight(self) -> None:
        self.questions()

    def questions(self) -> list[str]:
        """The texts that must not be trained on, where they are known."""
        return []

    @abstractmethod
    def identity(self) -> str:
        """All that decides the scores of one model."""

    @abstractmethod
    def scores(self, learner: Learner, renderer: Renderer) -> list[float]: ...


class _FromFile(Eval):
    data: Source = Field(description="The items: whatever `input` takes.")

    def read(self, item: Callable[[Row, str | None], T]) -> list[T]:
        items = list(itertools.islice(items_of(self.data, item), self.limit))
        if len(items) < 2:
            raise DataprepError(f"{self.data.inputs[0].name} needs at least two items to test on.")
        return items

    @property
    @abstractmethod
    def items(self) -> list[Any]: ...

    def identity(self) -> str:
        return digest([self.model_dump(mode="json", exclude={"data"}), self.items])

    def _with_answers(self, examples: list[Example], per_item: list[int]) -> list[Example]:
        for number, example in zip(per_item, examples, strict=True):
            if not example.learnt.any():
                raise DataprepError(
                    f"item {number + 1} of {self.data.inputs[0].name} has no answer left within "
                    "`training.max_length`. Raise that."
                )
        return examples


def _text(row: Row, column: str) -> str:
    value = lookup(row, column)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Fail("not_text", f"`{column}` is not text")
    return str(value)


def _normal(answer: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", " ".join(answer.casefold().split())).rstrip(".")


class Loss(_FromFile):
    """Held-out loss: nats per token of each row's answer, or of all of a plain text."""

    higher_is_better = False

    kind: Literal["loss"]

    @cached_property
    def items(self) -> list[Content]:
        return self.read(lesson_of)

    def questions(self) -> list[str]:
        return [question_of(content) for content in self.items]

    def scores(self, learner: Learner, renderer: Renderer) -> list[float]:
        examples = list(renderer.examples(self.items, with_end=False))
        return learner.losses(self._with_answers(examples, list(range(len(examples)))))


class Choice(_FromFile):
    """Multiple choice: right if the true option has the lowest loss per token as the answer."""

    kind: Literal["choice"]
    question: str = Field("question", description="The column with the question.")
    choices: str = Field("choices", description="The column with a list of options, or a mapping from their labels.")
    answer: str = Field("answer", description="The column with the true option's text, label, letter or index from 0.")

    def _item(self, row: Row, _: str | None) -> tuple[str, list[str], int]:
        options, answer = lookup(row, self.choices), lookup(row, self.answer)
        if not isinstance(options, list | dict) or len(options) < 2:
            raise Fail("bad_choices", f"`{self.choices}` is not a list or mapping of two or more options")
        labels = list(options) if isinstance(options, dict) else list(string.ascii_uppercase[: len(options)])
        texts = [str(option) for option in (options.values() if isinstance(options, dict) else options)]
        indexes = [str(index) for index in range(len(texts))]
        # A label comes before a text that looks like one, and a number is an index before it is a text.
        for names in (labels, indexes, texts) if isinstance(answer, int) else (labels, texts, indexes):
            if str(answer) in names:
                return _text(row, self.question), texts, names.index(str(answer))
        raise Fail("bad_answer", f"`{self.answer}` names none of the options")

    @cached_property
    def items(self) -> list[tuple[str, list[str], int]]:
        return self.read(self._item)

    def questions(self) -> list[str]:
        return [question for question, _, _ in self.items]

    def scores(self, learner: Learner, renderer: Renderer) -> list[float]:
        contents = (exchange(question, option) for question, options, _ in self.items for option in options)
        owners = [number for number, (_, options, _) in enumerate(self.items) for _ in options]
        losses = iter(learner.losses(self._with_answers(list(renderer.examples(contents, with_end=False)), owners)))
        found = (([next(losses) for _ in options], right) for _, options, right in self.items)
        return [float(each.index(min(each)) == right) for each, right in found]


class Exact(_FromFile):
    """Exact match of the greedy answer, ignoring case, spacing, a final full stop and commas within numbers."""

    kind: Literal["exact"]
    question: str = Field("question", description="The column with the question.")
    answer: str = Field("answer", description="The column with the reference answer.")
    pattern: re.Pattern[str] | None = Field(
        None, description="Compare only its last match (or that match's first group), in reply and reference alike."
    )
    max_tokens: PositiveInt = Field(256, description="The most tokens in a reply.")

    def final(self, text: str) -> str | None:
        r"""
        >>> Exact.model_construct(pattern=re.compile(r"-?\d[\d,.]*")).final("3 boxes hold 1,200.")
        '1200'
        """
        if self.pattern:
            matches = list(self.pattern.finditer(text))
            if not matches:
                return None
            text = matches[-1][min(1, self.pattern.groups)] or ""
        return _normal(text)

    def _item(self, row: Row, _: str | None) -> tuple[str, str]:
        answer = _text(row, self.answer)
        # A reference may be the bare answer, without the marker that the pattern looks for.
        return _text(row, self.question), self.final(answer) or _normal(answer)

    @cached_property
    def items(self) -> list[tuple[str, str]]:
        return self.read(self._item)

    def questions(self) -> list[str]:
        return [question for question, _ in self.items]

    def scores(self, learner: Learner, renderer: Renderer) -> list[float]:
        replies = learner.answers([renderer.prompt(q) for q, _ in self.items], renderer, self.max_tokens)
        return [float(self.final(reply) == answer) for reply, (_, answer) in zip(replies, self.items, strict=True)]


class Harness(Eval):
    """A task of lm-evaluation-harness, by a metric that has a number for each item and is better when higher."""

    kind: Literal["harness"]
    task: str = Field(description="The task's name, or a group's.")
    metric: str = Field("acc", description="Such as `acc`, `acc_norm` or `exact_match`.")
    filter: str | None = Field(None, description="Which of the task's answer filters. By default the first.")
    shots: NonNegativeInt | None = Field(None, description="Examples in the prompt. By default the task's own.")
    tasks_folder: SideFile | None = Field(None, description="A folder of your own task files, used alone.")
    batch_size: PositiveInt = Field(8, description="Requests in one pass.")

    def preflight(self) -> None:
        if not importlib.util.find_spec("lm_eval"):
            raise DataprepError(
                '`kind: harness` needs lm-eval: pip install ./core ./plugins/local "./plugins/bench[harness]"'
            )

    def identity(self) -> str:
        from importlib.metadata import version

        own = sorted(path for path in self.tasks_folder.rglob("*") if path.is_file()) if self.tasks_folder else []
        contents = [digest(path.read_bytes()) for path in own if "__pycache__" not in path.parts]
        return digest([self.model_dump(mode="json"), version("lm_eval"), contents])

    def scores(self, learner: Learner, renderer: Renderer) -> list[float]:
        from lm_eval.evaluator import simple_evaluate
        from lm_eval.models.huggingface import HFLM
        from lm_eval.tasks import TaskManager

        folder = self.tasks_folder and str(self.tasks_folder)
        samples = simple_evaluate(
            HFLM(learner.model, tokenizer=renderer.tokenizer, batch_size=self.batch_size),
            tasks=[self.task],
            num_fewshot=self.shots,
            limit=self.limit,
            bootstrap_iters=0,
            task_manager=TaskManager(include_path=folder, include_defaults=not folder),
        )["samples"]
        items = [item for task in sorted(samples) for item in sorted(samples[task], key=lambda item: item["doc_id"])]
        chosen = self.filter or items[0]["filter"]
        scores = [item.get(self.metric) for item in items if item["filter"] == chosen]
        if not scores or not all(hasattr(score, "__float__") for score in scores):
            raise DataprepError(
                f"the task {self.task} has no number `{self.metric}` for each item under the filter `{chosen}`. "
                f"Its metrics are {', '.join(items[0]['metrics'])}."
            )
        if len(scores) < 2:
            raise DataprepError(f"the task {self.task} needs at least two items to test on.")
        return [float(score) for score in scores]


AnyEval = Annotated[Loss | Choice | Exact | Harness, Field(discriminator="kind")]
