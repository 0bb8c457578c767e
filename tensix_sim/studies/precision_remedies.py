"""The changes of flags that might make a run more accurate."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tensix_sim import isa
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary
from tensix_sim.options import PRECISIONS, flag
from tensix_sim.result import Result

_NEXT_WIDER = {Format.BFP4: (Format.BFP8, Format.BF16), Format.BFP8: (Format.BF16,)}
_MAPPINGS = {"formats": "--format", "defines": "-D"}


@dataclass(frozen=True)
class Change:
    """Options of `simulate` to lay over the user's. `None` takes one away."""

    options: Mapping[str, Any]

    @property
    def flags(self) -> str:
        words = []
        for name, value in sorted(self.options.items(), key=lambda item: item[1] is None):
            if name in _MAPPINGS:
                words += [f"{_MAPPINGS[name]} {key}={item}" for key, item in value.items()]
            else:
                words.append(f"without {flag(name)}" if value is None else f"{flag(name)} {value}")
        return " ".join(words)

    def applied_to(self, options: Mapping[str, Any]) -> dict[str, Any]:
        merged = {name: {**options.get(name, {}), **self.options.get(name, {})} for name in _MAPPINGS}
        return {**options, **self.options, **merged}


def row_changes(bound: isa.Bound, result: Result, options: Mapping[str, Any]) -> list[Change]:
    """One thing at a time; then wider arithmetic with outputs to match; then everything at once."""
    wider = PRECISIONS[PRECISIONS.index(result.config["precision"]) + 1 :]
    arithmetic = [*_arithmetic(result, options), *({"precision": precision} for precision in wider)]
    inputs, outputs = _in_fp32(bound.inputs.values()), _in_fp32(bound.outputs.values())
    singles = [
        *arithmetic,
        *(
            {"formats": {name: fmt}}
            for name, tensor in bound.tensors.items()
            for fmt in _NEXT_WIDER.get(tensor.format, ())
        ),
        inputs,
        outputs,
    ]
    pairs = [{"precision": precision} | outputs for precision in wider]
    return _distinct([*singles, *pairs, _together(arithmetic) | _in_fp32(bound.tensors.values())])


def kernel_changes(result: Result, options: Mapping[str, Any]) -> list[Change]:
    """A kernel sets its own formats, but its `build` may take `fp32_dest`."""
    singles = list(_arithmetic(result, options))
    if result.config["defines"].get("fp32_dest") is False:
        singles.append({"defines": {"fp32_dest": "true"}})
    return _distinct([*singles, _together(singles)])


def _arithmetic(result: Result, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    lowest = min(Fidelity(launch.settings["fidelity"]).phases for launch in result.summary.launches)
    yield from ({"fidelity": fidelity} for fidelity in Fidelity if fidelity.phases > lowest)
    if options.get("approx"):
        yield {"approx": None}
    if result.config["sfpu_library"] != SfpuLibrary.CURRENT:
        yield {"sfpu_library": SfpuLibrary.CURRENT}


def _in_fp32(tensors: Iterable[isa.BoundTensor]) -> dict[str, Any]:
    formats = {tensor.name: Format.FP32 for tensor in tensors if tensor.format is not Format.FP32}
    return {"formats": formats} if formats else {}


def _together(changes: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Of several values for one option the last, which is the most accurate, stays."""
    return {name: value for change in changes for name, value in change.items()}


def _distinct(changes: Iterable[dict[str, Any]]) -> list[Change]:
    return list({change.flags: change for change in map(Change, filter(None, changes))}.values())
