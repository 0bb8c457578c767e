"""A pass walks along one row of tiles and packs one value, with all that is fused into it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from tensix_sim.compiler.actions import Action, Binary, Copy, Reduce, Reuse, Scaler, Sfpu, Source, sfpu
from tensix_sim.compiler.fusion import Fused
from tensix_sim.compiler.graph import FPU_REDUCTIONS, RUN_TILES, SFPU_REDUCTIONS, Value, View
from tensix_sim.numerics import TILE

# The start, the step and the end of a reduction on the SFPU.
_FOLDS = {"lane_sum": (0.0, "lane_add", "lane_total"), "lane_max": (-math.inf, "larger", "row_max")}


@dataclass(frozen=True, eq=False)
class Sweep:
    """The same actions on `count` tiles from `first` on, each in `slots` Dst slots."""

    actions: tuple[Action, ...]
    first: int
    count: int
    slots: int = 1

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(source for action in self.actions for source in action.sources))

    @cached_property
    def views(self) -> tuple[View, ...]:
        return tuple(source for source in self.sources if isinstance(source, View))


@dataclass(frozen=True)
class Run:
    """Sweeps that a reduction brings down to one tile. It repeats, `RUN_TILES` further on each time."""

    sweeps: tuple[Sweep, ...]
    repeats: int = 1


@dataclass(frozen=True, eq=False)
class Pass:
    """An SFPU reduction keeps its total in slot 0: `start` sets it, `fold` adds a tile, `finish` ends.

    If it `clamps`, its last operation is a relu that the packer applies.
    """

    value: Value
    runs: tuple[Run, ...]
    start: Action | None = None
    fold: Sfpu | None = None
    finish: Action | None = None
    clamps: bool = False

    @property
    def reduces(self) -> bool:
        return self.value.op in (*FPU_REDUCTIONS, *SFPU_REDUCTIONS)

    @cached_property
    def sweeps(self) -> tuple[Sweep, ...]:
        return tuple(sweep for run in self.runs for sweep in run.sweeps)

    @cached_property
    def views(self) -> tuple[View, ...]:
        return tuple(dict.fromkeys(view for sweep in self.sweeps for view in sweep.views))

    @property
    def slots(self) -> int:
        return max(sweep.slots for sweep in self.sweeps) + bool(self.fold)

    def loads_any(self, values: Iterable[Value]) -> bool:
        """Whether it loads a tensor that one of `values` is stored in."""
        loaded = {view.value.home for view in self.views if view.value.op == "load"}
        return any(value.output in loaded for value in values)

    def reads_direct(self, value: Value) -> bool:
        """Whether it unpacks the value straight to Dst. The FPU cannot read such a buffer."""
        on_sfpu = self.value.precision == "fp32" and self.value.op not in FPU_REDUCTIONS
        return on_sfpu and value.format.element_bits == 32


def pass_for(value: Value, fused: Fused, approx: bool) -> Pass:
    """The pass that computes a value which is neither a load nor a matmul."""
    if value.op in FPU_REDUCTIONS:
        return Pass(value, _fpu_runs(value))
    chain = _Chain(value, fused, approx)
    if _packer_clamps(value, fused):
        return Pass(value, (Run(tuple(chain.sweeps(value.args[0]))),), clamps=True)
    parts = (value.whole(),) if value.is_tilewise else value.args
    runs = (Run(tuple(sweep for part in parts for sweep in chain.sweeps(part))),)
    if value.op not in SFPU_REDUCTIONS:
        return Pass(value, runs)
    neutral, fold, finish = _FOLDS[value.op]
    return Pass(
        value,
        runs,
        sfpu("fill", value, (0,), (neutral,), approx),
        sfpu(fold, value, (), (), approx),
        sfpu(finish, value, (0,), (), approx),
    )


def _packer_clamps(value: Value, fused: Fused) -> bool:
    """As in ttnn, for a relu on the end of other work. It zeroes a negative NaN, so exact work avoids it."""
    if value.op != "relu" or value.precision == "fp32":
        return False
    return value.args[0].value in fused or value.args[0].value.op == "matmul"


def _fpu_runs(value: Value) -> tuple[Run, ...]:
    (x,) = value.args
    op, size = ("max", x.tiles) if value.op == "max" else ("sum", RUN_TILES)

    def sweep(first: int, count: int, columns: int) -> Sweep:
        return Sweep((Reduce(value.line, (x, Scaler(columns, value.format)), op),), first, count)

    whole, ragged = divmod(x.length, TILE)
    repeats, rest = divmod(whole, size)
    last = [sweep(whole - rest, rest, TILE), sweep(whole, bool(ragged), ragged)]
    runs = [Run((sweep(0, size, TILE),), repeats), Run(tuple(part for part in last if part.count))]
    return tuple(run for run in runs if run.repeats and run.sweeps)


@dataclass(frozen=True)
class _Chain:
    root: Value
    fused: Fused
    approx: bool

    def sweeps(self, view: View) -> list[Sweep]:
        """The sweeps that bring the view to Dst. Only the last tile has padding to fill."""
        is_computed = view.value is self.root or view.value in self.fused
        if not is_computed:
            return [Sweep((Copy(self.root.line, (view,)),), 0, view.tiles)]
        actions = tuple(self._actions(view.value))
        slots = 1 + max(max(a.offsets) if isinstance(a, Sfpu) else 0 for a in actions)
        sweep = Sweep(actions, 0, view.tiles, slots)
        if view.value.op != "fill_padding" or view.tiles == 1:
            return [sweep]
        most = view.tiles - 1
        return [replace(sweep, actions=actions[:-1], count=most), replace(sweep, first=most, count=1)]

    def _actions(self, value: Value) -> list[Action]:
        """They leave the value's tile in the first of their slots."""
        inner = next((arg for arg in value.args if arg.value in self.fused), None)
        actions = self._actions(inner.value) if inner else []
        line, args = value.line, value.args
        if value.on_fpu and inner:
            side, other = ("srca", args[1]) if inner is args[0] else ("srcb", args[0])
            return [*actions, Reuse(line, (other,), value.op, side)]
        if value.on_fpu:
            return [Binary(line, (args[0], args[1]), value.op)]
        offsets = {inner: 0} if inner else {}
        for arg in args:
            if arg not in offsets:
                offsets[arg] = len(offsets)
                actions.append(Copy(line, (arg,), offsets[arg]))
        if value.op == "copy":
            return actions
        slots = (*(offsets[arg] for arg in args), 0) if len(args) > 1 else (0,)
        return [*actions, sfpu(value.op, value, slots, value.params, self.approx)]
