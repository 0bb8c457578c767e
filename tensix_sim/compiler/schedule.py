"""What the user may choose about a compiled program, and what the chip leaves room for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import BadInput, Location, bad_input
from tensix_sim.chip import Chip
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary

Precision = Literal["bf16", "tf32", "fp32"]

DEFAULT_BLOCK = 8
DEFAULT_DEPTH = 2
DEFAULT_K_BLOCK = 4  # it sets an order of summation, so it depends on nothing


@dataclass(frozen=True)
class Schedule:
    """`block`, `depth` and `k_block` may be `None`, for the default. `grid` is (columns, rows)."""

    precision: Precision = "bf16"
    fidelity: Fidelity = Fidelity.HIFI4
    approx: bool = False
    full_sync: bool = False
    fuse: bool = True
    sfpu_library: SfpuLibrary = SfpuLibrary.CURRENT
    grid: tuple[int, int] = (1, 1)
    block: int | None = None
    depth: int | None = None
    k_block: int | None = None
    memory: Mapping[str, str] = field(default_factory=dict)


def working_format(precision: Precision) -> Format:
    """The format of Dst and of intermediates."""
    return Format.BF16 if precision == "bf16" else Format.FP32


@dataclass(frozen=True)
class Target:
    """A schedule on a chip. `l1_bytes` is what the tensors kept in L1 leave for buffers."""

    chip: Chip
    schedule: Schedule
    l1_bytes: int
    file: str

    @property
    def cores(self) -> int:
        return self.schedule.grid[0] * self.schedule.grid[1]

    @property
    def buffers(self) -> int:
        return int(self.chip["l1.buffers"])

    @property
    def block(self) -> int:
        return self.schedule.block or DEFAULT_BLOCK

    @property
    def depth(self) -> int:
        return self.schedule.depth or DEFAULT_DEPTH

    @property
    def k_block(self) -> int:
        return self.schedule.k_block or DEFAULT_K_BLOCK

    def dst_slots(self, fmt: Format, full_sync: bool) -> int:
        return int(self.chip["dst.tiles"]) // (2 if fmt is Format.FP32 else 1) // (1 if full_sync else 2)

    def new_launch(
        self,
        name: str,
        fmt: Format,
        slots: int,
        fidelity: Fidelity | None = None,
        grid: tuple[int, int] | None = None,
    ) -> tt.Program:
        """A launch with `slots` tiles of `fmt` in a Dst section, in full sync if that is what it takes."""
        schedule = self.schedule
        if (most := self.dst_slots(fmt, full_sync=True)) < slots:
            message = f"{name} needs {slots} tiles of {fmt} in Dst at once, but Dst holds {most}"
            raise bad_input("dst-overflow", message, "raise dst.tiles", Location(self.file))
        return tt.Program(
            grid or schedule.grid,
            fidelity=fidelity or schedule.fidelity,
            fp32_dest=fmt is Format.FP32,
            approx=schedule.approx,
            full_sync=schedule.full_sync or self.dst_slots(fmt, full_sync=False) < slots,
            sfpu_library=schedule.sfpu_library,
            name=name,
        )

    def overflow(self, what: str, line: int, size: int, buffers: int, fix: str = "") -> BadInput:
        """The error for work that does not fit even at its smallest."""
        message = (
            f"{what} needs at least {size:,} bytes of L1 in {buffers} buffers, "
            f"but {max(self.l1_bytes, 0):,} bytes and {self.buffers} buffers are free"
        )
        fixes = [fix, "raise l1.buffers" if buffers > self.buffers else "raise l1.bytes"]
        if taken := self.chip.l1_free - self.l1_bytes:
            message += f"; the tensors in L1 take {taken:,} of a core's {self.chip.l1_free:,} bytes"
            fixes.insert(0, "leave them in DRAM, or shard them over more cores")
        return bad_input("l1-overflow", message, ", or ".join(filter(None, fixes)), Location(self.file, line))


def smaller_sizes(block: int, depth: int) -> list[tuple[int, int]]:
    """The wanted (block, depth), then what to fall back on, best first. Double buffering goes last."""
    blocks = [block, *(1 << power for power in reversed(range((block - 1).bit_length())))]
    depths = [depth, *(1 << power for power in reversed(range((depth - 1).bit_length())))]
    return [(size, depth) for size in blocks] + [(1, fewer) for fewer in depths[1:]]
