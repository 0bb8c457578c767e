"""Greedy decoding on the device, with the float32 reference run beside it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.models import Checkpoint, Device, Reference, Sequence
from tensix_sim.run.tensors import Array


@dataclass(frozen=True)
class LayerError:
    """Relative RMS errors of the residual stream after one layer; `None` where one is not finite."""

    added: float | None  # against a float32 layer that is given the device's own input and cache
    so_far: float | None
    last_position: float | None  # so far, at the position that chooses the token


@dataclass(frozen=True)
class Prediction:
    token: int
    logits: Array
    float32_logits: Array
    layers: list[LayerError]

    @property
    def float32_token(self) -> int:
        return int(self.float32_logits.argmax())


def generate(
    model: Checkpoint,
    device: Device,
    prompt: list[int],
    count: int = 1,
    layer_done: Callable[[], None] = lambda: None,
) -> list[Prediction]:
    """Up to `count` tokens. Both models always continue from the tokens that the device chose."""
    simulated, exact = Sequence(model, device), Sequence(model, Reference())
    if model.architecture.is_encoder:
        fix = "give a decoder, or take its hidden states from tensix_sim.models.Sequence"
        raise bad_input("unsupported-model", "this model is an encoder, and cannot generate text", fix)
    if (needed := len(prompt) + count - 1) > (limit := simulated.most_positions):
        message = f"{len(prompt):,} tokens of prompt and {count:,} new need {needed:,} positions"
        raise bad_input("bad-prompt", f"{message}; the limit is {limit:,}", "shorten the prompt or --tokens")
    predictions = [_predict(model, simulated, exact, prompt, layer_done)]
    while len(predictions) < count and predictions[-1].token not in model.architecture.end_tokens:
        predictions.append(_predict(model, simulated, exact, [predictions[-1].token], layer_done))
    return predictions


def relative_error(actual: Array, expected: Array) -> float | None:
    """The RMS of the difference over the RMS of `expected`."""
    with np.errstate(all="ignore"):
        wide = expected.astype(np.float64)
        error = float(np.linalg.norm(actual - wide) / np.linalg.norm(wide))
    return error if math.isfinite(error) else None


def _predict(
    model: Checkpoint, simulated: Sequence, exact: Sequence, tokens: list[int], done: Callable[[], None]
) -> Prediction:
    x, expected, errors = simulated.embed(tokens), exact.embed(tokens), []
    shadow = Sequence(model, Reference())
    shadow.cache = dict(simulated.cache)
    for number in range(model.architecture.layers):
        weights = model.layer(number)
        from_same_input = shadow.layer(number, x, weights)
        x, expected = simulated.layer(number, x, weights), exact.layer(number, expected, weights)
        pairs = (x, from_same_input), (x, expected), (x[-1], expected[-1])
        errors.append(LayerError(*(relative_error(*pair) for pair in pairs)))
        done()
    logits = simulated.logits(x)
    return Prediction(simulated.choose(logits), logits, exact.logits(expected), errors)
