"""Write a llama model with random f16 weights, about 64 MiB: make_gguf.py OUT.gguf"""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, LAYERS, HEADS, VOCABULARY = 512, 1536, 8, 8, 6000

rng = np.random.default_rng(0)
writer = gguf.GGUFWriter(sys.argv[1], "llama")


def add_matrix(name, *shape):
    values = rng.standard_normal(shape, dtype=np.float32) * 0.02
    writer.add_tensor(f"{name}.weight", values.astype(np.float16))


def add_norm(name):
    writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))


writer.add_context_length(2048)
writer.add_embedding_length(WIDTH)
writer.add_block_count(LAYERS)
writer.add_feed_forward_length(HIDDEN)
writer.add_head_count(HEADS)
writer.add_head_count_kv(HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_rope_dimension_count(WIDTH // HEADS)
writer.add_vocab_size(VOCABULARY)
writer.add_tokenizer_model("none")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)

add_matrix("token_embd", VOCABULARY, WIDTH)
add_norm("output_norm")
add_matrix("output", VOCABULARY, WIDTH)
for layer in range(LAYERS):
    add_norm(f"blk.{layer}.attn_norm")
    add_norm(f"blk.{layer}.ffn_norm")
    for part in ("q", "k", "v", "output"):
        add_matrix(f"blk.{layer}.attn_{part}", WIDTH, WIDTH)
    add_matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH)
    add_matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH)
    add_matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
