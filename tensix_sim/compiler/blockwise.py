"""What the compute kernels that work on blocks of tiles share."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer
from tensix_sim.compiler.plan import Buffer
from tensix_sim.compiler.units import Need, Units, copying, pack_format


class Pages(NamedTuple):
    """Where a block of tiles lies in its buffer."""

    first: tt.Index
    stride: int

    def at(self, row: tt.Index, column: tt.Index) -> tt.Index:
        return self.first + row * self.stride + column

    def from_(self, row: tt.Index, column: tt.Index) -> "Pages":
        return Pages(self.at(row, column), self.stride)

    def nth(self, width: int, tile: tt.Index) -> tt.Index:
        """Counting row by row through the first `width` columns."""
        return self.first + tile if width == self.stride else self.at(tile // width, tile % width)


class BlockKernel:
    """Its buffers are named by role, and each is pushed and popped a batch at a time."""

    def __init__(
        self, buffers: Mapping[str, Buffer], cb: Mapping[str, tt.CircularBuffer], units: Units, dst_slots: int
    ) -> None:
        self.batch = {role: buffer.batch for role, buffer in buffers.items()}
        self.cb, self.units, self.dst_slots = cb, units, dst_slots

    def wait(self, *roles: str) -> None:
        self._each(tt.cb_wait_front, roles)

    def pop(self, *roles: str) -> None:
        self._each(tt.cb_pop_front, roles)

    def reserve(self, *roles: str) -> None:
        self._each(tt.cb_reserve_back, roles)

    def push(self, *roles: str) -> None:
        self._each(tt.cb_push_back, roles)

    def publish(self, *roles: str) -> None:
        """Pushes what the kernel is about to read itself."""
        self.push(*roles)
        self.wait(*roles)

    def _each(self, call: Callable[[tt.CircularBuffer, int], None], roles: tuple[str, ...]) -> None:
        for role in roles:
            call(self.cb[role], self.batch[role])

    def through_dst(
        self, count: int, role: str, page: Callable[[tt.Index], tt.Index] = lambda tile: tile
    ) -> Iterator[tuple[tt.Index, tt.Index]]:
        """Gives each of `count` tiles a Dst slot for the caller to fill, and packs it to its page."""
        for first, size in blocks(count, self.dst_slots):
            tt.tile_regs_acquire()
            for slot in counted(size):
                yield first + slot, slot
            hand_to_packer()
            for slot in counted(size):
                tt.pack_tile(True, slot, self.cb[role], page(first + slot))
            tt.tile_regs_release()

    def pack_block(self, role: str, pages: Pages, height: int, width: int) -> None:
        """Ends a Dst section that holds a block, row by row."""
        hand_to_packer()
        for slot in counted(height * width):
            tt.pack_tile(True, slot, self.cb[role], pages.nth(width, slot))
        tt.tile_regs_release()

    def copy_real(self, role: str, pages: Pages, count: int, real: tuple[int, int]) -> None:
        """Copies a column of `pages` to the role's edge buffer, keeping only `real` rows and columns."""
        source, edge = self.cb[role], f"{role}_edge"
        filling = Need("sfpu", (tt.fill_padding_tile_init,), tt.fill_padding_tile_init)
        self.units.require([*copying(source), filling, pack_format(self.cb[edge])])
        self.reserve(edge)
        for tile, slot in self.through_dst(count, edge):
            tt.copy_tile(source, pages.at(tile, 0), slot)
            tt.fill_padding_tile(slot, *real)
        self.push(edge)
