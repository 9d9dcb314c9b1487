"""Downloads SmolLM2-135M-Instruct (Hugging Face, Apache-2.0) into the working directory and writes it as a Q8_0 GGUF.

Usage: model.py OUTPUT. llama.cpp's own converter would need PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

NAME = "SmolLM2-135M-Instruct"
SOURCE = Path("source")
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def add_architecture(writer, config):
    writer.add_name(NAME)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(2)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_add_bos_token(False)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(SOURCE, load_merges=True).add_to_gguf(writer)


def read_tensors(path):
    """Yields each tensor of a safetensors file as float32. NumPy has no bfloat16, which is a float32's upper half."""
    raw = np.memmap(path, np.uint8, "r")
    body = 8 + int(raw[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(raw[8:body])).items():
        if name == "__metadata__":
            continue
        assert entry["dtype"] == "BF16"
        start, end = (body + offset for offset in entry["data_offsets"])
        halves = np.array(raw[start:end]).view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def add_tensors(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in read_tensors(SOURCE / "model.safetensors"):
        if heads := rotary_heads.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each head.
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 2:
            writer.add_tensor(gguf_name, gguf.quantize(tensor, Q8_0), raw_dtype=Q8_0)
        else:
            writer.add_tensor(gguf_name, tensor)


def main(output):
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        hf_hub_download(f"HuggingFaceTB/{NAME}", file, local_dir=SOURCE)
    config = json.loads((SOURCE / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, json.loads((SOURCE / "tokenizer.json").read_bytes()))
    add_tensors(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


main(sys.argv[1])
