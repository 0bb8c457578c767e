"""From a bound program to its launches."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from tensix_sim import metal as tt
from tensix_sim.chip import Chip
from tensix_sim.compiler.catalog import FOR_OWN_LAUNCH, FOR_PASSES
from tensix_sim.compiler.fusion import Fused, fuse
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.layout import Array, Home, RowLayout
from tensix_sim.compiler.lowering import lower
from tensix_sim.compiler.passes import pass_for
from tensix_sim.compiler.schedule import Schedule, Target
from tensix_sim.compiler.stage import Choice, Stage, Work, choose
from tensix_sim.isa import Bound
from tensix_sim.isa.indices import require_indices
from tensix_sim.numerics import ceil_div


@dataclass(frozen=True)
class Compiled:
    """Launches to run in order. `schedule` has the sizes really used, and `notes` remark on the plan.

    `chosen` is the name of each launch's schedule.
    """

    launches: list[tt.Program]
    schedule: Schedule
    notes: list[str]
    _inputs: tuple[Home, ...]
    _bound: Bound
    chosen: tuple[str, ...] = ()

    def stage_inputs(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The launches' input tensors, from arrays in their declared shapes. Only the layout changes."""
        require_indices(self._bound, inputs)
        return {home.name: home.staged(inputs[home.origin]) for home in self._inputs if home.origin}

    def collect_outputs(self, outputs: Mapping[str, Array]) -> dict[str, Array]:
        """The launches' output tensors in their declared shapes."""
        return {name: outputs[name].reshape(tensor.shape) for name, tensor in self._bound.outputs.items()}


def compile_program(bound: Bound, chip: Chip, schedule: Schedule) -> Compiled:
    """The kernels that compute `bound` on `chip`. Raises `BadInput` if even the smallest would not fit."""
    layout = RowLayout.of(bound)
    values = lower(bound, layout, schedule)
    inputs = [v.home for v in values if v.op == "load"] + [home for v in values for home in v.matrices]
    inputs = [home for home in dict.fromkeys(inputs) if home.origin]
    tensors = {*inputs, *(value.output for value in values if value.output)}
    taken = sum(_l1_bytes(home, chip, schedule) for home in tensors)
    target = Target(chip, schedule, int(chip.l1_free) - taken, bound.file)
    values, fused = fuse(values, target)
    _give_scratch_homes(values, layout)
    work = _all_work(values, fused, target, layout)
    choices = list(_choices(work))
    if _keep_in_l1([choice.stage for choice in choices], values, work):
        choices = list(_choices(work))  # the same plans, with the new homes
    stages = [choice.stage for choice in choices]
    launches: list[tt.Program] = []
    notes, chosen = [], []
    for choice in choices:
        own = choice.stage.launches()
        heading = f"launch {len(launches) + 1}, {own[0].name}"
        notes += [f"{heading}: {note}" for note in _notes(choice, own[0], work)]
        launches += own
        chosen += [choice.name] * len(own)
    used = replace(
        schedule,
        block=min((stage.block for stage in stages), default=target.block),
        depth=min((stage.depth for stage in stages), default=target.depth),
        k_block=target.k_block,
    )
    return Compiled(launches, used, notes, tuple(inputs), bound, tuple(chosen))


def _l1_bytes(home: Home, chip: Chip, schedule: Schedule) -> int:
    """What the tensor takes on the core that holds most of it."""
    if home.in_dram:
        return 0
    tensor = home.declare(tt.Program(schedule.grid))
    tiles = math.prod(tensor.shard) if tensor.shard else ceil_div(tensor.tiles, math.prod(chip.grid))
    return tiles * home.format.tile_bytes


def _give_scratch_homes(values: list[Value], layout: RowLayout) -> None:
    for number, value in enumerate(values):
        if value.op != "load":
            shape = layout.shape(value.length, 1 if value.invariant else None)
            value.home = Home(f"_{value.name}.{number}", value.format, shape)


def _all_work(values: list[Value], fused: Fused, target: Target, layout: RowLayout) -> Work:
    """What is the same for all rows comes first."""
    packed = sorted((v for v in values if v.op != "load" and v not in fused), key=lambda v: not v.invariant)
    passes = {v: pass_for(v, fused, target.schedule.approx) for v in packed if not v.own_launch}
    readers: dict[Value, set[Value]] = defaultdict(set)
    for value in packed:
        for view in passes[value].views if value in passes else value.args:
            readers[view.value].add(value)
    return Work(packed, passes, readers, target, layout)


def _choices(work: Work) -> Iterator[Choice]:
    while work.pending:
        choice = choose(FOR_OWN_LAUNCH[work.next.op] if work.next.own_launch else FOR_PASSES, work)
        yield choice
        done = set(choice.stage.values)
        work = replace(work, pending=[value for value in work.pending if value not in done])


def _intermediates(stage: Stage, work: Work) -> list[tuple[str, Home]]:
    """What a stage leaves for later ones, by its name in the program: registers, and scratch tensors."""
    spilled = work.read_outside(stage.values)
    registers = [(value.name, value.home) for value in stage.values if value in spilled]
    stored = [value.output for value in stage.values if value.output and not value.output.is_output]
    return registers + [(home.name, home) for home in stored if home.name not in work.target.schedule.memory]


def _keep_in_l1(stages: list[Stage], values: list[Value], work: Work) -> bool:
    """Moves intermediates to L1 while they fit in what every launch leaves free. True if any do."""
    target, names = work.target, set()
    spare = target.l1_bytes - max((stage.bytes for stage in stages), default=0)
    for _, home in (pair for stage in stages for pair in _intermediates(stage, work)):
        size = ceil_div(home.tile_rows * home.tile_columns, target.cores) * home.format.tile_bytes
        if size <= spare:
            names.add(home.name)
            spare -= size

    def moved(home: Home) -> Home:
        return replace(home, memory="l1") if home.name in names else home

    for value in values:
        value.home, value.matrices = moved(value.home), tuple(map(moved, value.matrices))
        value.output = value.output and moved(value.output)
    return bool(names)


def _notes(choice: Choice, launch: tt.Program, work: Work) -> Iterator[str]:
    stage, target = choice.stage, work.target
    yield from choice.notes()
    if (stage.block, stage.depth) != (target.block, target.depth):
        wanted = f"block {target.block} and depth {target.depth}"
        yield f"{wanted} do not fit in L1, so it uses block {stage.block} and depth {stage.depth}"
    if launch.settings.full_sync and not target.schedule.full_sync:
        yield "half of Dst is too small for it, so it uses full sync"
    for memory in ("l1", "dram"):
        if left := [name for name, home in _intermediates(stage, work) if home.memory == memory]:
            yield f"it leaves {', '.join(dict.fromkeys(left))} in {memory.upper()} for a later launch"
