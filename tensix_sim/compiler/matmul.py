"""A matmul's launch, and its reader and writer, which multicast the operands that cores share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.layout import RowLayout
from tensix_sim.compiler.loops import blocks, counted
from tensix_sim.compiler.matmul_compute import MatmulCompute
from tensix_sim.compiler.matmul_plan import Block, MatmulPlan, Share, Team, plan_matmul
from tensix_sim.compiler.stage import Stage, Work


class _Signals(NamedTuple):
    ready: tt.Semaphore  # on the sender: how many receivers have room
    landed: tt.Semaphore  # on a receiver: whether the block is there


class _MatmulStage:
    def __init__(self, work: Work) -> None:
        self._work, self._plan = work, plan_matmul(work.next, work.target, work.layout.tile_rows)
        self.values, self.reason = [work.next], "cores share the output, a block at a time"
        self.bytes, self.block, self.depth = self._plan.bytes, self._plan.block, self._plan.depth

    def notes(self) -> Iterator[str]:
        return self._plan.notes()

    def launches(self) -> list[tt.Program]:
        return [_matmul_launch(self._plan, self._work.layout, self._work.target.file)]


def by_blocks(work: Work) -> Stage:
    return _MatmulStage(work)


def _matmul_launch(plan: MatmulPlan, layout: RowLayout, file: str) -> tt.Program:
    """The launch that computes the plan's product."""
    line = plan.value.line
    program = plan.target.new_launch(f"matmul of line {line}", plan.value.format, 1, plan.value.fidelity)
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

    def move(roles: tuple[str, ...], core: tt.Core) -> None:
        if share := plan.share(core):
            with tt.source(file, line):
                _Mover(plan, layout, core, share, cb, tensors, signals).record(roles)

    def extent(core: tt.Core) -> tuple[int, int, int] | None:
        share = plan.share(core)
        return share and (len(share.groups), len(share.rows), len(share.columns))

    @program.compute(group=extent)
    def compute(core: tt.Core) -> None:
        if share := plan.share(core):
            with tt.source(file, line):
                MatmulCompute(plan, cb, slots).record(share)

    # Two multicasts get a kernel and a NoC each. Otherwise the writer only writes, so the reader runs ahead.
    two_ways = len(plan.multicast) == 2
    program.reader(partial(move, ("right",) if two_ways else ("left", "right")))
    program.writer(partial(move, ("left", "out") if two_ways else ("out",)))
    return program


@dataclass(frozen=True)
class _Mover:
    plan: MatmulPlan
    layout: RowLayout
    core: tt.Core
    share: Share
    cb: dict[str, tt.CircularBuffer]
    tensors: dict[str, tt.Tensor]
    signals: dict[str, _Signals]

    def record(self, roles: tuple[str, ...]) -> None:
        plan = self.plan
        shared = [role for role in roles if role in plan.multicast]
        for role in filter(self._sends, shared):
            tt.noc_semaphore_set(self.signals[role].landed, 1)
        for block in plan.blocks(self.share, first_row_apart=plan.keeps_right and "right" in roles):
            wanted = ("left", "right") if block.is_first_row or not plan.keeps_right else ("left",)
            for k, deep in blocks(plan.k_tiles, plan.k_block):
                for role in wanted:
                    if role in roles:
                        self._fetch(role, block, k, deep)
            if "out" in roles:
                self._write(block)
        if "out" in roles or any(map(self._sends, shared)):
            tt.noc_async_write_barrier()
        if not all(map(self._sends, shared)):
            tt.noc_async_atomic_barrier()

    def _team(self, role: str) -> Team:
        return self.share.left_team if role == "left" else self.share.right_team

    def _sends(self, role: str) -> bool:
        return self._team(role)[:2] == (self.core.x, self.core.y)

    def _fetch(self, role: str, block: Block, k: tt.Index, deep: int) -> None:
        cb, team, batch = self.cb[role], self._team(role), self.plan.buffers[role].batch
        tt.cb_reserve_back(cb, batch)
        if self._sends(role):
            address = tt.get_write_ptr(cb)
            rows, columns = (block.height, deep) if role == "left" else (deep, block.width)
            page = self._left_page if role == "left" else self._right_page
            for row in counted(rows):
                for column in counted(columns):
                    place = address + (row * columns + column) * cb.page_bytes
                    tt.noc_async_read_page(page(block, k, row, column), self.tensors[role], place)
            tt.noc_async_read_barrier()
            if team.receivers:
                _send(team, self.signals[role], address, rows * columns * cb.page_bytes)
        else:
            _receive(team, self.signals[role])
        tt.cb_push_back(cb, batch)

    def _left_page(self, block: Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
        plan = self.plan
        tile_row = self.layout.tile_row(plan.left.value.home, block.group * plan.rows + block.row + row)
        return tile_row * plan.k_tiles + k + column

    def _right_page(self, block: Block, k: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
        plan, down, across = self.plan, k + row, block.column + column
        within = across * plan.k_tiles + down if plan.transpose else down * plan.columns + across
        return block.group * plan.k_tiles * plan.columns + within

    def _write(self, block: Block) -> None:
        plan, cb, batch = self.plan, self.cb["out"], self.plan.buffers["out"].batch
        corner = (block.group * plan.rows + block.row) * plan.columns + block.column
        tt.cb_wait_front(cb, batch)
        address = tt.get_read_ptr(cb)
        for row in counted(block.height):
            for column in counted(block.width):
                place = address + (row * block.width + column) * cb.page_bytes
                tt.noc_async_write_page(corner + row * plan.columns + column, self.tensors["out"], place)
        tt.noc_async_writes_flushed()
        tt.cb_pop_front(cb, batch)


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
