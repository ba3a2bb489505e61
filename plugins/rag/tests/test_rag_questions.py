import re

import pytest

from dataprep import apply
from dataprep.testing import check_operator, scripted

FILM = {"title": "The Glass Orchard", "text": "The Glass Orchard is a 1974 film. It was directed by Mira Kovanen."}
FACTS = {
    "The Glass Orchard": ("Who directed The Glass Orchard?", "Mira Kovanen"),
    "Mira Kovanen": ("Where was Mira Kovanen born?", "Lervik"),
    "Lervik": ("Which river is Lervik on?", "Aune"),
    "Aune": ("Where does the Aune rise?", "Mount Skarra"),
}
HOPS = [
    {"question": "Who directed The Glass Orchard?", "answer": "Mira Kovanen", "aliases": ["Kovanen"], **FILM},
    {
        "question": "Where was Mira Kovanen born?",
        "answer": "Lervik",
        "title": "Mira",
        "text": "Mira Kovanen is from Lervik.",
    },
]
ROW = {"type": "bridge", "question": "Where was The Glass Orchard's director born?", "answer": "Lervik", "hops": HOPS}


def writer(prompt):
    """Knows the chain above, and answers only when it has both of the first two passages."""
    if prompt.startswith("Answer"):
        return {"answer": "Lervik" if "1974 film" in prompt and "Lervik" in prompt else "unknown"}
    if prompt.startswith("Join"):
        return {"question": ROW["question"]}
    question, answer = FACTS.get(re.findall(r"^Passage: (.*)", prompt, re.MULTILINE)[-1], ("What is it?", "nonsense"))
    fact = {"question": question, "answer": answer, "aliases": ["Kovanen", "film"] if "Who" in question else []}
    return {"facts": [fact]} if prompt.startswith("Write up to") else fact


def test_the_ready_spec_writes_hotpotqa_rows_from_the_input_it_is_given(project, server, specs):
    server.reply = writer
    others = [{"title": "Mira Kovanen", "text": "Mira Kovanen was born in Lervik."}, {"text": "An orchard of glass."}]
    project.write("mine.jsonl", [FILM, *others])
    project.run(
        specs / "rag/rag-multihop.yaml", "--input", "mine.jsonl", "--output", "o.jsonl", "--model", f"m@{server.url}"
    )
    (row,) = project.read("o.jsonl")
    assert (row["question"], row["answer"], row["type"]) == (ROW["question"], "Lervik", "bridge")
    assert row["supporting_facts"] == [["The Glass Orchard", 1], ["Mira Kovanen", 0]]
    assert sorted("".join(text) for _, text in row["context"]) == sorted(p["text"] for p in [FILM, *others])


@pytest.mark.parametrize("depth", [2, 3, 4])
def test_a_chain_grows_through_bridge_entities(specs, depth):
    models = {"default": scripted(writer)}
    facts = check_operator("rag.facts", [FILM], models=models).rows
    step = {"rag.deepen": {"corpus": str(specs / "rag/passages.jsonl"), "hops": depth}}
    (row,) = check_operator(step, facts, models=models).rows
    assert [(hop["question"], hop["answer"]) for hop in row["hops"]] == list(FACTS.values())[:depth]
    assert row["answer"] == row["hops"][-1]["answer"]
    assert (row["hops"][0]["aliases"], row["hops"][1]["source"]) == (["Kovanen"], "passages.jsonl:2")


def test_a_date_is_no_bridge_but_can_be_compared(specs):
    hop = {"question": "When was The Glass Orchard made?", "answer": "1974", **FILM}
    row = {"type": "single", "question": hop["question"], "answer": "1974", "aliases": [], "hops": [hop]}
    corpus = {"corpus": str(specs / "rag/passages.jsonl"), "exclude": None}
    assert apply({"rag.deepen": corpus}, [row], models={"default": scripted()}).rejects[0]["reason"] == "no_bridge"

    def compare(prompt):
        if "Fact 1" in prompt:
            return {
                "question": "Which is older, Night Ferry to Osk or The Glass Orchard?",
                "answer": "The Glass Orchard",
            }
        if prompt.startswith("Answer"):
            return {"answer": "The Glass Orchard" if "1974" in prompt and "1989" in prompt else "Night Ferry to Osk"}
        return {"question": "When was Night Ferry to Osk made?", "answer": "1989", "aliases": []}

    models = {"default": scripted(compare)}
    wide = check_operator({"rag.widen": corpus | {"tries": 4}}, [row], models=models).rows
    (kept,) = check_operator("rag.verify", wide, models=models).rows
    assert (kept["type"], [hop["answer"] for hop in kept["hops"]]) == ("comparison", ["1974", "1989"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"question": "Where was Kovanen, the director, born?"}, "reveals_intermediate"),
        ({"question": "Was the director born in Lervik?"}, "answer_leaked"),
        ({"answer": "Oslo"}, "broken_chain"),
        ({"hops": [HOPS[0], HOPS[1] | {"text": "Someone else is from Lervik."}]}, "broken_chain"),
        ({"hops": [HOPS[0] | {"text": "By Mira Kovanen of Lervik."}, HOPS[1]]}, "broken_chain"),
        ({"hops": [HOPS[0], HOPS[1] | {"text": "Mira Kovanen is from Oslo."}]}, "answer_not_in_passage"),
    ],
)
def test_a_faulty_question_is_dropped_before_any_request(change, reason):
    model = scripted()
    assert apply("rag.verify", [ROW | change], models={"default": model}).rejects[0]["reason"] == reason
    assert not model.requests


