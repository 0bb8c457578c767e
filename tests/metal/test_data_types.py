"""Integers, fp16 and fp32 on their way through Src and Dst, and the findings about them."""

import struct

import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim.numerics import Format, quantize
from tests.metal.pipeline import clean, found, load, pipeline, section

RNG = np.random.default_rng(0)
TILE = (32, 32)
WHOLE = RNG.integers(-(2**31), 2**31, TILE, np.int32)
NORMAL = RNG.standard_normal(TILE).astype(np.float32)
BF16 = quantize(NORMAL, Format.BF16)


def unary(*steps):
    return lambda a, out: section(lambda: (load(a), [step() for step in steps]), (0, out))


def fpu_add(a, out):
    tt.add_init(a, a)
    section(lambda: tt.add_tiles(a, a, 0, 0, 0), (0, out))


def one(fmt, x, out=None):
    return {"x": (fmt, x)}, {"y": (out or fmt, x.shape)}


@pytest.mark.parametrize("fmt", ["int32", "uint32", "uint16"])
def test_integers_add_and_wrap_round(fmt):
    x = WHOLE.astype(fmt)
    double = unary(tt.add_int_tile_init, lambda: tt.add_int_tile(fmt, 0, 0, 0))
    assert np.array_equal(clean(double, *one(fmt, x), fp32_dest="32" in fmt), x + x)


@pytest.mark.parametrize("fmt", ["int32", "uint16", "uint8", "int8"])
def test_a_transpose_keeps_an_integers_bits(fmt):
    def compute(a, out):
        tt.transpose_init(a)
        section(lambda: tt.transpose_tile(a, 0, 0), (0, out))

    x = WHOLE.astype(fmt)
    assert np.array_equal(clean(compute, *one(fmt, x), fp32_dest=True), x.T)


@pytest.mark.parametrize(
    ("old", "new", "x", "expected"),
    [
        ("bf16", "int32", BF16 * 64, np.trunc(BF16 * 64)),
        ("int32", "fp32", WHOLE, WHOLE.astype(np.float32)),
        ("uint16", "uint32", WHOLE.astype(np.uint16), WHOLE.astype(np.uint16)),
        ("uint8", "bf16", WHOLE.astype(np.uint8), WHOLE.astype(np.uint8)),
        ("fp32", "bf16", NORMAL, BF16),
    ],
)
def test_typecast(old, new, x, expected):
    cast = unary(lambda: tt.typecast_tile_init(old, new), lambda: tt.typecast_tile(old, new, 0))
    assert np.array_equal(clean(cast, *one(old, x, new), fp32_dest=True, direct=["x"]), expected)


def test_fp16_keeps_ten_bits_in_a_16_bit_dst():
    x = quantize(NORMAL + 8, Format.FP16)
    assert np.array_equal(clean(fpu_add, *one("fp16", x)), 2 * x)
    assert np.array_equal(
        clean(unary(tt.negative_tile_init, lambda: tt.negative_tile(0)), *one("fp16", x)), -x
    )


def test_where_and_copy_dest_values():
    def work():
        tt.copy_dest_values_init()
        tt.copy_dest_values(0, 1)
        tt.gtz_tile_init()
        tt.gtz_tile(1)
        tt.fill_tile_init()
        tt.fill_tile(2, 7.0)
        tt.where_tile_init()
        tt.where_tile("bf16", 1, 0, 2, 0)

    assert np.array_equal(clean(unary(work), *one("bf16", BF16)), np.where(BF16 > 0, BF16, 7))


def test_the_fpu_takes_no_integers():
    assert found(fpu_add, *one("int32", WHOLE), fp32_dest=True)[0] == ("error", "data-type")


def test_a_wide_integer_needs_a_wide_dst():
    assert set(found(unary(), *one("int32", WHOLE))) == {("error", "data-type")}
    assert found(unary(), *one("int32", WHOLE), fp32_dest=True) == []


@pytest.mark.parametrize(
    ("compute", "tensors"),
    [
        (unary(tt.abs_tile_init, lambda: tt.abs_tile(0)), one("int32", WHOLE >> 8 & 255, "fp32")),
        (unary(tt.abs_tile_init, lambda: tt.abs_tile_int32(0)), one("bf16", BF16, "int32")),
        (unary(), one("bf16", BF16, "int32")),
        (unary(), one("int32", WHOLE >> 8 & 255, "bf16")),
    ],
)
def test_bits_taken_for_the_other_kind_of_number(compute, tensors):
    assert found(compute, *tensors, fp32_dest=True) == [("warning", "data-type")]


def test_a_buffer_that_unpacks_to_dst_cannot_feed_the_fpu():
    assert found(fpu_add, *one("fp32", NORMAL), fp32_dest=True, direct=["x"]) == [
        ("warning", "dst-only-buffer")
    ]
    assert found(fpu_add, *one("fp32", NORMAL), fp32_dest=True) == []
    assert found(fpu_add, *one("bf16", BF16), fp32_dest=True, direct=["x"]) == []


