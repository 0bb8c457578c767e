"""Tilize and untilize, through the whole pipeline."""

import numpy as np
import pytest

from tensix_sim import BadInput
from tensix_sim import metal as tt
from tensix_sim.numerics import Format, quantize
from tests.metal.pipeline import clean, found, load, pipeline, section

SHAPE = (64, 192)


def data(fmt, shape=SHAPE):
    rng, fmt = np.random.default_rng(0), Format(fmt)
    if fmt.is_integer:
        return rng.integers(np.iinfo(fmt.dtype).min, np.iinfo(fmt.dtype).max, shape, fmt.dtype)
    return quantize(rng.standard_normal(shape), fmt)


def tilize(a, out, prefix=""):
    getattr(tt, f"{prefix}tilize_init")(a, 6, out)
    for band in tt.loop(2):
        getattr(tt, f"{prefix}tilize_block")(a, 6, out, 6 * band, 6 * band)


@pytest.mark.parametrize("pages", ["rows", "row pages"])
@pytest.mark.parametrize("fmt", ["bf16", "fp32", "fp16", "int32", "uint32", "uint16", "uint8"])
def test_tilize_keeps_every_bit(fmt, pages):
    x, wide = data(fmt), fmt.endswith(("32", "8"))
    y = clean(tilize, {"x": (fmt, x, pages)}, {"y": (fmt, SHAPE)}, fp32_dest=wide, direct=["x"])
    assert y.dtype == x.dtype
    assert np.array_equal(y, x)


def test_fast_tilize_is_faster_and_cuts_fp32_short():
    tensors = {"x": ("fp32", data("fp32"), "rows")}, {"y": ("fp32", SHAPE)}
    _, fast = pipeline(lambda a, out: tilize(a, out, "fast_"), *tensors, fp32_dest=True)
    assert np.array_equal(fast.outputs["y"].view(np.uint32), data("fp32").view(np.uint32) >> 13 << 13)
    tensors = {"x": ("bf16", data("bf16"), "rows")}, {"y": ("bf16", SHAPE)}
    assert (
        pipeline(lambda a, out: tilize(a, out, "fast_"), *tensors)[1].cycles
        < pipeline(tilize, *tensors)[1].cycles
    )


def test_tilize_may_pack_a_block_format():
    y = clean(tilize, {"x": ("bf16", data("bf16"), "rows")}, {"y": ("bfp8", SHAPE)})
    assert np.abs(y - data("bf16")).max() < 0.05


@pytest.mark.parametrize("pages", ["rows", "row pages"])
def test_rows_of_padding_need_not_be_written(pages):
    def compute(a, out):
        tt.tilize_init(a, 6, out)
        tt.tilize_block(a, 6, out)

    x = data("bf16", (3, 192))
    assert np.array_equal(clean(compute, {"x": ("bf16", x, pages)}, {"y": ("bf16", x.shape)}), x)


def from_dst(a, out):
    tt.pack_untilize_dest_init(2, 6, out)
    for block in tt.loop(3):
        tt.acquire_dst()
        for slot in range(4):
            load(a, slot // 2 * 6 + 2 * block + slot % 2, slot)
        tt.pack_untilize_dest(2, 6, out, 2, block)
        tt.release_dst()
    tt.pack_untilize_uninit(out)


@pytest.mark.parametrize("fmt", ["bf16", "fp32", "int32", "uint16"])
def test_untilize_from_dst(fmt):
    x = data(fmt)
    y = clean(from_dst, {"x": (fmt, x)}, {"y": (fmt, SHAPE, "rows")}, fp32_dest="32" in fmt, direct=["x"])
    assert np.array_equal(y, x)


def by_packer(a, out):
    tt.pack_untilize_init(a, out, block_ct_dim=3, full_ct_dim=6)
    for block in tt.loop(2):
        a.wait_front(3)
        tt.pack_untilize_block(a, 1, out, block, block_ct_dim=3, full_ct_dim=6)
        a.pop_front(3)
    tt.pack_untilize_uninit(out)


def by_unpacker(a, out):
    tt.untilize_init(a)
    tt.untilize_block(2, a, 6, out)
    tt.untilize_uninit(a)


@pytest.mark.parametrize("pages", ["rows", "row pages"])
@pytest.mark.parametrize("compute", [by_packer, by_unpacker])
def test_untilize_a_block(compute, pages):
    x = data("bfp8", (32, 192))
    assert np.array_equal(clean(compute, {"x": ("bfp8", x)}, {"y": ("bf16", x.shape, pages)}), x)


def test_untilize_narrow_rows():
    def compute(a, out):
        tt.pack_untilize_dest_init(1, out, row_num_datums=16)
        section(lambda: (load(a), tt.pack_untilize_dest(1, out, row_num_datums=16)))

    x = data("bf16", (32, 16))
    assert np.array_equal(clean(compute, {"x": ("bf16", x)}, {"y": ("bf16", x.shape, "row pages")}), x)


TILE = {"x": ("bf16", data("bf16", (32, 32)))}, {"y": ("bf16", (32, 32))}


@pytest.mark.parametrize(
    ("enter", "leave"),
    [
        (lambda a, out: tt.tilize_init(a, 1, out), tt.tilize_uninit),
        (lambda a, out: tt.fast_tilize_init(a, 1, out), lambda a, out: tt.fast_tilize_uninit(a, out, 1)),
        (lambda a, out: tt.pack_untilize_init(1, a, out), lambda a, out: tt.pack_untilize_uninit(out)),
    ],
)
def test_rows_stay_in_force_until_the_uninit(enter, leave):
    def copy_after(*steps):
        return lambda a, out: ([step(a, out) for step in steps], section(lambda: load(a), (0, out)))

    assert found(copy_after(enter), *TILE) == [("error", "wrong-init")]
    assert found(copy_after(enter, leave), *TILE) == []


def test_untilize_needs_its_init_with_the_same_sizes():
    def compute(a, out):
        tt.pack_untilize_dest_init(1, 2, out)
        section(lambda: (load(a), tt.pack_untilize_dest(1, 1, out)))

    assert found(compute, *TILE) == [("error", "wrong-init")]


def test_a_block_format_has_no_rows():
    findings = found(by_packer, {"x": ("bf16", data("bf16", (32, 192)))}, {"y": ("bfp8", (32, 192))})
    assert findings[0] == ("error", "data-type")


def test_tilize_reads_only_what_was_waited_for():
    def compute(a, out):
        a.pop_front(12)
        tilize(a, out)

    assert ("error", "read-unwaited") in found(
        compute, {"x": ("bf16", data("bf16"), "rows")}, {"y": ("bf16", SHAPE)}
    )


def test_a_block_must_divide_the_row():
    with pytest.raises(BadInput, match="does not divide"):
        pipeline(lambda a, out: tt.pack_untilize_init(4, 6, a, out), *TILE)
