"""The tiles in one core's Src banks and Dst slots, and what each unit does to them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.memory import GARBAGE_BYTE
from tensix_sim.machine.values import operations as ops
from tensix_sim.machine.values import row_major
from tensix_sim.machine.values.handles import UNCOMPUTED_BYTE, Tile, TileOperation
from tensix_sim.machine.values.vector_code import Registers
from tensix_sim.numerics import ARCHITECTURES, ROUTINES, TILE, Format, FpuMode, SfpuLibrary, SfpuMode
from tensix_sim.numerics.vector_code import VectorCode

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState
    from tensix_sim.machine.values.launches import LaunchValues

_ZERO = Tile(np.zeros((1, TILE, TILE), np.float32), 0, None)
_GARBAGE = Tile(
    numerics.from_bytes(np.full(Format.BF16.tile_bytes, GARBAGE_BYTE, np.uint8), Format.BF16), 0, None
)

FpuStep = Callable[[Any, list[Tile], list[Tile], int], None]
"""It takes its operation, the tiles in SrcA and SrcB, and the Dst slot."""
_BF16 = Format.BF16
_REGISTERS = {"src_a": "SrcA", "src_b": "SrcB"}


def _scalar(word: int, is_raw: bool) -> float:
    return float(np.uint32(word % 2**32).view(np.float32) if is_raw else word)


class DataPath:
    """Each method that makes a tile returns it, so that a trace can show it."""

    def __init__(self, values: LaunchValues, here: tuple[int, int]) -> None:
        launch = values.launch
        self._values, self._settings, self._defer = values, launch.settings, values.evaluator.defer
        self._operations: dict[tuple[Any, ...], TileOperation] = {}
        self._mode = FpuMode(launch.chip.arch, launch.settings.fp32_dest, launch.settings.fidelity)
        self.l1 = values.memory.l1(*here)
        self._src: deque[tuple[list[Tile], list[Tile]]] = deque()
        self._slots = launch.dst_slots
        self._dst: list[Tile | None] = [None] * (launch.dst_slots * launch.dst_sections)
        self._computed = [False] * len(self._dst)  # by arithmetic, so not indices
        self._masks: set[int] = set()  # the addresses of tiles that the kernel made to mask padding
        self._registers = Registers(self._defer, self._operation, _ZERO)
        self._wide_src = launch.settings.fp32_dest  # as the unpacker last had it
        self._width_is_fixed = (
            ARCHITECTURES[launch.chip.arch].src_width_set_at_startup
            and launch.settings.sfpu_library is SfpuLibrary.TTNN_063
        )

    def _operation(
        self, kind: Callable[..., TileOperation], instr: ins.Instr, *settings: Any
    ) -> TileOperation:
        key = (kind, id(instr), *settings)
        operation = self._operations.get(key)
        if operation is None:
            operation = self._operations[key] = self._values.operation(kind, instr, settings)
        return operation

    # Any RISC-V core

    def load(self, instr: ins.Load, address: int) -> int:
        raw = self.l1.read(address, instr.size)
        if not self._values.evaluator.computes and bytes([UNCOMPUTED_BYTE]) * min(instr.size, 2) in raw:
            self._values.on_uncomputed(instr)
        return int.from_bytes(raw, "little", signed=instr.signed)

    def store_tile(self, instr: ins.StoreTile, address: int) -> Tile:
        values = np.frombuffer(instr.values, np.float32).reshape(1, TILE, TILE)
        if instr.call == "generate_padding_mask":
            self._masks.add(address)
        elif instr.call.startswith("generate_"):
            self._values.hazards.check_scalar(instr.site, instr.call, values[0, 0, 0])
        tile = Tile(numerics.host_encode(values, instr.format), 0, instr.format)
        self.l1.store(address, tile)
        return tile

    # The unpacker

    def unpack(self, instr: ins.Unpack, thread: ThreadState) -> None:
        if self._width_is_fixed:
            self._wide_src = self._settings.fp32_dest and Format.FP32 in (thread.startup_formats or ())
        a, b = instr.src_a, instr.src_b
        for_a, for_b = _REGISTERS
        if instr.operation.name == "sum" and instr.crosses(
            self._values.launch, (thread.format(for_a), thread.format(for_b))
        ):
            for_a, for_b = for_b, for_a
        tiles_a = self._unpacked(instr, a, for_a, thread) if a else []
        tiles_b = self._unpacked(instr, b, for_b, thread) if b else []
        self._src.append((tiles_a, tiles_b))

    def _unpacked(
        self, instr: ins.Unpack, operand: ins.Operand, register: str, thread: ThreadState
    ) -> list[Tile]:
        fmt, rows = thread.format(register), operand.rows
        if fmt is None or (fmt.is_block if rows else thread.pack_modes and thread.pack_mode("tilize")):
            return [_GARBAGE] * len(operand.offsets)
        cb, first, tiles = operand.cb, thread.unpacked_page(operand), []
        if rows:
            address, (starts, _) = cb.address + first * cb.page_bytes, rows.in_bytes(fmt, thread.variables)
            tiles.append(row_major.read_tile(self.l1, self._values.evaluator, address, starts, fmt))
        else:
            for offset in operand.offsets:
                tiles.append(self.l1.load(cb.address + (first + offset) * cb.page_bytes, fmt))
        if fmt is _BF16 or (fmt is Format.FP32 and instr.operation.direct and self._settings.fp32_dest):
            return tiles
        wide = self._settings.fp32_dest if instr.operation.name == "matmul" else self._wide_src
        may_be_indices = fmt is Format.FP32 and instr.call == "copy_tile" and not tiles[0].computed
        operation = self._operation(ops.Unpack, instr, fmt, wide, may_be_indices, _REGISTERS[register])
        if fmt is Format.FP32:
            return [self._defer(operation, tile) for tile in tiles]
        for tile in tiles:
            tile.unpacked = tile.unpacked or self._defer(operation, tile)
        return [tile.unpacked or tile for tile in tiles]

    # The math thread

    def fpu(self, instr: ins.Fpu, thread: ThreadState) -> Tile | None:
        init = thread.inits.get("fpu")
        key = (instr.index, id(init))
        step, operation = thread.decoded.get(key) or thread.decoded.setdefault(
            key, self._fpu_step(instr, init, thread)
        )
        slot = (thread.dst_base + instr.dst.at(thread.variables)) % len(self._dst)
        a, b = self._src.popleft()
        self._computed[slot] = True
        step(operation, a, b, slot)
        return self._dst[slot]

    def _fpu_step(self, instr: ins.Fpu, init: ins.Init | None, thread: ThreadState) -> tuple[FpuStep, Any]:
        """What the instruction does under the init that is in force."""
        operation, mode = instr.operation, replace(self._mode, fp16_dest=self._dst_is_fp16(thread))
        name = operation.name
        if init is None or init.name != operation.init:
            return self._scramble, None
        if name == "matmul":
            return self._multiply, self._operation(
                ops.Matmul, instr, operation.transpose or init.transpose, mode
            )
        if operation.only_moves:
            return self._move_step(instr, init)
        if name in ("sum", "max"):
            assert instr.unpack.src_b
            cb = instr.unpack.src_b.cb
            masks = any(0 <= address - cb.address < cb.size for address in self._masks)
            how = cb.format, mode, operation.multiplies_rows(self._settings), masks
            return self._build_on, self._operation(ops.Reduce, instr, name, operation.dim, *how)
        binary = self._operation(ops.Elementwise, instr, name, operation.dim, mode, operation.row)
        if operation.reuse:
            return self._reuse, (binary, instr)
        return self._build_on if name == "mul" or init.accumulate else self._overwrite, binary

    def _dst_is_fp16(self, thread: ThreadState) -> bool:
        return not self._settings.fp32_dest and thread.format("src_a") is Format.FP16

    def _move_step(self, instr: ins.Fpu, init: ins.Init) -> tuple[FpuStep, Any]:
        operation, source = instr.operation, instr.unpack.src_a or instr.unpack.src_b
        transposes = operation.name == "transpose"
        swaps = (transposes and not operation.keeps_faces) or init.transpose, transposes or init.within_faces
        if source is None:  # from Dst, by way of SrcB
            return self._move_in_dst, (self._operation(ops.Copy, instr, *swaps, False), instr)
        # Integers have a way of their own past the adder, which keeps their bits.
        as_floats = not (operation.direct or source.cb.format.is_integer)
        adds = as_floats and (operation.dim != "row" if operation.dim else self._mode.fp32_dest)
        changes = any(swaps) or adds or operation.dim
        return self._copy, changes and self._operation(ops.Copy, instr, *swaps, adds, operation.dim)

    def _move_in_dst(
        self, step: tuple[TileOperation, ins.Fpu], a: list[Tile], b: list[Tile], slot: int
    ) -> None:
        operation, instr = step
        self._dst[slot] = self._defer(operation, self._from_dst(instr, slot))

    def _from_dst(self, instr: ins.Fpu, slot: int) -> Tile:
        """A slot on its way back through Src, which cuts it short unless it goes in two halves."""
        old = self._dst[slot] or _ZERO
        if self._mode.fp32_dest and not instr.operation.direct:
            return self._defer(
                self._operation(ops.Unpack, instr, Format.FP32, self._wide_src, False, "Src"), old
            )
        return old

    def _scramble(self, _: None, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = _GARBAGE

    def _copy(self, change: TileOperation | None, a: list[Tile], b: list[Tile], slot: int) -> None:
        (tile,) = a or b
        self._dst[slot] = self._defer(change, tile) if change else tile
        self._computed[slot] = tile.computed

    def _overwrite(self, operation: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = self._defer(operation, a[0], b[0])

    def _build_on(self, operation: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        old = self._dst[slot]
        self._dst[slot] = (
            self._defer(operation, a[0], b[0], old) if old else self._defer(operation, a[0], b[0])
        )

    def _multiply(self, product: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        for left in b:
            for right in a:
                self._build_on(product, [left], [right], slot)
                self._computed[slot] = True
                slot = (slot + 1) % len(self._dst)

    def _reuse(self, step: tuple[TileOperation, ins.Fpu], a: list[Tile], b: list[Tile], slot: int) -> None:
        operation, old = step[0], self._from_dst(step[1], slot)
        self._dst[slot] = self._defer(operation, a[0] if a else old, b[0] if b else old)

    def sfpu(self, instr: ins.Sfpu, thread: ThreadState) -> Tile | None:
        if instr.code:
            return self._traced(instr, instr.code, thread)
        dst, base, variables = self._dst, thread.dst_base, thread.variables
        slot = (base + instr.dst.at(variables)) % len(dst)
        operands, computed = [], False
        for operand in instr.operands:
            source = (base + operand.at(variables)) % len(dst)
            operands.append(dst[source] or _ZERO)
            computed |= self._computed[source]
        routine = ROUTINES[instr.routine]
        self._computed[slot] = computed if routine.indices == "keeps" else routine.indices == "loses"
        operands = operands or [_ZERO]
        if instr.faces != "all":
            operands.append(dst[slot] or _ZERO)
        params = instr.params and tuple(
            _scalar(p.at(variables), place in instr.raw) if isinstance(p, Expr) else p
            for place, p in enumerate(instr.params)
        )
        init = thread.inits.get("sfpu")
        ready = (init and init.name == instr.init) or not instr.has_constants
        for output in range(routine.inputs if routine.block else 1):
            key = (instr.index, (*params, output) if routine.block else params)
            operation = thread.decoded.get(key) or self._sfpu_operation(instr, key, thread)
            dst[(slot + output) % len(dst)] = self._defer(operation, *operands) if ready else _GARBAGE
        return dst[slot]

    def _traced(self, instr: ins.Sfpu, code: VectorCode, thread: ThreadState) -> Tile | None:
        dst, base, variables = self._dst, thread.dst_base, thread.variables
        slots = [(base + slot.at(variables)) % len(dst) for slot in instr.operands + instr.written]
        places = zip(code.slots_read + code.slots_written, slots, strict=True)
        made = self._registers.run(instr, {place: dst[slot] or _ZERO for place, slot in places})
        computed = code.does_arithmetic or any(self._computed[slot] for slot in slots[: len(instr.operands)])
        for slot, tile in zip(slots[len(instr.operands) :], made, strict=True):
            dst[slot], self._computed[slot] = tile, computed
        return made[0] if made else None

    def _sfpu_operation(self, instr: ins.Sfpu, key: tuple[int, Any], thread: ThreadState) -> TileOperation:
        settings, params = self._settings, key[1]
        approx = settings.approx if instr.approx is None else bool(instr.approx)
        forms = approx, instr.legacy, instr.rounds, self._dst_is_fp16(thread)
        mode = SfpuMode(self._mode.arch, settings.fp32_dest, settings.sfpu_library, *forms)
        # -0.0 equals 0.0, so the text of the constants tells the two operations apart.
        operation = self._values.operation(
            ops.Sfpu, instr, (instr.routine, params, instr.faces, mode), repr(params)
        )
        thread.decoded[key] = operation
        return operation

    # The packer

    def pack(self, instr: ins.Pack, thread: ThreadState) -> Tile:
        cb, slot = instr.cb, (thread.dst_base + instr.dst.at(thread.variables)) % len(self._dst)
        address = cb.address + (thread.write_page[cb.number] + instr.offset(thread)) * cb.page_bytes
        if instr.rows:
            return self._pack_rows(instr, instr.rows, thread, slot, address)
        computed = self._computed[slot]
        convert = thread.decoded.get((instr.index, computed)) or self._conversion(instr, thread, computed)
        tile = self._defer(convert, self._dst[slot] or _ZERO)
        if thread.accumulating and (fmt := convert.format):
            add = self._operation(ops.AccumulateInL1, instr, fmt)
            tile = self._defer(add, self.l1.load(address, fmt), tile)
        tile.computed = computed
        self.l1.store(address, tile)
        return tile

    def _pack_rows(
        self, instr: ins.Pack, rows: ins.Rows, thread: ThreadState, slot: int, address: int
    ) -> Tile:
        convert = thread.decoded.get((instr.index, True)) or self._conversion(instr, thread, True)
        slots = [(slot + offset) % len(self._dst) for offset in range(rows.tiles)]
        tiles = [self._defer(convert, self._dst[each] or _ZERO) for each in slots]
        if (fmt := convert.format) and not fmt.is_block:
            starts, size = rows.in_bytes(fmt, thread.variables)
            row_major.write_rows(self.l1, self._values.evaluator, address, starts, size, tiles)
        return tiles[0]

    def _conversion(self, instr: ins.Pack, thread: ThreadState, computed: bool) -> TileOperation:
        settings, modes = self._settings, map(thread.pack_mode, ("mask", "relu"))
        conversion = (
            thread.format("pack") or instr.cb.format,
            settings.fp32_dest,
            settings.bfp8_pack_precise,
        )
        operation = self._operation(ops.Pack, instr, *conversion, *modes, not computed)
        thread.decoded[instr.index, computed] = operation
        return operation

    def clear_section(self, base: int) -> None:
        self._dst[base : base + self._slots] = [None] * self._slots
        self._computed[base : base + self._slots] = [False] * self._slots
