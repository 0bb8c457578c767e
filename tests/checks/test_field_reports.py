"""Faults from public tt-metal and tt-lang threads, each named by its number there, and the legal patterns."""

import numpy as np
import pytest

from tensix_sim import KernelFault, check, simulate
from tensix_sim.run.bundled import bundled_programs
from tests.metal.kit import blame, edited, errors, made, marks, places, reducing, run_both_forms, saved

ONE_TILE = {"def build": "def build(n=1, depth=2):"}


def fault(name):
    return bundled_programs()[f"faults/{name}"].read_text()


def blamed(folder, source, inputs=None, **options):
    """The finding at the marked line, and the output of carrying on."""
    findings, result = run_both_forms(folder, source, inputs, **options)
    (mark,) = marks(source)
    return findings[places(findings).index(mark)], result and result.outputs.get("y")


def full(value, cols=32):
    return np.full((32, cols), value, np.float32)


def shaped(cols, out_cols=None, fmt="bf16"):
    return {
        "x = ": f'x = p.input("x", "bf16", (32, {cols}))',
        "y = ": f'y = p.output("y", "{fmt}", (32, {out_cols or cols}))',
        "out = ": f'out = p.circular_buffer("out", "{fmt}", depth)',
    }


def test_21373_cause_comes_before_consequences(tmp_path):
    found, _ = blamed(tmp_path, fault("missing_push"))
    assert found.message.startswith("the unpack thread waits for 1 page of 'in' (2 pushed, 2 popped")
    assert "iteration 3 of 3; the reader ended after pushing 2" in found.message
    assert [other.message.startswith("as a consequence") for other in found.related] == [
        False,
        True,
        True,
        True,
    ]


def test_18634_reservation_larger_than_the_buffer(tmp_path):
    found, _ = blamed(tmp_path, fault("buffer_too_small"))
    assert found.message == "3 pages can never be free in 'tiles', which has 2"
    assert check(saved(tmp_path, fault("buffer_too_small").replace("96", "64"))) == []


def test_45142_race_is_reported_although_this_schedule_finishes(tmp_path):
    edits = {
        "def compute": "b.wait_front(1)\na.wait_front(1)\na.pop_front(1)  # fault: two-consumers",
        "def writer": "a.wait_front(1)\ntt.noc_async_write_tile(0, y, a.get_read_ptr())\n"
        "tt.noc_async_write_barrier()",
        "cb_push_back(a": "@\nb.reserve_back(1)\ntt.noc_async_read_tile(i, x, b.get_write_ptr())\n"
        "tt.noc_async_read_barrier()\nb.push_back(1)",
    }
    found, y = blamed(tmp_path, edited(ONE_TILE | edits), {"x": full(3)})
    assert np.all(y == 3)
    assert "the writer calls cb_wait_front" in found.related[0].message


def test_lang_536_waits_do_not_add_up(tmp_path):
    fills = """
        tt.init_sfpu(out, out)
        tt.fill_tile_init()
        for t in tt.loop(2):
            tt.cb_reserve_back(out, 1)
            tt.acquire_dst()
            tt.fill_tile(0, 7 + t)
            tt.pack_tile(0, out)
            tt.release_dst()
            tt.cb_push_back(out, 1)
    """
    edits = {"def build": "def build(n=2, depth=2):", "def reader": "pass", "def compute": fills}
    source = edited(
        edits | {"cb_pop_front(out": "", "return p": "    tt.cb_pop_front(out, 2)  # fault: page-unread\n@"}
    )
    found, y = blamed(tmp_path, source)
    assert found.severity == "warning"
    assert np.all(y == 7)
    assert simulate(saved(tmp_path, source)).status == "ok"


def test_43172_block_crosses_the_end(tmp_path):
    found, _ = blamed(tmp_path, fault("block_wraps"))
    assert "pages 1 to 8" in found.message


def blocks(pages, sizes, laps):
    """The reader pushes blocks of `sizes`, and the writer pops them."""
    loops = f"for _ in tt.loop({laps}):\n    for size in {sizes}:\n        "
    return {
        "y = ": "",
        "a = ": f'a = p.circular_buffer("a", "bf16", {pages})',
        "def reader": loops + "a.reserve_back(size)\n        a.push_back(size)  # fault: cb-wrap",
        "def compute": "pass",
        "def writer": loops + "a.wait_front(size)\n        a.pop_front(size)",
    }


