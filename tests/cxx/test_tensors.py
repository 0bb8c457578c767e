"""C++ kernels find a tensor's pages by their own arithmetic, wherever the host has put them."""

import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim import simulate
from tensix_sim.run.bundled import FOLDER
from tests.cxx.kit import first_error, marked_line, saved

pytestmark = pytest.mark.usefixtures("no_vendor")

READ, WRITE = (FOLDER / "kernels" / "cxx" / f"{name}_tiles.cpp" for name in ("read", "write"))
SHAPE = (128, 160)
X = np.arange(128 * 160).reshape(SHAPE) % 251 - 100.0


def copy(source=None, target=None, reader=READ, writer=WRITE, reads=20, writes=20, page_size=None):
    p = tt.Program()
    x, y = p.input("x", "bf16", SHAPE, **source or {}), p.output("y", "bf16", SHAPE, **target or {})
    cb = p.circular_buffer("pages", "bf16", 2, page_size=page_size)
    p.kernel("reader", reader, compile_args=[cb, *tt.accessor_args(x)], runtime_args=[x, reads])
    p.kernel("writer", writer, compile_args=[cb, *tt.accessor_args(y)], runtime_args=[y, writes])
    return p


def assert_copies(program, **options):
    result = simulate(program, {"x": X}, **options)
    assert not result.diagnostics
    np.testing.assert_array_equal(result.outputs["y"], X)
    return result


MEMORIES = [
    {"memory": "l1"},
    {"memory": "dram_sharded"},
    {"memory": "height_sharded", "grid": (2, 1)},
    {"memory": "width_sharded", "grid": (3, 1)},
    {"memory": "block_sharded", "grid": (2, 2)},
]


@pytest.mark.parametrize("chip", ["wormhole", "p150"])
@pytest.mark.parametrize("memory", MEMORIES, ids=lambda each: each["memory"])
def test_an_accessor_agrees_with_the_host(memory, chip):
    assert_copies(copy(source=memory), chip=chip)
    if chip == "wormhole":
        assert_copies(copy(target=memory))


def test_a_row_is_a_page():
    rows = {"layout": "row_major"}
    assert_copies(copy(rows, rows, reads=128, writes=128, page_size=320))


SPELLINGS = """
    #include "api/dataflow/circular_buffer.h"
    #include "api/tensor/noc_traits.h"
    void kernel_main() {
        const uint32_t base = get_arg_val<uint32_t>(0), size = get_tile_size(0);
        const auto tensor = TensorAccessor(TensorAccessorArgs<1>(), base);
        CircularBuffer cb(0);
        Noc noc;
        for (uint32_t page = 0; page < 20; ++page) {
            const uint64_t far = tensor.get_noc_addr(page);
            while (!cb.pages_reservable_at_back(1)) {}
            const uint32_t l1 = cb.get_write_ptr();
            switch (page % 8) {
                case 0: noc.async_read(tensor, cb, size, {.page_id = page}, {}); break;
                case 1: noc_async_read_page(page, InterleavedAddrGen<true>{base, size}, l1); break;
                case 2: noc_async_read_page(page, InterleavedPow2AddrGen<true>{base, 11}, l1); break;
                case 3: {
                    const InterleavedAddrGenFast<true> tiles{base, size, get_dataformat(0)};
                    noc_async_read_tile(page, tiles, l1);
                    break;
                }
                case 4:
                    noc_async_read(far, l1, 64);
                    noc_async_read(far + 64, l1 + 64, size - 64);
                    break;
                case 5:
                    noc_async_read_one_packet_set_state(far, size);
                    noc_async_read_one_packet_with_state(far, l1);
                    break;
                case 6: {
                    const uint32_t address = base + page / NUM_DRAM_BANKS * size;
                    noc_async_read(get_noc_addr_from_bank_id<true>(page % NUM_DRAM_BANKS, address), l1, size);
                    break;
                }
                default:
                    noc_async_read_set_trid(3);
                    noc_async_read(far, l1, size);
                    while (!noc.is_read_trid_flushed(3)) {}
                    noc_async_read_set_trid(0);
                    cb.push_back(1);
                    continue;
            }
            noc.async_read_barrier();
            cb.push_back(1);
        }
    }"""


