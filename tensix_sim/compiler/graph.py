"""The program as values that are each computed once, tile by tile, from tiles of earlier values."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tensix_sim import metal as tt
from tensix_sim.compiler.layout import Home, tiles_in
from tensix_sim.compiler.schedule import Precision, working_format
from tensix_sim.numerics import Fidelity, Format

RUN_TILES = 8
"""The most tiles that a narrow row sum adds up in one Dst slot."""

ARITHMETIC = ("add", "sub", "mul")
FPU_REDUCTIONS = ("sum_runs", "max")
SFPU_REDUCTIONS = ("lane_sum", "lane_max")
_NOT_TILEWISE = ("load", "concat", *FPU_REDUCTIONS, *SFPU_REDUCTIONS)


@dataclass(eq=False)
class Value:
    """A row of `length` elements; a scalar is column 0 of one tile.

    `op` is one of the names above, "copy", or a key of `actions.SFPU_CALLS`. A "concat" lays its operands'
    tiles end to end. `home` is where a launch finds the value if it does not compute it. An `invariant`
    value is the same in each of several rows of tiles.

    A value with its `own_launch`, such as a "matmul", gets no pass: a schedule in `catalog` computes it from
    its operands' homes and from `matrices`, the tensors that it reads whole.
    """

    op: str
    args: tuple["View", ...]
    length: int
    params: tuple[float, ...]
    precision: Precision
    name: str
    line: int
    zone: str | None
    invariant: bool
    home: Home = field(init=False)
    output: Home | None = None
    store_line: int = 0
    own_launch: bool = False
    matrices: tuple[Home, ...] = ()
    fidelity: Fidelity | None = None  # of its own launch, in place of the program's
    users: list["Value"] = field(default_factory=list, repr=False)

    @property
    def tiles(self) -> int:
        return tiles_in(self.length)

    @property
    def format(self) -> Format:
        """The format in which other values read it."""
        if self.op == "typecast":
            return Format.of_code(int(self.params[1]))
        return self.home.format if self.op == "load" else working_format(self.precision)

    @property
    def is_tilewise(self) -> bool:
        """Whether each tile comes from one tile of each operand, so that it can stay in Dst for its user."""
        return not self.own_launch and self.op not in _NOT_TILEWISE

    @property
    def on_fpu(self) -> bool:
        return self.op in ARITHMETIC and self.precision != "fp32"

    def whole(self) -> "View":
        return View(self, self.length)


@dataclass(frozen=True)
class View:
    """`length` elements whose tile j is the value's tile `start + step * (j // repeat)`.

    A step of 0 gives a scalar to every tile of a vector.
    """

    value: Value
    length: int
    start: int = 0
    step: int = 1
    repeat: int = 1

    @property
    def tiles(self) -> int:
        return tiles_in(self.length)

    @property
    def is_whole(self) -> bool:
        return (self.start, self.step, self.repeat, self.tiles) == (0, 1, 1, self.value.tiles)

    def tile(self, index: tt.Index) -> tt.Index:
        return self.start + self.step * (index // self.repeat) if self.step else self.start

    def tile_at(self, index: int) -> int:
        return self.start + self.step * (index // self.repeat)

    def tiles_read(self) -> range:
        return range(self.start, self.tile_at(self.tiles - 1) + 1, self.step or 1)

    def part(self, first_tile: int, length: int, step: int = 1) -> "View":
        """Part of a view of adjacent tiles."""
        return replace(self, length=length, start=self.start + first_tile, step=step)


def names_of(values: Iterable[Value]) -> str:
    return ", ".join(dict.fromkeys(value.name for value in values))


def live_values(values: list[Value]) -> list[Value]:
    """Those that reach an output, in order, each knowing its users."""
    for value in values:
        value.users.clear()
    live = []
    for value in reversed(values):
        if value.users or value.output:
            live.append(value)
            for arg in value.args:
                arg.value.users.append(value)
    return live[::-1]
