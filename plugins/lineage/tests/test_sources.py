import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from benchmarks.lineage import agreement
from benchmarks.lineage.cards import held_out
from dataprep.testing import check_operator, scripted
from dataprep_lineage import links, names, rules

GSM8K, MATH = "openai/gsm8k", "hendrycks/competition_math"
LINK = "https://huggingface.co/datasets/"


def sources(card, step=None, **options):
    return dataprep.apply({"lineage.sources": step or {}}, [{"dataset": "me/mine", "card": card}], **options)


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("The questions are augmented from GSM8K and the MATH dataset.", [GSM8K, MATH]),
        ("---\nsource_datasets:\n- original\n- extended|squad\n- a/b\n---\n", ["rajpurkar/squad", "a/b"]),
        ("\ufeff---\r\nbroken: [\r\nsource_datasets:\r\n- extended|other\r\n- a/b\r\n---\r\n", ["a/b"]),
        (f"## Sources\n- [One]({LINK}a/one/viewer/default)\n- {LINK}a/two.\n", ["a/one", "a/two"]),
        ("| Source | Rows |\n|---|---|\n| gsm8k | 7 |\n| math | 5 |\n| Total | 12 |", [GSM8K, MATH]),
        ("A filtered version of `org/raw-web`.", ["org/raw-web"]),
        ("It mixes SQuAD v2 with OpenHermes 2.5.", ["rajpurkar/squad_v2", "teknium/OpenHermes-2.5"]),
        ("本数据集基于 GSM8K 构建。", [GSM8K]),
        ("本数据集基于GSM8K构建。", [GSM8K]),
        (f"A cleaned copy of [mine]({LINK}other/mine).", ["other/mine"]),
        ("It is derived from SmSA and AdvBench, and extends the Tilde corpus.", ["Tilde", "SmSA", "AdvBench"]),
        ("Compiled from these sources:\n\n- xy/MathX-5M\n- **AIME** problems\n- train/test", ["xy/MathX-5M", "AIME"]),
        ("Made from https://www.kaggle.com/datasets/someone/old-exams by hand.", ["old-exams"]),
        ("---\nsource_datasets:\n- extended|squad|other-mine_too\n---\n", ["rajpurkar/squad", "mine_too"]),
        ("---\nsource_datasets: [trip_reviews]\n---\nIt is taken from the Trip dataset.", ["trip_reviews"]),
        ("### Data Fields\n- `qa_pairs/question`: the question from the annotators.", []),
        ("## Source Data\nThe Big Quiz dataset is derived from our own notes.", []),
        ("It is based on GPT-4, is taken from the README, and has a version of the Spanish-English text.", []),
        (f"It is styled after GLUE. A version of this set is at {LINK}me/other.", []),
        ("We evaluate on a subset of GSM8K and MMLU.", []),
        ("It was decontaminated against GSM8K.", []),
        ("We removed all questions that appear in GSM8K.", []),
        ("No data is taken from GSM8K.", []),
        (f"Our set outperforms [Alpaca]({LINK}tatsu-lab/alpaca).", []),
        ("| Model | GSM8K |\n|---|---|\n| Alpaca | 12.0 |", []),
        ("| Dataset | Rows |\n|---|---|\n| UltraChat | 9 |\n| mine | 12 |", []),
        (f"## Related datasets\n- {LINK}a/sibling", []),
        ("Answers come from [Alpaca](https://huggingface.co/tatsu-lab/alpaca-7b-wdiff) and Alpaca-13B.", []),
        ("It is converted from the ShareGPT format.", []),
        ("It is built from math problems, natural questions and multiple apps.", []),
        (f"<!-- derived from GSM8K -->\n```\nload_dataset('openai/gsm8k')\n```\nIt is at {LINK}me/mine.", []),
        ("", []),
    ],
)
def test_sources_of_a_card(card, expected):
    edges = [edge for edge in rules.sources("me/mine", card) if edge.confidence >= 0.5]
    assert [edge.source for edge in edges] == expected
    assert all(edge.evidence and edge.evidence in card for edge in edges)