@pytest.mark.parametrize(
    ("knows", "reason"),
    [
        (lambda prompt: prompt.count("Passage:") == 2, None),
        (lambda prompt: False, "unanswerable"),
        (lambda prompt: True, "answered_without_passages"),
        (lambda prompt: "from Lervik" in prompt, "hop_not_needed"),
        (lambda prompt: "1974" in prompt, "hop_not_needed"),
    ],
)
def test_a_question_must_need_every_passage(knows, reason):
    model = scripted(lambda prompt: {"answer": "In the town of Lervik." if knows(prompt) else "unknown"})
    assert [r["reason"] for r in apply("rag.verify", [ROW], models={"default": model}).rejects] == [reason][
        : bool(reason)
    ]


def test_exact_match_and_f1_follow_the_reference_definition():
    pairs = [
        ("the U.S.", "US"),
        ("Barack Obama", ["Obama", "x"]),
        ("yes it is", "yes"),
        ("北京市", "北京"),
        ("", "a b"),
        ("7", 7),
    ]
    applied = check_operator("rag.score", [{"response": response, "answer": answer} for response, answer in pairs])
    assert [row["exact_match"] for row in applied.rows] == [True, False, False, False, False, True]
    assert [row["f1"] for row in applied.rows] == pytest.approx([1, 2 / 3, 0, 0.8, 0, 1])
    assert applied.metrics["exact_match"] == pytest.approx(1 / 3, abs=1e-5)


def test_negatives_hold_no_answer_and_export_for_retrievers(project):
    texts = [FILM["text"], "Kovanen was a director.", "The director lived in Lervik.", *["A director was born."] * 2]
    corpus = str(project.write("corpus.jsonl", [{"text": text} for text in texts]))
    rows = check_operator({"rag.negatives": {"corpus": corpus}}, [ROW]).rows
    positives = [f"{hop['title']}\n{hop['text']}" for hop in HOPS]
    assert check_operator({"rag.export": {"form": "retriever"}}, rows).rows == [
        {"query": ROW["question"], "pos": positives, "neg": ["A director was born."]}
    ]
    assert apply({"rag.export": {"form": "triplets"}}, rows).rows == [
        {"anchor": ROW["question"], "positive": positive, "negative": "A director was born."} for positive in positives
    ]


def test_a_fact_that_names_no_subject_is_dropped():
    model = scripted({"facts": [{"question": "Who made the film?", "answer": "Mira Kovanen", "aliases": []}]})
    assert apply("rag.facts", [FILM], models={"default": model}).rejects[0]["reason"] == "unclear_subject"


def test_a_fact_with_a_name_that_its_passage_lacks_is_dropped():
    fact = {"question": "Who directed Blue Dawn and The Glass Orchard?", "answer": "Mira Kovanen", "aliases": []}
    model = scripted({"facts": [fact]})
    assert apply("rag.facts", [FILM], models={"default": model}).rejects[0]["reason"] == "unsupported_name"


def test_a_question_that_points_at_its_passage_is_dropped():
    questions = ["When was the bank shown in the passage founded?", "When was the passage of the bank act?"]
    model = scripted({"facts": [{"question": question, "answer": "1913", "aliases": []} for question in questions]})
    result = apply("rag.facts", [{"text": "The bank was founded by the bank act in 1913."}], models={"default": model})
    assert [row["question"] for row in result.rows] == questions[1:]
    assert [reject["reason"] for reject in result.rejects] == ["leans_on_document"]


def test_a_merge_that_gives_its_bridge_away_does_not_cost_the_one_hop_question(specs):
    leaky = {"question": "Where was Mira Kovanen born?"}
    models = {"default": scripted(lambda prompt: leaky if prompt.startswith("Join") else writer(prompt))}
    facts = apply("rag.facts", [FILM], models=models).rows
    deepened = apply({"rag.deepen": {"corpus": str(specs / "rag/passages.jsonl"), "keep": True}}, facts, models=models)
    assert deepened.rows == facts
    assert deepened.metrics["not_grown"] == {"reveals_intermediate": 1}


@pytest.mark.parametrize(("guess", "kept"), [("Oslo", 1), ("Lervik", 0)])
def test_a_guess_from_the_last_passage_is_no_shortcut_if_negatives_mislead_it(guess, kept):
    def reader(prompt):
        return {"answer": guess if "Oslo" in prompt else "Lervik" if "from Lervik" in prompt else "unknown"}

    row = ROW | {"negatives": [{"text": "Daniel Abara is a director from Oslo."}]}
    applied = check_operator({"rag.verify": {"negatives": "negatives"}}, [row], models={"default": scripted(reader)})
    assert [reject["reason"] for reject in applied.rejects] == ["hop_not_needed"][kept:]
