"""What the five threads execute. The Python API records these; the checker and the engine read them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

from tensix_sim.base.diagnostics import Location
from tensix_sim.machine.expr import Expr
from tensix_sim.numerics import Format

if TYPE_CHECKING:
    from tensix_sim.machine.tensor import Tensor
    from tensix_sim.metal.buffers import CircularBuffer

THREADS = ("reader", "unpack", "math", "pack", "writer")
READER, UNPACK, MATH, PACK, WRITER = range(5)

Site = tuple[Location, ...]
"""The user's call stack, innermost line first."""


@dataclass(slots=True)
class Instr:
    call: str  # the API call that recorded it
    site: Site = field(default=(), init=False, compare=False)
    index: int = field(default=0, init=False, compare=False)  # its place in the thread's listing


# Circular buffers


@dataclass(slots=True)
class BufferOp(Instr):
    cb: CircularBuffer
    pages: Expr


class Reserve(BufferOp):
    __slots__ = ()


class Push(BufferOp):
    __slots__ = ()


class Wait(BufferOp):
    __slots__ = ()


class Pop(BufferOp):
    __slots__ = ()


@dataclass(slots=True)
class TakePointer(Instr):
    """Copies the thread's write or read pointer into variable `slot`."""

    cb: CircularBuffer
    write: bool
    slot: int


# The NoC


@dataclass(frozen=True, slots=True)
class TensorPage:
    tensor: Tensor
    page: Expr
    offset: Expr


@dataclass(frozen=True, slots=True)
class DramBank:
    """DRAM outside any tensor: it has timing but no contents."""

    bank: Expr
    offset: Expr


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


@dataclass(slots=True)
class Transfer(Instr):
    remote: Remote
    local: Expr
    size: Expr
    noc: int
    by_page: bool  # the call works out the tensor page's address itself


@dataclass(slots=True)
class Read(Transfer):
    pass


@dataclass(slots=True)
class Write(Transfer):
    num_dests: Expr | None = None  # set for a multicast
    loopback: bool = False
    flag: bool = False  # the payload is a semaphore's value


@dataclass(slots=True)
class Barrier(Instr):
    until: Literal["reads", "writes", "flushed", "atomics"]
    noc: int


@dataclass(slots=True)
class SemaphoreSet(Instr):
    address: int
    value: Expr


@dataclass(slots=True)
class SemaphoreWait(Instr):
    address: int
    value: Expr
    exact: bool


@dataclass(slots=True)
class SemaphoreInc(Instr):
    remote: CoreRange
    amount: Expr
    noc: int


@dataclass(slots=True)
class StoreTile(Instr):
    """The RISC-V core makes a tile in L1: it stores `words` words, into a page cleared first if `clears`."""

    local: Expr
    format: Format
    values: bytes  # 32 x 32 float32
    words: int
    clears: bool


# Compute: configuration


@dataclass(slots=True)
class Startup(Instr):
    repeatable: bool  # older kernels call their full inits again and again


@dataclass(slots=True)
class SetFormats(Instr):
    src_a: Format | None = None
    src_b: Format | None = None
    pack: Format | None = None


@dataclass(slots=True)
class Init(Instr):
    """Sets a unit up for the operations whose `init` is `name`."""

    unit: Literal["fpu", "sfpu"]
    name: str
    accumulate: bool = False
    transpose: bool = False
    stated: tuple[tuple[str, int], ...] = ()  # further arguments that it was given, which its calls repeat


@dataclass(slots=True)
class PackMode(Instr):
    setting: Literal["mask", "l1_acc", "relu"]
    value: Any


# Compute: work


@dataclass(frozen=True, slots=True)
class Operation:
    """What the FPU does with the tiles that the unpacker hands it."""

    name: Literal["copy", "transpose", "add", "sub", "mul", "matmul", "sum", "max"]
    init: str
    dim: Literal["row", "col", "scalar"] | None = None  # of a broadcast or a reduction
    reuse: Literal["srca", "srcb"] | None = None  # the operand that comes from Dst
    direct: bool = False  # unpacked straight to Dst
    rows: int = 1  # of a matmul block, in tiles
    cols: int = 1
    transpose: bool = False


@dataclass(frozen=True, slots=True)
class Operand:
    """The tiles at `first + offset`, counted from the front of a buffer."""

    cb: CircularBuffer
    first: Expr
    offsets: tuple[int, ...] = (0,)


@dataclass(slots=True)
class Unpack(Instr):
    operation: Operation
    src_a: Operand | None
    src_b: Operand | None


@dataclass(slots=True)
class Fpu(Instr):
    operation: Operation
    dst: Expr
    unpack: Unpack  # the other half of the same call


@dataclass(slots=True)
class Sfpu(Instr):
    routine: str
    init: str
    operands: tuple[Expr, ...]
    dst: Expr
    params: tuple[float | Expr, ...] = ()
    approx: bool | None = None  # None: as the program says
    legacy: bool = False
    rounds: bool = False
    faces: Literal["all", "row", "col"] = "all"
    has_constants: bool = True  # which its init loads, so that it gives garbage without
    named_mask: Expr | None = None  # the slot that the kernel gave for the mask, which the chip ignores


@dataclass(slots=True)
class Pack(Instr):
    dst: Expr
    cb: CircularBuffer
    page: Expr | None  # None: the next page in order
    named_page: Expr | None = None  # the page that an in-order pack was given, which the chip ignores


class Acquire(Instr):
    __slots__ = ()


class Commit(Instr):
    __slots__ = ()


class DstWait(Instr):
    __slots__ = ()


class Release(Instr):
    __slots__ = ()


@dataclass(slots=True)
class Zone(Instr):
    name: str
    begins: bool


def control_operands(item: object) -> Iterator[Expr]:
    """The operands that decide which buffers, slots and cores an instruction touches.

    Tile numbers in DRAM and the SFPU's constants are left out: they change values, not the protocol.
    """
    if isinstance(item, Expr):
        yield item
    elif isinstance(item, TensorPage):
        yield item.offset
    elif isinstance(item, Sfpu):
        yield from (*item.operands, item.dst, *control_operands(item.named_mask))
    elif isinstance(item, Instr | CoreRange | Operand):
        for operand in fields(item):
            yield from control_operands(getattr(item, operand.name))
