"""Tiny random models of each architecture, saved as transformers saves them."""

import json

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

_SIZES = {
    "vocab_size": 300,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 40,
}
CONFIG = _SIZES | {
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "tie_word_embeddings": False,
}
CONFIGS = {
    **{name: CONFIG | {"model_type": name} for name in ("llama", "mistral", "qwen2")},
    "qwen3": CONFIG | {"model_type": "qwen3", "head_dim": 16},
    "gpt2": {
        "model_type": "gpt2",
        "vocab_size": 300,
        "n_embd": 48,
        "n_layer": 2,
        "n_head": 4,
        "n_positions": 40,
    },
    "bert": _SIZES | {"model_type": "bert"},
}


def _llama(config):
    width, hidden, heads, kind = (
        config[key] for key in ("hidden_size", "intermediate_size", "num_attention_heads", "model_type")
    )
    size = config.get("head_dim") or width // heads
    keys = (config["num_key_value_heads"] or heads) * size
    yield "model.embed_tokens", (config["vocab_size"], width), False
    yield "model.norm", (width,), False
    for layer in (f"model.layers.{number}" for number in range(config["num_hidden_layers"])):
        for name, rows in (("q", heads * size), ("k", keys), ("v", keys)):
            yield (
                f"{layer}.self_attn.{name}_proj",
                (rows, width),
                kind == "qwen2" or config.get("attention_bias"),
            )
        yield f"{layer}.self_attn.o_proj", (width, heads * size), config.get("attention_bias")
        yield from ((f"{layer}.self_attn.{name}_norm", (size,), False) for name in "qk" if kind == "qwen3")
        yield from ((f"{layer}.{name}_layernorm", (width,), False) for name in ("input", "post_attention"))
        for name, shape in (("gate", (hidden, width)), ("up", (hidden, width)), ("down", (width, hidden))):
            yield f"{layer}.mlp.{name}_proj", shape, config.get("mlp_bias")
    if not config["tie_word_embeddings"]:
        yield "lm_head", (config["vocab_size"], width), False


def _gpt2(config):
    width = config["n_embd"]
    yield from (("wte", (config["vocab_size"], width), False), ("wpe", (config["n_positions"], width), False))
    yield "ln_f", (width,), True
    for number in range(config["n_layer"]):
        yield from ((f"h.{number}.ln_{norm}", (width,), True) for norm in "12")
        for name, k, n in (
            ("attn.c_attn", 1, 3),
            ("attn.c_proj", 1, 1),
            ("mlp.c_fc", 1, 4),
            ("mlp.c_proj", 4, 1),
        ):
            yield f"h.{number}.{name}", (k * width, n * width), True


def _bert(config):
    width, hidden = config["hidden_size"], config["intermediate_size"]
    for name, rows in (
        ("word", config["vocab_size"]),
        ("position", config["max_position_embeddings"]),
        ("token_type", 2),
    ):
        yield f"bert.embeddings.{name}_embeddings", (rows, width), False
    yield "bert.embeddings.LayerNorm", (width,), True
    for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        yield from (
            (f"{layer}.attention.{name}", (width, width), True)
            for name in ("self.query", "self.key", "self.value", "output.dense")
        )
        yield from ((f"{layer}.{name}.LayerNorm", (width,), True) for name in ("attention.output", "output"))
        yield f"{layer}.intermediate.dense", (hidden, width), True
        yield f"{layer}.output.dense", (width, hidden), True


def random_weights(config):
    rng, weights, kind = np.random.default_rng(0), {}, config["model_type"]
    for module, shape, has_bias in {"gpt2": _gpt2, "bert": _bert}.get(kind, _llama)(config):
        weights[f"{module}.weight"] = (
            rng.normal(0, shape[1] ** -0.5, shape) if shape[1:] else rng.uniform(0.5, 1.5, shape)
        )
        if has_bias:
            weights[f"{module}.bias"] = rng.normal(0, 0.2, shape[-1 if kind == "gpt2" else 0])
    return {key: values.astype(ml_dtypes.bfloat16) for key, values in weights.items()}


def save_model(folder, kind="llama", shards=1, edit=lambda weights: None, **changes):
    """`changes` go into the config before the weights are made, and `edit` may then alter those."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIGS[kind] | changes))
    weights = random_weights(CONFIGS[kind] | changes)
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