def test_38626_blocks_of_three_in_eighty_pages(tmp_path):
    found, _ = blamed(tmp_path, edited(blocks(80, [3], 6240 // 32 // 3)))
    assert "pages 78 to 80" in found.message
    assert check(saved(tmp_path, edited(blocks(80, [3], 26)))) == []


def test_56006_no_wait_on_an_intermediate(tmp_path):
    found, _ = blamed(tmp_path, fault("missing_wait"))
    assert "unpack is a different thread" in found.message


def test_24086_write_barrier_does_not_cover_reads(tmp_path):
    found, _ = blamed(tmp_path, fault("wrong_barrier"))
    assert "a write barrier does not cover that" in found.message


def test_50598_fp32_halves_dst(tmp_path):
    source = fault("dst_overflow")
    found, _ = blamed(tmp_path, source)
    assert "slot 4, but a section's capacity is 4 (fp32 Dst, half sync)" in found.message
    assert "fp32_dest=False or full_sync=True would give 8" in found.fix
    assert check(saved(tmp_path, source), full_sync=True) == []


def test_11927_slot_8_spoils_a_later_multiply(tmp_path):
    work = "tt.mul_init(a, a)\ntt.mul_tiles(a, a, 0, 0, 0)\n" + blame(
        "dst-overflow", "tt.mul_tiles(a, a, 0, 0, 8)"
    )
    source = edited({"copy_tile(": work, "relu_tile(": ""})
    _, y = blamed(tmp_path, source, {"x": full(2, 192)}, overrides={"speed.fpu": 0.1})
    assert (y[0, 0], y[0, 32]) == (4, 8)


def test_26481_missing_start_up_gives_garbage(tmp_path):
    found, y = blamed(tmp_path, fault("missing_startup"), {"x": full(1)})
    assert "copy_init is in force" in found.message
    assert not np.any(y == 1)


def test_42820_reciprocal_under_the_init_of_log(tmp_path):
    found, _ = blamed(tmp_path, fault("wrong_init"))
    assert found.message == "recip_tile needs recip_tile_init, but log_tile_init is in force"


def test_19427_l1_overflow_gives_each_buffer_and_the_excess(tmp_path):
    sizes = {
        "a = ": blame("l1-overflow", 'a = p.circular_buffer("a", "bf16", 732)'),
        "b = ": 'b = p.circular_buffer("b", "bfp8", 8)',
        "out = ": "out = b",
    }
    found, _ = blamed(tmp_path, edited(sizes))
    for figure in ("1,507,840 B", "1,499,136 B", "8,704 B", "buffer 'a' 1,499,136 B"):
        assert figure in found.message
    with pytest.raises(KernelFault):
        simulate(saved(tmp_path, edited(sizes)), keep_going=True)


@pytest.mark.parametrize(("row", "right", "leaked"), [([0, 0], 1 / 2, 1 / 32), ([-1e4] * 7, 1 / 7, 0)])
def test_4599_and_19781_padding_enters_softmax(row, right, leaked, tmp_path):
    inputs, defines = {"x": np.float32([row])}, {"rows": 1, "cols": len(row)}
    masked = simulate("kernels/softmax", inputs, defines=defines)
    assert masked.diagnostics == []
    np.testing.assert_allclose(masked.outputs["y"], right, rtol=0.01)
    source = bundled_programs()["kernels/softmax"].read_text().replace("padding=-np.inf", "padding=0")
    source = source.replace(
        '"max", "row", cb, cb_scaler, i, 0, 0)',
        '"max", "row", cb, cb_scaler, i, 0, 0)  # fault: padding-leak',
    )
    _, y = blamed(tmp_path, source, inputs, defines=defines)
    np.testing.assert_allclose(y, leaked, rtol=0.01)


def test_12661_first_overflow_is_named(tmp_path):
    inputs, defines = {"x": np.float32([[1000, 1001]])}, {"rows": 1, "cols": 2}
    assert np.all(simulate("kernels/softmax", inputs, defines=defines).outputs["y"] == 0.5)
    wide = simulate("softmax", inputs, formats={"x": "fp32", "y": "fp32"}, precision="fp32")
    np.testing.assert_allclose(wide.outputs["y"], [[0.2689, 0.7311]], atol=1e-4)
    source = bundled_programs()["kernels/softmax"].read_text()
    source = source.replace("tt.sub_bcast_cols_init(cb_in, cb_max)", "tt.copy_init(cb_in)")
    source = source.replace("sub_tiles_bcast_cols(cb, cb_max, i, 0, 0)", "copy_tile(cb, i, 0)")
    source = source.replace("tt.exp_tile(0)", blame("non-finite", "tt.exp_tile(0)"))
    findings, result = run_both_forms(tmp_path, source, inputs, defines=defines)
    assert [place for place in places(findings) if place[0] == "non-finite"] == marks(source)
    assert np.all(result.outputs["y"] == 0)


@pytest.mark.parametrize(("width", "mean"), [(32, 1), (2048, 1), (800, 0.98828125), (3200, 0.91796875)])
def test_13621_row_mean_drifts_as_on_the_card(width, mean, tmp_path):
    compute = """
        tt.compute_kernel_hw_startup(a, b, out)
        tt.reduce_init(tt.PoolType.SUM, tt.ReduceDim.ROW, a, b, out)
        b.wait_front(1)
        tt.acquire_dst()
        for _ in tt.loop(n):
            a.wait_front(1)
            tt.reduce_tile("SUM", "REDUCE_ROW", a, b, 0, 0, 0)
            a.pop_front(1)
        out.reserve_back(1)
        tt.pack_tile(0, out)
        out.push_back(1)
        tt.release_dst()
    """
    edits = {"for i in": f"tt.generate_reduce_scaler(b, 1 / {width})\n@", "for o in": "for o in [0]:"}
    source = edited(shaped(width, 1) | edits | {"def compute": compute})
    findings, result = run_both_forms(tmp_path, source, {"x": full(1, width)}, defines={"n": width // 32})
    assert findings == []
    assert np.all(result.outputs["y"] == mean)


def test_55889_gain_shows_lofi_where_pcc_does_not():
    result = simulate("kernels/blocked_matmul", defines={"m": 64, "k": 64, "n": 128}, fidelity="LoFi")
    assert result.config["fidelity"] == "LoFi"
    assert result.accuracy["y"].pcc > 0.9998
    assert result.accuracy["y"].gain == pytest.approx(0.978, abs=0.004)


@pytest.mark.parametrize(("fidelity", "product"), [("HiFi2", 10.4375), ("HiFi4", 10.5)])
def test_12923_rounding_after_each_phase(fidelity, product, tmp_path):
    edits = {
        "for i in": made("np.full((32, 32), 7.96875)") + "\n@",
        "copy_tile_init": "tt.mul_tiles_init(a, b)\nb.wait_front(1)",
        "copy_tile(": "tt.mul_tiles(a, b, 0, 0, 0)",
    }
    result = simulate(saved(tmp_path, edited(ONE_TILE | edits)), {"x": full(1.3125)}, fidelity=fidelity)
    assert np.all(result.outputs["y"] == product)


@pytest.mark.parametrize(("width", "kept"), [(15, 0), (16, 16), (17, 16), (32, 32)])
def test_51831_padding_takes_a_shared_exponent(width, kept, tmp_path):
    edits = {
        "relu_tile_init": "tt.recip_tile_init()",
        "relu_tile(": "tt.recip_tile(0)",
        "pack_tile": blame("bfp-flush"),
    }
    source = edited(ONE_TILE | shaped(width, fmt="bfp8") | edits)
    findings, result = run_both_forms(tmp_path, source, {"x": full(1, width)})
    assert result.outputs["y"][0].tolist() == [1] * kept + [0] * (width - kept)
    assert places(findings) == (marks(source) if kept < width else [])
    assert sum(found.count for found in findings) == 32 * (width - kept)


def test_42100_wrong_receiver_count_hangs_the_barrier():
    result = simulate("faults/multicast_count", keep_going=True, trace=True)
    assert "num_dests is 4, but the rectangle has 3 receivers" in result.diagnostics[0].message
    assert result.trace.hung


RAGGED = ONE_TILE | shaped(7, 1)
IN_PLACE = """
    tt.init_sfpu(a, out)
    a.wait_front(2)
    for cb in (a, a, out):
        if cb is out:
            out.reserve_back(2)
        for t in tt.loop(2):
            tt.acquire_dst()
            tt.copy_tile(a, t, 0)
            tt.pack_tile(0, cb, t, out_of_order=True)
            tt.release_dst()
    out.push_back(2)
    a.pop_front(2)
"""
LEGAL = {
    "5 + 7 in 12 pages": blocks(12, [5, 7], 40),
    "uneven laps": blocks(12, [1, 8, 3, 12, 6, 6], 9),
    "look-ahead": {
        "cb_reserve_back(a": "tt.cb_reserve_back(a, 2)",
        "cb_reserve_back(out": "out.reserve_back(2)",
    },
    "pages left at exit": {"for i in": "tt.generate_reduce_scaler(b, 1.0)\n" * 2 + "@"},
    "a constant never popped": reducing() | {"cb_wait_front(a": "@\nb.wait_front(1)"},
    "a constant that two threads wait for": reducing() | {"for o in": "b.wait_front(1)\n@"},
    "growing waits": {
        "def build": "def build(n=6, depth=6):",
        "cb_wait_front(a": "a.wait_front(t + 1)",
        "copy_tile(": "tt.copy_tile(a, t, 0)",
        "cb_pop_front(a": "",
    },
    "rounding a block up": {
        "cb_reserve_back(a": "a.reserve_back(2)",
        "cb_push_back(a": "a.push_back(2)",
        "cb_pop_front(a": "a.wait_front(2)\na.pop_front(2)",
    },
    "partial sums popped unread": {
        "def build": "def build(n=6, depth=1):",
        "tile_regs_wait": "@\nb.reserve_back(1)\ntt.pack_tile(0, b)\nb.push_back(1)\nb.wait_front(1)\n"
        "b.pop_front(1)\nb.reserve_back(1)\ntt.pack_reconfig_l1_acc(1)\ntt.pack_tile(0, b)\n"
        "tt.pack_reconfig_l1_acc(0)\nb.push_back(1)",
        "tile_regs_release": "@\nb.wait_front(1)\ntt.acquire_dst()\ntt.copy_tile(b, 0, 0)\n"
        "tt.pack_tile(True, 0, out, 0)\ntt.release_dst()\nb.pop_front(1)",
    },
    "pop before the pack": {"cb_pop_front(a": "", "copy_tile(": "@\na.pop_front(1)"},
    "flush, with one barrier at the end": {
        "noc_async_write_barrier": "tt.noc_async_writes_flushed()",
        "return p": "    tt.noc_async_write_barrier()\n@",
    },
    "mask by a zero scaler": RAGGED | reducing(scaler=made("np.ones((32, 1)) * (np.arange(32) < 7)")),
    "reciprocal of a reduced tile": RAGGED
    | shaped(32, 32)
    | reducing()
    | {"relu_tile_init": "tt.recip_tile_init()", "relu_tile(": "tt.recip_tile(0)"},
    "scaler in row 0 for one row": ONE_TILE
    | {"x = ": 'x = p.input("x", "bf16", (32,))', "y = ": 'y = p.output("y", "bf16", (1,))'}
    | reducing(scaler=made("np.eye(32, 1) * np.ones(32)")),
}
WARNED_AT_MOST = {
    "pack in place": {"def build": "def build(n=2, depth=2):", "def compute": IN_PLACE},
    "a never-used buffer": {"def build": "def build(n=2, depth=2):", "cb_reserve_back(out": ""},
    "rounding up by popping": {
        "cb_reserve_back(a": "a.reserve_back(2)",
        "cb_push_back(a": "a.push_back(2)",
        "cb_pop_front(a": "a.pop_front(2)",
    },
}


@pytest.mark.parametrize("name", [*LEGAL, *WARNED_AT_MOST])
def test_legal_pattern(name, tmp_path):
    findings, _ = run_both_forms(tmp_path, edited((LEGAL | WARNED_AT_MOST)[name]))
    assert (findings if name in LEGAL else errors(findings)) == []
