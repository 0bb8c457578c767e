"""The cost of an instruction, as a sum of named chip parameters."""

from collections import Counter
from typing import NamedTuple

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import SRC_BANKS, Launch
from tensix_sim.numerics import SfpuLibrary, ceil_div

Terms = tuple[tuple[str, float], ...]
"""Cycles, by the parameter that accounts for them."""

_CONFIGURED_UNIT = {ins.UNPACK: "unpack", ins.MATH: "fpu", ins.PACK: "pack"}
_SFPU_KEYS = {"log": "ln", "log1p": "ln1p"}


class Price(NamedTuple):
    cycles: int
    unit: str  # the one that accounts for most of them
    terms: Terms


class _Flow(NamedTuple):
    """The tiles of one call: some are held in Src while the others stream past them."""

    streamed: int
    streamed_bytes: int
    held: int
    held_bytes: int


def _flow(instr: ins.Unpack) -> _Flow:
    """A matmul block holds its shorter side, a tile in each bank, and streams the longer one past them."""
    a, b = (operand.cb.page_bytes if operand else 0 for operand in (instr.src_a, instr.src_b))
    rows, cols = instr.operation.rows, instr.operation.cols
    if cols >= rows:
        return _Flow(cols * ceil_div(rows, SRC_BANKS), a, rows, b)
    return _Flow(rows * ceil_div(cols, SRC_BANKS), b, cols, a)


def unit_of(key: str) -> str:
    """The unit that a parameter belongs to: `sfpu` for `sfpu_approx.exp`."""
    return key.partition(".")[0].partition("_")[0]


class Costs:
    def __init__(self, launch: Launch) -> None:
        self._chip, self._settings = launch.chip, launch.settings
        self._prices: dict[Terms, Price] = {}
        self.accumulating_pack = self._priced((self._term("pack.accumulate"),)).cycles
        self.pack_drain = self._priced((self._term("pack.drain"),)).cycles

    def price(self, instr: ins.Instr, thread: int) -> Price:
        return self._priced(self._terms(instr, thread))

    def head_start(self, unpack: ins.Unpack) -> int:
        """How long before the end of a block's unpacking the FPU may start on it without running dry."""
        products = unpack.operation.rows * unpack.operation.cols
        shorter = min(self.price(unpack, ins.UNPACK).cycles, self._priced(self._fpu(unpack)).cycles)
        return shorter * (products - 1) // products

    def _priced(self, terms: Terms) -> Price:
        if terms not in self._prices:
            scaled = tuple((key, cycles / self._speed(unit_of(key))) for key, cycles in terms)
            units: Counter[str] = Counter()
            for key, cycles in scaled:
                units[unit_of(key)] += cycles  # type: ignore[assignment]
            unit = units.most_common(1)[0][0] if units else "risc"
            self._prices[terms] = Price(round(sum(units.values())), unit, scaled)
        return self._prices[terms]

    def _speed(self, unit: str) -> float:
        return 1.0 if unit == "risc" else float(self._chip[f"speed.{unit}"])

    def _term(self, key: str, times: float = 1) -> tuple[str, float]:
        return key, self._chip[key] * times

    def _moving(self, key: str, size: int) -> tuple[str, float]:
        return key, size / self._chip[key]

    def _terms(self, instr: ins.Instr, thread: int) -> Terms:
        term = self._term
        match instr:
            case ins.BufferOp():
                return (term("risc.buffer_call"),)
            case ins.Acquire() | ins.Commit() | ins.DstWait():
                return (term("risc.dst_call"),)
            case ins.Release():
                return term("risc.dst_call"), term("pack.release")
            case ins.Unpack():
                return self._unpack(instr)
            case ins.Fpu():
                return self._fpu(instr.unpack)
            case ins.Sfpu():
                return (term(self._sfpu_key(instr), 1 if instr.faces == "all" else 0.5),)
            case ins.Pack():
                return term("pack.call"), self._moving("pack.bytes_per_cycle", instr.cb.page_bytes)
            case ins.Transfer():
                call = term("noc.read_call" if isinstance(instr, ins.Read) else "noc.write_call")
                return (call, term("noc.bank_address")) if instr.by_page else (call,)
            case ins.MakeAddress():
                return (
                    term("noc.address" if isinstance(instr.remote, ins.CoreRange) else "noc.bank_address"),
                )
            case ins.Barrier():
                return (term("noc.barrier_call"),)
            case ins.SemaphoreInc():
                return (term("noc.write_call"),)
            case ins.SemaphoreSet() | ins.SemaphoreWait():
                return (term("risc.semaphore_call"),)
            case ins.StoreTile():
                return term("risc.store_word", instr.words), term("risc.clear_page", instr.clears)
            case ins.Init():
                return (term("sfpu.init" if instr.unit == "sfpu" else f"{_CONFIGURED_UNIT[thread]}.init"),)
            case ins.SetFormats() | ins.PackMode():
                return (term(f"{_CONFIGURED_UNIT[thread]}.reconfig"),)
            case ins.TakePointer() | ins.Zone() | ins.Startup():
                return ()  # start-up's work is its SetFormats
        raise AssertionError(f"{instr.call} has no cost")

    def _unpack(self, instr: ins.Unpack) -> Terms:
        flow = _flow(instr)
        size = flow.streamed * flow.streamed_bytes + flow.held * flow.held_bytes
        return (
            self._term("unpack.call"),
            self._term("unpack.tile", flow.streamed - 1),
            self._moving("unpack.bytes_per_cycle", size),
        )

    def _matmul(self, unpack: ins.Unpack) -> Terms:
        flow, products = _flow(unpack), unpack.operation.rows * unpack.operation.cols
        # With both banks held, the next pair cannot be unpacked while the FPU works. That wait is the
        # FPU's, so it takes the unpacker's rate as built: `speed.unpack` does not shorten it.
        pairs = flow.held // SRC_BANKS
        return (
            self._term("fpu.matmul_phase", self._settings.fidelity.phases * products),
            self._term("fpu.matmul_tile", products),
            self._term("fpu.refill", pairs * flow.held_bytes / self._chip["unpack.bytes_per_cycle"]),
        )

    def _fpu(self, unpack: ins.Unpack) -> Terms:
        term, phases, operation = self._term, self._settings.fidelity.phases, unpack.operation
        match operation.name:
            case "copy" | "transpose":
                work = term("fpu.copy")
            case "add" | "sub":
                work = term("fpu.add")
            case "mul":
                work = term("fpu.mul_phase", phases)
            case "matmul":
                return term("fpu.call"), *self._matmul(unpack)
            case "max" if operation.dim == "row":
                work = term("fpu.reduce_row_max")
            case _:
                work = term(f"fpu.reduce_{operation.dim}")
        return term("fpu.call"), work, term("fpu.reuse", operation.reuse is not None)

    def _sfpu_key(self, instr: ins.Sfpu) -> str:
        """The most specific form of the routine that the chip file has a cost for."""
        settings, name = self._settings, _SFPU_KEYS.get(instr.routine, instr.routine)
        approx = settings.approx if instr.approx is None else instr.approx
        forms = {
            "sfpu_legacy": instr.legacy,
            "sfpu_063": settings.sfpu_library is SfpuLibrary.TTNN_063,
            "sfpu_fp32": settings.fp32_dest,
            "sfpu": True,
        }
        for form in (form for form, applies in forms.items() if applies):
            for key in [f"{form}_approx.{name}"] * approx + [f"{form}.{name}"]:
                if key in self._chip.parameters:
                    return key
        raise bad_input("no-cost", f"{self._chip.name} has no cost for the SFPU routine '{name}'")