@pytest.mark.parametrize(
    ("sentence", "relation"),
    [
        ("A subset of GSM8K.", "inclusion"),
        ("We merged GSM8K with our own problems.", "fusion"),
        ("New problems were generated with seeds from GSM8K.", "synthetic_generation"),
        ("A German translation of GSM8K.", "semantic_evolution"),
        ("Reasoning traces for questions from GSM8K.", "reasoning_distillation"),
    ],
)
def test_relations(sentence, relation):
    assert [edge.relation for edge in rules.sources("me/mine", sentence)] == [relation]


@pytest.mark.parametrize(
    "variant", ["GSM8K-RFT", "OpenHermes 3", "UltraChat v2", "Chinese-Alpaca", "HelpSteer3", "MBPP+"]
)
def test_another_version_is_not_the_known_dataset(variant):
    originals = {GSM8K, "teknium/openhermes", "stingning/ultrachat", "tatsu-lab/alpaca", "nvidia/HelpSteer"}
    found = [name for _, _, name in names.find(f"from {variant}.")]
    assert len(found) == 1
    assert found[0] not in originals | {"google-research-datasets/mbpp"}


def test_operator_conforms_and_accounts_for_cards_with_no_sources():
    rows = [{"dataset": "me__mine.md", "card": "Rephrased from GSM8K."}, {"dataset": "me/own", "card": "Ours."}]
    done = check_operator("lineage.sources", rows)
    assert [(r["target"], r["source"], r["evidence"]) for r in done.rows] == [("me/mine", GSM8K, rows[0]["card"])]
    assert [reject["reason"] for reject in done.rejects] == ["no_sources"]


def test_card_past_the_limit_fails():
    assert "card_too_long" in sources("x" * 2_000_001, max_failed=1).rejects[0]["reason"]


def test_model_adds_only_what_the_card_bears_out():
    card = "Tutors went through\n  a/old-exams by hand. We evaluate on MMLU. It was written by Llama-3-70B."
    card += f"\n\n- {LINK}a/b"

    def said(name, evidence, role="source"):
        return {"evidence": evidence, "name": name, "role": role, "relation": "fusion", "confidence": 0.8}

    mentions = [
        said("a/old-exams", "Tutors went through a/old-exams by hand."),
        said("GSM8K", "It is made from GSM8K."),
        said("GSM8K", "Tutors went through"),
        said("MMLU", "We evaluate on MMLU."),
        said("Llama-3-70B", "It was written by Llama-3-70B."),
        said("Tutors", "Tutors went through", "baseline"),
        said("Tutors went through", "Tutors went through"),
        said("the a/old-exams dataset", "a/old-exams by hand"),
    ]
    done = sources(card, {"model": "default"}, models={"default": scripted({"mentions": mentions})})
    assert [(row["source"], row["found_by"]) for row in done.rows] == [("a/b", "rules"), ("a/old-exams", "model")]
    assert done.rows[1]["evidence"] in card
    assert [r["reason"] for r in done.rejects] == ["quote_not_found", "name_not_found", *["not_a_source"] * 4]


def test_only_a_cards_own_paper_dates_it():
    card = (
        "# Fresh sums\nIt builds on [an older set](https://arxiv.org/abs/1803.05457), made with "
        "[a tool](https://github.com/x/tool).\n\n- **Repository:** https://github.com/me/sums.git\n\n"
        "## Citation\n```\n@a{old, title={Older}, eprint={1803.05457}}\n"
        "@a{new, title={Fresh Sums}, eprint={2402.00001}}\n```"
    )
    own = links.own_links("me/fresh-sums", card)
    assert (own["arxiv"][0], own["github"]) == ("2402.00001", ["me/sums"])


PIECES = ["from ", "GSM8K", "\n", "\r\n", "| ", "|---|", "## ", "- ", "```", "<!--", "-->", "---\n", "[", "](", ")"]


@given(st.lists(st.sampled_from([*PIECES, f"{LINK}a/b", "Source", "\x00", "\u2028", "İ", ". "]) | st.text(max_size=3)))
def test_evidence_is_always_quoted_from_the_card(pieces):
    card = "".join(pieces)
    assert all(edge.evidence in card and 0 < edge.confidence <= 1 for edge in rules.sources("me/mine", card))


def test_agreement_with_the_published_edges_on_held_out_cards(data):
    cases = [case for case in agreement.pairs(data, agreement.labels(data)["Tracing the Roots"]) if held_out(case[0])]
    scores = agreement.score(cases)
    assert scores["recall_named"] >= 0.45
    assert scores["precision"] >= 0.65
