"""The coordinates by which kernels name cores and DRAM banks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tensix_sim.chip import Chip
from tensix_sim.metal.cxx_kernels import noc_coordinates

Point = tuple[int, int]
COORDINATE_BITS = 6


@dataclass(frozen=True)
class NocMap:
    workers: Mapping[Point, Point]  # the logical core at each translated coordinate
    dram: Sequence[Sequence[Point]]  # for each NoC, the coordinates of each bank
    dram_offsets: Sequence[int]  # where each bank starts, as banks may share coordinates
    l1: Sequence[Point]  # the coordinates of each bank of interleaved L1
    l1_offsets: Sequence[int]
    dram_aliases: Mapping[Point, Point] = field(default_factory=dict)  # other ways to a point of `dram[0]`

    @classmethod
    def of(cls, chip: Chip) -> "NocMap":
        """Metalium's coordinates for the workers. Each DRAM bank has a point of its own, clear of them."""
        width, height = chip.grid
        workers = {noc_coordinates(chip, x, y): (x, y) for y in range(height) for x in range(width)}
        points = ((x, y) for y in range(63, -1, -1) for x in range(64) if (x, y) not in workers)
        banks = [next(points) for _ in range(chip["dram.banks"])]
        return cls(workers, (banks, banks), [0] * len(banks), list(workers), [0] * len(workers))

    @cached_property
    def cores(self) -> dict[int, Point]:
        """Logical cores, by their packed coordinates."""
        return {packed(point): core for point, core in self.workers.items()}

    @cached_property
    def points(self) -> dict[Point, Point]:
        return {core: point for point, core in self.workers.items()}

    @cached_property
    def banks(self) -> dict[int, list[tuple[int, int]]]:
        """The start and number of each bank at some packed coordinates, from the highest start."""
        found: dict[int, set[tuple[int, int]]] = {}
        for bank, start in enumerate(self.dram_offsets):
            aliases = [alias for alias, point in self.dram_aliases.items() if point == self.dram[0][bank]]
            for point in (*(points[bank] for points in self.dram), *aliases):
                found.setdefault(packed(point), set()).add((start, bank))
        return {point: sorted(banks, reverse=True) for point, banks in found.items()}


def packed(point: Point) -> int:
    return point[0] | point[1] << COORDINATE_BITS


def unpacked(bits: int) -> Point:
    y, x = divmod(bits, 1 << COORDINATE_BITS)
    return x, y
