"""A recorded program with its final settings: what the checker and the engine are given."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.chip import Chip
from tensix_sim.machine.instructions import Operation
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.program import CoreStreams, Program, Settings, recorded_streams
from tensix_sim.numerics import ceil_div

SRC_BANKS = 2


def src_banks(operation: Operation) -> int:
    """A call holds one bank of SrcA and SrcB; a matmul block streams its tiles through both."""
    return 1 if operation.rows == operation.cols == 1 else SRC_BANKS


@dataclass(frozen=True, eq=False)
class Launch:
    program: Program
    chip: Chip
    settings: Settings
    cores: CoreStreams

    @cached_property
    def dst_slots(self) -> int:
        return self.settings.dst_slots(self.chip["dst.tiles"])

    @cached_property
    def dst_sections(self) -> int:
        return 1 if self.settings.full_sync else 2

    @cached_property
    def executed(self) -> int:
        """The instructions that all threads of all cores execute."""
        return sum(stream.executed for streams in self.cores.values() for stream in streams)

    @cached_property
    def l1_use(self) -> list[tuple[str, int]]:
        """The bytes that each buffer, and each tensor that lies in L1, takes on one core."""
        use = [
            (f"buffer '{cb.name}'", cb.pages * cb.page_bytes) for cb in self.program.buffers if not cb.tensor
        ]
        for tensor in self.program.tensors:
            if tensor.memory != "dram":
                tiles = (
                    math.prod(tensor.shard)
                    if tensor.shard
                    else ceil_div(tensor.tiles, math.prod(self.chip.grid))
                )
                use.append((f"tensor '{tensor.name}'", tiles * tensor.format.tile_bytes))
        return use

    @property
    def l1_bytes(self) -> int:
        return sum(size for _, size in self.l1_use)

    @cached_property
    def _buffer_addresses(self) -> list[int]:
        return [cb.address for cb in self.program.buffers]

    def buffer_at(self, address: int) -> CircularBuffer | None:
        index = bisect_right(self._buffer_addresses, address) - 1
        if index < 0:
            return None
        cb = self.program.buffers[index]
        return cb if address < cb.address + cb.pages * cb.page_bytes else None


def prepare(program: Program, chip: Chip, **settings: Any) -> Launch:
    """Record `program` for `chip`, with `settings` in place of its own."""
    require_grid(program.grid, chip, program._declared)
    for tensor in program.tensors:
        require_grid(tensor.grid, chip, tensor._declared)
    return Launch(
        program, chip, msgspec.structs.replace(program.settings, **settings), recorded_streams(program)
    )


def require_grid(grid: tuple[int, int], chip: Chip, at: Location | None = None) -> None:
    if grid[0] > chip.grid[0] or grid[1] > chip.grid[1]:
        raise bad_input(
            "grid-too-large",
            f"a {grid[0]}x{grid[1]} grid does not fit the {chip.grid[0]}x{chip.grid[1]} cores of {chip.name}",
            "use a smaller grid, or --grid full",
            at,
        )
