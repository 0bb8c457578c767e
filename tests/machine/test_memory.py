"""Memory is bytes. Handles on whole tiles are a cache, which must never change an answer."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import metal as tt
from tensix_sim import numerics, simulate
from tensix_sim.machine.memory import GARBAGE_BYTE, ChipMemory
from tensix_sim.machine.values.handles import Tile
from tensix_sim.numerics import Format

BASE, SPAN = 65536 - 4096, 16384  # across the edge of a chunk
places = st.integers(0, 15).map(lambda step: 512 * step)
formats = st.sampled_from([Format.BF16, Format.FP32, Format.BFP8])
accesses = st.one_of(
    st.tuples(st.just("tile"), places, formats),
    st.tuples(st.just("load"), places, formats),
    st.tuples(st.just("bytes"), st.integers(0, 8000), st.integers(1, 5000)),
    st.tuples(st.just("copy"), places, st.tuples(places, st.sampled_from([16, 1088, 2048, 4096, 5000]))),
)


@settings(max_examples=80)
@given(st.lists(accesses, max_size=12), st.booleans())
def test_any_mix_of_tiles_and_bytes_equals_a_plain_array(steps, in_l1):
    memory, random = ChipMemory(), np.random.default_rng(0)
    space, plain = memory.l1(0, 0) if in_l1 else memory.dram(0), bytearray([GARBAGE_BYTE]) * SPAN
    for kind, at, detail in steps:
        if kind == "tile":
            stored = numerics.host_encode(random.standard_normal((1, 32, 32), np.float32), detail)
            space.store(BASE + at, Tile(stored, 0, detail))
            plain[at : at + detail.tile_bytes] = numerics.to_bytes(stored, detail).tobytes()
        elif kind == "load":
            value = memory.evaluator.value(space.load(BASE + at, detail))
            assert numerics.to_bytes(value[None], detail).tobytes() == plain[at : at + detail.tile_bytes]
        elif kind == "bytes":
            plain[at : at + detail] = data = random.bytes(detail)
            space.write(BASE + at, data)
        else:
            target, size = detail
            space.put(BASE + target, space.take(BASE + at, size))
            plain[target : target + size] = plain[at : at + size]
    assert space.read(BASE, SPAN) == plain


def test_an_untouched_gigabyte_costs_nothing():
    tracemalloc.start()
    bank = ChipMemory().dram(0)
    for address in (0, 2**30):
        bank.set_word(address, 7)
    assert (bank.word(2**30), bank.read(2**29, 2)) == (7, bytes([GARBAGE_BYTE]) * 2)
    assert tracemalloc.get_traced_memory()[1] < 2**20
    tracemalloc.stop()


def through_a_shard(way_out):
    """Fills a shard through one buffer, and takes the tile out again by page or through a second buffer."""
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "bf16", (32, 32))
    shard = p.scratch("shard", "bf16", (32, 32), memory="height_sharded")
    first = p.circular_buffer("first", "bf16", 1, tensor=shard)
    second = p.circular_buffer("second", "bf16", 1, tensor=shard if way_out == "alias" else None)

    @p.reader
    def reader(core):
        tt.cb_reserve_back(first, 1)
        tt.noc_async_read_page(0, x, tt.get_write_ptr(first))
        tt.noc_async_read_barrier()
        tt.cb_push_back(first, 1)
        tt.cb_reserve_back(second, 1)
        if way_out == "page":
            tt.noc_async_read_page(0, shard, tt.get_write_ptr(second))
            tt.noc_async_read_barrier()
        tt.noc_async_write_page(0, y, tt.get_write_ptr(second))
        tt.noc_async_write_barrier()

    return p


@pytest.mark.parametrize("way_out", ["page", "alias"])
def test_a_shard_and_the_buffers_on_it_are_the_same_bytes(way_out):
    x = np.arange(1024, dtype=np.float32).reshape(32, 32) % 256
    result = simulate(through_a_shard(way_out), {"x": x})
    np.testing.assert_array_equal(result.outputs["y"], x)


def copying(fmt, shape, pages=None, **placed):
    p = tt.Program()
    x, y = p.input("x", fmt, shape, **placed), p.output("y", fmt, shape, **placed)
    cb = p.circular_buffer("page", fmt, 1, page_size=x.page_bytes)

    @p.reader
    def reader(core):
        tt.cb_reserve_back(cb, 1)
        for page in tt.loop(pages or x.pages):
            tt.noc_async_read_page(page, x, tt.get_write_ptr(cb))
            tt.noc_async_read_barrier()
            tt.noc_async_write_page(page, y, tt.get_write_ptr(cb))
            tt.noc_async_write_barrier()

    return p


@pytest.mark.parametrize("fmt", [fmt for fmt in Format if not fmt.is_block])
@pytest.mark.parametrize(
    "placed", [{}, {"layout": "row_major"}, {"memory": "dram_sharded"}, {"memory": "l1"}]
)
def test_every_format_passes_through_every_placement(fmt, placed):
    x = np.random.default_rng(0).integers(0, 127, (40, 416)).astype(fmt.dtype)
    if fmt.is_integer:
        x[0, :2] = np.iinfo(fmt.dtype).min, np.iinfo(fmt.dtype).max
    y = simulate(copying(fmt, x.shape, **placed), {"x": x}).outputs["y"]
    assert y.dtype == fmt.dtype
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("poison", [False, True])
def test_poison_shows_in_what_nobody_wrote(poison):
    y = simulate(copying("bf16", (32, 64), pages=1), poison=poison, keep_going=True).outputs["y"]
    assert (abs(y[:, :32]) < 10).all()
    assert (y[:, 32:] > 1e15).all() if poison else not y[:, 32:].any()
