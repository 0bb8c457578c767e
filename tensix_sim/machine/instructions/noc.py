"""Instructions that use the NoC, and the places that they name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal

from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions.base import ONLY_VALUES, Instr, Tariff, Terms, Touched
from tensix_sim.machine.tensor import Tensor

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState


@dataclass(frozen=True, slots=True)
class TensorPage:
    tensor: Tensor
    page: Expr = field(metadata=ONLY_VALUES)
    offset: Expr = field()


@dataclass(frozen=True, slots=True)
class DramBank:
    """An address in one DRAM bank."""

    bank: Expr = field(metadata=ONLY_VALUES)
    offset: Expr = field(metadata=ONLY_VALUES)


@dataclass(frozen=True, slots=True)
class CoreRange:
    """One L1 address on a rectangle of cores, corners included."""

    x0: Expr
    y0: Expr
    x1: Expr
    y1: Expr
    offset: Expr

    def cores(self, variables: list[int]) -> list[tuple[int, int]]:
        x0, x1 = sorted((self.x0.at(variables), self.x1.at(variables)))
        y0, y1 = sorted((self.y0.at(variables), self.y1.at(variables)))
        return [(x, y) for y in range(y0, y1 + 1) for x in range(x0, x1 + 1)]


Remote = TensorPage | DramBank | CoreRange


@dataclass(slots=True)
class MakeAddress(Instr):
    """Works out a NoC address, which takes the RISC-V core some cycles."""

    remote: Remote

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("noc.address" if isinstance(self.remote, CoreRange) else "noc.bank_address"),)

    def shown(self) -> tuple[object, ...]:
        return (self.remote,)


@dataclass(slots=True)
class Transfer(Instr):
    remote: Remote
    local: Expr
    size: Expr
    noc: int
    by_page: bool  # the call works out the tensor page's address itself
    trid: Expr | None = field(default=None, kw_only=True)  # the transaction id that it is counted under
    one_packet: bool = field(default=False, kw_only=True)
    vc: Expr | None = field(default=None, kw_only=True)  # the virtual channel, if the kernel chose one

    def cost(self, tariff: Tariff) -> Terms:
        call = tariff.term("noc.read_call" if isinstance(self, Read) else "noc.write_call")
        return (call, tariff.term("noc.bank_address")) if self.by_page else (call,)

    def shown(self) -> tuple[object, ...]:
        return self.remote, self.local, None if self.by_page else self.size

    def touched(self, thread: ThreadState) -> Touched:
        variables = thread.variables
        touched = thread.pages_at(self.local.at(variables), self.size.at(variables))
        if isinstance(self.remote, TensorPage):
            touched["tensor"] = thread.core.launch.tensors.index(self.remote.tensor)
            touched["tile"] = self.remote.page.at(variables)
        return touched


@dataclass(slots=True)
class Read(Transfer):
    def waits_for(self) -> str:
        return "noc_read"


@dataclass(slots=True)
class Write(Transfer):
    num_dests: Expr | None = None  # set for a multicast
    loopback: bool = False
    flag: bool = False  # the payload is a semaphore's value
    linked: bool = False  # it keeps its path for the next transfer
    posted: bool = False  # nothing acknowledges it
    value: Expr | None = None  # the word to write, in place of what is at `local`

    def waits_for(self) -> str:
        return "noc_write"

    def receivers(self, thread: ThreadState) -> list[tuple[int, int]]:
        """The cores that it reaches. A multicast leaves its sender out, unless it loops back."""
        assert isinstance(self.remote, CoreRange)
        reaches_sender = self.loopback or self.num_dests is None
        cores = self.remote.cores(thread.variables)
        return [core for core in cores if reaches_sender or core != thread.core.place]


@dataclass(slots=True)
class SemaphoreInc(Instr):
    remote: CoreRange
    amount: Expr
    noc: int
    num_dests: Expr | None = None  # set for a multicast
    posted: bool = False
    vc: Expr | None = None
    trid: ClassVar[None] = None

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("noc.write_call"),)

    def shown(self) -> tuple[object, ...]:
        return self.remote, self.amount

    def waits_for(self) -> str:
        return "noc_write"

    def receivers(self, thread: ThreadState) -> list[tuple[int, int]]:
        cores = self.remote.cores(thread.variables)
        return [core for core in cores if self.num_dests is None or core != thread.core.place]


@dataclass(slots=True)
class Barrier(Instr):
    until: Literal["reads", "writes", "flushed", "atomics", "posted"]
    noc: int
    trid: Expr | None = None  # only the transfers with this transaction id

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("noc.barrier_call"),)

    def waits_for(self) -> str:
        return "noc_read" if self.until == "reads" else "noc_write"
