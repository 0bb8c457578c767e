"""The compute kernel of a launch of passes."""

from contextlib import nullcontext
from functools import cached_property, partial
from itertools import groupby

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Action, Buffers, Scaler, Source
from tensix_sim.compiler.graph import FPU_REDUCTIONS, View
from tensix_sim.compiler.kernel import Kernel
from tensix_sim.compiler.loops import blocks, counted, hand_to_packer
from tensix_sim.compiler.passes import Pass, Run, Sweep
from tensix_sim.compiler.plan import Buffer, Held
from tensix_sim.compiler.units import LEAVE_REDUCE, Need, Units, clamping, pack_format
from tensix_sim.numerics import Format


class Compute(Kernel):
    def record(self) -> None:
        plan, own = self.plan, [each for each in self.plan.passes if self.columns(each.value)]
        first = own[0]
        out = self._outputs(first)[0]
        src_a, src_b, *_ = 2 * list(self._inputs[first.sweeps[0]].values() or [out])
        # In ttnn 0.63 Wormhole's FPU keeps tf32's bits only if it starts up with an fp32 buffer.
        src_b = next((cb for cb in (src_a, src_b, *self.cb.values()) if cb.format is Format.FP32), src_b)
        self._units = Units(src_a, src_b, out)
        self._wait([plan.scalers[scaler] for scaler in self.scalers()])
        self._units.before_loop([n for each in own for n in self._needs(each) + _ending(each)])
        if len(own) == 1 and first.clamps:
            tt.pack_relu_config(True)
        for _ in self.rows():
            for zone, passes in groupby(own, key=lambda each: each.value.zone):
                with tt.zone(zone) if zone else nullcontext():
                    for each in passes:
                        with self.at(each.value.line), clamping(each.clamps and len(own) > 1):
                            self._pass(each)

    @cached_property
    def _inputs(self) -> dict[Sweep, Buffers]:
        return {
            sweep: {source: self.cb[self.plan.buffer_for(each, sweep, source)] for source in sweep.sources}
            for each in self.plan.passes
            for sweep in each.sweeps
        }

    def _kept(self, each: Pass) -> list[Buffer]:
        """The buffers that take the pass's whole row."""
        plan, value = self.plan, each.value
        held = [held.buffer for held in plan.held.values() if held.value is value]
        sent = [buffer for twin, buffer in plan.sent.items() if plan.placement.received[twin] is value]
        return held + sent + ([plan.in_place[value]] if value in plan.in_place else [])

    def _drained(self, each: Pass) -> list[Buffer]:
        return [sink.buffer for sink in self.plan.sinks[each]]

    def _outputs(self, each: Pass) -> list[tt.CircularBuffer]:
        return [self.cb[buffer] for buffer in self._kept(each) + self._drained(each)]

    def _sweep_needs(self, each: Pass, sweep: Sweep) -> list[Need]:
        if not self.span(each, sweep):
            return []
        actions = (*sweep.actions, each.fold) if each.fold else sweep.actions
        needs = [need for action in actions for need in action.needs(self._inputs[sweep])]
        return needs if each.reduces else needs + [pack_format(cb) for cb in self._outputs(each)]

    def _needs(self, each: Pass) -> list[Need]:
        """All of a pass's, in the order in which they arise."""
        needs = [need for sweep in each.sweeps for need in self._sweep_needs(each, sweep)]
        start, finish = (action.needs({}) if action else [] for action in (each.start, each.finish))
        needs = start + needs + finish
        return needs + [pack_format(cb) for cb in self._outputs(each)]

    def _pass(self, each: Pass) -> None:
        found = list(dict.fromkeys(self.plan.held_for(each, view) for view in each.views))
        operands = [held for held in found if held and self.columns(held.value)]
        self._wait([held.buffer for held in operands if not _is_arriving(held, each)])
        self._reserve(self._kept(each))
        if each.reduces:
            self._units.before_loop(self._needs(each))
            for run, repeat in self.runs(each):
                self._reduce(each, run, repeat)
        else:
            for sweep in each.sweeps:
                self._sweep(each, sweep, 0)
        self._units.require(_ending(each))
        self._push(self._kept(each))
        self._wait([held.buffer for held in operands if _is_arriving(held, each)])
        self._pop([held.buffer for held in operands if held.last is each and not held.is_permanent])

    def _reduce(self, each: Pass, run: Run, repeat: tt.Index) -> None:
        tt.tile_regs_acquire()
        self._on_total(each.start)
        for sweep in run.sweeps:
            self._sweep(each, sweep, repeat)
        self._on_total(each.finish)
        self._reserve(self._drained(each))
        self._pack(each, 1, 1)
        self._push(self._drained(each))

    def _on_total(self, action: Action | None) -> None:
        if action:
            self._units.require(action.needs({}))
            action.run({}, lambda source: 0, 0, 0)

    def _sweep(self, each: Pass, sweep: Sweep, repeat: tt.Index) -> None:
        streams = list(self.plan.streams[sweep].values())
        drained = [] if each.reduces else self._drained(each)
        at_once = (self.dst_slots - bool(each.fold)) // sweep.slots
        self._units.before_loop(self._sweep_needs(each, sweep))
        for first, size in self.blocks(each, sweep, repeat):
            self._wait(streams)
            self._wait_for_arrivals(each, sweep, first + size - 1)
            self._reserve(drained)
            for start, count in blocks(size, size if each.value.op in FPU_REDUCTIONS else at_once):
                self._round(each, sweep, first, start, count)
            self._pop(streams)
            self._push(drained)

    def _wait_for_arrivals(self, each: Pass, sweep: Sweep, last_tile: tt.Index) -> None:
        """A row's first pass starts on it while the reader is still fetching the rest."""
        for view in sweep.views:
            if (held := self.plan.held_for(each, view)) and _is_arriving(held, each):
                tt.cb_wait_front(self.cb[held.buffer], self._held_page(view, last_tile) + 1)

    def _round(self, each: Pass, sweep: Sweep, block: tt.Index, start: tt.Index, count: int) -> None:
        """Takes `count` tiles through Dst, from `start` on in the block whose first tile is `block`."""
        buffers = self._inputs[sweep]
        base, stride = int(bool(each.fold)), 0 if each.value.op in FPU_REDUCTIONS else sweep.slots
        if not each.reduces:
            tt.tile_regs_acquire()
        for action in sweep.actions:
            with self.at(action.line):
                self._units.require(action.needs(buffers))
                for tile in counted(count):
                    page = partial(self._page, each, block, start + tile)
                    _, along = self.position(block + start + tile)
                    action.run(buffers, page, along, base + tile * stride)
        if each.fold:
            self._units.require(each.fold.needs(buffers))
            for tile in counted(count):
                each.fold.call(0, base + tile * stride, 0)
        if not each.reduces:
            self._pack(each, count, stride)

    def _page(self, each: Pass, block: tt.Index, place: tt.Index, source: Source) -> tt.Index:
        if isinstance(source, Scaler):
            return 0
        return self._held_page(source, block + place) if self.plan.held_for(each, source) else place

    def _held_page(self, view: View, tile: tt.Index) -> tt.Index:
        down, along = self.position(tile)
        return (0 if view.value.invariant else down) + view.tile(along) - self.columns(view.value).start

    def _pack(self, each: Pass, count: int, stride: int) -> None:
        hand_to_packer()
        for cb in self._outputs(each):
            self._units.require([pack_format(cb)])
            for tile in counted(count):
                tt.pack_tile(tile * stride, cb)
        tt.tile_regs_release()

    def _wait(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            tt.cb_wait_front(self.cb[buffer], buffer.batch)

    def _pop(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            tt.cb_pop_front(self.cb[buffer], buffer.batch)

    def _reserve(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            tt.cb_reserve_back(self.cb[buffer], buffer.batch)

    def _push(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            tt.cb_push_back(self.cb[buffer], buffer.batch)


def _is_arriving(held: Held, each: Pass) -> bool:
    return held.is_loaded and held.first is each and held.buffer.batch > 1 and not held.is_permanent


def _ending(each: Pass) -> list[Need]:
    return [LEAVE_REDUCE] if each.value.op in FPU_REDUCTIONS else []
