"""A matmul's launch: blocks of the output, summed over blocks of K, with operands multicast between cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.layout import RowLayout
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer
from tensix_sim.compiler.matmul_plan import MatmulPlan, Share, Team
from tensix_sim.compiler.units import Need, Units, copying, fpu_init, pack_format, source_formats
from tensix_sim.numerics import TILE


class _Block(NamedTuple):
    """A block of the output, in tiles."""

    group: tt.Index
    row: tt.Index
    height: int
    column: tt.Index
    width: int


class _Signals(NamedTuple):
    ready: tt.Semaphore  # on the sender: how many receivers have room
    landed: tt.Semaphore  # on a receiver: whether the block is there


def matmul_launch(plan: MatmulPlan, layout: RowLayout, file: str) -> tt.Program:
    """The launch that computes the plan's product."""
    line = plan.value.line
    program = plan.target.new_launch(f"matmul of line {line}", plan.value.format, 1)
    cb: dict[str, tt.CircularBuffer] = {}
    for role, b in plan.buffers.items():
        name = f"{b.name}.{role}" if any(other.name == b.name for other in cb.values()) else b.name
        cb[role] = program.circular_buffer(name, b.format, b.batch * b.depth, unpack_to_dest=b.direct)
    homes = {"left": plan.left.value.home, "right": plan.right, "out": plan.out}
    tensors = {role: home.declare(program) for role, home in homes.items()}
    signals = {
        role: _Signals(program.semaphore(f"{role}_ready"), program.semaphore(f"{role}_landed"))
        for role in plan.multicast
    }
    slots = plan.target.dst_slots(plan.value.format, program.settings.full_sync)

    def record(kernel: Callable[[_Kernel], None], core: tt.Core) -> None:
        if share := plan.share(core):
            with tt.source(file, line):
                kernel(_Kernel(plan, layout, core, share, cb, tensors, signals, slots))

    # As in ttnn, two multicasts get a kernel and a NoC each. Otherwise the writer only writes, and overlaps.
    two_ways = len(signals) == 2
    reads, writes = (("left",), ("right", "out")) if two_ways else (("left", "right"), ("out",))
    program.reader(partial(record, partial(_move, reads)), noc=int(two_ways))
    program.compute(partial(record, _compute))
    program.writer(partial(record, partial(_move, writes)), noc=int(not two_ways))
    return program


@dataclass(frozen=True)
class _Kernel:
    plan: MatmulPlan
    layout: RowLayout
    core: tt.Core
    share: Share
    cb: dict[str, tt.CircularBuffer]
    tensors: dict[str, tt.Tensor]
    signals: dict[str, _Signals]
    dst_slots: int

    def batch(self, role: str) -> int:
        return self.plan.buffers[role].batch

    def team(self, role: str) -> Team:
        return self.share.left_team if role == "left" else self.share.right_team

    def output_blocks(self) -> Iterator[_Block]:
        share, plan = self.share, self.plan
        for group in tt.loop(len(share.groups)):
            for row, height in _even_blocks(share.rows, plan.row_steps):
                for column, width in _even_blocks(share.columns, plan.column_steps):
                    yield _Block(share.groups.start + group, row, height, column, width)


def _even_blocks(tiles: range, steps: int) -> Iterator[tuple[tt.Index, int]]:
    """`steps` blocks whose sizes differ by one at most, so that cores with unequal shares keep in step."""
    size, larger = divmod(len(tiles), steps)
    for block in counted(larger):
        yield tiles.start + block * (size + 1), size + 1
    for block in counted(steps - larger if size else 0):
        yield tiles.start + larger * (size + 1) + block * size, size


# Reader and writer


def _move(roles: tuple[str, ...], kernel: _Kernel) -> None:
    plan, operands = kernel.plan, [role for role in roles if role != "out"]
    teams = [kernel.team(role) for role in operands if kernel.team(role).receivers]
    sends = [team[:2] == (kernel.core.x, kernel.core.y) for team in teams]
    for role in operands:
        if kernel.team(role).receivers:
            tt.noc_semaphore_set(kernel.signals[role].landed, 1)
    for block in kernel.output_blocks():
        for k, deep in blocks(plan.k_tiles if operands else 0, plan.k_block):
            for role in operands:
                _fetch(kernel, role, block, k, deep)
        if "out" in roles:
            _write(kernel, block)
    if "out" in roles or any(sends):
        tt.noc_async_write_barrier()
    if not all(sends):
        tt.noc_async_atomic_barrier()


