"""Traced SFPU code at work on the tiles in Dst."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.values import padding as pad
from tensix_sim.machine.values.handles import Tile, TileOperation
from tensix_sim.machine.values.operations import Batch, Paddings, Step, any_infinite
from tensix_sim.numerics import ROUTINES, Tiles
from tensix_sim.numerics.vector_code import Plan


@dataclass(eq=False)
class Traced(Step):
    """Padding is followed only through code that leaves each element where it is."""

    plan: Plan
    routine: str

    def evaluate(self, values: Sequence[Tiles], paddings: Paddings) -> Batch:
        plan = self.plan
        result, padding = plan.evaluate(values), None
        if not plan.is_elementwise:
            return result, None
        if paddings:
            count = len(values) - plan.keeps
            in_any_order = self.routine != "sub" and self.routine in ROUTINES
            has_rule = in_any_order and count == ROUTINES[self.routine].inputs
            rule = pad.RULES.get(self.routine, pad.pointwise) if has_rule else pad.pointwise
            padding = rule(values[:count], paddings[:count], ()) if count else np.zeros_like(paddings[0])
            padding = np.where(plan.changed, padding, paddings[-1])
        if "mad" in plan.names and plan.names & {"stored_bf16", "stored_fp32"}:
            self._check_finite(result, padding, lambda: any_infinite(values) | ~plan.changed)
        return result, padding


class Registers:
    """The vector unit's registers. What code leaves in one is computed only if later code reads it."""

    def __init__(
        self, defer: Callable[..., Tile], operation: Callable[..., TileOperation], zero: Tile
    ) -> None:
        self._defer, self._operation, self._zero = defer, operation, zero
        self._held: dict[int, Tile | tuple[ins.Sfpu, dict[int, Tile]]] = {}

    def run(self, instr: ins.Sfpu, tiles: dict[int, Tile]) -> list[Tile]:
        """The tiles for the slots that the code writes, from `tiles` in those that it reads or writes."""
        assert instr.code
        code = instr.code
        for place in code.read:
            if place < 0:
                held = self._held.get(place, self._zero)
                tiles[place] = self._held[place] = (
                    held if isinstance(held, Tile) else self._made(*held, place)
                )
        for place in code.registers_written:
            self._held[place] = instr, tiles
        return [self._made(instr, tiles, place) for place in code.slots_written]

    def _made(self, instr: ins.Sfpu, tiles: dict[int, Tile], place: int) -> Tile:
        assert instr.code
        plan, places = instr.code.plan(place)
        operands = [tiles[each] for each in places] or [self._zero]
        return self._defer(self._operation(Traced, instr, plan, instr.routine), *operands)
