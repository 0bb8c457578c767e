"""What the calls compute, under each of their spellings."""

import inspect

import numpy as np
import pytest

from tensix_sim import check, simulate
from tensix_sim import metal as tt
from tests.metal.kit import edited, made, saved

RNG = np.random.default_rng(1)
A, B = RNG.integers(-2, 3, (2, 32, 32)).astype(np.float32)
COLUMN, ROW = np.eye(1, 32), np.eye(32, 1)


def computed(folder, work, start="tt.compute_kernel_hw_startup(a, b, out)", b_format="bf16", b=B):
    """Slot 0 after `work`, with A in buffer a and B in buffer b."""
    edits = {
        "def build": "def build(n=1, depth=1):",
        "b = ": f'b = p.circular_buffer("b", "{b_format}", 1)',
        "for i in": made(b.tolist()) + "\n@",
        "compute_kernel_hw": start + "\nb.wait_front(1)",
        "copy_tile_init": "",
        "relu_tile_init": "",
        "relu_tile(": "",
        "copy_tile(": "\n".join(f"tt.{call}" for call in work.split("; ")),
    }
    result = simulate(saved(folder, edited(edits)), {"x": A})
    assert [found.code for found in result.diagnostics if found.code != "dst-accumulates"] == []
    return result.outputs["y"]


BOTH = "copy_init(a); copy_tile(a, 0, 0); copy_tile(b, 0, 1); "
WORK = {
    "transpose_init(a); transpose_tile(a, 0, 0)": A.T,
    "transpose_wh_init(a); transpose_wh_tile(a, 0, 0)": A.T,
    "sub_tiles_init(a, b); sub_tiles(a, b, 0, 0, 0); sub_tiles(a, b, 0, 0, 0)": A - B,
    "add_init(a, b, acc_to_dest=True); add_tiles(a, b, 0, 0, 0); add_tiles(a, b, 0, 0, 0)": 2 * (A + B),
    "mul_tiles_init(a, b); mul_tiles(a, b, 0, 0, 0); mul_tiles(a, b, 0, 0, 0)": 2 * A * B,
    "add_bcast_rows_init_short(a, b); add_tiles_bcast_rows(a, b, 0, 0, 0)": A + B[:1],
    "sub_bcast_cols_init(a, b); sub_tiles_bcast(tt.BroadcastType.COL, a, b, 0, 0, 0)": A - B[:, :1],
    "mul_bcast_scalar_init(a, b); mul_tiles_bcast_scalar(a, b, 0, 0, 0)": A * B[0, 0],
    BOTH + "sub_reuse_dest_init('srca', b); sub_reuse_dest_tiles('DEST_TO_SRCA', b, 0, 0)": A - B,
    BOTH + "sub_reuse_dest_init('b', b); binary_dest_reuse_tiles('ELWSUB', 'src_b', b, 0, 0)": B - A,
    BOTH + "mul_reuse_dest_tiles_init('a', b); mul_reuse_dest_tiles('a', b, 0, 0)": A * B,
    "mm_init_short(a, b); matmul_tiles(a, b, 0, 0, 0); matmul_tiles(a, b, 0, 0, 0)": 2 * A @ B,
    "matmul_init(a, b, True); matmul_tiles(a, b, 0, 0, 0)": A @ B.T,
    "matmul_block_init(a, b, 0, 1, 1, 4); matmul_block(a, b, 0, 0, 0, 0, ct=1, rt=1, kt=4)": A @ B,
    BOTH + "binary_max_tile_init(); binary_max_tile(0, 1, 0)": np.maximum(A, B),
    BOTH + "mask_tile_init(); mask_tile(0, 1)": np.where(B == 0, 0, A),
    BOTH + "mul_unary_tile_init(); mul_unary_tile(0, 0x40400000); add_unary_tile(0, 0.5)": 3 * A + 0.5,
    BOTH + "abs_tile_init(); abs_tile(0)": abs(A),
    BOTH + "square_tile_init(); square_tile(0); sqrt_tile_init(); sqrt_tile(0)": abs(A),
    BOTH + "typecast_tile_init(); typecast_tile('fp32', 'bf16', 0)": A,
    BOTH + "pack_relu_config('zero_relu')": np.maximum(A, 0),
    BOTH + "fill_tile_init(); fill_tile(0, 7)": np.full((32, 32), 7),
}


