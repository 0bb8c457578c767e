"""The tiles in one core's Src banks and Dst slots, and what each unit does to them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.memory import GARBAGE_BYTE
from tensix_sim.machine.values import half_tiles, row_major
from tensix_sim.machine.values import operations as ops
from tensix_sim.machine.values.handles import UNCOMPUTED_BYTE, Tile, TileOperation
from tensix_sim.machine.values.vector_code import Registers
from tensix_sim.numerics import ARCHITECTURES, ROUTINES, TILE, Format, FpuMode, SfpuLibrary, SfpuMode
from tensix_sim.numerics.vector_code import VectorCode

if TYPE_CHECKING:
    from tensix_sim.machine.core import ThreadState
    from tensix_sim.machine.values.launches import LaunchValues

_ZERO: Final = Tile(np.zeros((1, TILE, TILE), np.float32), 0, None)
_GARBAGE: Final = Tile(
    numerics.from_bytes(np.full(Format.BF16.tile_bytes, GARBAGE_BYTE, np.uint8), Format.BF16), 0, None
)

FpuStep = Callable[[Any, list[Tile], list[Tile], int], None]
"""It takes its operation, the tiles in SrcA and SrcB, and the Dst slot."""
_REGISTERS = {"src_a": "SrcA", "src_b": "SrcB"}


def _scalar(word: int, is_raw: bool) -> float:
    return float(np.uint32(word % 2**32).view(np.float32) if is_raw else word)


class _Source:
    """Where an unpack takes one operand from, and how it converts it, under one set-up."""

    def __init__(self, operand: ins.Operand, fmt: Format | None) -> None:
        self.format = fmt  # None if the set-up makes garbage of it
        self.buffer, self.address, self.page_bytes = (
            operand.cb.number,
            operand.cb.address,
            operand.cb.page_bytes,
        )
        self.first_at, self.offsets, self.rows = operand.first.at, operand.offsets, operand.rows
        self.half = operand.cb.half
        self.convert: TileOperation | None = None
        self.convert_indices: TileOperation | None = None  # for fp32 that no arithmetic has made


class _Target:
    """Where a pack puts its tile, and how it converts it, under one set-up."""

    def __init__(self, instr: ins.Pack, convert: TileOperation, convert_indices: TileOperation) -> None:
        self.buffer, self.address, self.page_bytes = instr.cb.number, instr.cb.address, instr.cb.page_bytes
        self.dst_at, self.page, self.rows = instr.dst.at, instr.page, instr.rows
        self.half = instr.cb.half
        self.convert, self.convert_indices = convert, convert_indices


class DataPath:
    """Each method that makes a tile returns it, so that a trace can show it."""

    def __init__(self, values: LaunchValues, here: tuple[int, int]) -> None:
        launch = values.launch
        self._values, self._settings, self._evaluator = values, launch.settings, values.evaluator
        self._operations: dict[tuple[Any, ...], TileOperation] = {}
        self._mode = FpuMode(launch.chip.arch, launch.settings.fp32_dest, launch.settings.fidelity)
        self.l1 = values.memory.l1(*here)
        self._src_a: list[list[Tile]] = []  # a call's tiles in each bank that is in use
        self._src_b: list[list[Tile]] = []
        self._slots = launch.dst_slots
        self._dst: list[Tile | None] = [None] * (launch.dst_slots * launch.dst_sections)
        self._computed = [False] * len(self._dst)  # by arithmetic, so not indices
        self._masks: set[int] = set()  # the addresses of tiles that the kernel made to mask padding
        self._registers = Registers(values.evaluator.defer, self._operation, _ZERO)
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
        if not self._evaluator.computes and bytes([UNCOMPUTED_BYTE]) * min(instr.size, 2) in raw:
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
        sources: list[_Source | None] = thread.decoded.get(instr.index) or self._sources(instr, thread)
        self._src_a.append(self._unpacked(sources[0], thread))
        self._src_b.append(self._unpacked(sources[1], thread))

    def _sources(self, instr: ins.Unpack, thread: ThreadState) -> list[_Source | None]:
        for_a, for_b = _REGISTERS
        if instr.operation.name == "sum" and instr.crosses(
            self._values.launch, (thread.format(for_a), thread.format(for_b))
        ):
            for_a, for_b = for_b, for_a
        sources = thread.decoded[instr.index] = [
            self._source(instr, operand, register, thread) if operand else None
            for operand, register in ((instr.src_a, for_a), (instr.src_b, for_b))
        ]
        return sources

    def _source(self, instr: ins.Unpack, operand: ins.Operand, register: str, thread: ThreadState) -> _Source:
        fmt, fp32_dest = thread.format(register), self._settings.fp32_dest
        if operand.cb.half:
            half_tiles.require_modelled(instr, operand.rows)
        if fmt is None or (fmt.is_block if operand.rows else thread.pack_mode("tilize")):
            return _Source(operand, None)
        source = _Source(operand, fmt)
        if not (fmt is Format.BF16 or (fmt is Format.FP32 and instr.operation.direct and fp32_dest)):
            wide, name = (
                fp32_dest if instr.operation.name == "matmul" else self._wide_src,
                _REGISTERS[register],
            )
            source.convert = self._operation(ops.Unpack, instr, fmt, wide, False, name)
            if fmt is Format.FP32:
                copies = instr.call == "copy_tile"
                source.convert_indices = self._operation(ops.Unpack, instr, fmt, wide, copies, name)
        return source

    def _unpacked(self, source: _Source | None, thread: ThreadState) -> list[Tile]:
        if source is None:
            return []
        fmt, convert = source.format, source.convert
        if fmt is None:
            return [_GARBAGE] * len(source.offsets)
        first: int = thread.read_page[source.buffer] + source.first_at(thread.variables)
        address = source.address + first * source.page_bytes
        if source.rows is not None:
            starts, _ = source.rows.in_bytes(fmt, thread.variables)
            tiles = [row_major.read_tile(self.l1, self._evaluator, address, starts, fmt)]
        else:
            tiles = [self._load(address + at * source.page_bytes, fmt, source.half) for at in source.offsets]
        if convert is None:
            return tiles
        if source.convert_indices is not None:  # how much fp32 loses depends on the call, so none is kept
            convert = convert if tiles[0].computed else source.convert_indices
            return [self._evaluator.defer(convert, tile) for tile in tiles]
        for tile in tiles:
            tile.unpacked = tile.unpacked or self._evaluator.defer(convert, tile)
        return [tile.unpacked or tile for tile in tiles]

    def _load(self, address: int, fmt: Format, half: bool) -> Tile:
        return half_tiles.load(self.l1, self._evaluator, address, fmt) if half else self.l1.load(address, fmt)

    # The math thread

    def fpu(self, instr: ins.Fpu, thread: ThreadState) -> Tile | None:
        init = thread.inits.get("fpu")
        key = (instr.index, -1 if init is None else init.index)
        if key not in thread.decoded:
            thread.decoded[key] = self._fpu_step(instr, init, thread)
        step, operation = thread.decoded[key]
        slot = (thread.dst_base + instr.dst.at(thread.variables)) % len(self._dst)
        self._computed[slot] = True
        step(operation, self._src_a.pop(0), self._src_b.pop(0), slot)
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
        self._dst[slot] = self._evaluator.defer(operation, self._from_dst(instr, slot))

    def _from_dst(self, instr: ins.Fpu, slot: int) -> Tile:
        """A slot on its way back through Src, which cuts it short unless it goes in two halves."""
        old = self._dst[slot] or _ZERO
        if self._mode.fp32_dest and not instr.operation.direct:
            return self._evaluator.defer(
                self._operation(ops.Unpack, instr, Format.FP32, self._wide_src, False, "Src"), old
            )
        return old

    def _scramble(self, _: None, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = _GARBAGE

    def _copy(self, change: TileOperation | None, a: list[Tile], b: list[Tile], slot: int) -> None:
        (tile,) = a or b
        self._dst[slot] = self._evaluator.defer(change, tile) if change else tile
        self._computed[slot] = tile.computed

    def _overwrite(self, operation: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = self._evaluator.defer(operation, a[0], b[0])

    def _build_on(self, operation: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        old = self._dst[slot]
        self._dst[slot] = (
            self._evaluator.defer(operation, a[0], b[0], old)
            if old
            else self._evaluator.defer(operation, a[0], b[0])
        )

    def _multiply(self, product: TileOperation, a: list[Tile], b: list[Tile], slot: int) -> None:
        for left in b:
            for right in a:
                self._build_on(product, [left], [right], slot)
                self._computed[slot] = True
                slot = (slot + 1) % len(self._dst)

    def _reuse(self, step: tuple[TileOperation, ins.Fpu], a: list[Tile], b: list[Tile], slot: int) -> None:
        operation, old = step[0], self._from_dst(step[1], slot)
        self._dst[slot] = self._evaluator.defer(operation, a[0] if a else old, b[0] if b else old)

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
            dst[(slot + output) % len(dst)] = (
                self._evaluator.defer(operation, *operands) if ready else _GARBAGE
            )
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
        target: _Target = thread.decoded.get(instr.index) or self._target(instr, thread)
        slot: int = (thread.dst_base + target.dst_at(thread.variables)) % len(self._dst)
        offset = thread.packed[target.buffer] if target.page is None else instr.offset(thread)
        address = target.address + (thread.write_page[target.buffer] + offset) * target.page_bytes
        if target.rows is not None:
            return self._pack_rows(target.convert, target.rows, thread, slot, address)
        computed = self._computed[slot]
        convert = target.convert if computed else target.convert_indices
        tile = self._evaluator.defer(convert, self._dst[slot] or _ZERO)
        if thread.accumulating and (fmt := convert.format):
            add = self._operation(ops.AccumulateInL1, instr, fmt)
            tile = self._evaluator.defer(add, self._load(address, fmt, target.half), tile)
        tile.computed = computed
        if target.half:
            half_tiles.store(self.l1, self._evaluator, address, tile)
        else:
            self.l1.store(address, tile)
        return tile

    def _pack_rows(
        self, convert: TileOperation, rows: ins.Rows, thread: ThreadState, slot: int, address: int
    ) -> Tile:
        slots = [(slot + offset) % len(self._dst) for offset in range(rows.tiles)]
        tiles = [self._evaluator.defer(convert, self._dst[each] or _ZERO) for each in slots]
        if (fmt := convert.format) and not fmt.is_block:
            starts, size = rows.in_bytes(fmt, thread.variables)
            row_major.write_rows(self.l1, self._evaluator, address, starts, size, tiles)
        return tiles[0]

    def _target(self, instr: ins.Pack, thread: ThreadState) -> _Target:
        settings, fmt = self._settings, thread.format("pack") or instr.cb.format
        if instr.cb.half:
            half_tiles.require_modelled(instr, instr.rows)
        how = fmt, settings.fp32_dest, settings.bfp8_pack_precise, *map(thread.pack_mode, ("mask", "relu"))
        convert, convert_indices = [self._operation(ops.Pack, instr, *how, flag) for flag in (False, True)]
        target = thread.decoded[instr.index] = _Target(instr, convert, convert_indices)
        return target

    def clear_section(self, base: int) -> None:
        for slot in range(base, base + self._slots):
            self._dst[slot], self._computed[slot] = None, False