def _fetch(kernel: _Kernel, role: str, block: _Block, k: tt.Index, deep: int) -> None:
    cb, team = kernel.cb[role], kernel.team(role)
    tt.cb_reserve_back(cb, kernel.batch(role))
    if team[:2] == (kernel.core.x, kernel.core.y):
        address = tt.get_write_ptr(cb)
        rows, columns = (block.height, deep) if role == "left" else (deep, block.width)
        page = _left_page if role == "left" else _right_page
        for row in counted(rows):
            for column in counted(columns):
                place = address + (row * columns + column) * cb.page_bytes
                tt.noc_async_read_page(page(kernel, block, k, row, column), kernel.tensors[role], place)
        tt.noc_async_read_barrier()
        if team.receivers:
            _send(team, kernel.signals[role], address, rows * columns * cb.page_bytes)
    else:
        _receive(team, kernel.signals[role])
    tt.cb_push_back(cb, kernel.batch(role))


def _left_page(kernel: _Kernel, block: _Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
    plan = kernel.plan
    tile_row = kernel.layout.tile_row(plan.left.value.home, block.group * plan.rows + block.row + row)
    return tile_row * plan.k_tiles + k + column


def _right_page(kernel: _Kernel, block: _Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
    plan, down, across = kernel.plan, k + row, block.column + column
    within = across * plan.k_tiles + down if plan.transpose else down * plan.columns + across
    return block.group * plan.k_tiles * plan.columns + within


def _send(team: Team, signals: _Signals, address: tt.Index, size: int) -> None:
    tt.noc_semaphore_wait(signals.ready, team.receivers)
    tt.noc_semaphore_set(signals.ready, 0)
    tt.noc_async_write_multicast(address, tt.get_noc_multicast_addr(*team, address), size, team.receivers)
    flags = tt.get_noc_multicast_addr(*team, signals.landed)
    tt.noc_semaphore_set_multicast(signals.landed, flags, team.receivers)
    tt.noc_async_writes_flushed()


def _receive(team: Team, signals: _Signals) -> None:
    tt.noc_semaphore_set(signals.landed, 0)
    tt.noc_semaphore_inc(tt.get_noc_addr(team.x0, team.y0, signals.ready), 1)
    tt.noc_semaphore_wait(signals.landed, 1)


def _write(kernel: _Kernel, block: _Block) -> None:
    plan, cb = kernel.plan, kernel.cb["out"]
    corner = (block.group * plan.rows + block.row) * plan.columns + block.column
    tt.cb_wait_front(cb, kernel.batch("out"))
    address = tt.get_read_ptr(cb)
    for row in counted(block.height):
        for column in counted(block.width):
            place = address + (row * block.width + column) * cb.page_bytes
            tt.noc_async_write_page(corner + row * plan.columns + column, kernel.tensors["out"], place)
    tt.noc_async_writes_flushed()
    tt.cb_pop_front(cb, kernel.batch("out"))


# Compute


def _compute(kernel: _Kernel) -> None:
    _Compute(kernel).record()


class _Compute:
    def __init__(self, kernel: _Kernel) -> None:
        self.kernel, self.plan, self.cb = kernel, kernel.plan, kernel.cb
        self.sums = "sums" if "sums" in self.cb else "out"
        left, right, sums = self.cb["left"], self.cb["right"], self.cb[self.sums]
        self.units = Units(right, left, sums)
        init = fpu_init(tt.matmul_block_init, (), left, right, self.plan.transpose)
        self.multiplying: list[Need] = [*source_formats(right, left), init, pack_format(sums)]

    def record(self) -> None:
        plan = self.plan
        is_undisturbed = self.sums == "out" and not plan.k_ragged
        if is_undisturbed:
            self.units.require(self.multiplying)
        for block in self.kernel.output_blocks():
            if not is_undisturbed:
                self.units.forget("srca", "pack", "fpu", "sfpu")
            tt.cb_reserve_back(self.cb[self.sums], self.kernel.batch(self.sums))
            self._sum_over_k(block)
            tt.cb_push_back(self.cb[self.sums], self.kernel.batch(self.sums))
            if self.sums != "out":
                self._convert(block)

    def _sum_over_k(self, block: _Block) -> None:
        """The first K block overwrites the sums; the packer adds the others to them."""
        plan = self.plan
        before_last, last = divmod(plan.k_tiles - 1, plan.k_block)
        if before_last:
            self._k_block(block, plan.k_block, ragged=False)
            tt.pack_reconfig_l1_acc(True)
            for _ in counted(before_last - 1):
                self._k_block(block, plan.k_block, ragged=False)
        self._k_block(block, last + 1, ragged=bool(plan.k_ragged), is_adding=bool(before_last))
        if before_last:
            tt.pack_reconfig_l1_acc(False)

    def _k_block(self, block: _Block, deep: int, ragged: bool, is_adding: bool = False) -> None:
        roles = ["left", "right"]
        for role in roles:
            tt.cb_wait_front(self.cb[role], self.kernel.batch(role))
        if ragged:
            self._clear_edges(block, deep, is_adding)
            roles += ["left_edge", "right_edge"]
        self.units.require(self.multiplying)
        height, width = _subblock(block.height, block.width, self.kernel.dst_slots)
        for down in counted(block.height // height):
            for across in counted(block.width // width):
                self._subblock(block, _Block(0, down * height, height, across * width, width), deep, ragged)
        for role in roles:
            tt.cb_pop_front(self.cb[role], self.kernel.batch(role))

    def _subblock(self, block: _Block, part: _Block, deep: int, ragged: bool) -> None:
        cb, shape = self.cb, (self.plan.transpose, part.width, part.height)
        tt.tile_regs_acquire()
        for k in counted(deep - ragged):
            left, right = part.row * deep + k, k * block.width + part.column
            tt.matmul_block(cb["left"], cb["right"], left, right, 0, *shape, deep)
        if ragged:
            tt.matmul_block(cb["left_edge"], cb["right_edge"], part.row, part.column, 0, *shape, 1)
        hand_to_packer()
        for row in counted(part.height):
            for column in counted(part.width):
                page = (part.row + row) * block.width + part.column + column
                tt.pack_tile(True, row * part.width + column, cb[self.sums], page)
        tt.tile_regs_release()

    def _clear_edges(self, block: _Block, deep: int, is_adding: bool) -> None:
        """Copies both operands' last tiles along K, with zeros in place of the padding."""
        columns = (TILE, self.plan.k_ragged)
        right_size = columns if self.plan.transpose else columns[::-1]
        if is_adding:
            tt.pack_reconfig_l1_acc(False)
        self._copy("left", "left_edge", range(deep - 1, block.height * deep, deep), columns)
        self._copy("right", "right_edge", range((deep - 1) * block.width, deep * block.width), right_size)
        if is_adding:
            tt.pack_reconfig_l1_acc(True)
        for role in ("left_edge", "right_edge"):
            tt.cb_wait_front(self.cb[role], self.kernel.batch(role))

    def _convert(self, block: _Block) -> None:
        tt.cb_wait_front(self.cb["sums"], self.kernel.batch("sums"))
        self._copy("sums", "out", range(block.height * block.width))
        tt.cb_pop_front(self.cb["sums"], self.kernel.batch("sums"))

    def _copy(self, origin: str, role: str, pages: range, real: tuple[int, int] | None = None) -> None:
        source, out = self.cb[origin], self.cb[role]
        filling = [Need("sfpu", "fill_padding", tt.fill_padding_tile_init)] if real else []
        self.units.require([*copying(source), *filling, pack_format(out)])
        tt.cb_reserve_back(out, self.kernel.batch(role))
        for first, count in blocks(len(pages), self.kernel.dst_slots):
            tt.tile_regs_acquire()
            for slot in counted(count):
                tt.copy_tile(source, pages.start + (first + slot) * pages.step, slot)
                if real:
                    tt.fill_padding_tile(slot, *real)
            hand_to_packer()
            for slot in counted(count):
                tt.pack_tile(slot, out)
            tt.tile_regs_release()
        tt.cb_push_back(out, self.kernel.batch(role))


def _subblock(height: int, width: int, slots: int) -> tuple[int, int]:
    """The largest that divides the block and fits in Dst; among equals, the one that unpacks fewest tiles."""
    shapes = [
        (h, w)
        for h in range(1, slots + 1)
        for w in range(1, slots // h + 1)
        if height % h == 0 and width % w == 0
    ]
    return max(shapes, key=lambda shape: (shape[0] * shape[1], -min(shape), shape[1]))
