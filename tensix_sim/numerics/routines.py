"""The table of SFPU routines, and `sfpu`, which runs one from Dst to Dst."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tensix_sim.numerics import bits, kernel, vector_unit
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import TILE, Tiles
from tensix_sim.numerics.functions.arithmetic import ARITHMETIC
from tensix_sim.numerics.functions.comparisons import COMPARISONS
from tensix_sim.numerics.functions.custom import CUSTOM
from tensix_sim.numerics.functions.elementary import ELEMENTARY
from tensix_sim.numerics.functions.entry import Routine
from tensix_sim.numerics.functions.integers import INTEGERS
from tensix_sim.numerics.functions.sorting import SORTING
from tensix_sim.numerics.vector_unit import SfpuMode, VectorUnit

__all__ = ["ROUTINES", "Routine", "is_bit_exact", "sfpu"]

ROUTINES: dict[str, Routine] = {**ARITHMETIC, **ELEMENTARY, **COMPARISONS, **INTEGERS, **SORTING, **CUSTOM}

_TILES_IN_A_TABLE = (1 << 16) // (TILE * TILE)
_tiles_computed: Counter[tuple[str, tuple[float, ...], SfpuMode]] = Counter()


def is_bit_exact(name: str, mode: SfpuMode) -> bool:
    """Whether the routine follows the chip's own steps. If not, it is a correctly rounded stand-in."""
    return ROUTINES[name].bit_exact(mode)


def sfpu(name: str, operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    """What Dst holds after the routine. With a 16-bit Dst the operands must be bf16 values."""
    routine = ROUTINES[name]
    params += tuple(each.default for each in routine.scalars[len(params) :] if each.default is not None)
    if routine.tabulated and not (mode.fp32_dest or mode.fp16_dest):
        _tiles_computed[name, params, mode] += len(operands[0])
        if _tiles_computed[name, params, mode] > _TILES_IN_A_TABLE:  # by now a table would have been as cheap
            return _table(name, params, mode).take(operands[0].view(np.uint32) >> 16, mode="wrap")
    return _compute(routine, operands, params, mode)


def _compute(routine: Routine, operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    values = routine.apply(operands, params, mode)
    return (
        bits.floats(kernel.run(_store, bits.words(values), mode=mode)[0]) if routine.stores(mode) else values
    )


def _store(x: Words, mode: SfpuMode) -> tuple[Words]:
    return (VectorUnit(mode).store(vector_unit.round_to_bf16(x) if mode.round_before_store else x),)


@lru_cache(maxsize=256)
def _table(name: str, params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    every_bf16 = bits.floats(np.arange(1 << 16, dtype=np.int32) << 16)
    return _compute(ROUTINES[name], [every_bf16.reshape(-1, TILE, TILE)], params, mode).ravel()
