"""A Llama-style transformer block in plain ttnn, checked against NumPy. It runs unchanged on a card."""

import sys
from typing import Any

import numpy as np
import ttnn

TOKENS, WIDTH, HEADS, KV_HEADS, HIDDEN = 64, 128, 2, 1, 256
HEAD = WIDTH // HEADS
EPSILON = 1e-5
TOLERANCE = 0.03


def block(x: Any, w: dict[str, Any]) -> Any:
    normed = ttnn.rms_norm(x, epsilon=EPSILON, weight=w["attention_norm"])
    qkv = ttnn.linear(normed, w["qkv"])
    q, k, v = ttnn.experimental.nlp_create_qkv_heads(
        qkv, num_heads=HEADS, num_kv_heads=KV_HEADS, transpose_k_heads=False
    )
    q = ttnn.experimental.rotary_embedding(q, w["cos"], w["sin"])
    k = ttnn.experimental.rotary_embedding(k, w["cos"], w["sin"])
    heads = ttnn.transformer.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + ttnn.linear(ttnn.experimental.nlp_concat_heads(heads), w["out"])

    normed = ttnn.rms_norm(x, epsilon=EPSILON, weight=w["mlp_norm"])
    gate = ttnn.silu(ttnn.linear(normed, w["gate"]))
    return x + ttnn.linear(gate * ttnn.linear(normed, w["up"]), w["down"])


def reference(x: Any, w: dict[str, Any]) -> Any:
    def norm(x: Any, gain: Any) -> Any:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * gain

    def rotate(x: Any) -> Any:
        return x * w["cos"] + np.concatenate([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], -1) * w["sin"]

    qkv = (norm(x, w["attention_norm"]) @ w["qkv"]).reshape(TOKENS, -1, HEAD).swapaxes(0, 1)
    q, k, v = np.split(qkv, [HEADS, HEADS + KV_HEADS])
    k, v = (each.repeat(HEADS // KV_HEADS, 0) for each in (k, v))
    scores = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(HEAD)))
    heads = scores / scores.sum(-1, keepdims=True) @ v
    x = x + heads.swapaxes(0, 1).reshape(TOKENS, WIDTH) @ w["out"]

    normed = norm(x, w["mlp_norm"])
    gate = normed @ w["gate"]
    return x + (gate / (1 + np.exp(-gate)) * (normed @ w["up"])) @ w["down"]


def make_weights(random: np.random.Generator) -> dict[str, Any]:
    matrices = {
        "qkv": (WIDTH, (HEADS + 2 * KV_HEADS) * HEAD),
        "out": (WIDTH, WIDTH),
        "gate": (WIDTH, HIDDEN),
        "up": (WIDTH, HIDDEN),
        "down": (HIDDEN, WIDTH),
    }
    weights = {name: random.normal(0, shape[0] ** -0.5, shape) for name, shape in matrices.items()}
    weights |= {name: random.normal(1, 0.1, (1, WIDTH)) for name in ("attention_norm", "mlp_norm")}
    angles = np.tile(np.outer(np.arange(TOKENS), 10000.0 ** -np.linspace(0, 1, HEAD // 2, False)), 2)
    return weights | {"cos": np.cos(angles), "sin": np.sin(angles)}


def main() -> None:
    device = ttnn.open_device(device_id=0)

    def to_device(array: Any) -> Any:
        values = array.astype(np.float32)[None, None]
        return ttnn.Tensor(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT).to(device)

    random = np.random.default_rng(0)
    x, weights = random.normal(size=(TOKENS, WIDTH)), make_weights(random)
    y = block(to_device(x), {name: to_device(array) for name, array in weights.items()})
    found = ttnn.to_dtype(y.cpu(), ttnn.float32).to(ttnn.ROW_MAJOR_LAYOUT).to_numpy()[0, 0]
    ttnn.close_device(device)

    expected = reference(x, weights)
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"relative error against NumPy: {error:.2%}")
    if not error <= TOLERANCE:
        sys.exit("the block does not match NumPy")


if __name__ == "__main__":
    main()
