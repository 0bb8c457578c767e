"""Attention's compute kernel. Each step rescales the running sums to the largest score so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from tensix_sim import metal as tt
from tensix_sim.compiler.attention.plan import AttentionPlan, Share, Step
from tensix_sim.compiler.blockwise import BlockKernel, Pages
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer, subblocks
from tensix_sim.compiler.units import (
    LEAVE_REDUCE,
    Need,
    Units,
    copying,
    fpu_init,
    multiplying,
    pack_format,
    reducing,
    source_formats,
)
from tensix_sim.numerics import TILE, Format

HIDDEN = -1e30
"""The score of a key that is not seen. It is finite, so that a difference of two is no NaN."""

_LOWEST = -(2.0**127) * (2 - 2.0**-7)  # of bf16: the peak of a step in which a mask hides every key


def _sfpu(init: Callable[..., None], **mode: bool) -> Need:
    return Need("sfpu", (init, *mode.values()), partial(init, **mode))


@contextmanager
def _adding_in_l1() -> Iterator[None]:
    tt.pack_reconfig_l1_acc(True)
    yield
    tt.pack_reconfig_l1_acc(False)


class AttentionCompute(BlockKernel):
    def __init__(self, plan: AttentionPlan, cb: dict[str, tt.CircularBuffer], dst_slots: int) -> None:
        super().__init__(plan.buffers, cb, Units(cb["scaled"], cb["scaled"], cb["scaled"]), dst_slots)
        self._plan, self._problem = plan, plan.problem
        self._d, self._dv = plan.problem.keys.tile_columns, plan.problem.values.tile_columns
        self._sums = Pages(0, self._dv + 1)
        self._rounds = plan.problem.value.format is Format.BF16
        self._height = 0

    def record(self, share: Share) -> None:
        self.wait(*sorted(self.cb.keys() & {"scaler", "first_column", "causal"}))
        for task in self._plan.tasks(share):
            self._height = task.chunk.height
            self._scale_queries()
            for step in self._plan.steps(task.chunk):
                self.units.forget_all()
                self._score(step)
                self._find_peak(step)
                self._weigh(step)
                self._add_values(step)
            self.units.forget_all()
            self.pop("scaled")
            if len(self._problem.spans) == 1:
                self._normalise()
            else:
                self._hand_on()
            self.pop("sums", "peak")

    def _scale_queries(self) -> None:
        cb, d, ragged = self.cb, self._d, self._problem.queries.length % TILE
        self.units.forget_all()
        self.wait("queries")
        self.reserve("scaled")
        self.units.require([*copying(cb["queries"]), pack_format(cb["scaled"])])
        parts = [(d - bool(ragged), 0, 0), (bool(ragged), d - 1, ragged)]
        for width, first, real in (part for part in parts if part[0]):
            tiles = Pages(first, d)
            for tile, slot in self.through_dst(self._height * width, "scaled", partial(tiles.nth, width)):
                tt.copy_tile(cb["queries"], tiles.nth(width, tile), slot)
                tt.binop_with_scalar_tile_init()
                tt.mul_unary_tile(slot, self._problem.scale, round_before_store=self._rounds)
                if real:
                    tt.fill_padding_tile_init()
                    tt.fill_padding_tile(slot, TILE, real)
        self.pop("queries")
        self.publish("scaled")

    def _score(self, step: Step) -> None:
        cb, d, width = self.cb, self._d, step.width
        queries, keys, scores = Pages(0, d), Pages(0, width), Pages(0, width)
        ragged = self._problem.queries.length % TILE
        self.wait("keys")
        if ragged:
            self.copy_real("keys", Pages(keys.at(d - 1, 0), 1), width, (TILE, ragged))
            self.wait("keys_edge")
        self.reserve("scores")
        self.units.require([*multiplying(cb["scaled"], cb["keys"], True), pack_format(cb["scores"])])
        if step.is_ragged:
            self.units.require([_sfpu(tt.fill_padding_tile_init)])
        whole = width - step.is_ragged
        for first, count in ((0, whole), (whole, width - whole)):
            for row, rows, column, columns in subblocks(self._height, count, self.dst_slots) if count else ():
                shape = (True, columns, rows, d)
                tt.tile_regs_acquire()
                for k in counted(d - bool(ragged)):
                    pages = queries.at(row, k), keys.at(k, first + column)
                    tt.matmul_block(cb["scaled"], cb["keys"], *pages, 0, *shape)
                if ragged:
                    tt.matmul_block(
                        cb["scaled"], cb["keys_edge"], queries.at(row, d - 1), first + column, 0, *shape
                    )
                for slot in counted(rows if first == whole else 0):
                    tt.fill_padding_tile(slot, TILE, self._problem.seq_length % TILE, HIDDEN)
                self.pack_block("scores", scores.from_(row, first + column), rows, columns)
        self.pop("keys", *["keys_edge"] * bool(ragged))
        if self._problem.mask or step.masked:
            with _adding_in_l1():
                self._add_mask(step)
                self._hide_later_keys(step)
        self.publish("scores")

    def _add_mask(self, step: Step) -> None:
        if not self._problem.mask:
            return
        cb, rows, whole = self.cb["mask"], self._plan.mask_rows(self._height), step.width - step.is_ragged
        self.wait("mask")
        self.units.require(copying(cb))
        for first, width in ((0, whole), (whole, step.width - whole)):
            tiles = Pages(first, step.width)
            for tile, slot in self.through_dst(self._height * width, "scores", partial(tiles.nth, width)):
                tt.copy_tile(cb, tiles.at(tile // width % rows, tile % width), slot)
                if first == whole:
                    tt.fill_padding_tile(slot, TILE, self._problem.seq_length % TILE)
        self.pop("mask")

    def _hide_later_keys(self, step: Step) -> None:
        for number in range(self._problem.causal_masks):
            if pages := [row * step.width + column for row, column, own in step.masked if own == number]:
                self.units.require(copying(self.cb["causal"]))
                tt.tile_regs_acquire()
                tt.copy_tile(self.cb["causal"], number, 0)
                hand_to_packer()
                for page in pages:
                    tt.pack_tile(True, 0, self.cb["scores"], page)
                tt.tile_regs_release()

    def _find_peak(self, step: Step) -> None:
        """Leaves the largest score so far in "peak" and, after the first step, what the sums shrink by."""
        cb, is_final = self.cb, step.is_first and not self._problem.mask
        role = "peak" if is_final else "step_peak"
        self.units.require(reducing("max", cb["scores"], cb["scaler"]))
        self.reserve(role)
        for row, slot in self.through_dst(self._height, role):
            for column in counted(step.width):
                tt.reduce_tile("max", "row", cb["scores"], cb["scaler"], row * step.width + column, 0, slot)
        self.units.require([LEAVE_REDUCE])
        self.publish(role)
        if not is_final:
            self._raise_peak(step.is_first)

    def _raise_peak(self, is_first: bool) -> None:
        cb, made = self.cb, ["peak"] if is_first else ["peak", "factor"]
        self.units.require(copying(cb["step_peak"]))
        self.reserve(*made)
        for first, count in blocks(self._height, self.dst_slots // 2):
            tt.tile_regs_acquire()
            for row in counted(count):
                new, old = 2 * row, 2 * row + 1
                tt.copy_tile(cb["step_peak"], first + row, new)
                if is_first:
                    tt.fill_tile_init()
                    tt.fill_tile(old, _LOWEST)
                else:
                    tt.copy_tile(cb["peak"], first + row, old)
                tt.binary_max_tile_init()
                tt.binary_max_tile(new, old, new, vector_mode="c")
                if not is_first:
                    tt.sub_binary_tile_init()
                    tt.sub_binary_tile(old, new, old, round_before_store=self._rounds, vector_mode="c")
                    tt.exp_tile_init(approx=False)  # the fast one's 2% at 0 would build up, step by step
                    tt.exp_tile(old, "c", approx=False)
            hand_to_packer()
            for place, role in enumerate(made):
                for row in counted(count):
                    tt.pack_tile(2 * row + place, cb[role])
            tt.tile_regs_release()
        self.units.forget("sfpu")
        self.pop("step_peak", *["peak"] * (not is_first))
        self.publish(*made)

    def _weigh(self, step: Step) -> None:
        """Makes the weights. The packer adds up each row's tiles of them too, unless one has padding."""
        cb, fast = self.cb, self._plan.has_fast_exp
        subtracting = fpu_init(tt.sub_bcast_cols_init, (), cb["scores"], cb["peak"])
        needs = [*source_formats(cb["scores"], cb["peak"]), subtracting, _sfpu(tt.exp_tile_init, approx=fast)]
        self.units.require(needs)
        self.reserve("weights", "sums")
        size = min(step.width, self.dst_slots)
        for row in counted(self._height):
            later = ((size + start, count) for start, count in blocks(step.width - size, size))
            for number, parts in enumerate(([(0, size)], later)):
                for first, count in parts:
                    tt.tile_regs_acquire()
                    for slot in counted(count):
                        tt.sub_tiles_bcast_cols(
                            cb["scores"], cb["peak"], row * step.width + first + slot, row, slot
                        )
                        tt.exp_tile(slot, approx=fast)
                    hand_to_packer()
                    for slot in counted(count):
                        tt.pack_tile(slot, cb["weights"])
                    if not step.is_ragged:
                        self._add_weights(row, count, starts=not number)
                    tt.tile_regs_release()
        self.pop("scores")
        self.publish("weights")

    def _add_weights(self, row: tt.Index, count: int, starts: bool) -> None:
        page = self._sums.at(row, self._dv)
        if starts:
            tt.pack_tile(True, 0, self.cb["sums"], page)
        if count > starts:
            with _adding_in_l1():
                for slot in counted(count - starts):
                    tt.pack_tile(True, slot + int(starts), self.cb["sums"], page)

    def _add_values(self, step: Step) -> None:
        cb, dv, width = self.cb, self._dv, step.width
        weights, values = Pages(0, width), Pages(0, dv)
        self.wait("values")
        if step.is_ragged:
            self.copy_real(
                "values", Pages(values.at(width - 1, 0), 1), dv, (self._problem.seq_length % TILE, TILE)
            )
            self.wait("values_edge")
            self._add_padded_weights(width)
        self.units.require([*multiplying(cb["weights"], cb["values"]), pack_format(cb["sums"])])
        for row, rows, column, columns in subblocks(self._height, dv, self.dst_slots):
            shape = (False, columns, rows, width)
            tt.tile_regs_acquire()
            for k in counted(width - step.is_ragged):
                tt.matmul_block(
                    cb["weights"], cb["values"], weights.at(row, k), values.at(k, column), 0, *shape
                )
            if step.is_ragged:
                tt.matmul_block(
                    cb["weights"], cb["values_edge"], weights.at(row, width - 1), column, 0, *shape
                )
            self.pack_block("sums", self._sums.from_(row, column), rows, columns)
        self.pop("weights", "values", *["values_edge"] * step.is_ragged)
        if not step.is_first:
            self._scaling("sums")
            with _adding_in_l1():
                for tile, slot in self.through_dst(self._height * (dv + 1), "sums"):
                    tt.mul_tiles_bcast_cols(cb["sums"], cb["factor"], tile, tile // (dv + 1), slot)
            self.pop("sums", "factor")
        self.publish("sums")

    def _scaling(self, out: str) -> None:
        sums, factor = self.cb["sums"], self.cb["factor"]
        init = fpu_init(tt.mul_bcast_cols_init, (), sums, factor)
        self.units.require([*source_formats(sums, factor), init, pack_format(self.cb[out])])

    def _add_padded_weights(self, width: int) -> None:
        """A product with a column of ones leaves the padding out."""
        weights, ones = self.cb["weights"], self.cb["first_column"]
        self.units.require([*multiplying(weights, ones), pack_format(self.cb["sums"])])
        for row, slot in self.through_dst(self._height, "sums", partial(self._sums.at, column=self._dv)):
            for k in counted(width):
                tt.matmul_block(weights, ones, row * width + k, 0, slot, False, 1, 1, width)

    def _total_weights(self, inverts: bool) -> None:
        """Leaves each row's total, or its reciprocal, in "factor"."""
        sums, scaler = self.cb["sums"], self.cb["scaler"]
        inverting = [_sfpu(tt.recip_tile_init, approx=False)] * inverts
        self.units.require([*reducing("sum", sums, scaler), *inverting, pack_format(sums)])
        self.reserve("factor")
        for row, slot in self.through_dst(self._height, "factor"):
            tt.reduce_tile("sum", "row", sums, scaler, self._sums.at(row, self._dv), 0, slot)
            if inverts:
                tt.recip_tile(slot, "c", approx=False)
        self.units.require([LEAVE_REDUCE])
        self.publish("factor")

    def _normalise(self) -> None:
        self._total_weights(inverts=True)
        self._scaling("out")
        for row in counted(self._height):
            self.reserve("out")
            for column, slot in self.through_dst(self._dv, "out"):
                tt.mul_tiles_bcast_cols(
                    self.cb["sums"], self.cb["factor"], self._sums.at(row, column), row, slot
                )
            self.push("out")
        self.pop("factor")

    def _hand_on(self) -> None:
        """Gives a span's sums, total weight and peak as they are, for a later launch to merge."""
        self._total_weights(inverts=False)
        self.units.require([*copying(self.cb["sums"]), pack_format(self.cb["out"])])
        for row in counted(self._height):
            self.reserve("out")
            for column, slot in self.through_dst(self._dv, "out"):
                tt.copy_tile(self.cb["sums"], self._sums.at(row, column), slot)
            for place, role in enumerate(("factor", "peak"), self._dv):
                for _, slot in self.through_dst(1, "out", partial(Pages(place, 1).nth, 1)):
                    tt.copy_tile(self.cb[role], row, slot)
            self.push("out")
        self.pop("factor")
