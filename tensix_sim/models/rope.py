"""The angles of rotary positions, with the kinds of `rope_scaling` that transformers defines."""

import math
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensix_sim.base.diagnostics import bad_input, shown
from tensix_sim.models.architecture import Architecture
from tensix_sim.run.tensors import Array

_Positive = Annotated[float, msgspec.Meta(gt=0)]
_Rates = NDArray[np.float64]
_KINDS = ("default", "linear", "dynamic", "llama3", "yarn")


class _Parameters(msgspec.Struct):
    rope_theta: Annotated[float, msgspec.Meta(gt=1)]
    rope_type: str | None = None
    type: str = "default"  # the older name
    factor: _Positive = 1.0
    original_max_position_embeddings: _Positive | None = None
    low_freq_factor: _Positive = 1.0
    high_freq_factor: _Positive = 4.0
    beta_fast: _Positive | None = None
    beta_slow: _Positive | None = None
    attention_factor: float | None = None
    mscale: _Positive | None = None
    mscale_all_dim: _Positive | None = None
    truncate: bool = True


class Rope:
    """Its tables are constants of the model, like the weights, so the host makes them."""

    def __init__(self, model: Architecture) -> None:
        try:
            given = msgspec.convert(model.rope, _Parameters)
        except msgspec.ValidationError as error:
            fix = "give a model's config.json, as transformers saves it"
            raise bad_input("bad-model", f"cannot read the rope's parameters: {error}", fix) from None
        if (kind := given.rope_type or given.type) not in _KINDS:
            message = f"there is no support for rope scaling of the type {shown(kind)}"
            raise bad_input("unsupported-model", message, f"the supported types are {', '.join(_KINDS)}")
        pairs = model.head_size // 2
        rates = given.rope_theta ** (-np.arange(pairs) / pairs)
        turns = rates * (given.original_max_position_embeddings or model.positions) / math.tau
        slowed = _share_slowed(kind, given, turns)
        self._rates = rates * (1 - slowed + slowed / given.factor)
        self._gain = _yarn_gain(given) if kind == "yarn" else 1.0

    def tables(self, positions: range) -> tuple[Array, Array]:
        """The cosines and the sines, `[positions, pairs]`."""
        angles = np.outer(positions, self._rates)
        return (self._gain * np.cos(angles)).astype(np.float32), (self._gain * np.sin(angles)).astype(
            np.float32
        )


def _share_slowed(kind: str, given: _Parameters, turns: _Rates) -> _Rates:
    """For each pair, from 0 if it keeps its rate to 1 if that is divided by the factor.

    `turns` are those that it makes in the original context. Dynamic scaling starts only past that.
    """
    if kind == "llama3":
        return np.interp(turns, (given.low_freq_factor, given.high_freq_factor), (1, 0))
    if kind != "yarn":
        return np.full(len(turns), float(kind == "linear"))
    first, last = (
        len(turns) * math.log(turns[0] / wanted, given.rope_theta)
        for wanted in (given.beta_fast or 32, given.beta_slow or 1)
    )
    if given.truncate:
        first, last = math.floor(first), math.ceil(last)
    first, last = max(first, 0), min(last, 2 * len(turns) - 1)
    return np.clip((np.arange(len(turns)) - first) / ((last - first) or 0.001), 0, 1)


def _yarn_gain(given: _Parameters) -> float:
    def gain(weight: float) -> float:
        return 1 + 0.1 * weight * math.log(max(given.factor, 1))

    if given.attention_factor is not None:
        return given.attention_factor
    return (
        gain(given.mscale) / gain(given.mscale_all_dim) if given.mscale and given.mscale_all_dim else gain(1)
    )