def test_every_spelling_of_a_read_brings_the_same_page(tmp_path):
    program = copy(reader=saved(tmp_path, SPELLINGS))
    assert assert_copies(program).cycles == assert_copies(program, lock_step=True).cycles


def test_a_whole_shard_moves_in_one_transfer(tmp_path):
    source = """
        void kernel_main() {
            constexpr auto from = TensorAccessorArgs<0>();
            constexpr auto to = TensorAccessorArgs<from.next_compile_time_args_offset()>();
            for (uint32_t shard = 0; shard < 2; ++shard) {
                noc_async_read_shard(shard, TensorAccessor(from, get_arg_val<uint32_t>(0)), get_write_ptr(0));
                noc_async_read_barrier();
                noc_async_write_shard(shard, TensorAccessor(to, get_arg_val<uint32_t>(1)), get_write_ptr(0));
                noc_async_write_barrier();
            }
        }"""
    p, sharded = tt.Program((2, 1)), {"memory": "height_sharded"}
    x, y = p.input("x", "bf16", SHAPE, **sharded), p.output("y", "bf16", SHAPE, **sharded)
    p.circular_buffer("shard", "bf16", 10)
    both = [*tt.accessor_args(x), *tt.accessor_args(y)]
    p.kernel("reader", saved(tmp_path, source), compile_args=both, runtime_args=[x, y], cores=[(0, 0)])
    assert_copies(p)


def test_a_page_past_the_end_is_named():
    found = first_error(copy(reads=40, writes=40))
    assert (found.code, found.file) == ("page-out-of-range", str(WRITE))
    assert "no tile 20 in 'y'" in found.message


def test_a_page_left_out_is_named():
    found = first_error(copy(reads=19, writes=19))
    assert (found.code, found.file) == ("tile-unwritten", str(WRITE))
    assert "tile 19" in found.message


GATHER = """
    void kernel_main() {
        const auto table = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
        const auto ids = TensorAccessor(TensorAccessorArgs<2>(), get_arg_val<uint32_t>(1));
        noc_async_read_page(0, ids, get_write_ptr(1));
        if (get_arg_val<uint32_t>(2)) noc_async_read_barrier();
        const auto* rows = reinterpret_cast<volatile uint32_t*>(get_write_ptr(1));
        for (uint32_t each = 0; each < 8; ++each) {
            const uint32_t row = rows[each] % 128;  // here
            cb_reserve_back(0, 1);
            noc_async_read_page(row, table, get_write_ptr(0));
            noc_async_read_barrier();
            cb_push_back(0, 1);
        }
    }"""


def gather(path, waits):
    p, rows = tt.Program(), {"layout": "row_major"}
    x, ids = p.input("x", "bf16", SHAPE, **rows), p.input("ids", "uint32", (1, 8), **rows)
    y = p.output("y", "bf16", (8, 160), **rows)
    cb = p.circular_buffer("rows", "bf16", 2, page_size=320)
    p.circular_buffer("ids", "uint32", 1, page_size=32)
    accessors = [*tt.accessor_args(x), *tt.accessor_args(ids)]
    p.kernel("reader", path, compile_args=accessors, runtime_args=[x, ids, waits])
    p.kernel("writer", WRITE, compile_args=[cb, *tt.accessor_args(y)], runtime_args=[y, 8])
    return p


def test_a_kernel_follows_the_data_that_it_loads(tmp_path):
    path, ids = saved(tmp_path, GATHER), np.array([[5, 127, 0, 5, 64, 1, 99, 13]])
    result = simulate(gather(path, waits=True), {"x": X, "ids": ids})
    np.testing.assert_array_equal(result.outputs["y"], X[ids[0]])
    assert not result.diagnostics
    found = first_error(gather(path, waits=False), inputs={"x": X, "ids": ids})
    assert (found.code, found.line) == ("read-in-flight", marked_line(path))
