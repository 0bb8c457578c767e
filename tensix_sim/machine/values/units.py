"""Where one core's tile values are: L1 pages, the Src banks and the Dst slots, and the units' set-up."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensix_sim import numerics
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.memory import L1, bytes_of, garbage, tile_from_bytes
from tensix_sim.machine.values import operations as ops
from tensix_sim.machine.values.handles import Tile, TileOperation
from tensix_sim.numerics import TILE, Format, FpuMode, SfpuLibrary, SfpuMode

if TYPE_CHECKING:
    from tensix_sim.machine.values.launches import LaunchValues

_ZERO = Tile(np.zeros((1, TILE, TILE), np.float32), 0, None)
_GARBAGE = Tile(garbage(Format.BF16).batch, 0, None)
# The SFPU routines that make indices, and those whose results are indices if their operands are.
_MAKES_INDICES = {"match", "fill"}
_KEEPS_INDICES = {"max", "min", "row_max", "neg", "mask", "fill_padding", "bcast_col", "identity"}
_KEEPS_INDICES |= {"add", "sub", "add_scalar", "sub_scalar", "rsub_scalar"}

FpuStep = Callable[[Any, list[Tile], list[Tile], int], None]
"""It takes its operation, the tiles in SrcA and SrcB, and the Dst slot."""
_BF16 = Format.BF16


class DataPath:
    """Each method that makes a tile returns it, so that a trace can show it."""

    def __init__(self, values: LaunchValues, here: tuple[int, int]) -> None:
        launch = values.launch
        self._values, self._here, self._settings = values, here, launch.settings
        self._defer, self._tensors = values.evaluator.defer, values.tensors
        self._operations: dict[tuple[Any, ...], TileOperation] = {}
        self._fpu_steps: dict[tuple[int, int], tuple[FpuStep, Any]] = {}
        self._packs: dict[tuple[int, bool], TileOperation] = {}  # until the packer is set up anew
        self._mode = FpuMode(launch.chip.arch, launch.settings.fp32_dest, launch.settings.fidelity)
        self.l1: L1 = values.l1(here)
        self._src: deque[tuple[list[Tile], list[Tile]]] = deque()
        self._slots = launch.dst_slots
        self._dst: list[Tile | None] = [None] * (launch.dst_slots * launch.dst_sections)
        self._computed = [False] * len(self._dst)  # by arithmetic, so not indices
        self._math_base = self._pack_base = 0
        self._src_formats: list[Format | None] = [None, None]
        self._pack_format: Format | None = None
        self._wide_src = launch.settings.fp32_dest
        self._starting = False
        self._fpu_init: ins.Init | None = None
        self._sfpu_init: str | None = None
        self._pack_modes: dict[str, Any] = {"mask": None, "l1_acc": False, "relu": None}

    def _operation(
        self, kind: Callable[..., TileOperation], instr: ins.Instr, *settings: Any
    ) -> TileOperation:
        key = (kind, id(instr), *settings)
        operation = self._operations.get(key)
        if operation is None:
            operation = self._operations[key] = self._values.operation(kind, instr, settings)
        return operation

    # The reader and the writer

    def read(self, instr: ins.Transfer, variables: list[int]) -> Tile | None:
        remote, local = instr.remote, instr.local.at(variables)
        if isinstance(remote, ins.TensorPage):
            tile = self._tensors[remote.tensor.name].load(remote.page.at(variables))
            if instr.by_page or _is_whole_tile(instr, remote, variables):
                self.l1.store(local, tile)
                return tile
            part = bytes_of(tile, self._values.evaluator)[remote.offset.at(variables) :]
            self.l1.write_bytes(local, part[: instr.size.at(variables)])
        elif isinstance(remote, ins.CoreRange):
            source = self._values.l1(remote.cores(variables)[0])
            source.copy_to(self.l1, remote.offset.at(variables), local, instr.size.at(variables))
        else:
            self.l1.write_bytes(local, self.l1.read_bytes(0, instr.size.at(variables)))  # garbage lies at 0
        return self.l1.pages.get(local)

    def write(self, instr: ins.Write, variables: list[int]) -> Tile | None:
        remote, local = instr.remote, instr.local.at(variables)
        if isinstance(remote, ins.TensorPage):
            store, page = self._tensors[remote.tensor.name], remote.page.at(variables)
            if instr.by_page or _is_whole_tile(instr, remote, variables):
                tile = self.l1.load(local, remote.tensor.format)
                store.store(page, tile)
                return tile
            raw = bytes_of(store.load(page), self._values.evaluator)
            part = raw[remote.offset.at(variables) :][: instr.size.at(variables)]
            part[:] = self.l1.read_bytes(local, len(part))
            store.store(page, tile_from_bytes(raw, remote.tensor.format))
        elif isinstance(remote, ins.CoreRange):
            address, size = remote.offset.at(variables), instr.size.at(variables)
            for core in remote.cores(variables):
                if core != self._here or instr.loopback or instr.num_dests is None:
                    self.l1.copy_to(self._values.l1(core), local, address, size)
        return self.l1.pages.get(local)

    def store_tile(self, instr: ins.StoreTile, address: int) -> Tile:
        values = np.frombuffer(instr.values, np.float32).reshape(1, TILE, TILE)
        tile = Tile(numerics.host_encode(values, instr.format), 0, instr.format)
        self.l1.store(address, tile)
        return tile

    # The unpacker

    def configure_unpacker(self, instr: ins.Instr) -> None:
        if isinstance(instr, ins.SetFormats):
            self._src_formats = [instr.src_a or self._src_formats[0], instr.src_b or self._src_formats[1]]
            if (
                self._starting
                and self._mode.arch == "wormhole"
                and self._settings.sfpu_library is SfpuLibrary.TTNN_063
            ):
                # In that release Wormhole's FPU stays as start-up left it, whatever is reconfigured later.
                self._wide_src = self._settings.fp32_dest and Format.FP32 in self._src_formats
        self._starting = isinstance(instr, ins.Startup)

    def unpack(self, instr: ins.Unpack, variables: list[int], read_page: list[int]) -> None:
        a, b, formats = instr.src_a, instr.src_b, self._src_formats
        tiles_a = self._unpacked(instr, a, formats[0], variables, read_page) if a else []
        tiles_b = self._unpacked(instr, b, formats[1], variables, read_page) if b else []
        self._src.append((tiles_a, tiles_b))

    def _unpacked(
        self,
        instr: ins.Unpack,
        operand: ins.Operand,
        fmt: Format | None,
        variables: list[int],
        read_page: list[int],
    ) -> list[Tile]:
        if fmt is None:
            return [_GARBAGE] * len(operand.offsets)
        cb, tiles = operand.cb, []
        first = read_page[cb.number] + operand.first.at(variables)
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

    def init(self, instr: ins.Init) -> None:
        if instr.unit == "fpu":
            self._fpu_init = instr
        else:
            self._sfpu_init = instr.name

    def fpu(self, instr: ins.Fpu, variables: list[int]) -> Tile | None:
        key = (instr.index, id(self._fpu_init))
        step, operation = self._fpu_steps.get(key) or self._fpu_steps.setdefault(key, self._fpu_step(instr))
        slot = (self._math_base + instr.dst.at(variables)) % len(self._dst)
        a, b = self._src.popleft()
        self._computed[slot] = True
        step(operation, a, b, slot)
        return self._dst[slot]

    def _fpu_step(self, instr: ins.Fpu) -> tuple[FpuStep, Any]:
        """What the instruction does under the init that is in force."""
        operation, init, mode = instr.operation, self._fpu_init, self._mode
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

    def sfpu(self, instr: ins.Sfpu, variables: list[int]) -> Tile | None:
        dst, base = self._dst, self._math_base
        slot = (base + instr.dst.at(variables)) % len(dst)
        operands, computed = [], False
        for operand in instr.operands:
            source = (base + operand.at(variables)) % len(dst)
            operands.append(dst[source] or _ZERO)
            computed |= self._computed[source]
        self._computed[slot] = (
            computed if instr.routine in _KEEPS_INDICES else instr.routine not in _MAKES_INDICES
        )
        operands = operands or [_ZERO]
        if instr.faces != "all":
            operands.append(dst[slot] or _ZERO)
        params = instr.params and tuple(
            float(p.at(variables)) if isinstance(p, Expr) else p for p in instr.params
        )
        operation = self._operations.get((id(instr), params)) or self._sfpu_operation(instr, params)
        ready = self._sfpu_init == instr.init or not instr.has_constants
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

    def commit(self) -> None:
        self._math_base = (self._math_base + self._slots) % len(self._dst)

    # The packer

    def configure_packer(self, instr: ins.Instr) -> None:
        self._packs.clear()
        if isinstance(instr, ins.SetFormats):
            self._pack_format = instr.pack
        elif isinstance(instr, ins.PackMode):
            self._pack_modes[instr.setting] = instr.value

    def pack(self, instr: ins.Pack, variables: list[int], page: int) -> Tile:
        slot = (self._pack_base + instr.dst.at(variables)) % len(self._dst)
        computed, address = self._computed[slot], instr.cb.address + page * instr.cb.page_bytes
        convert = self._packs.get((instr.index, computed)) or self._pack_operation(instr, computed)
        tile = self._defer(convert, self._dst[slot] or _ZERO)
        if self._pack_modes["l1_acc"] and (fmt := convert.format):
            add = self._operation(ops.AccumulateInL1, instr, fmt)
            tile = self._defer(add, self.l1.load(address, fmt), tile)
        tile.computed = computed
        self.l1.store(address, tile)
        return tile

    def _pack_operation(self, instr: ins.Pack, computed: bool) -> TileOperation:
        settings, modes = self._settings, self._pack_modes
        conversion = (self._pack_format or instr.cb.format, settings.fp32_dest, settings.bfp8_pack_precise)
        operation = self._operation(ops.Pack, instr, *conversion, modes["mask"], modes["relu"], not computed)
        self._packs[instr.index, computed] = operation
        return operation

    def release(self) -> None:
        section = slice(self._pack_base, self._pack_base + self._slots)
        self._dst[section] = [None] * self._slots
        self._computed[section] = [False] * self._slots
        self._pack_base = section.stop % len(self._dst)


def _is_whole_tile(instr: ins.Transfer, remote: ins.TensorPage, variables: list[int]) -> bool:
    return instr.size.at(variables) == remote.tensor.format.tile_bytes and not remote.offset.at(variables)
