import pytest

WORDS = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "<s>", *"123456", *"abcdefgh", "user", "assistant", "Q", "A"]
TEMPLATE = "{% for m in messages %}{{ m.role }} {{ m.content }} {% endfor %}"


def save(folder, kind, labels=1, chat=False):
    """A real network of a real architecture, tiny and with random weights, and a tokenizer with a token a word."""
    import tokenizers
    import torch
    import transformers as hf

    core = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    single, pair = ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1") if kind == "bert" else ("<s> $A", "<s> $A $B")
    special = [(word, WORDS.index(word)) for word in ("[CLS]", "[SEP]", "<s>")]
    core.post_processor = tokenizers.processors.TemplateProcessing(single=single, pair=pair, special_tokens=special)
    names = ["input_ids", "attention_mask", *["token_type_ids"] * (kind == "bert")]
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", model_input_names=names)
    tokenizer.chat_template = TEMPLATE if chat else None
    size = {"vocab_size": len(WORDS), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    size |= {"intermediate_size": 16, "max_position_embeddings": 600, "num_labels": labels, "initializer_range": 0.5}
    torch.manual_seed(0)
    if kind == "bert":
        network = hf.BertForSequenceClassification(hf.BertConfig(**size))
    elif kind == "gpt2":
        network = hf.GPT2LMHeadModel(hf.GPT2Config(**size))
    else:
        network = (hf.LlamaForCausalLM if kind == "causal" else hf.LlamaForSequenceClassification)(
            hf.LlamaConfig(**size)
        )
    network.eval().requires_grad_(False).save_pretrained(folder)
    tokenizer.save_pretrained(folder)

    def alone(text, given=None, **inputs):
        """One unpadded pass over exactly these tokens. With `given`, the loss is that of the text after it."""
        ids = torch.tensor([[WORDS.index(word) for word in f"{given or ''} {text}".split()]])
        if given:
            skipped = len(given.split())
            inputs["labels"] = [-100] * skipped + ids[0, skipped:].tolist()
        return network(ids, **{name: torch.tensor([value]) for name, value in inputs.items()})

    return alone


@pytest.fixture
def saved():
    return save
