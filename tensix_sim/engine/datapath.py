"""Where one core's tile values are: L1 pages, the Src banks and the Dst slots, and the units' set-up."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensix_sim import numerics
from tensix_sim.engine import operations as ops
from tensix_sim.engine.memory import L1, bytes_of, garbage, tile_from_bytes
from tensix_sim.engine.tiles import Tile, TileOperation
from tensix_sim.metal import instructions as ins
from tensix_sim.metal.expr import Expr
from tensix_sim.numerics import TILE, Format, FpuMode, SfpuLibrary, SfpuMode

if TYPE_CHECKING:
    from tensix_sim.engine.values import LaunchValues

_ZERO = Tile(np.zeros((TILE, TILE), np.float32), None)
_GARBAGE = Tile(garbage(Format.BF16).data, None)
# The SFPU routines that make indices, and those whose results are indices if their operands are.
_MAKES_INDICES = {"match", "fill"}
_KEEPS_INDICES = {"max", "min", "row_max", "neg", "mask", "fill_padding", "bcast_col", "identity"}
_KEEPS_INDICES |= {"add", "sub", "add_scalar", "sub_scalar", "rsub_scalar"}


class DataPath:
    """Each method that makes a tile returns it, so that a trace can show it."""

    def __init__(self, values: LaunchValues, here: tuple[int, int]) -> None:
        launch = values.launch
        self._values, self._here, self._settings = values, here, launch.settings
        self._defer, self._tensors = values.evaluator.defer, values.tensors
        self._operations: dict[tuple[Any, ...], TileOperation] = {}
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
        self._inits: dict[str, ins.Init] = {}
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
        remote, local, size = instr.remote, instr.local.at(variables), instr.size.at(variables)
        if isinstance(remote, ins.TensorPage):
            tile = self._tensors[remote.tensor.name].load(remote.page.at(variables))
            if instr.by_page or (size, remote.offset.at(variables)) == (remote.tensor.format.tile_bytes, 0):
                self.l1.store(local, tile)
            else:
                offset = remote.offset.at(variables)
                self.l1.write_bytes(local, bytes_of(tile, self._values.evaluator)[offset : offset + size])
        elif isinstance(remote, ins.CoreRange):
            self._values.l1(remote.cores(variables)[0]).copy_to(
                self.l1, remote.offset.at(variables), local, size
            )
        else:
            self.l1.write_bytes(local, self.l1.read_bytes(0, size))  # nothing lies at 0: garbage
        return self.l1.pages.get(local)

    def write(self, instr: ins.Write, variables: list[int]) -> Tile | None:
        remote, local, size = instr.remote, instr.local.at(variables), instr.size.at(variables)
        if isinstance(remote, ins.TensorPage):
            store, page, fmt = (
                self._tensors[remote.tensor.name],
                remote.page.at(variables),
                remote.tensor.format,
            )
            if instr.by_page or (size, remote.offset.at(variables)) == (fmt.tile_bytes, 0):
                store.store(page, self.l1.load(local, fmt))
            else:
                raw = bytes_of(store.load(page), self._values.evaluator)
                part = raw[remote.offset.at(variables) :][:size]
                part[:] = self.l1.read_bytes(local, len(part))
                store.store(page, tile_from_bytes(raw, fmt))
        elif isinstance(remote, ins.CoreRange):
            for core in remote.cores(variables):
                if core != self._here or instr.loopback or instr.num_dests is None:
                    self.l1.copy_to(self._values.l1(core), local, remote.offset.at(variables), size)
        return self.l1.pages.get(local)

    def store_tile(self, instr: ins.StoreTile, address: int) -> Tile:
        values = np.frombuffer(instr.values, np.float32).reshape(1, TILE, TILE)
        tile = Tile(numerics.host_encode(values, instr.format)[0], instr.format)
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

    def unpack(self, instr: ins.Unpack, page_a: int, page_b: int) -> None:
        a = self._unpacked(instr, instr.src_a, page_a, self._src_formats[0]) if instr.src_a else []
        b = self._unpacked(instr, instr.src_b, page_b, self._src_formats[1]) if instr.src_b else []
        self._src.append((a, b))

    def _unpacked(
        self, instr: ins.Unpack, operand: ins.Operand, first: int, fmt: Format | None
    ) -> list[Tile]:
        if fmt is None:
            return [_GARBAGE] * len(operand.offsets)
        cb, load = operand.cb, self.l1.load
        tiles = [load(cb.address + (first + offset) * cb.page_bytes, fmt) for offset in operand.offsets]
        if fmt is Format.BF16 or (fmt is Format.FP32 and instr.operation.direct and self._settings.fp32_dest):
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

    def configure_math(self, instr: ins.Instr) -> None:
        if isinstance(instr, ins.Init):
            self._inits[instr.unit] = instr

    def fpu(self, instr: ins.Fpu, slot: int) -> Tile | None:
        a, b = self._src.popleft()
        operation, init, dst = instr.operation, self._inits.get("fpu"), self._dst
        slot = (self._math_base + slot) % len(dst)
        name, old = operation.name, dst[slot]
        copies = name in ("copy", "transpose")
        self._computed[slot] = not copies or a[0].computed
        if init is None or init.name != operation.init:
            dst[slot] = _GARBAGE
        elif name == "matmul":
            product = self._operation(ops.Matmul, instr, operation.transpose or init.transpose, self._mode)
            for at, (left, right) in enumerate(((left, right) for left in b for right in a), slot):
                old = dst[at % len(dst)]
                dst[at % len(dst)] = (
                    self._defer(product, left, right, old) if old else self._defer(product, left, right)
                )
                self._computed[at % len(dst)] = True
        elif copies:
            through_adder = self._settings.fp32_dest and not operation.direct
            changes = through_adder or name == "transpose"
            copy = changes and self._operation(ops.Copy, instr, name == "transpose", through_adder)
            dst[slot] = self._defer(copy, a[0]) if copy else a[0]
        elif name in ("sum", "max"):
            assert instr.unpack.src_b
            fold = self._operation(
                ops.Reduce, instr, name, operation.dim, instr.unpack.src_b.cb.format, self._mode
            )
            dst[slot] = self._defer(fold, *a, *b, *([old] if old else []))
        else:
            if operation.reuse:
                a, b = a or [self._back_to_src(instr, old)], b or [self._back_to_src(instr, old)]
            builds = old and not operation.reuse and (name == "mul" or init.accumulate)
            binary = self._operation(ops.Elementwise, instr, name, operation.dim, self._mode)
            dst[slot] = (
                self._defer(binary, a[0], b[0], old) if old and builds else self._defer(binary, a[0], b[0])
            )
        return dst[slot]

    def _back_to_src(self, instr: ins.Fpu, tile: Tile | None) -> Tile:
        if tile and self._settings.fp32_dest:
            return self._defer(self._operation(ops.Unpack, instr, Format.FP32, self._wide_src), tile)
        return tile or _ZERO

    def sfpu(self, instr: ins.Sfpu, variables: list[int]) -> Tile | None:
        dst, base, init = self._dst, self._math_base, self._inits.get("sfpu")
        slot = (base + instr.dst.at(variables)) % len(dst)
        sources = [(base + operand.at(variables)) % len(dst) for operand in instr.operands]
        operands = [dst[source] or _ZERO for source in sources] or [_ZERO]
        if instr.routine in _KEEPS_INDICES:
            self._computed[slot] = any(self._computed[source] for source in sources)
        else:
            self._computed[slot] = instr.routine not in _MAKES_INDICES
        if instr.faces != "all":
            operands.append(dst[slot] or _ZERO)
        params = instr.params and tuple(
            float(p.at(variables)) if isinstance(p, Expr) else p for p in instr.params
        )
        operation = self._operations.get((id(instr), params)) or self._sfpu_operation(instr, params)
        ready = (init and init.name == instr.init) or not instr.has_constants
        dst[slot] = self._defer(operation, *operands) if ready else _GARBAGE
        return dst[slot]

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
        if isinstance(instr, ins.SetFormats):
            self._pack_format = instr.pack
        elif isinstance(instr, ins.PackMode):
            self._pack_modes[instr.setting] = instr.value

    def pack(self, instr: ins.Pack, slot: int, page: int) -> Tile:
        settings, modes, cb = self._settings, self._pack_modes, instr.cb
        slot = (self._pack_base + slot) % len(self._dst)
        fmt, address = self._pack_format or cb.format, cb.address + page * cb.page_bytes
        convert = self._operation(
            ops.Pack,
            instr,
            fmt,
            settings.fp32_dest,
            settings.bfp8_pack_precise,
            modes["mask"],
            modes["relu"],
            not self._computed[slot],
        )
        tile = self._defer(convert, self._dst[slot] or _ZERO)
        if modes["l1_acc"]:
            tile = self._defer(
                self._operation(ops.AccumulateInL1, instr, fmt), self.l1.load(address, fmt), tile
            )
        tile.computed = self._computed[slot]
        self.l1.store(address, tile)
        return tile

    def release(self) -> None:
        section = slice(self._pack_base, self._pack_base + self._slots)
        self._dst[section] = [None] * self._slots
        self._computed[section] = [False] * self._slots
        self._pack_base = section.stop % len(self._dst)
