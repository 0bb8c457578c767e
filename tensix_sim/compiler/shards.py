"""Which tiles of a sharded tensor each core holds."""

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Place
from tensix_sim.compiler.layout import Home

Region = tuple[range, range]
"""Rows and columns of tiles."""


def runs_of(total: int, size: int) -> list[range]:
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def shard_shape(home: Home, grid: tuple[int, int]) -> tuple[int, int] | None:
    """The rows and columns of tiles in a shard, if the tensor is sharded over the cores' L1."""
    return None if home.in_dram else home.declare(tt.Program(grid), grid).shard


def shards(home: Home, grid: tuple[int, int]) -> dict[Place, Region]:
    """By core, row by row. It is empty unless the tensor is sharded over the cores' L1."""
    shape = shard_shape(home, grid)
    if not shape:
        return {}
    rows, columns = runs_of(home.tile_rows, shape[0]), runs_of(home.tile_columns, shape[1])
    if home.memory == "block_sharded":
        return {(x, y): (down, across) for y, down in enumerate(rows) for x, across in enumerate(columns)}
    regions = [(down, across) for down in rows for across in columns]
    return {(rank % grid[0], rank // grid[0]): region for rank, region in enumerate(regions)}
