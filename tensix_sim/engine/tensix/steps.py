"""Instructions as the threads execute them."""

from collections.abc import Callable
from enum import Enum
from itertools import pairwise
from typing import Any

from tensix_sim.engine.clock import Pace
from tensix_sim.engine.tensix.costs import Costs, Price
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.live import Live
from tensix_sim.machine.stream import Stream


class Values(Enum):
    IGNORED = "only semaphores use memory"
    MOVED = "transfers move bytes, and a pack marks its page as not computed"
    COMPUTED = "the units work them out"


_ARITHMETIC = (ins.Unpack, ins.Fpu, ins.Sfpu, ins.Release)
_IDLE: dict[Values, tuple[type[ins.Instr], ...]] = {
    Values.IGNORED: (*_ARITHMETIC, ins.StoreTile),
    Values.MOVED: _ARITHMETIC,
    Values.COMPUTED: (),
}
# A transfer is among these because its packets move the bytes, each at its own time.
_LEAVE_MEMORY_ALONE = (
    *(ins.BufferOp, ins.TakePointer, ins.MovePointer, ins.Acquire, ins.Commit, ins.DstWait, ins.Release),
    *(ins.MakeAddress, ins.Transfer, ins.SemaphoreInc, ins.Barrier, ins.Zone),
    *(ins.Startup, ins.SetFormats, ins.Init, ins.PackMode, ins.Fpu, ins.Sfpu),
)


class TimedStep:
    """An instruction with what can be worked out before the run. Python is fastest with one class for all."""

    def __init__(self, instr: ins.Instr, price: Price, in_turn: bool, acts: bool) -> None:
        self.kind, self.index, self.price, self.cycles = type(instr), instr.index, price, price.cycles
        self.instr: Any = instr
        self.uses_unit = price.unit != "risc"
        self.in_turn = in_turn  # it waits for SimPy's clock to reach its thread's time
        self.apply: Callable[[Any], Any] | None = instr.apply if acts else None  # its effect, in this run
        self.cb = 0
        self.pages = 1  # of a buffer, of Src or of Dst; 0 if a variable decides
        self.handover = 0  # when the next thread may have them, from the end of this step
        self.accumulating: TimedStep | None = None  # a pack, as it is while the packer adds to what L1 holds
        self.linked = False  # a multicast that keeps its path for the next transfer


class TimedListing:
    """A step for each instruction of a listing. Cores that share a listing share these too."""

    def __init__(self, stream: Stream, thread: int, costs: Costs, pace: Pace, values: Values) -> None:
        self._listing, self._thread, self._costs = stream.instructions, thread, costs
        self._pace, self._values = pace, values
        self.steps: list[TimedStep] = []
        self.catch_up()
        if not isinstance(stream, Live):
            self._link_multicasts()

    def catch_up(self) -> None:
        """A live thread's listing grows as it runs."""
        self.steps.extend([self._step(instr) for instr in self._listing[len(self.steps) :]])

    def _step(self, instr: ins.Instr) -> TimedStep:
        costs, kind, price = self._costs, type(instr), self._costs.price(instr, self._thread)
        acts = kind.apply is not ins.Instr.apply and kind not in _IDLE[self._values]
        uses_memory = not isinstance(instr, _LEAVE_MEMORY_ALONE) and (
            self._values is Values.COMPUTED or kind not in (ins.Unpack, ins.Pack)
        )
        in_turn = self._pace is Pace.LOCK_STEP or (self._pace is Pace.MEMORY_IN_ORDER and uses_memory)
        step = TimedStep(instr, price, in_turn, acts)
        if isinstance(instr, ins.BufferOp):
            step.cb, step.pages = instr.cb.number, 0 if instr.pages.terms else instr.pages.offset
            if self._thread == ins.PACK and kind is ins.Push:
                step.handover = costs.pack_drain  # its last tile is still on its way
        elif isinstance(instr, ins.Pack):
            step.accumulating = TimedStep(instr, price, in_turn, acts)
            step.accumulating.cycles += costs.accumulating_pack
        elif isinstance(instr, ins.Unpack):
            step.pages, step.handover = instr.operation.src_banks, -costs.head_start(instr)
        elif isinstance(instr, ins.Fpu):
            # A block's last product needs only one of the two banks, so the other goes back early.
            step.pages, step.handover = instr.operation.src_banks, -(step.cycles // instr.operation.tiles)
        elif isinstance(instr, ins.Write):
            step.linked = instr.linked
        return step

    def _link_multicasts(self) -> None:
        """Real kernels link a multicast to the flag that follows it. A Python kernel need not say so."""
        writes = [step for step in self.steps if step.kind is ins.Write]
        for data, flag in pairwise(writes):
            if flag.instr.flag and not data.instr.flag and _way(data.instr) == _way(flag.instr):
                data.linked = True


def _way(write: ins.Write) -> tuple[object, ...]:
    remote = write.remote
    corners = (remote.x0, remote.y0, remote.x1, remote.y1) if isinstance(remote, ins.CoreRange) else remote
    return corners, write.noc, write.loopback
