"""Sizes a matmul's blocks and buffers, once its output has been dealt to cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from itertools import product as combinations
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Feed, Place
from tensix_sim.compiler.graph import View
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.loops import counted
from tensix_sim.compiler.matmul.product import Product
from tensix_sim.compiler.matmul.sharing import Share, Sharing
from tensix_sim.compiler.plan import Buffer
from tensix_sim.compiler.schedule import smaller_sizes
from tensix_sim.compiler.shards import shard_shape
from tensix_sim.numerics import ceil_div

_FEWEST_FETCHES = 4


class Block(NamedTuple):
    """A block of the output, in tiles. `column_step` counts the core's blocks along a row."""

    group: tt.Index
    row: tt.Index
    height: int
    column: tt.Index
    width: int
    column_step: tt.Index
    is_first_row: bool


class Addend(NamedTuple):
    """An operand of the epilogue. A bias has one row of tiles for all, and a scalar one column."""

    role: str
    view: View
    is_one_row: bool

    def shape(self, height: int, width: int) -> tuple[int, int]:
        return 1 if self.is_one_row else height, width if self.view.step else 1


def _even_blocks(
    tiles: range, steps: int, first_apart: bool = False
) -> Iterator[tuple[tt.Index, tt.Index, int]]:
    """The number, start and size of `steps` nearly equal blocks, so that unequal shares keep in step."""
    size, larger = divmod(len(tiles), steps)
    cuts = sorted({0, int(first_apart), larger, min(steps, len(tiles))})
    for first, stop in pairwise(cuts):
        start, own = tiles.start + first * size + min(first, larger), size + (first < larger)
        for block in counted(stop - first):
            yield first + block, start + block * own, own


