"""The tiles in one core's Src banks and Dst slots, and what each unit does to them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.memory import GARBAGE_BYTE
from tensix_sim.machine.values import operations as ops
from tensix_sim.machine.values.handles import UNCOMPUTED_BYTE, Tile, TileOperation
from tensix_sim.numerics import ARCHITECTURES, ROUTINES, TILE, Format, FpuMode, SfpuLibrary, SfpuMode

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
        tile = Tile(numerics.host_encode(values, instr.format), 0, instr.format)
        self.l1.store(address, tile)
        return tile

    # The unpacker

    def unpack(self, instr: ins.Unpack, thread: ThreadState) -> None:
        if self._width_is_fixed:
            self._wide_src = self._settings.fp32_dest and Format.FP32 in (thread.startup_formats or ())
        a, b = instr.src_a, instr.src_b
        tiles_a = self._unpacked(instr, a, thread.format("src_a"), thread) if a else []
        tiles_b = self._unpacked(instr, b, thread.format("src_b"), thread) if b else []
        self._src.append((tiles_a, tiles_b))

    def _unpacked(
        self, instr: ins.Unpack, operand: ins.Operand, fmt: Format | None, thread: ThreadState
    ) -> list[Tile]:
        if fmt is None:
            return [_GARBAGE] * len(operand.offsets)
        cb, first, tiles = operand.cb, thread.unpacked_page(operand), []
        for offset in operand.offsets:
            tiles.append(self.l1.load(cb.address + (first + offset) * cb.page_bytes, fmt))
        if fmt is _BF16 or (fmt is Format.FP32 and instr.operation.direct and self._settings.fp32_dest):
            return tiles
        wide = self._settings.fp32_dest if instr.operation.name == "matmul" else self._wide_src
        may_be_indices = fmt is Format.FP32 and instr.call == "copy_tile" and not tiles[0].computed
        operation = self._operation(ops.Unpack, instr, fmt, wide, may_be_indices)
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
            key, self._fpu_step(instr, init)
        )
        slot = (thread.dst_base + instr.dst.at(thread.variables)) % len(self._dst)
        a, b = self._src.popleft()
        self._computed[slot] = True
        step(operation, a, b, slot)
        return self._dst[slot]

    def _fpu_step(self, instr: ins.Fpu, init: ins.Init | None) -> tuple[FpuStep, Any]:
        """What the instruction does under the init that is in force."""
        operation, mode = instr.operation, self._mode
        name = operation.name
        if init is None or init.name != operation.init:
            return self._scramble, None
        if name == "matmul":
            return self._multiply, self._operation(
                ops.Matmul, instr, operation.transpose or init.transpose, mode
            )
        if name in ("copy", "transpose"):
            transposes, through_adder = name == "transpose", mode.fp32_dest and not operation.direct
            return self._copy, (transposes or through_adder) and self._operation(
                ops.Copy, instr, transposes, through_adder
            )
        if name in ("sum", "max"):
            assert instr.unpack.src_b
            return self._build_on, self._operation(
                ops.Reduce, instr, name, operation.dim, instr.unpack.src_b.cb.format, mode
            )
        binary = self._operation(ops.Elementwise, instr, name, operation.dim, mode)
        if operation.reuse:
            return self._reuse, (binary, instr)
        return self._build_on if name == "mul" or init.accumulate else self._overwrite, binary

    def _scramble(self, _: None, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = _GARBAGE

    def _copy(self, change: TileOperation | None, a: list[Tile], b: list[Tile], slot: int) -> None:
        self._dst[slot] = self._defer(change, a[0]) if change else a[0]
        self._computed[slot] = a[0].computed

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
        (operation, instr), old = step, self._dst[slot] or _ZERO
        if self._mode.fp32_dest:  # on its way back, Src cuts it short
            old = self._defer(self._operation(ops.Unpack, instr, Format.FP32, self._wide_src), old)
        self._dst[slot] = self._defer(operation, a[0] if a else old, b[0] if b else old)

    def sfpu(self, instr: ins.Sfpu, thread: ThreadState) -> Tile | None:
        dst, base, variables = self._dst, thread.dst_base, thread.variables
        slot = (base + instr.dst.at(variables)) % len(dst)
        operands, computed = [], False
        for operand in instr.operands:
            source = (base + operand.at(variables)) % len(dst)
            operands.append(dst[source] or _ZERO)
            computed |= self._computed[source]
        indices = ROUTINES[instr.routine].indices
        self._computed[slot] = computed if indices == "keeps" else indices == "loses"
        operands = operands or [_ZERO]
        if instr.faces != "all":
            operands.append(dst[slot] or _ZERO)
        params = instr.params and tuple(
            float(p.at(variables)) if isinstance(p, Expr) else p for p in instr.params
        )
        operation = self._operations.get((id(instr), params)) or self._sfpu_operation(instr, params)
        init = thread.inits.get("sfpu")
        ready = (init and init.name == instr.init) or not instr.has_constants
        tile = dst[slot] = self._defer(operation, *operands) if ready else _GARBAGE
        return tile

    def _sfpu_operation(self, instr: ins.Sfpu, params: tuple[float | Expr, ...]) -> TileOperation:
        settings = self._settings
        approx = settings.approx if instr.approx is None else bool(instr.approx)
        mode = SfpuMode(
            self._mode.arch, settings.fp32_dest, settings.sfpu_library, approx, instr.legacy, instr.rounds
        )
        # -0.0 equals 0.0, so the text of the constants tells the two operations apart.
        operation = self._values.operation(
            ops.Sfpu, instr, (instr.routine, params, instr.faces, mode), repr(params)
        )
        self._operations[id(instr), params] = operation
        return operation

    # The packer

    def pack(self, instr: ins.Pack, thread: ThreadState) -> Tile:
        cb, slot = instr.cb, (thread.dst_base + instr.dst.at(thread.variables)) % len(self._dst)
        address = cb.address + (thread.write_page[cb.number] + instr.offset(thread)) * cb.page_bytes
        computed = self._computed[slot]
        convert = thread.decoded.get((instr.index, computed)) or self._conversion(instr, thread, computed)
        tile = self._defer(convert, self._dst[slot] or _ZERO)
        if thread.accumulating and (fmt := convert.format):
            add = self._operation(ops.AccumulateInL1, instr, fmt)
            tile = self._defer(add, self.l1.load(address, fmt), tile)
        tile.computed = computed
        self.l1.store(address, tile)
        return tile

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
