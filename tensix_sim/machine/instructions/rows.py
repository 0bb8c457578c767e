"""Where the unpacker and the packer find data that lies in rows rather than in tiles."""

from dataclasses import dataclass

from tensix_sim.machine.expr import Expr
from tensix_sim.numerics import TILE, Format, ceil_div


@dataclass(frozen=True, slots=True)
class Rows:
    """32 rows of `width` elements, `pitch` apart. The first begins `start` elements into the page."""

    start: Expr
    pitch: int
    width: int = TILE

    @property
    def tiles(self) -> int:
        return ceil_div(self.width, TILE)

    def in_bytes(self, fmt: Format, variables: list[int]) -> tuple[range, int]:
        """Where each row begins, and its size."""
        element = max(fmt.element_bits // 8, 1)  # a block format has no rows, which the checks report
        first, step = self.start.at(variables) * element, self.pitch * element
        return range(first, first + TILE * step, step), self.width * element
