"""The kernel API, with the names, argument order and rules of TT-Metalium: `import metal as tt`.

Each module of calls lists its own in `__all__`, and the SFPU's are made from its table of functions.
"""

# ruff: noqa: F403

from typing import Any

from tensix_sim.machine.instructions import ReluType
from tensix_sim.machine.launch import Core
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal import compute, configure, dataflow, made_tiles, row_major
from tensix_sim.metal.buffers import (
    CircularBuffer,
    cb_pop_front,
    cb_push_back,
    cb_reserve_back,
    cb_wait_front,
    get_read_ptr,
    get_tile_size,
    get_write_ptr,
)
from tensix_sim.metal.compute import *
from tensix_sim.metal.configure import *
from tensix_sim.metal.control import loop, source, zone
from tensix_sim.metal.cxx_kernels import accessor_args, worker_core
from tensix_sim.metal.dataflow import *
from tensix_sim.metal.made_tiles import *
from tensix_sim.metal.movement.semaphore_object import Semaphore as Semaphore
from tensix_sim.metal.options import (
    BroadcastType,
    DestReuse,
    PoolType,
    ReduceDim,
    SrcOrder,
    VectorMode,
)
from tensix_sim.metal.program import Program
from tensix_sim.metal.row_major import *
from tensix_sim.metal.sfpu import SFPU_CALLS
from tensix_sim.metal.symbol import Index, Symbol
from tensix_sim.metal.unmodelled import missing_call
from tensix_sim.metal.words import l1_read, l1_write
from tensix_sim.metal.work import split_work_to_cores

globals().update(SFPU_CALLS)

__all__ = [
    "Core",
    "Index",
    "Program",
    "Symbol",
    "Tensor",
    "l1_read",
    "l1_write",
    "loop",
    "source",
    "split_work_to_cores",
    "zone",
]
__all__ += ["BroadcastType", "DestReuse", "PoolType", "ReduceDim", "ReluType", "SrcOrder", "VectorMode"]
__all__ += [
    name for module in (compute, configure, dataflow, made_tiles, row_major) for name in module.__all__
]
__all__ += [
    "CircularBuffer",
    "cb_pop_front",
    "cb_push_back",
    "cb_reserve_back",
    "cb_wait_front",
    "get_read_ptr",
    "get_tile_size",
    "get_write_ptr",
]
__all__ += ["accessor_args", "worker_core"]
__all__ += SFPU_CALLS


def __getattr__(name: str) -> Any:
    return missing_call(name, __all__)
