"""Read requests that wait in the routers for a full DRAM bank."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import BadInput, simulate
from tensix_sim import metal as tt

READS = 64
LATENCY, TILE_CYCLES = 200, 100  # of a bank of the toy chip


def reads(banks_of, grid=(1, 1), noc=0):
    """Each core reads `READS` tiles from each of its banks in turn, with one barrier."""
    p = tt.Program(grid)
    cb = p.circular_buffer("in", "bf16", READS * 2)

    @p.reader(noc=noc)
    def reader(core):
        tt.cb_reserve_back(cb, READS * 2)
        for turn, bank in enumerate(banks_of(core)):
            for i in tt.loop(READS):
                page = tt.get_write_ptr(cb) + (turn * READS + i) * cb.page_bytes
                tt.noc_async_read(tt.get_noc_addr_from_bank_id(bank), page, cb.page_bytes)
        tt.noc_async_read_barrier()

    return p


def on_toy(program, queued, in_a_router):
    overrides = {"speed.noc": "inf", "dram.queued_reads": queued, "noc.router_requests": in_a_router}
    return simulate(program, chip="toy", overrides=overrides).cycles


def test_banks_with_room_work_side_by_side():
    assert on_toy(reads(lambda core: (0, 1)), READS, 1) == LATENCY + READS * TILE_CYCLES


def test_a_full_bank_holds_up_the_requests_behind_its_own():
    program = reads(lambda core: (0, 1))
    tight, roomy = on_toy(program, 1, 1), on_toy(program, 1, 2)
    assert LATENCY + 1.5 * READS * TILE_CYCLES < roomy < tight < LATENCY + 2 * READS * TILE_CYCLES


def test_a_full_bank_loses_no_time_itself():
    assert on_toy(reads(lambda core: (3,), (2, 2)), 1, 1) == LATENCY + 4 * READS * TILE_CYCLES


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 7), min_size=32, max_size=32), st.integers(0, 1))
def test_requests_never_wait_for_each_other_round_a_ring(banks, noc):
    program = reads(lambda core: banks[2 * core.index :][:2], (8, 2), noc)
    result = simulate(program, overrides={"dram.queued_reads": 1, "noc.router_requests": 1})
    assert sum(bank.bytes for bank in result.summary.banks) == len(banks) * READS * 2048


def test_an_endless_queue_is_refused():
    with pytest.raises(BadInput, match="queued_reads is at most"):
        simulate("exp", overrides={"dram.queued_reads": 10**12})
