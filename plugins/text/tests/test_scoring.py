import json
import math

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.testing import check_operator, scripted
from dataprep_text.scoring import checkpoints
from dataprep_text.scoring.overlap import bleus

CHAT = [{"role": "user", "content": "a b"}, {"role": "assistant", "content": "c d e"}]


def values(operator, rows, output, **options):
    return [row[output] for row in check_operator({f"text.{operator}": options}, rows).rows]


def close(expected):
    return pytest.approx(expected, abs=2e-4, rel=2e-4)


def test_a_classifier_gives_each_row_what_it_gives_that_row_alone(saved, tmp_path):
    alone = saved(tmp_path, "bert", labels=2)
    texts = ["a", "b c d e f g h", "c d"]
    expected = [alone(f"[CLS] {text} [SEP]").logits[0].softmax(0).tolist() for text in texts]
    found = values("score", [{"text": text} for text in texts], "score", checkpoint=str(tmp_path))
    assert found == [close({"LABEL_0": no, "LABEL_1": yes}) for no, yes in expected]


def test_a_long_text_is_averaged_over_windows_or_cut_as_fineweb_edu_does(saved, tmp_path):
    alone = saved(tmp_path, "bert")
    first, second = (alone(f"[CLS] {part} [SEP]").logits.item() for part in ("a b c d e f", "g h"))
    rows, options = [{"text": "a b c d e f g h"}], {"checkpoint": str(tmp_path), "max_length": 8}
    assert values("score", rows, "score", **options) == close([(6 * first + 2 * second) / 8])
    assert values("score", rows, "score", **options, preset="fineweb_edu") == close([first])


def test_a_pair_is_scored_as_two_segments(saved, tmp_path):
    alone = saved(tmp_path, "bert")
    expected = alone("[CLS] a b [SEP] c [SEP]", token_type_ids=[0, 0, 0, 0, 1, 1]).logits.item()
    found = values("score", [{"q": "a b", "r": "c"}], "score", checkpoint=str(tmp_path), column="q", response="r")
    assert found == close([expected])


def test_a_reward_model_reads_its_chat_template_and_never_half_an_answer(saved, tmp_path):
    alone = saved(tmp_path, "reward", chat=True)
    chats = [CHAT, [CHAT[0], {"role": "assistant", "content": "[PAD]"}], CHAT * 3]
    step = {"text.score": {"checkpoint": str(tmp_path), "column": "messages", "max_length": 8}}
    done = dataprep.apply(step, [{"messages": chat} for chat in chats], max_failed=1)
    expected = [alone(f"user a b assistant {answer}").logits.item() for answer in ("c d e", "[PAD]")]
    assert [row["score"] for row in done.rows] == close(expected)
    assert [(r["status"], r["reason"].split(":")[0]) for r in done.rejects] == [("failed", "too_long")]


def test_qurating_averages_raw_scores_over_512_token_chunks_with_no_special_tokens(saved, tmp_path):
    alone = saved(tmp_path, "reward", labels=4)
    expected = (512 * alone("a b " * 256).logits[0] + 3 * alone("c d e").logits[0]) / 515
    step = {"text.score": {"preset": "qurating", "checkpoint": str(tmp_path), "min": "preset"}}
    (reject,) = dataprep.apply(step, [{"text": "a b " * 256 + "c d e"}]).rejects
    names = ["writing_style", "required_expertise", "facts_and_trivia", "educational_value"]
    scores = dict(zip(names, expected.tolist(), strict=True))
    assert reject["row"]["score"] == close(scores)
    assert (reject["label"], reject["min"]) == next(
        (name, cut) for name, cut in zip(names, (1, 5, 4, 7.5), strict=True) if scores[name] < cut
    )


def test_deita_is_the_expected_digit_after_the_template_in_the_models_card(saved, tmp_path):
    alone = saved(tmp_path, "causal")
    (tmp_path / "README.md").write_text('    quality_template = ("Q {instruction} \\nA {output} ")\n')

    def expected(text):
        return sum(n * p for n, p in enumerate(alone(text).logits[0, -1, 5:11].softmax(0).tolist(), 1))

    rows = [{"text": CHAT}, {"text": [*CHAT, {"role": "user", "content": "f"}, {"role": "assistant", "content": "g"}]}]
    first, second = expected("<s> Q a b A c d e"), expected("<s> Q f A g")
    found = values("score", rows, "score", preset="deita_quality", checkpoint=str(tmp_path))
    assert found == close([first, (first + second) / 2])


def test_a_checkpoint_with_no_trained_head_is_refused(saved, tmp_path):
    saved(tmp_path, "causal")
    with pytest.raises(dataprep.DataprepError, match="scores would be random"):
        dataprep.apply({"text.score": {"checkpoint": str(tmp_path)}}, [{"text": "a"}])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`preset` or `checkpoint`"),
        ({"checkpoint": "./nowhere"}, "not a model's folder"),
        ({"checkpoint": "runs/first/final"}, "neither a folder"),
        ({"preset": "qurating", "min": {"education_value": 1}}, "Did you mean `educational_value`"),
        ({"preset": "qurating", "min": 3}, "which label"),
        ({"preset": "deita_quality", "min": "preset"}, "usual cuts"),
    ],
)
def test_wrong_options_are_found_before_anything_loads(options, message):
    with pytest.raises(dataprep.SpecError, match=message):
        dataprep.apply({"text.score": options}, [{"text": "a"}])


