"""The ways to deal a matmul's output to cores, and who then needs the same operand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product as combinations
from typing import NamedTuple

from tensix_sim.chip import Chip, FloorPlan
from tensix_sim.compiler.feeds import Feed, Place, multicast, scattered
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.matmul.product import Product
from tensix_sim.compiler.placement import even_parts
from tensix_sim.compiler.shards import Region, runs_of, shard_shape, shards
from tensix_sim.numerics import ceil_div


class Share(NamedTuple):
    """One core's groups, and its rows and columns of tiles in each."""

    groups: range
    rows: range
    columns: range


@dataclass(frozen=True)
class Sharing:
    """`feeds` has the operands, "left" or "right", that one core reads for several."""

    grid: tuple[int, int]
    shares: dict[Place, Share]
    feeds: dict[str, dict[Place, Feed]] = field(default_factory=dict)
    by_bank: bool = False  # each core's weights lie together in one DRAM bank

    @property
    def load(self) -> int:
        """The tile products and the tiles brought in, on the busiest core for each step of K."""
        sizes = (map(len, share) for share in self.shares.values())
        return max(groups * (rows * columns + rows + columns) for groups, rows, columns in sizes)

    @property
    def extent(self) -> str:
        return "x".join(str(max(along) + 1) for along in zip(*self.shares, strict=True))

    def holds(self, home: Home, product: Product, columns: range | None = None) -> bool:
        """Whether each core's shard of `home` is just its rows, and its columns or else `columns`."""

        def region(share: Share) -> Region:
            first, last = (g * product.rows for g in (share.groups[0], share.groups[-1]))
            return range(first + share.rows.start, last + share.rows.stop), columns or share.columns

        regions = {core: region(share) for core, share in self.shares.items()}
        return regions == shards(home, product.work.target.schedule.grid)


def _parts(product: Product, axis: int, memory: str, cores: int) -> Sequence[range]:
    """The rows (axis 0) or columns for each core: the shards' own, if a tensor is sharded that way."""
    total, grid = (product.rows, product.columns)[axis], product.work.target.schedule.grid
    for home in (product.out, product.left.home)[: 2 - axis]:
        shape = shard_shape(home, grid)
        if shape and home.memory == memory and (home.tile_rows, home.tile_columns)[axis] == total:
            return runs_of(total, shape[axis])
    return even_parts(total, cores)


def _in_order(shares: list[Share], grid: tuple[int, int]) -> dict[Place, Share]:
    return {(rank % grid[0], rank // grid[0]): share for rank, share in enumerate(shares)}


def in_two_dimensions(product: Product) -> Sharing | None:
    grid = product.work.target.schedule.grid
    rows, columns = (_parts(product, axis, "block_sharded", grid[1 - axis]) for axis in (0, 1))
    if len(rows) == 1 or len(columns) == 1:
        return None
    across, down = range(len(columns)), range(len(rows))
    shares = {(x, y): Share(range(product.groups), rows[y], columns[x]) for y in down for x in across}
    left = {core: feed for y in down for core, feed in multicast([(x, y) for x in across]).items()}
    right = {core: feed for x in across for core, feed in multicast([(x, y) for y in down]).items()}
    return Sharing(grid, shares, {"left": left, "right": right})


def by_columns(product: Product) -> Sharing | None:
    grid = product.work.target.schedule.grid
    parts = _parts(product, 1, "width_sharded", math.prod(grid))
    shares = _in_order([Share(range(product.groups), range(product.rows), part) for part in parts], grid)
    return Sharing(grid, shares, {"left": multicast(list(shares))}) if len(shares) > 1 else None


def by_rows(product: Product) -> Sharing | None:
    grid = product.work.target.schedule.grid
    parts = _parts(product, 0, "height_sharded", math.prod(grid))
    shares = _in_order([Share(range(product.groups), part, range(product.columns)) for part in parts], grid)
    return Sharing(grid, shares, {"right": multicast(list(shares))}) if len(shares) > 1 else None


def by_groups(product: Product) -> Sharing | None:
    target = product.work.target
    groups = even_parts(product.groups, target.cores)
    if len(groups) == 1:
        return None
    rows = even_parts(product.rows, target.cores // len(groups))
    columns = even_parts(product.columns, target.cores // len(groups) // len(rows))
    shares = [Share(*parts) for parts in combinations(groups, rows, columns)]
    return Sharing(target.schedule.grid, _in_order(shares, target.schedule.grid))


def on_one_core(product: Product) -> Sharing:
    whole = Share(range(product.groups), range(product.rows), range(product.columns))
    return Sharing(product.work.target.schedule.grid, {(0, 0): whole})


def by_banks(product: Product) -> Sharing:
    """Each bank's columns go to cores of its own: as many as it takes to multiply as fast as it reads."""
    target, chip = product.work.target, product.work.target.chip
    banks = runs_of(product.columns, ceil_div(product.columns, chip["dram.banks"]))
    reading = product.right.format.tile_bytes / (chip["dram.bank_bytes_per_cycle"] * chip.dram_speed)
    multiplying = product.fidelity.phases * chip["fpu.matmul_phase"] / chip["speed.fpu"]
    each = min(math.ceil(multiplying / reading), target.cores // len(banks))
    parts = [
        (bank, range(own.start + part.start, own.start + part.stop))
        for bank, own in enumerate(banks)
        for part in even_parts(len(own), each)
    ]
    cores = _beside_banks([bank for bank, _ in parts], chip)
    shares = {core: Share(range(1), range(1), part) for core, (_, part) in zip(cores, parts, strict=True)}
    return Sharing(chip.grid, shares, {"left": scattered(cores)}, by_bank=True)


def _beside_banks(banks: list[int], chip: Chip) -> list[Place]:
    """A core for each entry: the nearest whose route on NoC 0 shares fewest links with another bank's."""
    plan = FloorPlan(chip)
    free = list(combinations(range(chip.grid[0]), range(chip.grid[1])))
    users: dict[int, int] = {}
    chosen: dict[int, Place] = {}

    def route(bank: int, core: Place) -> tuple[int, ...]:
        return plan.route(0, plan.bank(bank, 0), plan.core(*core))

    def cost(bank: int) -> Callable[[Place], tuple[int, int]]:
        return lambda core: (
            sum(users.get(link, bank) != bank for link in route(bank, core)),
            len(route(bank, core)),
        )

    for entry, bank in sorted(enumerate(banks), key=lambda pair: min(map(cost(pair[1]), free))):
        chosen[entry] = core = min(free, key=cost(bank))
        free.remove(core)
        users |= dict.fromkeys(route(bank, core), bank)
    return [chosen[entry] for entry in range(len(banks))]
