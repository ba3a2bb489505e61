"""Networks of published sizes with random weights, which take as long as trained ones and need no download."""

import itertools
import random

import tokenizers
import torch
import transformers as hf

from dataprep import Source
from dataprep.chat import messages_of, text_of

FILES = ["text/dolly_3k_no_context.jsonl.gz", "math/gsm8k_train.jsonl.gz", "text/messages_format_kto.json.gz"]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
QWEN3_06B = hf.Qwen3Config(
    hidden_size=1024, intermediate_size=3072, num_hidden_layers=28, num_attention_heads=16, num_key_value_heads=8
)
MINILM = hf.BertConfig(hidden_size=384, intermediate_size=1536, num_hidden_layers=6)
NETWORKS = {
    "chat": (hf.AutoModelForCausalLM, QWEN3_06B, torch.bfloat16, 4096),
    "large-encoder": (hf.AutoModel, QWEN3_06B, torch.bfloat16, 512),
    "small-encoder": (hf.AutoModel, MINILM, torch.float32, 256),
    "classifier": (hf.AutoModelForSequenceClassification, hf.BertConfig(num_labels=1), torch.float32, 512),
    "gpt2": (hf.AutoModelForCausalLM, hf.GPT2Config(), torch.float32, 1024),
}
REPLY_TOKENS = 128


def conversations(data):
    """Real ones, shuffled."""
    chats = [messages_of(row) for name in FILES for _, row in Source(str(data / name)).rows()]
    return random.Random(1).sample(chats, len(chats))


def texts_of(chats, rows):
    """Numbered, so that no cache answers for a repeat."""
    return [f"{number}. {text_of(chat)}" for number, chat in zip(range(rows), itertools.cycle(chats))]


def checkpoint(name, folder, chats):
    """The folder of one of `NETWORKS`, with a tokenizer learnt from `chats`."""
    if not (folder / name).exists():
        auto, config, dtype, limit = NETWORKS[name]
        learnt = tokenizers.ByteLevelBPETokenizer()
        learnt.train_from_iterator(map(text_of, chats), 30000, special_tokens=["<end>"], show_progress=False)
        options = {"eos_token": "<end>", "bos_token": "<end>", "pad_token": "<end>"}
        tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=learnt._tokenizer, model_max_length=limit, **options)
        torch.manual_seed(0)
        with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
            network = auto.from_config(config, dtype=dtype)
        if name == "chat":
            tokenizer.chat_template = TEMPLATE
            # So replies end at random, and differ in length as real ones do.
            network.generation_config.eos_token_id = list(range(0, config.vocab_size, REPLY_TOKENS))
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return str(folder / name)