@dataclass
class MatmulPlan:
    """Output blocks of at most `block` x `block` tiles, from `depth` fetches of each operand at a time.

    A single row of tiles has blocks of the same area.
    """

    product: Product
    sharing: Sharing
    block: int
    depth: int
    may_keep_right: bool

    def __post_init__(self) -> None:
        product, shares = self.product, self.sharing.shares.values()
        self.target = product.work.target
        self.k_block = min(self.target.k_block, product.k_tiles)
        self.k_steps = ceil_div(product.k_tiles, self.k_block)
        most_rows, most_columns = max(len(s.rows) for s in shares), max(len(s.columns) for s in shares)
        self.row_steps = ceil_div(most_rows, self.block)
        self.column_steps = ceil_div(most_columns, self.block ** (2 if product.rows == 1 else 1))
        self.height = ceil_div(most_rows, self.row_steps)
        self.width = ceil_div(most_columns, self.column_steps)
        self.dst_slots = self.target.dst_slots(product.value.format, self.target.schedule.full_sync)
        self.addends = [
            Addend(f"addend{number}", view, view.value.home.tile_rows == 1)
            for number, view in enumerate(product.addends)
        ]

    @cached_property
    def k_blocks_a_fetch(self) -> int:
        """Enough to outweigh a handshake or a barrier, but leaving several fetches to overlap."""
        if self.sharing.by_bank:
            wanted = ceil_div(2 * self.block**2, self.k_block * self.width)
        else:
            wanted = self.block**2 // (self.k_block * 2 * (self.height + self.width)) if self.feeds else 1
        most = max(1, min(wanted, self.block, self.k_steps // _FEWEST_FETCHES))
        if self.row_steps == self.column_steps == self.product.groups == 1:
            return most
        return max(count for count in range(1, most + 1) if self.k_steps % count == 0)  # the ring must add up

    @property
    def keeps_right(self) -> bool:
        """Whether the weights stay in L1, read once for all rows."""
        return self.may_keep_right and self.product.groups == 1 and self.row_steps > 1

    @cached_property
    def in_place(self) -> dict[str, tuple[int, int]]:
        """The shard's shape for "left" and "out", if each core works on just the shard that it holds."""
        product, grid = self.product, self.target.schedule.grid
        spans = {"left": (product.left.home, range(product.k_tiles)), "out": (product.out, None)}
        return {
            role: shape
            for role, (home, columns) in spans.items()
            if (shape := shard_shape(home, grid)) and self.sharing.holds(home, product, columns)
        }

    @cached_property
    def feeds(self) -> dict[str, dict[Place, Feed]]:
        """Partners must keep in step, so each needs a tile for every block in which an operand is sent."""
        shares = self.sharing.shares.values()
        in_step = {
            "left": min(len(share.columns) for share in shares) >= self.column_steps,
            "right": min(len(share.rows) for share in shares) >= self.row_steps or self.keeps_right,
        }
        return {role: feeds for role, feeds in self.sharing.feeds.items() if in_step[role]}

    @cached_property
    def has_sums(self) -> bool:
        """Whether the sums build up apart from the output, to go through Dst once more."""
        product = self.product
        return bool(product.epilogue) or (self.k_steps > 1 and product.out.format is not product.value.format)

    @property
    def round(self) -> int:
        """How many finished sums go through Dst at once."""
        epilogue = self.product.epilogue
        return min(self.dst_slots // (epilogue.slots if epilogue else 1), self.height * self.width)

    @cached_property
    def buffers(self) -> dict[str, Buffer]:
        """By role."""
        product, area, epilogue = self.product, self.height * self.width, self.product.epilogue
        left, right, out, value = product.left, product.right, product.out, product.value
        ahead = self.depth * self.k_blocks_a_fetch
        right_depth = self.column_steps * self.k_steps if self.keeps_right else ahead
        handed = self.round if self.has_sums else area
        out_name = out.origin or f"{product.result.name}.spill"
        buffers = {
            "left": Buffer(left.name, left.format, self.height * self.k_block, ahead),
            "right": Buffer(right.name, right.format, self.k_block * self.width, right_depth),
            "out": Buffer(out_name, out.format, handed, self.depth * ceil_div(area, handed)),
        }
        for role, (height, width) in self.in_place.items():
            buffers[role] = Buffer(
                buffers[role].name, buffers[role].format, height * width, on=self.homes[role]
            )
        if self.has_sums:
            direct = epilogue.reads_direct(value) if epilogue else value.precision != "bf16"
            buffers["sums"] = Buffer("partial.sums", value.format, area, direct=direct)
        for addend in self.addends:
            assert epilogue
            operand, (height, width) = addend.view.value, addend.shape(self.height, self.width)
            depth = self.column_steps if self.keeps(addend) else 1
            direct = epilogue.reads_direct(operand)
            buffers[addend.role] = Buffer(operand.name, operand.format, height * width, depth, direct)
        if product.k_ragged:
            buffers["left_edge"] = Buffer("left.edge", left.format, self.height)
            buffers["right_edge"] = Buffer("right.edge", right.format, self.width)
        return buffers

    def keeps(self, addend: Addend) -> bool:
        return self.keeps_right and addend.is_one_row

    @property
    def homes(self) -> dict[str, Home]:
        product = self.product
        addends = {addend.role: addend.view.value.home for addend in self.addends}
        return {"left": product.left.home, "right": product.right, **addends, "out": product.out}

    @property
    def bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers.values())

    def notes(self) -> Iterator[str]:
        product = self.product
        yield f"output blocks of {self.height}x{self.width} tiles, K in blocks of {self.k_block}"
        if self.row_steps > 1 and product.groups == 1 and not self.keeps_right:
            name = product.right.origin or product.right.name
            yield f"{name} is streamed for each block of rows: L1 has no room for it"
        if self.feeds and not self.sharing.by_bank:
            yield f"{len(self.feeds)}D multicast on {self.sharing.extent} cores"
        for role in self.in_place:
            yield f"each core uses its shard of {self.homes[role].name} where it lies"
        if product.epilogue:
            yield f"it also computes {product.result.name} of line {product.result.line} from the product"

    def blocks(self, share: Share, first_row_apart: bool = False) -> Iterator[Block]:
        """Loops over a core's blocks. `is_first_row` is set only with `first_row_apart`."""
        is_even = not (len(share.rows) % self.row_steps or len(share.columns) % self.column_steps)
        if is_even and not (self.keeps_right or self.in_place or self.has_sums):
            yield from self._alike_blocks(share)
            return
        for group in tt.loop(len(share.groups)):
            rows = _even_blocks(share.rows, self.row_steps, first_row_apart)
            for number, (_, row, height) in enumerate(rows):
                is_first = first_row_apart and not number
                for step, column, width in _even_blocks(share.columns, self.column_steps):
                    yield Block(share.groups.start + group, row, height, column, width, step, is_first)

    def _alike_blocks(self, share: Share) -> Iterator[Block]:
        """One loop, since a run skips ahead through that sooner than through three."""
        height, width = len(share.rows) // self.row_steps, len(share.columns) // self.column_steps
        each = self.row_steps * self.column_steps
        for number in tt.loop(len(share.groups) * each):
            step, group = number % self.column_steps, share.groups.start + number // each
            row = share.rows.start + number % each // self.column_steps * height
            yield Block(group, row, height, share.columns.start + step * width, width, step, False)


def plan_matmul(product: Product, sharing: Sharing) -> MatmulPlan:
    """The plan with the largest blocks that fit. The epilogue is left to a later launch if none does."""
    target, line = product.work.target, product.value.line
    for (block, depth), keep in combinations(smaller_sizes(target.block, target.depth), (True, False)):
        plan = MatmulPlan(product, sharing, block, depth, keep)
        if plan.bytes <= target.l1_bytes and len(plan.buffers) <= target.buffers:
            return plan
    if product.epilogue:
        return plan_matmul(Product(product.work, None), sharing)
    fix = "lower --k-block" if plan.k_block > 1 else ""
    raise target.overflow(f"the matmul of line {line}", line, plan.bytes, len(plan.buffers), fix)
