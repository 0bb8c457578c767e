"""A bit-exact, cycle-approximate simulator of Tenstorrent's Tensix core."""

from importlib import import_module
from typing import TYPE_CHECKING

from tensix_sim import isa, metal
from tensix_sim.diagnostics import BadInput, Diagnostic, KernelFault, TensixError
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
from tensix_sim.result import Result
from tensix_sim.simulator import Simulator, check, simulate

if TYPE_CHECKING:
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


def __getattr__(name: str) -> object:
    """Sweeps are imported on first use, so that a plain run starts sooner."""
    if name not in ("Sweep", "sweep"):
        raise AttributeError(f"module 'tensix_sim' has no attribute '{name}'")
    return getattr(import_module("tensix_sim.studies.sweep"), name)
