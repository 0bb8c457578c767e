"""Instructions as the threads execute them."""

from dataclasses import dataclass, replace
from typing import Any

from tensix_sim.engine.tensix.costs import Costs, Price
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.stream import Stream


@dataclass(slots=True)
class Step:
    """An instruction with what can be worked out before the run. Python is fastest with one class for all."""

    kind: type[ins.Instr]
    instr: Any
    index: int
    price: Price
    cycles: int
    cb: int = 0
    pages: int = 1  # of a buffer, of Src or of Dst; 0 if a variable decides
    handover: int = 0  # when the next thread may have them, from the end of this step
    accumulating: "Step | None" = None  # a pack, as it is while the packer adds to what L1 holds


def steps_of(stream: Stream, thread: int, costs: Costs) -> list[Step]:
    return [_step(instr, thread, costs) for instr in stream.instructions]


def _step(instr: ins.Instr, thread: int, costs: Costs) -> Step:
    price = costs.price(instr, thread)
    step = Step(type(instr), instr, instr.index, price, price.cycles)
    if isinstance(instr, ins.BufferOp):
        step.cb, step.pages = instr.cb.number, 0 if instr.pages.terms else instr.pages.offset
        if thread == ins.PACK and isinstance(instr, ins.Push):
            step.handover = costs.pack_drain  # its last tile is still on its way
    elif isinstance(instr, ins.Pack):
        step.cb = instr.cb.number
        step.accumulating = replace(step, cycles=step.cycles + costs.accumulating_pack)
    elif isinstance(instr, ins.Unpack):
        step.pages, step.handover = instr.operation.src_banks, -costs.head_start(instr)
    elif isinstance(instr, ins.Fpu):
        # A block's last product needs only one of the two banks, so the other goes back early.
        step.pages = instr.operation.src_banks
        step.handover = -(step.cycles // (instr.operation.rows * instr.operation.cols))
    return step
