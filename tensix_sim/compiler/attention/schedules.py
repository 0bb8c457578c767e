"""Attention's named schedules, and the reader and the writer that they share."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.compiler.attention.compute import HIDDEN, AttentionCompute
from tensix_sim.compiler.attention.plan import AttentionPlan, Share, Step, Task, plan_attention
from tensix_sim.compiler.attention.problem import Problem
from tensix_sim.compiler.graph import View
from tensix_sim.compiler.loops import counted, read_block
from tensix_sim.compiler.plan import declare_buffers
from tensix_sim.compiler.stage import Declined, NamedSchedule, Stage, Work
from tensix_sim.numerics import TILE

_SLOTS = 2  # for a row's old peak and its new one


class _Mover:
    def __init__(
        self, plan: AttentionPlan, cb: dict[str, tt.CircularBuffer], tensors: dict[str, tt.Tensor]
    ) -> None:
        self._plan, self._problem, self._cb, self._tensors = plan, plan.problem, cb, tensors

    def read(self, share: Share) -> None:
        queries = self._problem.queries
        for task in self._plan.tasks(share):
            self._fetch(
                "queries", task.chunk.height, queries.tiles, partial(self._page, queries, task.row, 0)
            )
            for step in self._plan.steps(task.chunk):
                self._read_step(task, step)

    def _read_step(self, task: Task, step: Step) -> None:
        problem = self._problem
        first = task.group * problem.key_tiles + step.key
        d, dv = problem.keys.tile_columns, problem.values.tile_columns
        self._fetch("keys", d, step.width, lambda k, key: (first + key) * d + k)
        if mask := problem.mask:
            rows = self._plan.mask_rows(task.chunk.height)
            self._fetch("mask", rows, step.width, partial(self._page, mask, task.row, step.key))
        self._fetch("values", step.width, dv, lambda key, column: (first + key) * dv + column)

    def _page(self, view: View, top: tt.Index, left: tt.Index, row: tt.Index, column: tt.Index) -> tt.Index:
        down = self._problem.layout.tile_row(view.value.home, top + row)
        return down * view.value.tiles + view.tile(left + column)

    def _fetch(
        self, role: str, rows: int, columns: int, page: Callable[[tt.Index, tt.Index], tt.Index]
    ) -> None:
        cb, batch = self._cb[role], self._plan.buffers[role].batch
        tt.cb_reserve_back(cb, batch)
        read_block(self._tensors[role], tt.get_write_ptr(cb), rows, columns, page)
        tt.noc_async_read_barrier()
        tt.cb_push_back(cb, batch)

    def write(self, share: Share) -> None:
        self._make_constants()
        cb, tiles = self._cb["out"], self._problem.out_tiles
        for task in self._plan.tasks(share):
            for row in counted(task.chunk.height):
                first = (task.row + row) * self._problem.value.tiles + task.chunk.span * tiles
                tt.cb_wait_front(cb, tiles)
                address = tt.get_read_ptr(cb)
                for tile in counted(tiles):
                    tt.noc_async_write_page(
                        first + tile, self._tensors["out"], address + tile * cb.page_bytes
                    )
                tt.noc_async_writes_flushed()
                tt.cb_pop_front(cb, tiles)
        tt.noc_async_write_barrier()

    def _make_constants(self) -> None:
        tt.generate_reduce_scaler(self._cb["scaler"], 1.0)
        if cb := self._cb.get("first_column"):
            tt.generate_bcast_col_scalar(cb, 1.0)
        if cb := self._cb.get("causal"):
            tt.cb_reserve_back(cb, cb.pages)
            for number in range(cb.pages):
                is_seen = np.tri(TILE, k=self._problem.diagonal_shift - number * TILE, dtype=bool)
                tt.l1_write_tile(tt.get_write_ptr(cb) + number * cb.page_bytes, np.where(is_seen, 0, HIDDEN))
            tt.cb_push_back(cb, cb.pages)


class _AttentionStage:
    def __init__(self, work: Work, reason: str) -> None:
        problem = Problem(work.next, work.layout)
        _require_whole_heads(problem, work.target.file)
        self._plan = plan = plan_attention(problem, work.target)
        self.values, self.reason = [work.next], reason
        self.bytes, self.block, self.depth = plan.bytes, work.target.block, plan.depth

    def notes(self) -> Iterator[str]:
        plan = self._plan
        yield f"steps of {plan.height}x{plan.width} tiles of scores, for {len(plan.shares)} of the cores"
        if plan.problem.head_length > TILE:
            yield "keys past each chunk's diagonal are skipped"
        if plan.has_fast_exp and not plan.target.schedule.approx:
            yield f"it uses the approximate exp, as ttnn does, since the keys are {plan.problem.keys.format}"

    def launches(self) -> list[tt.Program]:
        plan, value, target = self._plan, self._plan.problem.value, self._plan.target
        program = target.new_launch(f"attention of line {value.line}", value.format, _SLOTS, value.fidelity)
        cb = dict(zip(plan.buffers, declare_buffers(program, plan.buffers.values()), strict=True))
        mover = _Mover(plan, cb, {role: home.declare(program) for role, home in plan.homes.items()})
        slots = target.dst_slots(value.format, program.settings.full_sync)

        def record(kernel: Callable[[Share], None], core: tt.Core) -> None:
            if core.index < len(plan.shares):
                with tt.source(target.file, value.line):
                    kernel(plan.shares[core.index])

        def extent(core: tt.Core) -> object:
            return core.index < len(plan.shares) and tuple(
                (lane, len(jobs)) for lane, jobs in plan.shares[core.index]
            )

        program.reader(partial(record, mover.read))
        program.compute(
            partial(record, lambda share: AttentionCompute(plan, cb, slots).record(share)), group=extent
        )
        program.writer(partial(record, mover.write))
        return [program]


def _require_whole_heads(problem: Problem, file: str) -> None:
    segment = problem.layout.segment
    if segment % TILE and segment < problem.head_length:
        message = (
            f"causal heads of {problem.head_length} rows cannot be laid out: another statement's groups "
            f"start a new tile every {segment} rows"
        )
        fix = "make every group a whole number of heads, or use two programs"
        raise bad_input("bad-size", message, fix, Location(file, problem.value.line))


def _by_keys(work: Work) -> Stage | Declined:
    spans = Problem(work.next, work.layout).spans
    if len(spans) == 1:
        return Declined()
    reason = (
        f"few queries meet many keys, so cores take {len(spans)} spans of them and the next launch merges"
    )
    return _AttentionStage(work, reason)


def _by_queries(work: Work) -> Stage:
    return _AttentionStage(
        work, "each core takes chunks of one group's queries past all the keys that they see"
    )


ATTENTION_SCHEDULES = (
    NamedSchedule("attention-keys", _by_keys),
    NamedSchedule("attention-queries", _by_queries),
)
