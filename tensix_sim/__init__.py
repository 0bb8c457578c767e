"""A bit-exact, cycle-approximate simulator of Tenstorrent's Tensix core."""

from importlib import import_module
from typing import TYPE_CHECKING

from tensix_sim import _released_paths

if TYPE_CHECKING:
    from tensix_sim import isa, metal
    from tensix_sim.base.diagnostics import BadInput, Diagnostic, KernelFault, TensixError
    from tensix_sim.isa import (
        Fold,
        Op,
        ReductionKind,
        ReductionSpec,
        RowProgram,
        RowReduceKind,
        SfpuKind,
        assemble,
    )
    from tensix_sim.run.result import Result
    from tensix_sim.run.simulator import Simulator, check, simulate
    from tensix_sim.studies.sweep import Sweep, sweep

__all__ = [
    "BadInput",
    "Diagnostic",
    "Fold",
    "KernelFault",
    "Op",
    "ReductionKind",
    "ReductionSpec",
    "Result",
    "RowProgram",
    "RowReduceKind",
    "SfpuKind",
    "Simulator",
    "Sweep",
    "TensixError",
    "assemble",
    "check",
    "isa",
    "metal",
    "simulate",
    "sweep",
]

_released_paths.install()

_HOMES = {
    **dict.fromkeys(("BadInput", "Diagnostic", "KernelFault", "TensixError"), "base.diagnostics"),
    **dict.fromkeys(("Simulator", "check", "simulate"), "run.simulator"),
    **dict.fromkeys(("Sweep", "sweep"), "studies.sweep"),
    "Result": "run.result",
}


def __getattr__(name: str) -> object:
    """Each name is imported on first use, so that the command can set its process up before numpy loads."""
    if name not in __all__:
        raise AttributeError(f"module 'tensix_sim' has no attribute '{name}'")
    if name in ("isa", "metal"):
        return import_module(f"tensix_sim.{name}")
    return getattr(import_module(f"tensix_sim.{_HOMES.get(name, 'isa')}"), name)


def __dir__() -> list[str]:
    return __all__
