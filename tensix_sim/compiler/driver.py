"""From a bound program to its launches."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from tensix_sim import metal as tt
from tensix_sim.chip import Chip
from tensix_sim.compiler.fusion import Fused, fuse
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.layout import Array, Home, RowLayout
from tensix_sim.compiler.lowering import lower
from tensix_sim.compiler.matmul import matmul_launch
from tensix_sim.compiler.matmul_plan import MatmulPlan, plan_matmul
from tensix_sim.compiler.passes import pass_for
from tensix_sim.compiler.plan import Plan, plan_launches
from tensix_sim.compiler.row_launch import row_launch
from tensix_sim.compiler.schedule import Schedule, Target
from tensix_sim.isa import Bound
from tensix_sim.numerics import ceil_div


@dataclass(frozen=True)
class Compiled:
    """Launches to run in order. `schedule` has the sizes really used, and `notes` remark on the plan."""

    launches: list[tt.Program]
    schedule: Schedule
    notes: list[str]
    _inputs: tuple[Home, ...]
    _output_shapes: Mapping[str, tuple[int, ...]]

    def stage_inputs(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The launches' input tensors, from arrays in their declared shapes. Only the layout changes."""
        return {home.name: home.staged(inputs[home.origin]) for home in self._inputs if home.origin}

    def collect_outputs(self, outputs: Mapping[str, Array]) -> dict[str, Array]:
        """The launches' output tensors in their declared shapes."""
        return {name: outputs[name].reshape(shape) for name, shape in self._output_shapes.items()}


def compile_program(bound: Bound, chip: Chip, schedule: Schedule) -> Compiled:
    """The kernels that compute `bound` on `chip`. Raises `BadInput` if even the smallest would not fit."""
    layout = RowLayout.of(bound)
    values = lower(bound, layout, schedule)
    inputs = [v.home for v in values if v.op == "load"] + [v.weights for v in values if v.weights]
    tensors = {*inputs, *(value.output for value in values if value.output)}
    taken = sum(_l1_bytes(home, chip, schedule) for home in tensors)
    target = Target(chip, schedule, int(chip.l1_free) - taken, bound.file)
    values, fused = fuse(values, target)
    _give_scratch_homes(values, layout)
    plans = list(_plans(values, fused, target, layout.tile_rows))
    launches = [
        row_launch(plan, layout, bound.file)
        if isinstance(plan, Plan)
        else matmul_launch(plan, layout, bound.file)
        for plan in plans
    ]
    used = replace(
        schedule,
        block=min((plan.block for plan in plans), default=target.block),
        depth=min((plan.depth for plan in plans), default=target.depth),
        k_block=target.k_block,
    )
    notes = [
        f"launch {number}, {launch.name}: {note}"
        for number, (plan, launch) in enumerate(zip(plans, launches, strict=True), 1)
        for note in _notes(plan, launch)
    ]
    shapes = {name: tensor.shape for name, tensor in bound.outputs.items()}
    return Compiled(launches, used, notes, tuple(dict.fromkeys(inputs)), shapes)


def _l1_bytes(home: Home, chip: Chip, schedule: Schedule) -> int:
    """What the tensor takes on the core that holds most of it."""
    if home.memory == "dram":
        return 0
    tensor = home.declare(tt.Program(schedule.grid))
    tiles = math.prod(tensor.shard) if tensor.shard else ceil_div(tensor.tiles, math.prod(chip.grid))
    return tiles * home.format.tile_bytes


def _give_scratch_homes(values: list[Value], layout: RowLayout) -> None:
    for number, value in enumerate(values):
        if value.op != "load":
            shape = layout.shape(value.length, 1 if value.invariant else None)
            value.home = Home(f"_{value.name}.{number}", value.format, shape)


def _plans(values: list[Value], fused: Fused, target: Target, rows: int) -> Iterator[Plan | MatmulPlan]:
    """What is the same for all rows comes first. A matmul or a change of Dst's width starts a launch."""
    packed = sorted((v for v in values if v.op != "load" and v not in fused), key=lambda v: not v.invariant)
    passes = {v: pass_for(v, fused, target.schedule.approx) for v in packed if v.op != "matmul"}
    last_reader = {view.value: v for v in packed for view in (passes[v].views if v in passes else v.args)}
    for _, group in groupby(packed, key=lambda v: (v.invariant, v.format) if v in passes else v):
        members = list(group)
        if members[0] in passes:
            yield from plan_launches([passes[v] for v in members], last_reader, target, rows)
        else:
            yield plan_matmul(members[0], target, rows)


def _notes(plan: Plan | MatmulPlan, launch: tt.Program) -> Iterator[str]:
    target = plan.target
    if (plan.block, plan.depth) != (target.block, target.depth):
        wanted = f"block {target.block} and depth {target.depth}"
        yield f"{wanted} do not fit in L1, so it uses block {plan.block} and depth {plan.depth}"
    if launch.settings.full_sync and not target.schedule.full_sync:
        yield "half of Dst is too small for it, so it uses full sync"
    yield from plan.notes()
