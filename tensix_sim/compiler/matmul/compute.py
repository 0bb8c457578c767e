"""A matmul's compute kernel: each K block is summed in Dst, and the packer adds the blocks in L1."""

from functools import partial
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Action, Copy, Source
from tensix_sim.compiler.blockwise import BlockKernel, Pages
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer, subblocks
from tensix_sim.compiler.matmul.plan import Block, MatmulPlan
from tensix_sim.compiler.matmul.sharing import Share
from tensix_sim.compiler.units import Units, clamping, multiplying, pack_format
from tensix_sim.numerics import TILE


class _KBlock(NamedTuple):
    """`deep` tiles along K for a block of the output."""

    block: Block
    deep: int
    left: Pages
    right: Pages
    is_ragged: bool


class MatmulCompute(BlockKernel):
    def __init__(self, plan: MatmulPlan, cb: dict[str, tt.CircularBuffer], share: Share) -> None:
        self._plan, self._product, self._share = plan, plan.product, share
        self._sums = "sums" if plan.has_sums else "out"
        left, right, sums = cb["left"], cb["right"], cb[self._sums]
        super().__init__(plan.buffers, cb, Units(right, left, sums), plan.dst_slots)
        self._multiplying = [*multiplying(left, right, plan.product.transpose), pack_format(sums)]

    def record(self) -> None:
        plan, in_place = self._plan, self._plan.in_place
        only_multiplies = not plan.has_sums and not self._product.k_ragged
        if only_multiplies:
            self.units.require(self._multiplying)
        self.wait(*in_place.keys() & {"left"})
        self.reserve(*in_place.keys() & {"out"})
        sums = {self._sums} - in_place.keys()
        for block in plan.blocks(self._share):
            if not only_multiplies:
                self.units.forget_all()
            self.reserve(*sums)
            self._sum_over_k(block)
            self.push(*sums)
            if plan.has_sums:
                with clamping(bool(self._product.epilogue and self._product.epilogue.clamps)):
                    self._finish(block)
        self.push(*in_place.keys() & {"out"})

    def _pages(self, role: str, block: Block, column: tt.Index, stride: int) -> Pages:
        """In a shard, the block's rows from `column` on. Otherwise the buffer holds nothing else."""
        if role not in self._plan.in_place:
            return Pages(0, stride)
        share, width = self._share, self._plan.in_place[role][1]
        row = (block.group - share.groups.start) * len(share.rows) + block.row - share.rows.start
        return Pages(row * width + column, width)

    def _out_pages(self, role: str, block: Block) -> Pages:
        return self._pages(role, block, block.column - self._share.columns.start, block.width)

    def _sum_over_k(self, block: Block) -> None:
        """The first K block overwrites the sums; the packer adds the others to them."""
        plan, last = self._plan, self._plan.k_steps - 1
        if last:
            self._k_block(block, 0, plan.k_block)
            tt.pack_reconfig_l1_acc(True)
            for step in counted(last - 1):
                self._k_block(block, step + 1, plan.k_block)
        self._k_block(block, last, self._product.k_tiles - last * plan.k_block, bool(self._product.k_ragged))
        if last:
            tt.pack_reconfig_l1_acc(False)

    def _k_block(self, block: Block, step: tt.Index, deep: int, is_ragged: bool = False) -> None:
        plan = self._plan
        right = (block.column_step * plan.k_steps + step) * self.batch["right"] if plan.keeps_right else 0
        left = self._pages("left", block, step * plan.k_block, deep)
        k = _KBlock(block, deep, left, Pages(right, block.width), is_ragged)
        streamed = {"left"} - plan.in_place.keys()
        self.wait(*streamed)
        tt.cb_wait_front(self.cb["right"], right + self.batch["right"])
        if is_ragged:
            self._clear_edges(k)
        self.units.require(self._multiplying)
        for row, height, column, width in subblocks(block.height, block.width, plan.dst_slots):
            self._subblock(k, row, column, height, width)
        self.pop(*streamed, *([] if plan.keeps_right else ["right"]))
        if is_ragged:
            self.pop("left_edge", "right_edge")

    def _subblock(self, k: _KBlock, row: tt.Index, column: tt.Index, height: int, width: int) -> None:
        cb, shape = self.cb, (self._product.transpose, width, height)
        tt.tile_regs_acquire()
        for step in counted(k.deep - k.is_ragged):
            left, right = k.left.at(row, step), k.right.at(step, column)
            tt.matmul_block(cb["left"], cb["right"], left, right, 0, *shape, k.left.stride)
        if k.is_ragged:
            tt.matmul_block(cb["left_edge"], cb["right_edge"], row, column, 0, *shape, 1)
        self.pack_block(self._sums, self._out_pages(self._sums, k.block).from_(row, column), height, width)

    def _finish(self, block: Block) -> None:
        """Takes the finished sums through the epilogue, or only copies them, to the output."""
        plan, value, epilogue = self._plan, self._product.value, self._product.epilogue
        actions: tuple[Action, ...] = (Copy(value.line, (value.whole(),)),)
        actions, slots = (epilogue.sweeps[0].actions, epilogue.slots) if epilogue else (actions, 1)
        roles: dict[Source, str] = {addend.view: addend.role for addend in plan.addends}
        buffers = {source: self.cb[roles.get(source, "sums")] for a in actions for source in a.sources}
        self.wait("sums")
        for addend in plan.addends:
            batches = block.column_step + 1 if plan.keeps(addend) else 1
            tt.cb_wait_front(self.cb[addend.role], batches * self.batch[addend.role])
        packing, handed = pack_format(self.cb["out"]), {"out"} - plan.in_place.keys()
        self.units.before_loop([*(need for action in actions for need in action.needs(buffers)), packing])
        for first, count in blocks(block.height * block.width, plan.round):
            self.reserve(*handed)
            tt.tile_regs_acquire()
            for action in actions:
                with tt.source(plan.target.file, action.line):
                    self.units.require(action.needs(buffers))
                    for tile in counted(count):
                        page = partial(self._operand_page, block, first + tile)
                        action.run(buffers, page, block.column + (first + tile) % block.width, tile * slots)
            hand_to_packer()
            out = self._out_pages("out", block)
            for tile in counted(count):
                place = tile if handed else out.nth(block.width, first + tile)
                tt.pack_tile(True, tile * slots, self.cb["out"], place)
            tt.tile_regs_release()
            self.push(*handed)
        self.pop("sums", *(addend.role for addend in plan.addends if not plan.keeps(addend)))

    def _operand_page(self, block: Block, tile: tt.Index, source: Source) -> tt.Index:
        addend = next((addend for addend in self._plan.addends if addend.view == source), None)
        if not addend:
            return tile
        height, width = addend.shape(block.height, block.width)
        first = block.column_step * self.batch[addend.role] if self._plan.keeps(addend) else 0
        return first + tile // block.width % height * width + tile % width

    def _clear_edges(self, k: _KBlock) -> None:
        """Copies both operands' last tiles along K, with zeros in place of the padding."""
        block, last, accumulates = k.block, k.deep - 1, self._plan.k_steps > 1
        real = (TILE, self._product.k_ragged)
        if accumulates:
            tt.pack_reconfig_l1_acc(False)
        self.copy_real("left", Pages(k.left.at(0, last), k.left.stride), block.height, real)
        real = real if self._product.transpose else real[::-1]
        self.copy_real("right", Pages(k.right.at(last, 0), 1), block.width, real)
        if accumulates:
            tt.pack_reconfig_l1_acc(True)
        self.wait("left_edge", "right_edge")
