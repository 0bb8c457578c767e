"""The record of everything that produced a result, as plain JSON values."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from tensix_sim.chip import Chip
from tensix_sim.run.options import Options
from tensix_sim.run.plan import Plan


def configuration(plan: Plan, chip: Chip, options: Options) -> dict[str, Any]:
    kept = (
        "seed",
        "timing_only",
        "reference",
        "keep_going",
        "poison_padding",
        "poison",
        "lock_step",
        "skip_ahead",
    )
    config = {
        "program": plan.name,
        "chip": chip.name,
        "arch": chip.arch,
        **plan.settings,
        **{name: getattr(options, name) for name in kept},
        "inputs": {name: {"shape": each.shape, "format": each.format} for name, each in plan.inputs.items()},
        "outputs": {
            name: {"shape": each.shape, "format": each.format} for name, each in plan.outputs.items()
        },
        "overrides": {key: chip[key] for key in options.overrides if key in chip.parameters},
        "parameters": {key: chip[key] for key in chip.parameters},
    }
    plain: dict[str, Any] = _as_json(config)
    return plain


def _as_json(value: Any) -> Any:
    """`value` as it would come back from a JSON file. JSON has no infinity, so that is spelt out."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    try:
        return msgspec.json.decode(msgspec.json.encode(value))
    except TypeError:
        return repr(value)
