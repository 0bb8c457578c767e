"""A tiny random model, saved as transformers saves one."""

import json

import ml_dtypes
import msgspec
import numpy as np
from safetensors.numpy import save_file

from programs.llama.checkpoint import layer_shapes
from programs.llama.config import Config

CONFIG = {
    "vocab_size": 300,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 40,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "tie_word_embeddings": False,
}


def random_weights(config):
    table = (config.vocab_size, config.hidden_size)
    shapes = {"model.embed_tokens.weight": table, "model.norm.weight": table[1:]}
    for number in range(config.num_hidden_layers):
        shapes |= layer_shapes(config, number)
    if not config.tie_word_embeddings:
        shapes["lm_head.weight"] = table
    rng = np.random.default_rng(0)
    return {
        key: (rng.normal(0, shape[1] ** -0.5, shape) if shape[1:] else rng.uniform(0.5, 1.5, shape)).astype(
            ml_dtypes.bfloat16
        )
        for key, shape in shapes.items()
    }


def save_model(folder, shards=1, edit=lambda weights: None, **changes):
    """`changes` go into the config before the weights are made, and `edit` may then alter those."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | changes))
    weights = random_weights(msgspec.convert(CONFIG | changes, Config))
    edit(weights)
    names = (
        [f"model-{number}.safetensors" for number in range(shards)] if shards > 1 else ["model.safetensors"]
    )
    places = {key: names[number % shards] for number, key in enumerate(weights)}
    for name in names:
        save_file({key: weights[key] for key in weights if places[key] == name}, folder / name)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder
