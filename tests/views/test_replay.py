from itertools import pairwise

import numpy as np
import pytest

from tensix_sim import simulate
from tensix_sim.analysis.blame import Blame
from tensix_sim.analysis.replay import CoreReplay, events_by_core
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.trace.model import NONE
from tests.views import runs


def replay_of(trace):
    core = Blame(trace).first_core
    return CoreReplay(trace, core, events_by_core(trace)[core])


def values(trace, tile):
    return np.frombuffer(trace.tiles[tile.value], "<f4").reshape(32, 32)


def test_a_tile_goes_from_dram_through_every_store():
    trace = runs.relu()
    stores, end = replay_of(trace).stores[0], trace.events.end
    (buffer_in, buffer_out), last = stores.buffers, runs.X[:, 96:]
    journey = [
        ("reader", "Read", buffer_in, 1, "filling", "x3", last),
        ("reader", "Push", buffer_in, 1, "ready", "x3", last),
        ("unpack", "Unpack", stores.src_a, 1, "ready", "x3", last),
        ("math", "Fpu", stores.dst, 8, "filling", "x3", last),
        ("math", "Commit", stores.dst, 8, "ready", "x3'", last.clip(0)),
        ("pack", "Push", buffer_out, 1, "ready", "x3'", last.clip(0)),
    ]
    for thread, kind, store, page, state, label, expected in journey:
        event = runs.find(trace, thread, kind)[3]
        time = end[event] + trace.instructions[trace.events.instruction[event]].delay
        cell = store.cells(time)[page]
        assert (cell.state, cell.tile.label) == (state, label)
        assert np.array_equal(values(trace, cell.tile), expected)
        assert store.cells(time - 1)[page] != cell
    assert {cell for store in stores for cell in store.cells(trace.summary.cycles)} == {("free", None)}


@pytest.mark.parametrize("run", [runs.relu, runs.attention, runs.grid])
def test_the_stores_explain_every_wait(run):
    """In its last cycle a wait still lacks what it asked for, and then it has it."""
    trace = run()
    replay, events, checked = replay_of(trace), trace.events, set()
    for own in replay.threads:
        for stall, work in pairwise(own):
            kind, stores = replay.info(stall).kind, replay.stores[replay.info(stall).launch]
            if events.stall[stall] == NONE or kind not in ("Wait", "Reserve", "Acquire", "DstWait"):
                continue
            store = stores.dst if events.buffer[stall] == NONE else stores.buffers[events.buffer[stall]]
            ready = [
                counts.pushed - counts.popped
                for counts in map(store.counts_at, (events.end[stall] - 1, events.end[stall]))
            ]
            before, after = ready if "Wait" in kind else [store.pages - pages for pages in ready]
            assert before < events.count[work] <= after
            checked.add(kind)
    assert {"Wait", "DstWait"} <= checked


def test_a_hung_wait_outlasts_the_run():
    trace = runs.deadlock()
    hang = Blame(trace).first_event
    assert runs.line_of(trace, hang) == trace.diagnostics[0].line
    assert replay_of(trace).event_at(trace.events.thread[hang], trace.summary.cycles) == hang


def test_a_run_without_events_is_refused():
    with pytest.raises(BadInput, match="trace=True"):
        events_by_core(simulate("exp", timing_only=True).trace)
