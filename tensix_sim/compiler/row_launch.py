"""Turns a plan of passes into a program."""

from collections.abc import Hashable
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.compute import Compute
from tensix_sim.compiler.exchanges import Channel
from tensix_sim.compiler.feeds import Signals
from tensix_sim.compiler.graph import Value
from tensix_sim.compiler.kernel import Kernel
from tensix_sim.compiler.layout import RowLayout
from tensix_sim.compiler.movement import Reader, Writer
from tensix_sim.compiler.plan import Buffer, Plan, declare_buffers
from tensix_sim.compiler.schedule import working_format


def row_launch(plan: Plan, layout: RowLayout) -> tt.Program:
    """The launch whose kernels run the plan's passes on every row."""
    fmt, file, placement = working_format(plan.passes[0].value.precision), plan.target.file, plan.placement
    program = plan.target.new_launch(plan.name, fmt, max(each.slots for each in plan.passes))
    slots = plan.target.dst_slots(fmt, program.settings.full_sync)
    made = {*(each.value for each in plan.passes), *placement.received}
    homes = [view.value.home for each in plan.passes for view in each.views if view.value not in made]
    homes += [sink.home for sinks in plan.sinks.values() for sink in sinks]
    tensors = {home: home.declare(program) for home in homes}
    cb = dict(zip(plan.buffers, declare_buffers(program, plan.buffers), strict=True))
    channels = _channels(plan, program, cb)

    def record(kernel: type[Kernel], core: tt.Core) -> None:
        if share := placement.shares.get((core.x, core.y)):
            with tt.source(file, plan.passes[0].value.line):
                kernel(plan, layout, file, cb, tensors, channels, slots, share).record()

    def extent(core: tt.Core) -> Hashable:
        share = placement.shares.get((core.x, core.y))
        return share and (len(share.rows), share.rank)

    program.reader(partial(record, Reader))
    program.compute(partial(record, Compute), group=extent)
    program.writer(partial(record, Writer))
    return program


def _channels(plan: Plan, program: tt.Program, cb: dict[Buffer, tt.CircularBuffer]) -> dict[Value, Channel]:
    """Broadcasts take turns in one kernel, so they share their semaphores."""
    placement, channels = plan.placement, dict[Value, Channel]()
    if not plan.sent:
        return channels
    one, shared = program.semaphore("one", 1), Signals.of(program, "broadcast")
    for number, (twin, sent) in enumerate(plan.sent.items(), 1):
        landing = next(held.buffer for held in plan.held.values() if held.value is twin)
        cuts = placement.cuts[placement.received[twin]], placement.cuts[twin]
        is_broadcast = placement.is_broadcast(twin)
        signals = shared if is_broadcast else Signals.of(program, f"gather{number}")
        channels[twin] = Channel(cb[sent], cb[landing], *cuts, is_broadcast, signals, one)
    return channels
