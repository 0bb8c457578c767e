"""A circular buffer: a range of L1, cut into pages."""

from dataclasses import dataclass, field

from tensix_sim.base.diagnostics import Location
from tensix_sim.machine.tensor import Tensor
from tensix_sim.numerics import Format


@dataclass(frozen=True, eq=False, slots=True)
class Buffer:
    """Buffers may overlap, and two may have one `index` if they are on different `cores`."""

    name: str
    format: Format
    pages: int
    page_bytes: int
    index: int  # the id that the hardware knows it by
    address: int
    unpack_to_dest: bool = False
    tensor: Tensor | None = None  # the sharded tensor whose memory it is
    _declared: Location | None = field(default=None, repr=False)
    number: int = field(default=0, kw_only=True)  # its place among the launch's buffers
    cores: frozenset[tuple[int, int]] | None = field(default=None, kw_only=True)  # None: every core
    borrowed: bool = field(default=False, kw_only=True)  # it lies on memory that holds data already
    half: bool = field(default=False, kw_only=True)  # its tiles are 16x32: only their upper two faces

    @property
    def tile_bytes(self) -> int:
        return self.format.tile_bytes >> self.half

    @property
    def size(self) -> int:
        return self.pages * self.page_bytes

    @property
    def bypasses_src(self) -> bool:
        """Whether a copy takes it straight to Dst, as it does any integer that is too wide for Src."""
        return self.format.element_bits == 32 and (self.unpack_to_dest or self.format.is_integer)

    def is_on(self, place: tuple[int, int]) -> bool:
        return self.cores is None or place in self.cores
