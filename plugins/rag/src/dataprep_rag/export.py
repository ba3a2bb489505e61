"""Multi-hop rows in the forms that readers and retrievers are trained on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from dataprep import Context, Drop, Generator, Reads, ReadsText, Row, digest
from dataprep.words import sentences
from dataprep_rag.hops import Hop, hops_of, names, negatives_of, says

_FORMS = {
    "hotpotqa": ["_id", "question", "answer", "type", "supporting_facts", "context"],
    "retriever": ["query", "pos", "neg"],
    "triplets": ["anchor", "positive", "negative"],
}


class Export(Generator):
    """Shape rows as HotpotQA does, or for training a retriever.

    `hotpotqa` mixes the supporting passages with the negatives in `context`. `retriever` is FlagEmbedding's form.
    `triplets`, for sentence-transformers, gives a row for each supporting passage and negative.
    """

    form: Literal["hotpotqa", "retriever", "triplets"] = Field(description="The form to give.")
    question: ReadsText = Field("question", description="The question.")
    answer: ReadsText = Field("answer", description="The answer.")
    hops: Reads = Field("hops", description="The hops.")
    negatives: Reads | None = Field("negatives", description="From `rag.negatives`. May be null for `hotpotqa`.")

    def columns_kept(self, columns: list[str]) -> list[str]:
        return _FORMS[self.form]

    def rows(self, row: Row, ctx: Context) -> Iterator[Row | Drop]:
        question, hops = row[self.question], hops_of(row[self.hops])
        negatives = negatives_of(row[self.negatives]) if self.negatives else []
        values: list[tuple[Any, ...]]
        if self.form == "hotpotqa":
            kind = row.get("type", "bridge")
            values = [
                (
                    digest((question, row[self.answer]))[:24],
                    question,
                    row[self.answer],
                    kind,
                    *_context(question, hops, negatives),
                )
            ]
        elif not negatives:
            yield Drop("no_negatives")
            return
        elif self.form == "retriever":
            values = [(question, [hop.passage for hop in hops], [negative.passage for negative in negatives])]
        else:
            values = [(question, hop.passage, negative.passage) for hop in hops for negative in negatives]
        yield from (dict(zip(_FORMS[self.form], value, strict=True)) for value in values)


def _context(question: str, hops: list[Hop], negatives: list[Hop]) -> tuple[list[Any], list[Any]]:
    """The supporting sentences, by title and number, and every passage in an order that says nothing."""
    facts = []
    context: dict[str, list[str]] = {}
    for passage in sorted([*hops, *negatives], key=lambda passage: digest((question, passage.text))):
        # Titles are the keys of this form, so each must be distinct.
        title = passage.title or "Passage"
        title = f"{title} ({len(context) + 1})" if title in context or not passage.title else title
        context[title] = sentences(passage.text)
        if passage.answer:
            holding = [at for at, sentence in enumerate(context[title]) if says(sentence, names(passage))]
            facts.append((hops.index(passage), [title, holding[0] if holding else 0]))
    return [fact for _, fact in sorted(facts)], [[title, parts] for title, parts in context.items()]
