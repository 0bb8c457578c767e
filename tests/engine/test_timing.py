"""Cycle counts against what the chip's parameters give on paper."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim import simulate
from tensix_sim.chip import load_chip

TOY = load_chip("toy")
TILE_BYTES = 2048
MOVE = round(TILE_BYTES / TOY["dram.bank_bytes_per_cycle"])
READ, WRITE = TOY["dram.latency"] + MOVE, TOY["dram.write_latency"] + MOVE
UNPACK, MATH = TOY["unpack.call"], TOY["fpu.copy"] + TOY["sfpu.relu"]
PACK = round(TILE_BYTES / TOY["pack.bytes_per_cycle"])
ONE_TILE = READ + UNPACK + MATH + PACK + WRITE
NO_TRANSFERS = {"speed.dram": "inf", "speed.noc": "inf"}


def stream(tiles, depth=2, chip="toy", **options):
    return simulate("relu_stream", defines={"tiles": tiles, "depth": depth}, chip=chip, **options)


def test_one_tile_passes_through_every_stage_in_turn():
    threads = stream(1).summary.threads
    assert stream(1).cycles == ONE_TILE
    assert threads["reader"].stalls == {"noc_read": READ}
    assert threads["unpack"].stalls == {"cb_empty:in": READ}
    assert threads["math"].stalls == {"src_empty": READ + UNPACK}
    assert threads["pack"].stalls == {"dst_empty": READ + UNPACK + MATH}
    assert threads["writer"].stalls == {"cb_empty:out": ONE_TILE - WRITE, "noc_write": WRITE}


@pytest.mark.parametrize(
    ("thread", "overrides", "cost"),
    [
        ("reader", {}, READ),
        ("unpack", {"unpack.call": 700}, 700),
        ("math", {"sfpu.relu": 900}, TOY["fpu.copy"] + 900),
        ("pack", {"pack.call": 500}, PACK + 500),
        ("writer", {"dram.write_latency": 800}, MOVE + 800),
    ],
)
def test_a_long_stream_goes_at_the_pace_of_its_slowest_stage(thread, overrides, cost):
    short, long = (stream(tiles, overrides=overrides, timing_only=True) for tiles in (120, 240))
    assert long.cycles - short.cycles == 120 * cost
    assert long.bottleneck == thread


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_a_real_chip_reaches_its_math_cost_too(chip):
    real = load_chip(chip, {"sfpu.relu": 2000})
    per_tile = real["fpu.call"] + real["fpu.copy"] + 2000 + 2 * real["risc.dst_call"]
    short, long = (stream(tiles, chip=real, timing_only=True).cycles for tiles in (120, 240))
    assert (long - short) / 120 == pytest.approx(per_tile, abs=1.5)  # each of three calls is rounded


def test_one_page_serialises_what_two_pages_overlap():
    assert stream(20, depth=1).cycles == ONE_TILE + 19 * (READ + UNPACK)
    assert stream(20, depth=2).cycles == ONE_TILE + 19 * READ


def test_full_sync_loses_the_overlap_of_math_and_pack():
    assert stream(20, overrides=NO_TRANSFERS).cycles == UNPACK + 20 * MATH + PACK
    assert stream(20, overrides=NO_TRANSFERS, full_sync=True).cycles == UNPACK + 20 * (MATH + PACK)


def test_unpack_runs_only_as_far_ahead_as_src_has_banks():
    result = stream(20, depth=20, overrides=NO_TRANSFERS)
    unpack = result.summary.threads["unpack"]
    # Tile 19 gets its bank once math has copied tile 17 out of it.
    assert unpack.busy + unpack.stalled == UNPACK + 17 * MATH + TOY["fpu.copy"] + UNPACK


@pytest.mark.parametrize(
    ("unit", "cost"),
    [("unpack", UNPACK), ("fpu", TOY["fpu.copy"]), ("sfpu", TOY["sfpu.relu"]), ("pack", PACK)],
)
def test_a_speed_divides_its_units_cost(unit, cost):
    assert stream(1, overrides={f"speed.{unit}": 2}).cycles == ONE_TILE - cost // 2
    assert stream(1, overrides={f"speed.{unit}": float("inf")}).cycles == ONE_TILE - cost


def readers(banks, grid):
    """Each core reads ten tiles' worth from its bank, then waits for them."""
    p = tt.Program(grid)
    cb = p.circular_buffer("landing", "bf16", pages=1)

    @p.reader
    def reader(core):
        for _ in tt.loop(10):
            tt.noc_async_read(
                tt.get_noc_addr_from_bank_id(banks[core.index]), tt.get_write_ptr(cb), TILE_BYTES
            )
        tt.noc_async_read_barrier()

    return p


def test_a_bank_serves_its_readers_one_after_another():
    free_links = {"chip": "toy", "overrides": {"speed.noc": "inf"}}
    assert simulate(readers([0, 1], (2, 1)), **free_links).cycles == TOY["dram.latency"] + 10 * MOVE
    assert simulate(readers([0, 0], (2, 1)), **free_links).cycles == TOY["dram.latency"] + 20 * MOVE


def test_two_flows_on_one_link_get_half_each():
    free_banks = {"chip": "toy", "overrides": {"speed.dram": "inf"}}
    # A reply goes along its bank's row, then down its reader's column, which only the second pair share.
    assert simulate(readers([1, 2], (2, 1)), **free_banks).cycles == 10 * MOVE
    assert simulate(readers([2, 0], (1, 2)), **free_banks).cycles == 20 * MOVE


@pytest.mark.parametrize("options", [{}, {"grid": (3, 2), "chip": "blackhole"}])
@pytest.mark.parametrize("program", ["softmax", "attention", "swiglu_ffn"])
def test_every_cycle_is_accounted_for_and_repeats(program, options):
    traced = simulate(program, trace=True, compare=False, **options)
    assert simulate(program, timing_only=True, **options).summary == traced.summary
    assert simulate(program, trace=True, compare=False, **options).trace == traced.trace

    events, spent = traced.trace.events, defaultdict(list)
    for event in range(len(events)):
        if events.core[event] == traced.summary.last_core:
            spent[events.thread[event]].append(
                (events.start[event], events.end[event], events.stall[event] >= 0)
            )
    for number, thread in enumerate(traced.summary.threads.values()):
        assert all(before[1] <= after[0] for before, after in pairwise(spent[number]))
        assert thread.busy == sum(end - start for start, end, stalled in spent[number] if not stalled)
        assert thread.stalled == sum(end - start for start, end, stalled in spent[number] if stalled)
        assert thread.idle >= 0
        assert thread.busy + thread.stalled + thread.idle == traced.cycles


def test_cycles_do_not_depend_on_values():
    runs = [simulate("softmax", {"x": np.full((32, 70), value)}) for value in (0.0, np.inf, 1e-40)]
    assert len({run.cycles for run in runs}) == 1
