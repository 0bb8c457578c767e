"""Turns a plan into a program."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.compute import Compute
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.kernel import Kernel
from tensix_sim.compiler.layout import RowLayout
from tensix_sim.compiler.movement import Reader, Writer
from tensix_sim.compiler.plan import Plan, declare_buffers, plan_launch
from tensix_sim.compiler.schedule import working_format
from tensix_sim.compiler.stage import Stage, Work


@dataclass(frozen=True)
class _RowStage:
    plan: Plan
    layout: RowLayout
    reason: str

    @property
    def values(self) -> list[Value]:
        return [each.value for each in self.plan.passes]

    @property
    def bytes(self) -> int:
        return self.plan.bytes

    @property
    def block(self) -> int:
        return self.plan.block

    @property
    def depth(self) -> int:
        return self.plan.depth

    def notes(self) -> Iterator[str]:
        return self.plan.notes()

    def launches(self) -> list[tt.Program]:
        return [_row_launch(self.plan, self.layout, self.plan.target.file)]


def by_rows(work: Work) -> Stage:
    return _RowStage(plan_launch(work), work.layout, "each core takes whole rows of tiles")


def _row_launch(plan: Plan, layout: RowLayout, file: str) -> tt.Program:
    """The launch whose kernels run the plan's passes on every row."""
    fmt = working_format(plan.passes[0].value.precision)
    program = plan.target.new_launch(plan.name, fmt, max(each.slots for each in plan.passes))
    slots = plan.target.dst_slots(fmt, program.settings.full_sync)
    cb = dict(zip(plan.buffers, declare_buffers(program, plan.buffers), strict=True))
    computed = {each.value for each in plan.passes}
    homes = [view.value.home for each in plan.passes for view in each.views if view.value not in computed]
    homes += [sink.home for sinks in plan.sinks.values() for sink in sinks]
    tensors = {home: home.declare(program) for home in homes}
    shares = plan.shares()

    def record(kernel: type[Kernel], core: tt.Core) -> None:
        if core.index < len(shares):
            with tt.source(file, plan.passes[0].value.line):
                kernel(plan, layout, file, cb, tensors, slots, shares[core.index]).record()

    def extent(core: tt.Core) -> Hashable:
        return core.index < len(shares) and (len(shares[core.index].rows), shares[core.index].columns)

    program.reader(partial(record, Reader))
    program.compute(partial(record, Compute), group=extent)
    program.writer(partial(record, Writer))
    return program
