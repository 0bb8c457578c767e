"""A matmul's compute kernel: each K block is summed in Dst, and the packer adds the blocks in L1."""

from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer
from tensix_sim.compiler.matmul_plan import Block, MatmulPlan, Share
from tensix_sim.compiler.units import Need, Units, copying, fpu_init, pack_format, source_formats
from tensix_sim.numerics import TILE


class _KBlock(NamedTuple):
    """`deep` tiles along K for a block of the output. The weights start at page `right`."""

    block: Block
    deep: int
    right: tt.Index
    is_ragged: bool


class MatmulCompute:
    def __init__(self, plan: MatmulPlan, cb: dict[str, tt.CircularBuffer], dst_slots: int) -> None:
        self._plan, self._cb, self._slots = plan, cb, dst_slots
        self._batch = {role: buffer.batch for role, buffer in plan.buffers.items()}
        self._sums = "sums" if "sums" in cb else "out"
        left, right, sums = cb["left"], cb["right"], cb[self._sums]
        self._units = Units(right, left, sums)
        init = fpu_init(tt.matmul_block_init, (), left, right, plan.transpose)
        self._multiplying = [*source_formats(right, left), init, pack_format(sums)]

    def record(self, share: Share) -> None:
        only_multiplies = self._sums == "out" and not self._plan.k_ragged
        if only_multiplies:
            self._units.require(self._multiplying)
        for block in self._plan.blocks(share):
            if not only_multiplies:
                self._units.forget("srca", "pack", "fpu", "sfpu")
            tt.cb_reserve_back(self._cb[self._sums], self._batch[self._sums])
            self._sum_over_k(block)
            tt.cb_push_back(self._cb[self._sums], self._batch[self._sums])
            if self._sums != "out":
                self._wait("sums")
                self._copy("sums", "out", 0, block.height * block.width)
                self._pop("sums")

    def _sum_over_k(self, block: Block) -> None:
        """The first K block overwrites the sums; the packer adds the others to them."""
        plan, last = self._plan, self._plan.k_steps - 1
        if last:
            self._k_block(block, 0, plan.k_block)
            tt.pack_reconfig_l1_acc(True)
            for step in counted(last - 1):
                self._k_block(block, step + 1, plan.k_block)
        self._k_block(block, last, plan.k_tiles - last * plan.k_block, bool(plan.k_ragged))
        if last:
            tt.pack_reconfig_l1_acc(False)

    def _k_block(self, block: Block, step: tt.Index, deep: int, is_ragged: bool = False) -> None:
        plan = self._plan
        right = (block.column_step * plan.k_steps + step) * self._batch["right"] if plan.keeps_right else 0
        k = _KBlock(block, deep, right, is_ragged)
        self._wait("left")
        tt.cb_wait_front(self._cb["right"], right + self._batch["right"])
        if is_ragged:
            self._clear_edges(k)
        self._units.require(self._multiplying)
        height, width = _subblock(block.height, block.width, self._slots)
        for down in counted(block.height // height):
            for across in counted(block.width // width):
                self._subblock(k, down * height, across * width, height, width)
        self._pop("left", *([] if plan.keeps_right else ["right"]))
        if is_ragged:
            self._pop("left_edge", "right_edge")

    def _subblock(self, k: _KBlock, row: tt.Index, column: tt.Index, height: int, width: int) -> None:
        cb, shape = self._cb, (self._plan.transpose, width, height)
        tt.tile_regs_acquire()
        for step in counted(k.deep - k.is_ragged):
            left, right = row * k.deep + step, k.right + step * k.block.width + column
            tt.matmul_block(cb["left"], cb["right"], left, right, 0, *shape, k.deep)
        if k.is_ragged:
            tt.matmul_block(cb["left_edge"], cb["right_edge"], row, column, 0, *shape, 1)
        hand_to_packer()
        for down in counted(height):
            for across in counted(width):
                page = (row + down) * k.block.width + column + across
                tt.pack_tile(True, down * width + across, cb[self._sums], page)
        tt.tile_regs_release()

    def _clear_edges(self, k: _KBlock) -> None:
        """Copies both operands' last tiles along K, with zeros in place of the padding."""
        plan, block, last = self._plan, k.block, k.deep - 1
        real = (TILE, plan.k_ragged)
        if plan.k_steps > 1:
            tt.pack_reconfig_l1_acc(False)
        self._copy("left", "left_edge", last, block.height, k.deep, real)
        real = real if plan.transpose else real[::-1]
        self._copy("right", "right_edge", k.right + last * block.width, block.width, 1, real)
        if plan.k_steps > 1:
            tt.pack_reconfig_l1_acc(True)
        self._wait("left_edge", "right_edge")

    def _copy(
        self,
        origin: str,
        role: str,
        first: tt.Index,
        count: int,
        stride: int = 1,
        real: tuple[int, int] | None = None,
    ) -> None:
        """Copies tiles between buffers, keeping only their `real` rows and columns if that is given."""
        source, out = self._cb[origin], self._cb[role]
        filling = [Need("sfpu", "fill_padding", tt.fill_padding_tile_init)] if real else []
        self._units.require([*copying(source), *filling, pack_format(out)])
        tt.cb_reserve_back(out, self._batch[role])
        for start, size in blocks(count, self._slots):
            tt.tile_regs_acquire()
            for slot in counted(size):
                tt.copy_tile(source, first + (start + slot) * stride, slot)
                if real:
                    tt.fill_padding_tile(slot, *real)
            hand_to_packer()
            for slot in counted(size):
                tt.pack_tile(slot, out)
            tt.tile_regs_release()
        tt.cb_push_back(out, self._batch[role])

    def _wait(self, *roles: str) -> None:
        for role in roles:
            tt.cb_wait_front(self._cb[role], self._batch[role])

    def _pop(self, *roles: str) -> None:
        for role in roles:
            tt.cb_pop_front(self._cb[role], self._batch[role])


def _subblock(height: int, width: int, slots: int) -> tuple[int, int]:
    """The largest that divides the block and fits in Dst; among equals, the one that unpacks fewest tiles."""
    shapes = [
        (h, w)
        for h in range(1, min(height, slots) + 1)
        for w in range(1, min(width, slots // h) + 1)
        if height % h == 0 and width % w == 0
    ]
    return max(shapes, key=lambda shape: (shape[0] * shape[1], -min(shape), shape[1]))
