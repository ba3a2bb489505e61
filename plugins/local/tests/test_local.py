import copy

import numpy as np
import pytest

import dataprep

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
pytestmark = pytest.mark.real_model


@pytest.mark.parametrize(
    ("window", "dtype", "error"), [(None, "float32", 1e-4), (4, "float32", 1e-4), (None, "bfloat16", 5e-3)]
)
def test_replies_that_come_and_go_get_the_logits_that_each_would_get_alone(window, dtype, error):
    import torch
    from transformers import MistralConfig, MistralForCausalLM

    from dataprep_local.decoding import decoder_for
    from dataprep_local.devices import choose

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
    model = MistralForCausalLM(MistralConfig(vocab_size=50, num_hidden_layers=2, sliding_window=window, **sizes)).eval()
    decoder, rng, texts = decoder_for(copy.deepcopy(model).to(*choose(dtype=dtype)), 3), np.random.default_rng(0), []
    assert decoder.capacity == (1 if window else 3)

    def alone(text):
        return model(torch.tensor([text])).logits[0, -1].to(choose()[0])

    with torch.inference_mode():
        for _ in range(60):
            if len(texts) < decoder.capacity and (not texts or rng.random() < 0.4):
                texts.append([1, 2, 3, *rng.integers(50, size=rng.choice([1, 5, 252])).tolist()])
                torch.testing.assert_close(decoder.add(list(texts[-1])), alone(texts[-1]), atol=error, rtol=0)
            for text in texts:
                text.append(int(rng.integers(50)))
            logits = decoder.step([text[-1] for text in texts])
            torch.testing.assert_close(logits, torch.stack([alone(text) for text in texts]), atol=error, rtol=0)
            if rng.random() < 0.2:
                decoder.remove(slot := int(rng.integers(len(texts))))
                texts[slot] = texts[-1]
                texts.pop()


def test_a_real_model_answers_fits_a_schema_and_is_cut_off_at_its_limit():
    schema = {
        "type": "object",
        "properties": {"city": {"type": "string", "maxLength": 20}, "large": {"type": "boolean"}},
        "required": ["city", "large"],
        "additionalProperties": False,
    }
    question = "What is the capital of {{ country }}?"
    result = dataprep.apply(
        [
            {"generate": {"prompt": question, "schema": schema, "output": "typed"}},
            {"generate": {"prompt": question + " Answer in one sentence.", "max_tokens": 60}},
            {
                "generate": {
                    "prompt": "Write an essay.",
                    "output": "essay",
                    "max_tokens": 3,
                    "when": "country == 'Italy'",
                }
            },
        ],
        [{"country": "France"}, {"country": "Italy"}],
        models={"default": {"backend": "local", "model": SMALL, "temperature": 0}},
        max_failed=1,
    )
    (france,), (italy,) = result.rows, result.rejects
    assert "Paris" in france["response"]
    assert list(france["typed"]) == ["city", "large"]
    assert italy["reason"].startswith("truncated")


def test_a_model_names_the_keys_of_an_open_object_sensibly():
    step = {
        "prompt": "Write a JSON object with the name of {{ who }}.",
        "schema": {"type": "object", "maxProperties": 1},
    }
    model = {"backend": "local", "model": SMALL, "temperature": 0, "max_tokens": 60}
    rows = dataprep.apply({"generate": step}, [{"who": "Ann"}, {"who": "a cat"}], models={"default": model}).rows
    assert [list(row["response"]) for row in rows] == [["name"]] * 2


def test_embeddings_put_like_texts_together_and_count_truncation():
    texts = ["A cat sleeps on the sofa.", "The kitten naps on the couch.", "Interest rates rose.", "word " * 600]
    texts.append("word " * 2_000_000)
    models = {"embedder": {"backend": "local", "model": "sentence-transformers/all-MiniLM-L6-v2"}}
    result = dataprep.apply("embed", [{"text": text} for text in texts], models=models)
    cat, kitten, rates, long, huge = np.array([row["embedding"] for row in result.rows])
    assert cat @ kitten > 0.5 > cat @ rates
    assert cat @ cat == pytest.approx(1, abs=1e-5)
    assert result.metrics["truncated"] == 2
    assert long @ huge > 0.999


def test_a_missing_model_folder_is_refused_before_the_run():
    with pytest.raises(dataprep.SpecError, match="is not a model's folder"):
        dataprep.apply(
            {"generate": {"prompt": "Hi"}}, [{}], models={"default": {"backend": "local", "model": "./gone"}}
        )


def test_a_device_that_is_not_there_ends_the_run():
    model = {"backend": "local", "model": SMALL, "device": "cuda:99"}
    with pytest.raises(dataprep.DataprepError, match="`device: cuda:99` is not there"):
        dataprep.apply({"generate": {"prompt": "Hi"}}, [{}], models={"default": model})


def test_a_model_that_overflows_ends_the_run_instead_of_hanging_it(tmp_path):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    (tokenizer := AutoTokenizer.from_pretrained(SMALL)).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))
    model.lm_head.weight.data.fill_(float("inf"))
    model.save_pretrained(tmp_path)
    with pytest.raises(dataprep.DataprepError, match="overflowed"):
        dataprep.apply(
            {"generate": {"prompt": "Hi"}}, [{}], models={"default": {"backend": "local", "model": str(tmp_path)}}
        )


def test_an_encoder_is_loaded_again_once_its_folder_changes(tmp_path):
    from sentence_transformers import SentenceTransformer

    encoder, vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"), []
    for _ in range(2):
        encoder.save(str(tmp_path), create_model_card=False)
        models = {"embedder": {"backend": "local", "model": str(tmp_path)}}
        vectors.append(np.array(dataprep.apply("embed", [{"text": "cat"}], models=models).rows[0]["embedding"]))
        next(encoder.parameters()).data.neg_()
    assert vectors[0] @ vectors[1] < 0.9
