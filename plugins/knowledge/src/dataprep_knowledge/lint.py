"""The check that a question and its answer stand on their own."""

from __future__ import annotations

import unicodedata
from collections import Counter

from pydantic import Field

from dataprep import Check, Context, Drop, ReadsText, Row
from dataprep.words import mentions, sentences, words
from dataprep_knowledge.rules import Ruled
from dataprep_knowledge.support import content

_CHOICE = ("or", "还是", "아니면")


class Lint(Ruled, Check):
    """Keep samples that make sense to a reader who has never seen the document.

    Drops questions that lean on it ("according to the passage"), answers that talk about the task, that their
    question gives away or that go in a circle, and questions in another script than the source. The patterns
    are in `rules`.
    """

    batch_rows = 256

    column: ReadsText | None = Field("text", description="The source. With null, the script is not compared.")
    question: ReadsText = Field("question", description="The question.")
    answer: ReadsText = Field("answer", description="The answer.")

    def check(self, row: Row, ctx: Context) -> Drop | None:
        question, answer, banned = row[self.question].strip(), row[self.answer].strip(), self.ruling.banned
        if len(words(question)) < 2 or not words(answer):
            return Drop("empty")
        pair = "\n".join(text.replace("\n", " ") for text in (question, answer))
        for text, patterns in ((question, banned.question), (answer, banned.answer), (pair, banned.pair)):
            for reason, pattern in patterns.items():
                if found := pattern.search(text):
                    return Drop(reason, found=found[0])
        if answer.endswith(("?", "？")):
            return Drop("answer_is_question")
        if self.column and not question.endswith(("?", "？")) and mentions(row[self.column], question):
            return Drop("not_a_question")
        if leaks(question, answer):
            return Drop("answer_leaked")
        if any(_circular(sentence) for line in answer.split("\n") for sentence in sentences(line)):
            return Drop("circular_answer")
        if self.column and (source := _scripts(row[self.column][:1000])):
            script, letters = source.most_common(1)[0]
            if letters > source.total() / 2 and script not in _scripts(question):
                return Drop("wrong_language")
        return None


def leaks(question: str, answer: str) -> bool:
    """Whether the answer adds nothing to the question. Choosing among the question's options does."""
    if any(mentions(question, word) for word in _CHOICE) or words(answer)[0] in ("yes", "no"):
        return False
    said = content(answer)
    return bool(said) and said <= content(question)


def _circular(sentence: str) -> bool:
    """Whether it says the same five words twice, as in "it is safe to use because it is safe to use"."""
    said = words(sentence)
    runs = [tuple(said[at : at + 5]) for at in range(len(said) - 4)]
    # Five characters of Chinese are one term, which a sentence may well repeat.
    return any(count > 1 and len("".join(run)) > 12 for run, count in Counter(runs).items())


def _scripts(text: str) -> Counter[str]:
    if text.isascii():
        return Counter(LATIN=1) if text.lower() != text.upper() else Counter()
    scripts: Counter[str] = Counter()
    for letter, count in Counter(text).items():
        if letter.isalpha():
            scripts[unicodedata.name(letter, "").partition(" ")[0]] += count
    return scripts
