"""The same model in plain numpy, on the checkpoint's own weights: what the errors are measured against."""

import numpy as np

from .checkpoint import Array, Layer
from .config import Config


def rope_tables(config: Config, positions: int) -> tuple[Array, Array]:
    """The cosines and sines, `[positions, pairs]`. They are constants of the model, like its weights."""
    pairs = config.head_size // 2
    angles = np.outer(np.arange(positions), config.rope_base ** (-np.arange(pairs) / pairs))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def split_heads(x: Array, config: Config) -> Array:
    """`[positions, heads * size]` as `[heads, positions, size]`."""
    return x.reshape(len(x), -1, config.head_size).transpose(1, 0, 2)


def join_heads(x: Array) -> Array:
    return x.transpose(1, 0, 2).reshape(x.shape[1], -1)


def layer(x: Array, weights: Layer, config: Config) -> Array:
    normed = _norm(x, weights.attention_norm, config)
    q, k, v = (split_heads(normed @ w.T, config) for w in (weights.q, weights.k, weights.v))
    x = x + join_heads(_attend(_rotate(q, config), _rotate(k, config), v)) @ weights.o.T
    normed = _norm(x, weights.ffn_norm, config)
    gate = normed @ weights.gate.T
    silu = gate * np.exp(-np.logaddexp(0, -gate))
    return np.asarray(x + (silu * (normed @ weights.up.T)) @ weights.down.T)


def logits(last: Array, gain: Array, head: Array, config: Config) -> Array:
    return _norm(last, gain, config) @ head.T


def _norm(x: Array, gain: Array, config: Config) -> Array:
    return np.asarray(x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + config.rms_norm_eps) * gain)


def _rotate(x: Array, config: Config) -> Array:
    cos, sin = rope_tables(config, x.shape[1])
    first, second = np.split(x, 2, axis=-1)
    return np.concatenate([first * cos - second * sin, first * sin + second * cos], axis=-1)


def _attend(q: Array, k: Array, v: Array) -> Array:
    heads, positions, size = q.shape
    k, v = (np.repeat(shared, heads // len(shared), axis=0) for shared in (k, v))
    scores = np.where(np.tri(positions, dtype=bool), q @ k.transpose(0, 2, 1) * size**-0.5, -np.inf)
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True) @ v)
