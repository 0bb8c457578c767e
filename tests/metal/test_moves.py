"""Broadcasts, transposes and sorts, which move elements about a tile."""

import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim.numerics import Format, quantize
from tests.metal.pipeline import clean, found, load, section

FP32 = np.random.default_rng(0).standard_normal((32, 32)).astype(np.float32)
DATA = {
    "fp32": FP32,
    "bf16": quantize(FP32, Format.BF16),
    "int32": FP32.view(np.int32),
    "uint16": FP32.view(np.int32).astype(np.uint16),
}
PART = {"row": np.s_[:1], "col": np.s_[:, :1], "scalar": np.s_[:1, :1], "none": np.s_[:]}


def run(compute, fmt="bf16", check=clean):
    return check(
        compute, {"x": (fmt, DATA[fmt])}, {"y": (fmt, (32, 32))}, fp32_dest="32" in fmt, direct=["x"]
    )


def broadcast(init_dim, dim):
    def compute(a, out):
        tt.unary_bcast_init(init_dim, a)
        section(lambda: tt.unary_bcast(dim, a, 0, 0), (0, out))
        tt.unary_bcast_uninit(dim, a)

    return compute


@pytest.mark.parametrize("fmt", DATA)
@pytest.mark.parametrize("dim", PART)
def test_unary_broadcast(fmt, dim):
    assert np.array_equal(run(broadcast(dim, dim), fmt), np.broadcast_to(DATA[fmt][PART[dim]], (32, 32)))


def test_a_broadcast_needs_the_init_of_its_own_dimension():
    assert run(broadcast("row", "col"), check=found) == [("error", "wrong-init")]


def test_any_row_can_be_spread():
    def compute(a, out):
        tt.bcast_init("sub", "row", a, a)
        section(lambda: tt.sub_tiles_bcast_rows(a, a, 0, 0, 0, 19), (0, out))

    assert np.allclose(run(compute), DATA["bf16"] - DATA["bf16"][19], rtol=2**-7, atol=2**-8)


@pytest.mark.parametrize(
    ("switches", "axes"), [((1, 1), (2, 3, 0, 1)), ((1, 0), (2, 1, 0, 3)), ((0, 1), (0, 3, 2, 1))]
)
def test_a_copy_transposes_as_its_init_says(switches, axes):
    def compute(a, out):
        tt.copy_init(a, *switches)
        section(lambda: tt.copy_block(a, 0, 0, 1), (0, out))

    assert np.array_equal(run(compute), DATA["bf16"].reshape(2, 16, 2, 16).transpose(axes).reshape(32, 32))


@pytest.mark.parametrize(
    ("fmt", "is_32bit", "exact"),
    [("bf16", False, True), ("fp32", True, True), ("int32", True, True), ("fp32", False, False)],
)
def test_transpose_dest(fmt, is_32bit, exact):
    def work(a):
        load(a)
        tt.transpose_dest_init(is_32bit=is_32bit)
        tt.transpose_dest(0, is_32bit=is_32bit)

    y = run(lambda a, out: section(lambda: work(a), (0, out)), fmt)
    assert np.allclose(y, DATA[fmt].T, rtol=2**-10)
    assert np.array_equal(y, DATA[fmt].T) is exact


def sorted_pairs(work, values):
    """Two value tiles, one above the other, and their row numbers after `work`."""

    def compute(a, b, out, out_index):
        def steps():
            for slot in range(4):
                load((a, b)[slot // 2], slot % 2, slot)
            tt.topk_tile_init()
            work()

        section(steps, (0, out), (1, out), (2, out_index), (3, out_index))

    numbers = np.arange(64, dtype=np.uint16)[:, None].repeat(32, 1)
    outputs = {"y": ("bf16", (64, 32)), "index": ("uint16", (64, 32))}
    y, index = clean(compute, {"x": ("bf16", values), "i": ("uint16", numbers)}, outputs)
    assert np.array_equal(np.take_along_axis(values, index.astype(int), 0), y)
    return y, index


VALUES = quantize(np.random.default_rng(1).standard_normal((64, 32)), Format.BF16)


@pytest.mark.parametrize("rising", [0, 1])
def test_a_local_sort_of_six_phases_sorts_both_tiles(rising):
    y, _ = sorted_pairs(lambda: tt.topk_local_sort(0, rising, 5), VALUES)
    assert np.array_equal(y, np.sort(VALUES, 0)[:: 1 if rising else -1])


def test_top_32_by_sort_merge_and_rebuild():
    def work():
        tt.topk_local_sort(0, 0, 4)
        tt.topk_merge(0, 0, 32)
        tt.topk_rebuild(0, 0, 0, 32, 5, 1)

    assert np.array_equal(sorted_pairs(work, VALUES)[0][:32], np.sort(VALUES, 0)[:31:-1])


def test_a_stable_sort_keeps_ties_in_order():
    values = np.rint(VALUES) + 9
    _, index = sorted_pairs(
        lambda: tt.topk_local_sort(0, 0, 5, stable_sort=True, tie_order="descending"), values
    )
    assert np.array_equal(index, np.argsort(-values, 0, kind="stable"))