def test_a_missing_extra_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setattr(checkpoints, "find_spec", lambda module: None)
    with pytest.raises(dataprep.SpecError, match=r'pip install ./core ./plugins/local "./plugins/text\[models\]"'):
        dataprep.apply("text.perplexity", [{"text": "a"}])


def loss(alone, given, predicted):
    return alone(predicted, given).loss.item()


@pytest.mark.parametrize("kind", ["causal", "gpt2"])
@pytest.mark.parametrize("avx512", [False, True])
def test_perplexity_predicts_every_token_once(saved, tmp_path, monkeypatch, kind, avx512):
    monkeypatch.setattr("torch.cpu._is_avx512_supported", lambda: avx512)
    monkeypatch.setattr("dataprep_text.scoring.likelihood.LOSS_TOKENS", 3)
    alone = saved(tmp_path, kind)
    rows = [{"text": "c"}, {"text": "a b c d e f g h a b"}, {"text": " "}]
    done = dataprep.apply({"text.perplexity": {"checkpoint": str(tmp_path), "max_length": 8}}, rows, max_failed=1)
    long = (8 * loss(alone, "<s>", "a b c d e f g h") + 2 * loss(alone, "h", "a b")) / 10
    assert [row["perplexity"] for row in done.rows] == close([math.exp(loss(alone, "<s>", "c")), math.exp(long)])
    assert done.rejects[0]["reason"].startswith("empty_text")
    check_operator({"text.perplexity": {"checkpoint": str(tmp_path)}}, rows[:2])


def test_ifd_is_the_ratio_of_perplexities_with_and_without_the_instruction(saved, tmp_path):
    alone = saved(tmp_path, "causal")
    expected = close([math.exp(loss(alone, "<s> a b", "c d e")) / math.exp(loss(alone, "<s>", "c d e"))])
    assert values("ifd", [{"messages": CHAT}], "ifd", checkpoint=str(tmp_path)) == expected
    assert values("ifd", [{"q": "a b", "r": "c d e"}], "ifd", checkpoint=str(tmp_path), column="q", response="r") == (
        expected
    )


def test_tokens_include_the_chat_template_and_the_reasoning(saved, tmp_path):
    saved(tmp_path, "causal", chat=True)
    thought = [CHAT[0], CHAT[1] | {"reasoning": "f g"}]
    rows = [{"text": "a b c"}, {"text": CHAT}, {"text": thought}, {"text": "a"}]
    done = check_operator({"text.tokens": {"checkpoint": str(tmp_path), "max": 7}}, rows)
    assert [row["tokens"] for row in done.rows] == [4, 7, 2]
    assert [(reject["reason"], reject["row"]["tokens"]) for reject in done.rejects] == [("too_long", 11)]


def test_a_folder_with_no_tokenizer_is_named(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(dataprep.DataprepError, match=f"cannot load the tokenizer of {tmp_path}: (?!.*Traceback)"):
        dataprep.apply({"text.tokens": {"checkpoint": str(tmp_path)}}, [{"text": "a"}])


def test_new_weights_in_the_same_folder_are_scored_again(saved, project):
    project.write("in.jsonl", [{"text": "a b"}])
    step = {"text.score": {"checkpoint": "scorer"}}
    spec = project.write("spec.yaml", {"input": "in.jsonl", "steps": [step], "output": "out.jsonl"})
    for labels in (1, 2):
        saved(project.path / "scorer", "bert", labels=labels)
        dataprep.run(spec, run_dir=project.path / "run")
    assert list(project.read("out.jsonl")[0]["score"]) == ["LABEL_0", "LABEL_1"]


@pytest.mark.real_model
def test_a_real_model_finds_shuffled_words_surprising_and_a_fitting_instruction_helpful():
    answer = "The capital of France is Paris."
    rows = [
        {"text": answer, "q": "What is the capital of France?", "r": answer},
        {"text": "France of is Paris capital The.", "q": "How do I boil an egg?", "r": answer},
    ]
    small = {"checkpoint": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    steps = [{"text.perplexity": small}, {"text.ifd": small | {"column": "q", "response": "r"}}]
    good, bad = dataprep.apply(steps, rows).rows
    assert good["perplexity"] * 5 < bad["perplexity"]
    assert good["ifd"] < min(1, bad["ifd"])


sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=12).map(" ".join)


@given(st.lists(st.lists(sentences, min_size=2, max_size=4), min_size=1, max_size=3))
def test_bleu_equals_sacrebleus(groups):
    expected = [sacrebleu.sentence_bleu(text, references, tokenize="none").score for text, *references in groups]
    assert bleus(groups) == pytest.approx([score / 100 for score in expected])


def test_similarity_takes_the_best_reference_in_any_script():
    rows = [
        {"response": "The cat sat.", "reference": ["a dog", "the CAT"]},
        {"response": "北京大学", "reference": "北京"},
        {"response": "42", "reference": 42},
    ]
    assert values("similarity", rows, "similarity") == close([0.8, 2 / 3, 1])
    assert values("similarity", rows[2:], "similarity", method="bleu") == [1]


def test_tags_are_merged_across_spellings_and_come_from_the_users_turns():
    model = scripted({"tags": ["Code_Review", "code  review", ",", "python"]})
    done = check_operator({"text.tag": {"column": "chat"}}, [{"chat": CHAT}], models={"default": model})
    assert done.rows[0]["tags"] == ["code review", "python"]
    assert "c d e" not in json.dumps(model.requests[0].messages)
