"""One row of a table, rebuilt: its kernel, the card that it ran on, and how its time was read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil, prod
from typing import Any

from tensix_sim import metal as tt
from tensix_sim import simulate
from tensix_sim.chip import load_chip
from tensix_sim.trace.model import Summary

TILE = 32
ROOMY_L1 = {"l1.bytes": 1 << 26}
"""For kernels that overlay or reuse buffers in ways that the API cannot say. L1's size costs no time."""

_MODELS_PROFILED = "2026-02"  # between 2025-12 and 2026-04


class Row(dict[str, str]):
    """The set-up columns of one measurement."""

    def number(self, column: str) -> int:
        return int(float(self[column]))

    def flag(self, column: str) -> bool:
        return self.get(column, "").lower() in ("1", "1.0", "true")

    def pair(self, column: str, separator: str = "x") -> tuple[int, int]:
        first, second = self[column].split(separator)
        return int(first), int(second)

    def tiles(self, column: str) -> tuple[int, int, int]:
        """The matrices of a shape such as 1x12x32x64, and the rows and columns of tiles in each."""
        *batch, height, width = map(int, self[column].split("x"))
        return prod(batch), ceil(height / TILE), ceil(width / TILE)

    def memory(self, column: str) -> str:
        """`dram`, `l1` or `sharded`."""
        return "sharded" if "sharded" in self[column] else self[column].removesuffix("_interleaved")


def in_ns(summary: Summary) -> float:
    return summary.ns


def in_cycles(summary: Summary) -> float:
    return summary.cycles


@dataclass(frozen=True)
class Case:
    """With a `warm_up`, the time is what `program` takes beyond it: one more round of a repeated kernel."""

    chip: str
    program: tt.Program
    overrides: Mapping[str, Any] = field(default_factory=dict)
    read: Callable[[Summary], float] = in_ns
    warm_up: tt.Program | None = None

    def time(self, run: Callable[[tt.Program], Summary]) -> float:
        return self.read(run(self.program)) - (self.read(run(self.warm_up)) if self.warm_up else 0)

    def predict(self) -> float:
        return self.time(
            lambda program: (
                simulate(program, chip=self.chip, overrides=self.overrides, timing_only=True).summary
            )
        )


def software(date: str) -> dict[str, int]:
    """Selects the SFPU library of `date`, if that is known."""
    return {"software.month": int(date[:7].replace("-", ""))} if date else {}


def open_grid(width: int, height: int) -> dict[str, int]:
    return {"grid.x": width, "grid.y": height}


def grid_along_rows(cores: int, width: int) -> tuple[int, int]:
    """The smallest grid that holds `cores` cores taken along rows of `width`."""
    return min(cores, width), ceil(cores / width)


def model_card(row: Row) -> tuple[tuple[int, int], dict[str, int]]:
    """The grid that a profiled model ran on, and what else its report's name says about the card."""
    report = row["report"]
    grid = load_chip(row["chip"]).grid
    for word, known in (("bh20", (5, 4)), ("bh_64", (8, 8)), ("p150", (11, 10)), ("p100", (11, 10))):
        if word in report and row.number("cores") <= prod(known):
            grid = known
    banks = {"dram.banks": 7} if "p100" in report else {}
    return grid, ROOMY_L1 | banks | software(_MODELS_PROFILED)


def tile_shape(rows: int, cols: int) -> tuple[int, int]:
    return TILE * rows, TILE * cols


def resident(p: tt.Program, name: str, format: str, tiles: int, output: bool = False) -> tt.CircularBuffer:
    """A buffer that is each core's shard of a tensor."""
    declare = p.scratch if output else p.input
    tensor = declare(name, format, tile_shape(prod(p.grid), tiles), memory="height_sharded")
    return p.circular_buffer(name, format, tiles, tensor=tensor)


def publish(cb: tt.CircularBuffer) -> None:
    """Hand over a whole buffer whose tiles are already in L1."""
    tt.cb_reserve_back(cb, cb.pages)
    tt.cb_push_back(cb, cb.pages)


def runs(total: int, size: int) -> list[tuple[int, int, int]]:
    """`total` items in blocks of `size` and a last short one, as (first item, blocks, items in each)."""
    whole, rest = divmod(total, size)
    return [run for run in ((0, whole, size), (whole * size, 1, rest)) if run[1] and run[2]]
