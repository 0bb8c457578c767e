"""The data of an input that the user leaves out."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.isa.bound import BELOW
from tensix_sim.numerics import Format
from tensix_sim.run.tensors import Array, require_values_fit

MASKED = -1e30
"""What the causal mask adds. It is finite because the chip takes inf - inf for 0."""

ROPE_BASE = 10_000.0
INTEGERS_BELOW = 32  # so that they can index any tensor in tiles
_MADE_AT_ONCE = 1 << 20


def default_input(
    name: str, shape: Sequence[int], default: str | None, seed: int, fmt: Format = Format.FP32
) -> Array:
    """What an input holds when it is left out. Random data depends only on `seed`, `name` and `shape`."""
    shape = tuple(shape)
    require_values_fit({name: shape})
    if default in ("ones", "zeros"):
        return np.full(shape, default == "ones", np.float32)
    if default in ("causal", "rope_cos", "rope_sin"):
        rows, cols = (1, *shape)[-2:]
        table = _causal_mask(rows, cols) if default == "causal" else _rope_table(rows, cols, default)
        return np.tile(table, (math.prod(shape[:-2]), 1)).reshape(shape)
    if seed < 0:
        raise bad_input("bad-seed", f"the seed cannot be {seed}", "use a whole number from 0 up")
    generator = np.random.default_rng([seed, *name.encode()])
    if default and default.startswith(BELOW):
        return generator.integers(0, int(default.removeprefix(BELOW)), shape, np.int32)
    if fmt.is_integer:
        return generator.integers(0, INTEGERS_BELOW, shape, fmt.dtype)
    values = np.empty(math.prod(shape), _held_as(fmt, shape))
    for first in range(0, len(values), _MADE_AT_ONCE):
        normal = generator.standard_normal(min(_MADE_AT_ONCE, len(values) - first), np.float32)
        if default == "weight":
            normal /= np.float32(math.sqrt(shape[-1]))
        values[first : first + _MADE_AT_ONCE] = normal
    return values.reshape(shape)


def _held_as(fmt: Format, shape: tuple[int, ...]) -> DTypeLike:
    """A large bf16 tensor is rounded at once, as the host would round it later, to take half the room."""
    if fmt is not Format.BF16 or math.prod(shape) <= _MADE_AT_ONCE:
        return np.float32
    import ml_dtypes

    held: DTypeLike = ml_dtypes.bfloat16
    return held


def _causal_mask(rows: int, cols: int) -> Array:
    """Fewer rows than columns are the latest positions; more start again from the top."""
    position = np.arange(rows) % cols + max(0, cols - rows)
    return np.where(np.arange(cols) > position[:, None], np.float32(MASKED), np.float32(0))


def _rope_table(rows: int, pairs: int, kind: str) -> Array:
    angles = np.outer(np.arange(rows), ROPE_BASE ** (-np.arange(pairs) / pairs))
    return np.asarray(np.cos(angles) if kind == "rope_cos" else np.sin(angles), np.float32)
