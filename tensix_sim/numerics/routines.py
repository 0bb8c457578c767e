"""The table of SFPU routines, and `sfpu`, which runs one from Dst to Dst."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tensix_sim.numerics import bits, kernel, stand_ins, vector_unit, vendor_functions
from tensix_sim.numerics.architectures import ARCHITECTURES
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.custom import CUSTOM
from tensix_sim.numerics.formats import TILE, SfpuLibrary, Tiles
from tensix_sim.numerics.stand_ins import RealFunction
from tensix_sim.numerics.vector_unit import SfpuMode, VectorUnit

Steps = Callable[..., Words]
"""A lane routine's body: it takes a `VectorUnit`, then the patterns of the operands and of the parameters."""

_TILES_IN_A_TABLE = (1 << 16) // (TILE * TILE)


def _always(mode: SfpuMode) -> bool:
    return True


@dataclass(frozen=True)
class Routine:
    """`apply(operands, params, mode)` gives the values that the SFPU holds before it stores them."""

    inputs: int
    apply: Callable[[Sequence[Tiles], tuple[float, ...], SfpuMode], Tiles]
    bit_exact: Callable[[SfpuMode], bool] = _always
    tabulated: bool = False  # a costly function of one element, worth looking up when Dst is 16-bit


def _arguments(operands: Sequence[Tiles], params: tuple[float, ...]) -> list[Words]:
    constants = [np.full((len(operands[0]), 1, 1), bits.pattern(param)) for param in params]
    return [bits.words(operand) for operand in operands] + constants


def _run_steps(*arguments: Words, steps: Steps, mode: SfpuMode) -> tuple[Words]:
    return (steps(VectorUnit(mode), *arguments),)


def _exact(inputs: int, steps: Steps, tabulated: bool = False) -> Routine:
    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        return bits.floats(kernel.run(_run_steps, *_arguments(operands, params), steps=steps, mode=mode)[0])

    return Routine(inputs, apply, tabulated=tabulated)


def _stand_in(inputs: int, function: RealFunction, tabulated: bool = True) -> Routine:
    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        arguments = [bits.floats(argument) for argument in _arguments(operands, params)]
        return stand_ins.correctly_rounded(function, arguments, mode.fp32_dest)

    return Routine(inputs, apply, lambda mode: False, tabulated)


def _exact_where(documented: Callable[[SfpuMode], bool], steps: Steps, function: RealFunction) -> Routine:
    exact, stand_in = _exact(1, steps), _stand_in(1, function)

    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        return (exact if documented(mode) else stand_in).apply(operands, params, mode)

    return Routine(1, apply, documented, tabulated=True)


def _custom(inputs: int, function: Callable[..., Tiles]) -> Routine:
    return Routine(inputs, lambda operands, params, mode: function(mode, *operands, *params))


def _mask(unit: VectorUnit, x: Words, mask: Words, other: Words) -> Words:
    return np.where((mask & bits.MAGNITUDE) > 0, x, other)


def _in_063(mode: SfpuMode) -> bool:
    return mode.library == SfpuLibrary.TTNN_063


ROUTINES: dict[str, Routine] = {
    "exp": _exact_where(lambda mode: _in_063(mode) or not mode.fp32_dest, vendor_functions.exp, np.exp),
    "silu": _exact_where(_in_063, vendor_functions.silu, stand_ins.silu),
    "log": _exact_where(_in_063, vendor_functions.log, np.log),
    "recip": _exact(1, vendor_functions.recip, tabulated=True),
    "rsqrt": _exact(1, vendor_functions.rsqrt, tabulated=True),
    "relu": _exact(1, vendor_functions.relu),
    "sigmoid": _stand_in(1, stand_ins.sigmoid),
    "softplus": _stand_in(1, stand_ins.softplus),
    "log1p": _stand_in(1, np.log1p),
    "f16": _stand_in(1, stand_ins.through_binary16),
    "sqrt": _stand_in(1, np.sqrt),
    "tanh": _stand_in(1, np.tanh),
    "gelu": _stand_in(1, stand_ins.gelu),
    "identity": _exact(1, lambda unit, x: x),
    "neg": _exact(1, lambda unit, x: vector_unit.negate(x)),
    "abs": _exact(1, lambda unit, x: vector_unit.absolute(x)),
    "square": _exact(1, lambda unit, x: unit.mul(x, x)),
    "typecast_bf16": _exact(1, lambda unit, x: bits.nearest_bf16(x)),
    "add": _exact(2, VectorUnit.add),
    "sub": _exact(2, VectorUnit.sub),
    "mul": _exact(2, VectorUnit.mul),
    "div": _stand_in(2, np.divide, tabulated=False),
    "max": _exact(2, lambda unit, x, y: vector_unit.larger(x, y)),
    "min": _exact(2, lambda unit, x, y: vector_unit.smaller(x, y)),
    "mad": _exact(3, VectorUnit.mad),
    # These take one parameter.
    "add_scalar": _exact(1, VectorUnit.add),
    "sub_scalar": _exact(1, VectorUnit.sub),
    "rsub_scalar": _exact(1, lambda unit, x, scalar: unit.sub(scalar, x)),
    "mul_scalar": _exact(1, VectorUnit.mul),
    "div_scalar": _stand_in(1, np.divide, tabulated=False),
    "fill": _exact(1, lambda unit, x, value: value),
    "mask": _exact(2, _mask),
    **{name: _custom(*definition) for name, definition in CUSTOM.items()},
}

_tiles_computed: Counter[tuple[str, SfpuMode]] = Counter()


def is_bit_exact(name: str, mode: SfpuMode) -> bool:
    """Whether the routine follows the chip's own steps. If not, it is a correctly rounded stand-in."""
    return ROUTINES[name].bit_exact(mode)


def sfpu(name: str, operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    """What Dst holds after the routine. With a 16-bit Dst the operands must be bf16 values."""
    if ROUTINES[name].tabulated and not mode.fp32_dest:
        _tiles_computed[name, mode] += len(operands[0])
        if _tiles_computed[name, mode] > _TILES_IN_A_TABLE:  # by now a table would have been as cheap
            return _table(name, mode).take(operands[0].view(np.uint32) >> 16, mode="wrap")
    return _compute(name, operands, params, mode)


def _compute(name: str, operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
    values = ROUTINES[name].apply(operands, params, mode)
    if name == "relu" and ARCHITECTURES[mode.arch].relu_stores_only_zeros and not mode.round_before_store:
        return values  # it writes only its zeros, so denormals stay in Dst
    return bits.floats(kernel.run(_store, bits.words(values), mode=mode)[0])


def _store(x: Words, mode: SfpuMode) -> tuple[Words]:
    return (VectorUnit(mode).store(vector_unit.round_to_bf16(x) if mode.round_before_store else x),)


@cache
def _table(name: str, mode: SfpuMode) -> Tiles:
    every_bf16 = bits.floats(np.arange(1 << 16, dtype=np.int32) << 16)
    return _compute(name, [every_bf16.reshape(-1, TILE, TILE)], (), mode).ravel()
