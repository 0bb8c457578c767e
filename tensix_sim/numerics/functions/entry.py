"""What an SFPU function's entry holds, and the ways to give it its arithmetic."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from tensix_sim.numerics import bits, kernel, stand_ins
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import Format, Tiles
from tensix_sim.numerics.stand_ins import RealFunction
from tensix_sim.numerics.vector_unit import SfpuMode, VectorUnit

Apply = Callable[[Sequence[Tiles], tuple[float, ...], SfpuMode], Tiles]
Steps = Callable[..., Words]
"""A lane routine's body: it takes a `VectorUnit`, then the patterns of the operands and of the parameters."""


def always(mode: SfpuMode) -> bool:
    return True


def never(mode: SfpuMode) -> bool:
    return False


MOVE: dict[str, Any] = {"takes": "any", "gives": "same", "indices": "keeps", "stores": never}
"""The traits of a routine that only moves lanes about, whatever they hold."""


class Scalar(NamedTuple):
    """An argument of the call that follows its Dst slots.

    Of kind "bits" it is a float that Metalium passes as raw bits, of kind "bf16" as only the top 16 of them,
    and of kind "word" any 32-bit integer.
    """

    name: str
    kind: Literal["bits", "bf16", "float", "word"] = "bits"
    default: float | None = None
    choices: Container[int] | None = None
    period: int = 0  # only the remainder by this counts


class Cost(NamedTuple):
    """`times` the chip parameter `sfpu.<key>`, or its form for the mode."""

    key: str
    times: int = 1
    of_params: Callable[[Sequence[float]], int] | None = None  # in place of `times`


def instructions(count: int) -> Cost:
    """The cost of a function that no card has timed: its instructions a vector, loads and stores too."""
    return Cost("instruction", count)


@dataclass(frozen=True)
class Routine:
    """`apply(operands, params, mode)` gives the values that the SFPU holds before it stores them.

    The call takes one of `formats` if there are any, then `slots`, then `scalars`. The first `inputs` slots
    are read and the last is written. `params` are the scalars, and then the format's code. For a
    `block` they end with the order of ties and with which of its tiles is wanted. `variants` are the call's
    further template arguments: for each value, of which the first is the default, the routine that runs.
    """

    inputs: int
    apply: Apply
    bit_exact: Callable[[SfpuMode], bool] = always
    tabulated: bool = False  # a costly function of one element, worth looking up when Dst is 16-bit
    call: str = field(kw_only=True)
    meaning: str = field(kw_only=True)
    cost: Cost = field(kw_only=True)
    init: str = field(default="", kw_only=True)  # if it is not the call's name and `_init`
    slots: tuple[str, ...] = field(default=(), kw_only=True)  # if they are not the usual ones
    block: bool = field(
        default=False, kw_only=True
    )  # it rewrites `inputs` adjacent slots, from the one named
    scalars: tuple[Scalar, ...] = field(default=(), kw_only=True)
    formats: tuple[Format, ...] = field(default=(), kw_only=True)
    variants: Mapping[str, Mapping[Any, str]] = field(default_factory=dict, kw_only=True)
    approx: bool | None = field(default=None, kw_only=True)  # the call's default; None is the program's
    has_constants: bool = field(default=False, kw_only=True)  # which its init loads
    has_legacy: bool = field(default=False, kw_only=True)
    takes: Literal["float", "integer", "any", "nothing"] = field(default="float", kw_only=True)
    gives: Literal["float", "integer", "same"] = field(default="float", kw_only=True)
    indices: Literal["makes", "keeps", "loses"] = field(default="loses", kw_only=True)
    stores: Callable[[SfpuMode], bool] = field(default=always, kw_only=True)  # as floats: cut and flushed

    @property
    def init_call(self) -> str:
        return self.init or f"{self.call}_init"

    @property
    def slot_names(self) -> tuple[str, ...]:
        usual = (*("dst_a", "dst_b", "dst_c")[: self.inputs], "dst_out") if self.inputs > 1 else ("dst",)
        return self.slots or usual


def _arguments(operands: Sequence[Tiles], params: tuple[float, ...]) -> list[Words]:
    constants = [np.full((len(operands[0]), 1, 1), bits.pattern(param)) for param in params]
    return [bits.words(operand) for operand in operands] + constants


def _run_steps(*arguments: Words, steps: Steps, mode: SfpuMode) -> tuple[Words]:
    return (steps(VectorUnit(mode), *arguments),)


def stepwise(steps: Steps) -> Apply:
    """The chip's own instructions, one by one."""

    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        return bits.floats(kernel.run(_run_steps, *_arguments(operands, params), steps=steps, mode=mode)[0])

    return apply


def rounded_once(function: RealFunction) -> Apply:
    """The function of real numbers, correctly rounded."""

    def apply(operands: Sequence[Tiles], params: tuple[float, ...], mode: SfpuMode) -> Tiles:
        arguments = [bits.floats(argument) for argument in _arguments(operands, params)]
        return stand_ins.correctly_rounded(function, arguments, mode.fp32_dest)

    return apply
