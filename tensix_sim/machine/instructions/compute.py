"""The work of the unpacker, the FPU, the SFPU and the packer, and the handshake on Dst."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions.base import ONLY_VALUES, Instr, Tariff, Terms, Touched
from tensix_sim.machine.instructions.rows import Rows
from tensix_sim.machine.rings import SRC_BANKS, src_banks
from tensix_sim.numerics import ROUTINES, Format, SfpuLibrary, ceil_div
from tensix_sim.numerics.vector_code import VECTORS, VectorCode

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState
    from tensix_sim.machine.launch import Launch, Settings
    from tensix_sim.machine.values.handles import Tile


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
    keeps_faces: bool = False  # a transpose leaves each face in its place
    row: int = 0  # the one that a broadcast of rows spreads

    @property
    def only_moves(self) -> bool:
        return self.name in ("copy", "transpose")

    def multiplies_rows(self, settings: Settings) -> bool:
        """ttnn 0.81 sums rows by a matmul, with the scaler in SrcA and the data in SrcB."""
        return self.name == "sum" and self.dim == "row" and settings.sfpu_library is not SfpuLibrary.TTNN_063

    @property
    def tiles(self) -> int:
        return self.rows * self.cols

    @property
    def src_banks(self) -> int:
        return src_banks(self.tiles)


@dataclass(frozen=True, slots=True)
class Operand:
    """The tiles at `first + offset`, counted from the front of a buffer."""

    cb: Buffer
    first: Expr
    offsets: tuple[int, ...] = (0,)
    rows: Rows | None = None  # the tile is gathered from row-major data, which begins with page `first`


class _Flow(NamedTuple):
    """The tiles of one call: some are held in Src while the others stream past them."""

    streamed: int
    streamed_bytes: int
    held: int
    held_bytes: int


@dataclass(slots=True)
class Unpack(Instr):
    """A reduction has its data as `src_a` and its scaler as `src_b`, even if it `crosses` them."""

    operation: Operation
    src_a: Operand | None
    src_b: Operand | None

    def crosses(self, launch: Launch, latched: tuple[Format | None, Format | None]) -> bool:
        """Whether `src_a` goes to SrcB and `src_b` to SrcA, which have the formats `latched`.

        A Python kernel's row sum may have its formats in the order of either release.
        """
        operation, a, b = self.operation, self.src_a, self.src_b
        if operation.name == "sum" and operation.dim == "row" and a and b and not launch.strict:
            formats = a.cb.format, b.cb.format
            if formats[0] is not formats[1] and set(formats) == set(latched):
                return formats != latched
        return operation.multiplies_rows(launch.settings)

    def flow(self) -> _Flow:
        """A matmul block holds its shorter side, a tile in each bank, and streams the longer one past."""
        a, b = (operand.cb.tile_bytes if operand else 0 for operand in (self.src_a, self.src_b))
        rows, cols = self.operation.rows, self.operation.cols
        if cols >= rows:
            return _Flow(cols * ceil_div(rows, SRC_BANKS), a, rows, b)
        return _Flow(rows * ceil_div(cols, SRC_BANKS), b, cols, a)

    def cost(self, tariff: Tariff) -> Terms:
        flow = self.flow()
        size = flow.streamed * flow.streamed_bytes + flow.held * flow.held_bytes
        return (
            tariff.term("unpack.call"),
            tariff.term("unpack.tile", flow.streamed - 1),
            tariff.moving("unpack.bytes_per_cycle", size),
            *[tariff.term("unpack.tilize")] * (self.operation.init == "tilize_init"),
        )

    def shown(self) -> tuple[object, ...]:
        return (self.src_b, self.src_a) if self.operation.name == "matmul" else (self.src_a, self.src_b)

    def waits_for(self) -> str:
        return "src_full"

    def touched(self, thread: ThreadState) -> Touched:
        touched = {"count": self.operation.tiles}
        for operand, suffix in ((self.src_a, ""), (self.src_b, "_b")):
            if operand:
                touched["buffer" + suffix] = operand.cb.number
                touched["page" + suffix] = thread.unpacked_page(operand)
        return touched

    def apply(self, thread: ThreadState) -> None:
        if thread.data:
            thread.data.unpack(self, thread)


@dataclass(slots=True)
class Fpu(Instr):
    operation: Operation
    dst: Expr
    unpack: Unpack  # the other half of the same call

    def cost(self, tariff: Tariff) -> Terms:
        term, phases, operation = tariff.term, tariff.settings.fidelity.phases, self.operation
        match operation.name:
            case "copy" | "transpose":
                work = term("fpu.copy")
            case "add" | "sub":
                work = term("fpu.add")
            case "mul":
                work = term("fpu.mul_phase", phases)
            case "matmul":
                return term("fpu.call"), *self._matmul_cost(tariff)
            case "max" if operation.dim == "row":
                work = term("fpu.reduce_row_max")
            case _:
                work = term(f"fpu.reduce_{operation.dim}")
        return term("fpu.call"), work, term("fpu.reuse", operation.reuse is not None)

    def _matmul_cost(self, tariff: Tariff) -> Terms:
        flow, products = self.unpack.flow(), self.operation.tiles
        # With both banks held, the next pair cannot be unpacked while the FPU works. That wait is the
        # FPU's, so it takes the unpacker's rate as built: `speed.unpack` does not shorten it.
        pairs = flow.held // SRC_BANKS
        return (
            tariff.term("fpu.matmul_phase", tariff.settings.fidelity.phases * products),
            tariff.term("fpu.matmul_tile", products),
            tariff.term("fpu.refill", pairs * flow.held_bytes / tariff.chip["unpack.bytes_per_cycle"]),
        )

    def shown(self) -> tuple[object, ...]:
        return (("dst", self.dst),)

    def waits_for(self) -> str:
        return "src_empty"

    def touched(self, thread: ThreadState) -> Touched:
        return {"slot": thread.dst_base + self.dst.at(thread.variables), "count": self.operation.tiles}

    def apply(self, thread: ThreadState) -> Tile | None:
        return thread.data.fpu(self, thread) if thread.data else None


@dataclass(slots=True)
class Sfpu(Instr):
    routine: str
    init: str
    operands: tuple[Expr, ...]
    dst: Expr
    params: tuple[float | Expr, ...] = field(default=(), metadata=ONLY_VALUES)
    approx: bool | None = None  # None: as the program says
    legacy: bool = False
    rounds: bool = False
    faces: Literal["all", "row", "col"] = "all"
    has_constants: bool = True  # which its init loads, so that it gives garbage without
    named_mask: Expr | None = None  # the slot that the kernel gave for the mask, which the chip ignores
    # Traced code. `operands` and `written` are then the slots that it names, in its own order; `routine` may
    # be empty, and `init` is empty unless that init is lacking.
    code: VectorCode | None = None
    written: tuple[Expr, ...] = ()
    raw: tuple[int, ...] = ()  # the `params` that are words read from L1, and so a float's bits

    def cost(self, tariff: Tariff) -> Terms:
        if self.code:
            return (tariff.term("sfpu.instruction", self.code.cycles / VECTORS),)
        cost = ROUTINES[self.routine].cost
        constants = [param for param in self.params if not isinstance(param, Expr)]
        times = cost.of_params(constants) if cost.of_params else cost.times
        return (tariff.term(self._cost_key(tariff), times * (1 if self.faces == "all" else 0.5)),)

    def _cost_key(self, tariff: Tariff) -> str:
        """The most specific form of the routine that the chip file has a cost for."""
        settings, name = tariff.settings, ROUTINES[self.routine].cost.key
        approx = settings.approx if self.approx is None else self.approx
        forms = {
            "sfpu_legacy": self.legacy,
            "sfpu_063": settings.sfpu_library is SfpuLibrary.TTNN_063,
            "sfpu_fp32": settings.fp32_dest,
            "sfpu": True,
        }
        for form in (form for form, applies in forms.items() if applies):
            for key in [f"{form}_approx.{name}"] * approx + [f"{form}.{name}"]:
                if key in tariff.chip.parameters:
                    return key
        raise bad_input("no-cost", f"{tariff.chip.name} has no cost for the SFPU routine '{name}'")

    def shown(self) -> tuple[object, ...]:
        slots = self.operands if self.operands == (self.dst,) else (*self.operands, self.dst)
        return (*(("dst", slot) for slot in slots), *self.params)

    def touched(self, thread: ThreadState) -> Touched:
        count = len(self.operands) if ROUTINES[self.routine].block else 1
        return {"slot": thread.dst_base + self.dst.at(thread.variables), "count": count}

    def apply(self, thread: ThreadState) -> Tile | None:
        return thread.data.sfpu(self, thread) if thread.data else None


@dataclass(slots=True)
class Pack(Instr):
    dst: Expr
    cb: Buffer
    page: Expr | None  # None: the next page in order
    named_page: Expr | None = None  # the page that an in-order pack was given, which the chip ignores
    rows: Rows | None = None  # it writes the slots from `dst` on side by side, as row-major data

    @property
    def tiles(self) -> int:
        return self.rows.tiles if self.rows else 1

    def offset(self, thread: ThreadState) -> int:
        """The page that it writes, counted from the write pointer."""
        return thread.packed[self.cb.number] if self.page is None else self.page.at(thread.variables)

    def cost(self, tariff: Tariff) -> Terms:
        moving = tariff.moving("pack.bytes_per_cycle", self.cb.tile_bytes * self.tiles)
        if self.rows:
            return tariff.term("pack.call"), moving, tariff.term("pack.untilize", self.tiles)
        return tariff.term("pack.call"), moving

    def shown(self) -> tuple[object, ...]:
        return ("dst", self.dst), self.cb.name if self.page is None else (self.cb.name, self.page)

    def touched(self, thread: ThreadState) -> Touched:
        cb, slot = self.cb.number, thread.dst_base + self.dst.at(thread.variables)
        page = thread.write_page[cb] + self.offset(thread)
        return {"buffer": cb, "page": page, "count": self.tiles, "slot": slot}

    def apply(self, thread: ThreadState) -> Tile | None:
        tile = thread.data.pack(self, thread) if thread.data else None
        if self.page is None:
            thread.packed[self.cb.number] += 1
        return tile


class _DstOp(Instr):
    __slots__ = ()

    def cost(self, tariff: Tariff) -> Terms:
        return (tariff.term("risc.dst_call"),)

    def touched(self, thread: ThreadState) -> Touched:
        return {"slot": thread.dst_base, "count": thread.core.launch.dst_slots}


class Acquire(_DstOp):
    __slots__ = ()

    def waits_for(self) -> str:
        return "dst_full"


class Commit(_DstOp):
    __slots__ = ()


class DstWait(_DstOp):
    __slots__ = ()

    def waits_for(self) -> str:
        return "dst_empty"


class Release(_DstOp):
    """The packer clears the section as it gives it back."""

    __slots__ = ()

    def cost(self, tariff: Tariff) -> Terms:
        return *super().cost(tariff), tariff.term("pack.release")

    def apply(self, thread: ThreadState) -> None:
        if thread.data:
            thread.data.clear_section(thread.dst_base)
