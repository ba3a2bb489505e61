import torch
from transformers import AutoModel, LlamaConfig

from dataprep_local.devices import loading


def test_a_model_uses_no_kernel_from_the_hub_and_no_cudnn_attention(tmp_path, monkeypatch):
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    torch.backends.cuda.enable_cudnn_sdp(True)
    sizes = {"vocab_size": 8, "hidden_size": 64, "intermediate_size": 8, "num_hidden_layers": 1}
    AutoModel.from_config(LlamaConfig(**sizes)).save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).use_kernels
    with loading("tiny"):
        assert not AutoModel.from_pretrained(tmp_path).use_kernels
    assert not torch.backends.cuda.cudnn_sdp_enabled()
