"""A bit-exact, cycle-approximate simulator of Tenstorrent's Tensix core."""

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
