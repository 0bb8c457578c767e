"""The reader and the writer of a launch of passes."""

from collections.abc import Iterator

from tensix_sim import metal as tt
from tensix_sim.compiler.actions import Scaler
from tensix_sim.compiler.exchanges import Exchange
from tensix_sim.compiler.graph import View
from tensix_sim.compiler.kernel import Kernel
from tensix_sim.compiler.loops import blocks, counted, read_tiles
from tensix_sim.compiler.passes import Pass, Sweep
from tensix_sim.compiler.placement import shift_of
from tensix_sim.compiler.plan import Held, Sink
from tensix_sim.numerics import TILE


class _Mover(Kernel):
    def _own_held(self) -> list[Held]:
        return [held for held in self.plan.held.values() if self.columns(held.value)]

    def _read_row(self, held: Held, row: tt.Index) -> None:
        value, cb, columns = held.value, self.cb[held.buffer], self.columns(held.value)
        tiles = len(columns) * self.height
        with self.at(value.line):
            for first, size in blocks(tiles, self.plan.block):
                tt.cb_reserve_back(cb, size)
                self._read(value.whole(), cb, row, columns.start + first, size)
                tt.noc_async_read_barrier()
                tt.cb_push_back(cb, size)
            if spare := held.buffer.batch - tiles:
                tt.cb_reserve_back(cb, spare)
                tt.cb_push_back(cb, spare)

    def _read(self, view: View, cb: tt.CircularBuffer, row: tt.Index, first: tt.Index, size: int) -> None:
        home = view.value.home

        def page(tile: tt.Index) -> tt.Index:
            down, along = self.position(first + tile)
            return self.row_start(home, row + down) + view.tile(along)

        read_tiles(cb, self.tensors[home], size, page)


class Reader(_Mover):
    def record(self) -> None:
        own = self._own_held()
        for cb in (self.cb[held.buffer] for held in own if held.buffer.on):
            tt.cb_reserve_back(cb, cb.pages)
            tt.cb_push_back(cb, cb.pages)
        exchanges = {twin: Exchange(channel, self.share) for twin, channel in self.channels.items()}
        for row in self.rows():
            for exchange in exchanges.values():
                exchange.open()
            for each in self.plan.passes:
                arriving = [held for held in own if held.first is each and not held.is_permanent]
                for held in arriving:
                    if held.is_loaded:
                        self._read_row(held, row)
                for held in arriving:
                    if held.value in exchanges:
                        exchanges[held.value].receive()
                self._stream(each, row)
        if exchanges:
            tt.noc_async_write_barrier()
            tt.noc_async_atomic_barrier()

    def _stream(self, each: Pass, row: tt.Index) -> None:
        for run, repeat in self.runs(each) if any(self.plan.streams[s] for s in each.sweeps) else ():
            for sweep in run.sweeps:
                if self.plan.streams[sweep]:
                    for first, size in self.blocks(each, sweep, repeat):
                        self._read_block(sweep, row, first, size)

    def _read_block(self, sweep: Sweep, row: tt.Index, first: tt.Index, size: int) -> None:
        streams = self.plan.streams[sweep]
        for view, buffer in streams.items():
            with self.at(view.value.line):
                tt.cb_reserve_back(self.cb[buffer], buffer.batch)
                self._read(view, self.cb[buffer], row, first, size)
        with self.at(view.value.line):
            tt.noc_async_read_barrier()
        for view, buffer in streams.items():
            with self.at(view.value.line):
                tt.cb_push_back(self.cb[buffer], buffer.batch)


class Writer(_Mover):
    def record(self) -> None:
        for scaler in self.scalers():  # the writer has nothing else to do yet
            _make_scaler(scaler, self.cb[self.plan.scalers[scaler]])
        for held in self._own_held():
            if held.is_permanent:
                self._read_row(held, 0)
        for row in self.rows():
            for each in self.plan.passes:
                if sinks := self.plan.sinks[each]:
                    for first, size in self._packed_blocks(each):
                        for sink in sinks:
                            self._write(sink, row, first, size)
                for twin, channel in self.channels.items():
                    if self.plan.placement.received[twin] is each.value:
                        Exchange(channel, self.share).send()
        if lines := [sink.line for sinks in self.plan.sinks.values() for sink in sinks]:
            with self.at(max(lines)):
                tt.noc_async_write_barrier()
        if self.channels:
            tt.noc_async_write_barrier()
            tt.noc_async_atomic_barrier()

    def _packed_blocks(self, each: Pass) -> Iterator[tuple[tt.Index, int]]:
        if each.reduces:
            own = self.columns(each.value)
            yield from ((own.start + tile, 1) for tile in counted(len(own)))
            return
        for sweep in each.sweeps:
            for first, size in self.blocks(each, sweep):
                yield shift_of(each, sweep) + first, size

    def _write(self, sink: Sink, row: tt.Index, first: tt.Index, size: int) -> None:
        cb, start = self.cb[sink.buffer], self.row_start(sink.home, row) + first
        with self.at(sink.line):
            tt.cb_wait_front(cb, sink.buffer.batch)
            address = tt.get_read_ptr(cb)
            for tile in counted(size):
                tt.noc_async_write_page(start + tile, self.tensors[sink.home], address + tile * cb.page_bytes)
            tt.noc_async_writes_flushed()
            tt.cb_pop_front(cb, sink.buffer.batch)


def _make_scaler(scaler: Scaler, cb: tt.CircularBuffer) -> None:
    if scaler.columns == TILE:
        tt.generate_reduce_scaler(cb, 1.0)
    else:
        tt.generate_padding_mask(cb, cols=scaler.columns, as_scaler=True)
