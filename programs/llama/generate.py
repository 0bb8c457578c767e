"""Greedy decoding on the device, with the float32 model run beside it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import float32
from .checkpoint import Array, Checkpoint
from .config import Config
from .device import Device
from .errors import refusal

MAX_POSITIONS = 512
"""Every token recomputes its whole context, so a longer one would take many minutes a token."""


@dataclass(frozen=True)
class LayerError:
    """Relative RMS errors of the residual stream after one layer; `None` where one is not finite."""

    added: float | None  # against a float32 layer that is given the device's own input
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
    _require_fit(prompt, count, model.config)
    predictions: list[Prediction] = []
    for _ in range(count):
        context = [*prompt, *(each.token for each in predictions)]
        predictions.append(_predict(model, device, context, layer_done))
        if model.config.ends_text(predictions[-1].token):
            break
    return predictions


def relative_error(actual: Array, expected: Array) -> float | None:
    """The RMS of the difference over the RMS of `expected`."""
    with np.errstate(all="ignore"):
        wide = expected.astype(np.float64)
        error = float(np.linalg.norm(actual - wide) / np.linalg.norm(wide))
    return error if math.isfinite(error) else None


@np.errstate(all="ignore")  # the device's own warnings report infinities
def _predict(model: Checkpoint, device: Device, context: list[int], done: Callable[[], None]) -> Prediction:
    config, errors = model.config, []
    x = exact = model.embed(context)
    for number in range(config.num_hidden_layers):
        weights = model.layer(number)
        from_same_input = float32.layer(x, weights, config)
        x, exact = device.layer(x, weights), float32.layer(exact, weights, config)
        errors.append(
            LayerError(
                relative_error(x, from_same_input), relative_error(x, exact), relative_error(x[-1], exact[-1])
            )
        )
        done()
    gain, head = model.final_norm(), model.head()
    logits = device.logits(x[-1:], gain, head)
    token = device.choose(logits)
    if not 0 <= token < config.vocab_size:
        raise refusal("bad-model", "the logits are not numbers", "check the weights for infinities and NaNs")
    return Prediction(token, logits[0], float32.logits(exact[-1], gain, head, config), errors)


def _require_fit(prompt: list[int], count: int, config: Config) -> None:
    if not prompt:
        raise refusal("bad-prompt", "the prompt is empty", "give at least one token")
    for token in prompt:
        if not 0 <= token < config.vocab_size:
            fix = f"this model's ids run from 0 to {config.vocab_size - 1:,}"
            raise refusal("bad-prompt", f"there is no token {token}", fix)
    needed, limit = len(prompt) + count - 1, min(MAX_POSITIONS, config.positions)
    if needed > limit:
        message = f"{len(prompt):,} tokens of prompt and {count:,} new need {needed:,} positions"
        raise refusal("bad-prompt", f"{message}; the limit is {limit:,}", "shorten the prompt or --tokens")