@pytest.mark.parametrize("compute", [unary(), fpu_add])
@pytest.mark.parametrize("offset", [1e6, -3e4, np.arange(1, 33)[:, None] * 1e5])
def test_src_blurs_values_that_lie_close(compute, offset):
    x = (NORMAL + offset).astype(np.float32)
    assert found(compute, *one("fp32", x), fp32_dest=True) == [("warning", "src-truncates")]


@pytest.mark.parametrize("x", [NORMAL, NORMAL + 10, np.full(TILE, 0.1, np.float32)])
def test_src_keeps_enough_of_other_values(x):
    assert found(unary(), *one("fp32", x), fp32_dest=True) == []


def test_unpacking_to_dst_keeps_them_apart():
    x = NORMAL + np.float32(1e6)
    assert np.array_equal(clean(unary(), *one("fp32", x), fp32_dest=True, direct=["x"]), x)


@pytest.mark.parametrize(
    "call", ["mul_unary_tile", "add_unary_tile", "div_unary_tile", "relu_max_tile", "unary_gt_tile"]
)
def test_an_integer_where_a_floats_bits_belong(call):
    def with_scalar(scalar):
        return unary(getattr(tt, f"{call}_init"), lambda: getattr(tt, call)(0, scalar))

    bits = struct.unpack("I", struct.pack("f", 42))[0]
    assert ("warning", "scalar-bits") in found(with_scalar(42), *one("bf16", BF16))
    assert ("warning", "scalar-bits") in found(with_scalar(-1), *one("bf16", BF16))
    assert [found(with_scalar(right), *one("bf16", BF16)) for right in (42.0, bits, 0)] == [[]] * 3


def copy_made(a, made, out):
    section(lambda: load(made), (0, out))


@pytest.mark.parametrize("value", [1.5, 0x3FC03FC0])
def test_generated_tiles_take_a_float_or_packed_bits(value):
    column = clean(copy_made, *one("bf16", BF16), prelude=lambda cb: tt.generate_bcast_col_scalar(cb, value))
    rows = clean(copy_made, *one("bf16", BF16), prelude=lambda cb: tt.generate_reduce_scaler(cb, value))
    assert (column[:, 0] == 1.5).all()
    assert (rows[::16] == 1.5).all()


def test_a_generated_tile_of_a_plain_integer():
    findings = found(copy_made, *one("bf16", BF16), prelude=lambda cb: tt.generate_bcast_col_scalar(cb, 1))
    assert findings == [("warning", "scalar-bits")]


def row_sum(order):
    def compute(a, scaler, out):
        tt.reconfig_data_format(*(a, scaler)[::order])
        tt.reduce_init("sum", "row", a, scaler, out)
        section(lambda: tt.reduce_tile("sum", "row", a, scaler, 0, 0, 0), (0, out))

    return compute


SMALL = np.rint(4 * NORMAL) + np.float32(0)
SUMMED = {"x": ("fp32", SMALL)}, {"y": ("fp32", (32, 1))}


@pytest.mark.parametrize(
    ("order", "library", "expected"),
    [(-1, "current", []), (1, "current", [("warning", "format-mismatch")]), (1, "ttnn-0.63", [])],
)
def test_a_row_sum_has_its_scaler_in_srca(order, library, expected):
    findings, result = pipeline(
        row_sum(order),
        *SUMMED,
        fp32_dest=True,
        sfpu_library=library,
        prelude=lambda cb: tt.generate_reduce_scaler(cb, 1.0),
    )
    assert [(each.severity, each.code) for each in findings] == expected
    assert np.array_equal(result.outputs["y"][:, 0], SMALL.sum(1))


def test_a_scaler_that_was_made_as_a_mask_may_drop_columns():
    masked = clean(
        row_sum(-1), *SUMMED, fp32_dest=True, prelude=lambda cb: tt.generate_padding_mask(cb, cols=1)
    )
    assert np.array_equal(masked, SMALL[:, :1])
    column = found(
        row_sum(-1), *SUMMED, fp32_dest=True, prelude=lambda cb: tt.generate_bcast_col_scalar(cb, 1.0)
    )
    assert column == [("warning", "scaler-zero")]


@pytest.mark.parametrize(("name", "noted"), [("sin", True), ("exp", False)])
def test_a_run_says_when_it_used_a_stand_in(name, noted):
    function = unary(getattr(tt, f"{name}_tile_init"), lambda: getattr(tt, f"{name}_tile")(0))
    notes = pipeline(function, *one("bf16", BF16))[1].trace.notes
    assert any("stand-in" in note and f"{name}_tile" in note for note in notes) is noted
