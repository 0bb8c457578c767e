"""A matmul's sizes, and the elementwise work that its launch takes along."""

import math
from dataclasses import dataclass
from functools import cached_property

from tensix_sim.compiler.graph import Value, View
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.passes import Pass
from tensix_sim.compiler.stage import Work
from tensix_sim.numerics import TILE, Fidelity


@dataclass(frozen=True)
class Product:
    """`groups` products of `rows` x `k_tiles` by `k_tiles` x `columns` tiles, each followed by `epilogue`."""

    work: Work
    epilogue: Pass | None

    @property
    def value(self) -> Value:
        return self.work.next

    @property
    def left(self) -> Value:
        return self.value.args[0].value

    @property
    def right(self) -> Home:
        return self.value.matrices[0]

    @property
    def result(self) -> Value:
        return self.epilogue.value if self.epilogue else self.value

    @property
    def out(self) -> Home:
        return self.result.output or self.result.home

    @property
    def transpose(self) -> bool:
        return bool(self.value.params[0])

    @property
    def fidelity(self) -> Fidelity:
        return self.value.fidelity or self.work.target.schedule.fidelity

    @cached_property
    def groups(self) -> int:
        return math.prod(self.right.shape[:-2])

    @cached_property
    def rows(self) -> int:
        return self.work.layout.tile_rows // self.groups

    @cached_property
    def columns(self) -> int:
        return self.value.tiles

    @cached_property
    def k_tiles(self) -> int:
        return self.value.args[0].tiles

    @property
    def k_ragged(self) -> int:
        return self.value.args[0].length % TILE

    @cached_property
    def addends(self) -> tuple[View, ...]:
        """What the epilogue reads besides the product: a bias, a residual, a gate."""
        return tuple(v for v in self.epilogue.views if v.value is not self.value) if self.epilogue else ()


def epilogue_of(work: Work) -> Pass | None:
    """The product's only reader, if the matmul's launch can run it and get the same bits as a later one."""
    value, schedule = work.next, work.target.schedule
    readers = list(work.readers.get(value, ()))
    if not schedule.fuse or value.output or len(readers) != 1 or readers[0] not in work.passes:
        return None
    each = work.passes[readers[0]]
    result, later = each.value, work.pending[1:]
    is_tile_by_tile = (
        result.is_tilewise
        and len(each.sweeps) == 1
        and (result.tiles, result.format) == (value.tiles, value.format)
        and each.slots <= work.target.dst_slots(value.format, schedule.full_sync)
    )
    has_operands = not each.loads_any(later) and all(
        view.value not in later and (view.is_whole or (not view.step and view.value is not value))
        for view in each.views
    )
    multiplies = any(getattr(action, "op", "") == "mul" for action in each.sweeps[0].actions)
    keeps_fidelity = not multiplies or value.fidelity in (None, schedule.fidelity)
    has_one_sink = not (result.output and work.readers.get(result))
    return each if is_tile_by_tile and has_operands and keeps_fidelity and has_one_sink else None