@pytest.mark.parametrize("work", WORK)
def test_operation(work, tmp_path):
    np.testing.assert_array_equal(computed(tmp_path, work), WORK[work])


@pytest.mark.parametrize(
    ("op", "dim", "scale", "expected"),
    [
        ("sum", "row", 2, 2 * A.sum(1, keepdims=True) * COLUMN),
        ("avg", "col", 1 / 32, A.mean(0, keepdims=True) * ROW),
        ("sum", "scalar", 2, 4 * A.sum() * ROW * COLUMN),
        ("max", "scalar", 1, A.max() * ROW * COLUMN),
    ],
)
def test_reduction(op, dim, scale, expected, tmp_path):
    work = f"reduce_init('{op}', '{dim}', a, b, out); reduce_tile('{op}', '{dim}', a, b, 0, 0, 0)"
    np.testing.assert_array_equal(computed(tmp_path, work, b=np.full((32, 32), scale)), expected)


@pytest.mark.parametrize(
    "start",
    [
        "tt.mm_init(a, b, out)",
        "tt.compute_kernel_hw_startup(b, a, out)",
        "tt.compute_kernel_hw_startup(tt.SrcOrder.REVERSE, a, b, out)",
        "tt.compute_kernel_hw_startup(a, b, out, src_order='SrcOrder::Reverse')",
        "tt.binary_op_init_common(a, b, out)\ntt.reconfig_data_format(a, b, b, a)",
        "tt.init_sfpu(a, a, out)\ntt.reconfig_data_format_srca(a, b)",
    ],
)
def test_matmul_takes_its_formats_in_reverse(start, tmp_path):
    product = computed(tmp_path, "matmul_init(a, b); matmul_tiles(a, b, 0, 0, 0)", start, "bfp8")
    np.testing.assert_array_equal(product, A @ B)


def test_zone_costs_nothing(tmp_path):
    plain = simulate(saved(tmp_path, edited({})))
    zoned = simulate(saved(tmp_path, edited({"relu_tile(": "with tt.zone('relu'):\n    @"})), trace=True)
    assert zoned.cycles == plain.cycles


def test_poison_shows_in_a_sum_that_takes_in_padding():
    assert np.all(simulate("faults/padding_in_max").outputs["y"] == 0)
    assert np.all(simulate("faults/padding_in_max", poison_padding=True).outputs["y"] > 1e17)


def test_array_that_needs_converting_loses_its_nan_payloads(tmp_path):
    path = saved(tmp_path, edited({"def compute": "pass", "out = ": "out = a"}))
    x = np.full((32, 192), 0xFFC10000, np.uint32)
    assert simulate(path, {"x": x.view(np.float32)}).outputs["y"].view(np.uint32)[0, 0] == 0xFFC10000
    x[-1, -1] = 0x3F800001
    assert simulate(path, {"x": x.view(np.float32)}).outputs["y"].view(np.uint32)[0, 0] == 0x7FC00000


def test_findings_of_a_helper_name_its_caller(tmp_path):
    edits = {"@p.reader": "def push():\n    tt.cb_push_back(a, 1)\n@", "noc_async_read_barrier": ""}
    source = edited(edits, edited({"cb_push_back(a": "push()"}))
    (found,) = check(saved(tmp_path, source))
    assert source.splitlines()[found.related[0].line - 1].strip() == "push()"


def test_every_call_has_a_docstring_and_types():
    for name in tt.__all__:
        call = getattr(tt, name)
        if inspect.isfunction(call):
            assert call.__doc__, name
            written = inspect.signature(call)
            types = [written.return_annotation, *(each.annotation for each in written.parameters.values())]
            assert written.empty not in types, name


@pytest.mark.parametrize("old, codes", [("wide", []), ("b", ["format-mismatch"])])
def test_a_reconfigure_believes_the_old_buffer_that_it_is_given(old, codes, tmp_path):
    start = f"tt.compute_kernel_hw_startup(wide, wide, out)\ntt.reconfig_data_format_srca({old}, a)"
    wide = '@\nwide = p.circular_buffer("wide", "fp32", 1)'
    source = edited({"b = p.circular": wide, "compute_kernel_hw_startup": start})
    assert [found.code for found in check(saved(tmp_path, source))] == codes
