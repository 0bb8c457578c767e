"""The changes of flags that might make a run more accurate."""

from collections.abc import Iterable, Iterator
from typing import Any

from tensix_sim import isa
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary
from tensix_sim.run.options import PRECISIONS, flag
from tensix_sim.run.result import Result
from tensix_sim.studies.subject import Settings, flags_of, merged

_NEXT_WIDER = {Format.BFP4: (Format.BFP8, Format.BF16), Format.BFP8: (Format.BF16,)}


def label_of(change: Settings) -> str:
    """A change is options to lay over the user's, where `None` takes one away."""
    removed = [f"without {flag(name)}" for name, value in change.items() if value is None]
    return " ".join([*flags_of(change), *removed])


def row_changes(bound: isa.Bound, result: Result, options: Settings) -> list[Settings]:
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
    return _distinct([*singles, *pairs, merged(*arithmetic) | _in_fp32(bound.tensors.values())])


def kernel_changes(result: Result, options: Settings) -> list[Settings]:
    """A kernel sets its own formats, but its `build` may take `fp32_dest`."""
    singles = list(_arithmetic(result, options))
    if result.config["defines"].get("fp32_dest") is False:
        singles.append({"defines": {"fp32_dest": "true"}})
    return _distinct([*singles, merged(*singles)])


def _arithmetic(result: Result, options: Settings) -> Iterator[dict[str, Any]]:
    lowest = min(Fidelity(launch.settings["fidelity"]).phases for launch in result.summary.launches)
    yield from ({"fidelity": fidelity} for fidelity in Fidelity if fidelity.phases > lowest)
    if options.get("approx"):
        yield {"approx": None}
    if result.config["sfpu_library"] == SfpuLibrary.TTNN_063:
        yield {"sfpu_library": SfpuLibrary.CURRENT}


def _in_fp32(tensors: Iterable[isa.BoundTensor]) -> dict[str, Any]:
    formats = {tensor.name: Format.FP32 for tensor in tensors if tensor.format is not Format.FP32}
    return {"formats": formats} if formats else {}


def _distinct(changes: Iterable[dict[str, Any]]) -> list[Settings]:
    return list({label_of(change): change for change in changes if change}.values())
