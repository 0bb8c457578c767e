"""Threads that read data."""

import numpy as np
import pytest

from tensix_sim import BadInput, KernelFault, simulate
from tensix_sim import metal as tt


def first_tiles(barrier=True, computed=False):
    """Copies `count` tiles, and then repeats the last. If `computed`, the count passes through Dst first."""
    p = tt.Program(fp32_dest=True)
    count = p.input("count", "uint32", (32, 32))
    x, y = p.input("x", "bf16", (32, 32 * 8)), p.output("y", "bf16", (32, 32 * 8))
    raw = p.circular_buffer("raw", "uint32", 1, unpack_to_dest=computed)
    word = p.circular_buffer("word", "uint32", 1) if computed else raw
    tile = p.circular_buffer("tile", "bf16", 1)

    @p.reader
    def reader(core):
        tt.cb_reserve_back(raw, 1)
        tt.noc_async_read_page(0, count, tt.get_write_ptr(raw))
        if barrier:
            tt.noc_async_read_barrier()
        early = None if barrier else tt.l1_read(tt.get_write_ptr(raw), "uint32")
        tt.noc_async_read_barrier()
        tt.cb_push_back(raw, 1)
        tt.cb_wait_front(word, 1)
        tiles = tt.l1_read(tt.get_read_ptr(word), "uint32") if barrier else early % 8
        tt.cb_reserve_back(tile, 1)
        for i in tt.loop(tiles):
            tt.noc_async_read_page(i, x, tt.get_write_ptr(tile))
            tt.noc_async_read_barrier()
            tt.noc_async_write_page(i, y, tt.get_write_ptr(tile))
            tt.noc_async_write_barrier()
        for i in tt.loop(8 - tiles):
            tt.noc_async_write_page(tiles + i, y, tt.get_write_ptr(tile))
        tt.noc_async_write_barrier()
        tt.cb_pop_front(word, 1)

    def compute(core):
        tt.compute_kernel_hw_startup(raw, raw, word)
        tt.copy_tile_init(raw)
        tt.cb_wait_front(raw, 1)
        tt.cb_reserve_back(word, 1)
        tt.tile_regs_acquire()
        tt.copy_tile(raw, 0, 0)
        tt.tile_regs_commit()
        tt.tile_regs_wait()
        tt.pack_tile(0, word)
        tt.tile_regs_release()
        tt.cb_pop_front(raw, 1)
        tt.cb_push_back(word, 1)

    if computed:
        p.compute(compute)
    return p


def run(tiles, program=None, **options):
    inputs = {"count": np.full((32, 32), tiles), "x": np.tile(np.arange(8).repeat(32), (32, 1))}
    return simulate(program or first_tiles(), inputs, **options)


@pytest.mark.parametrize("tiles", [3, 8])
def test_a_word_in_l1_decides_a_loops_count(tiles):
    assert run(tiles).outputs["y"][0, ::32].tolist() == [min(i, tiles - 1) for i in range(8)]


@pytest.mark.parametrize("computed", [False, True])
def test_timing_alone_still_follows_the_data(computed):
    cycles = [run(tiles, first_tiles(computed=computed), timing_only=True).cycles for tiles in (2, 8)]
    assert cycles == [run(tiles, first_tiles(computed=computed)).cycles for tiles in (2, 8)]
    assert cycles[1] > 1.5 * cycles[0]


def test_reading_before_the_barrier_is_a_race():
    with pytest.raises(KernelFault) as fault:
        run(3, first_tiles(barrier=False))
    found = fault.value.diagnostics[0]
    assert "l1_read" in found.message and "noc_async_read_barrier" in found.fix


def test_a_wild_count_is_refused():
    with pytest.raises(KernelFault, match="count is read as 4,000,000,000"):
        run(4_000_000_000)


def test_a_stored_word_is_read_back_and_sent():
    p = tt.Program()
    y = p.output("y", "int32", (1, 8), layout="row_major")
    cb = p.circular_buffer("words", "int32", 1, page_size=32)

    @p.writer
    def writer(core):
        tt.cb_reserve_back(cb, 1)
        words = tt.get_write_ptr(cb)
        tt.l1_write(words, -1, "int32")
        for i in tt.loop(7):
            tt.l1_write(words + 4 * i + 4, 3 * tt.l1_read(words + 4 * i, "int32"), "int32")
        tt.noc_async_write_page(0, y, words)
        tt.noc_async_write_barrier()

    assert simulate(p).outputs["y"].tolist() == [[-(3**power) for power in range(8)]]


def test_the_embedding_example_fetches_the_rows_that_it_is_given():
    ids, table = np.array([[5, 0, 9, 5]]), np.arange(160, dtype=np.float32).reshape(10, 16)
    sizes = {"tokens": 4, "vocabulary": 10, "width": 16}
    result = simulate("embedding", {"ids": ids, "table": table}, defines=sizes)
    np.testing.assert_array_equal(result.outputs["y"], table[ids[0]])
    assert not result.diagnostics


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, 2**32])
def test_an_integer_tensor_refuses_what_it_cannot_hold(value):
    with pytest.raises(BadInput, match="'count' is uint32, which cannot hold"):
        run(value)


def test_arithmetic_that_doubles_in_size_is_refused():
    p = tt.Program()
    cb = p.circular_buffer("words", "uint32", 1)

    @p.reader
    def reader(core):
        for mixed in tt.loop(2):
            for _ in range(24):
                mixed = (mixed * mixed + 1) % 7
            tt.l1_write(cb.address, mixed)

    with pytest.raises(BadInput, match="arithmetic on a loop counter is too long"):
        simulate(p)
