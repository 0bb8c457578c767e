"""Metalium's twenty rules, each broken in several ways. The comment `# fault:` marks the first finding."""

import numpy as np
import pytest

from tensix_sim import check
from tests.metal.kit import (
    TIMINGS,
    blame,
    edited,
    errors,
    made,
    marks,
    outcome,
    places,
    reducing,
    run_both_forms,
    saved,
)


def fp32(name):
    return f'{name} = p.circular_buffer("{name}", "fp32", depth)'


def read(remote, local="tt.get_write_ptr(a)", size=2048):
    return f"tt.noc_async_read(tt.get_noc_addr(i, x, {remote}), {local}, {size})"


SECOND_INPUT = {"for i in": "tt.generate_padding_mask(b)\n@", "relu_tile_init": "@\ntt.cb_wait_front(b, 1)"}
RAGGED = {"x = ": 'x = p.input("x", "bf16", (32 * n, 20))'}

ERRORS = {
    "1 reader short": {"for i in": "for i in tt.loop(n - 1):", "cb_wait_front(a": blame("deadlock")},
    "1 compute short": {"for t in": "for t in tt.loop(n - 1):", "cb_wait_front(out": blame("deadlock")},
    "1 writer short": {"for o in": "for o in tt.loop(n - 3):", "cb_reserve_back(out": blame("deadlock")},
    "1 optional input": {"cb_wait_front(a": "@\n" + blame("deadlock", "tt.cb_wait_front(b, 1)")},
    "1 no push": {
        "cb_push_back(out": "",
        "cb_wait_front(out": blame("deadlock"),
        "pack_tile": "tt.pack_tile(True, 0, out, 0)",
    },
    "1 no pop": {"cb_pop_front(a": "", "cb_reserve_back(a": blame("deadlock")},
    "1 remainder": {
        "def build": "def build(n=5, depth=2):",
        "cb_wait_front(out": blame("deadlock", "tt.cb_wait_front(out, 2)"),
    },
    "2 reserve": {"cb_reserve_back(a": blame("cb-too-small", "tt.cb_reserve_back(a, 3)")},
    "2 wait": {"cb_wait_front(a": blame("cb-too-small", "a.wait_front(3)")},
    "2 growing wait": {"cb_wait_front(a": blame("cb-too-small", "tt.cb_wait_front(a, t + 1)")},
    "2 reserve before pop": {
        "def compute": """
            tt.init_sfpu(a, a)
            for t in tt.loop(2):
                tt.cb_reserve_back(b, 1)
                tt.cb_push_back(b, 1)
            tt.cb_wait_front(b, 2)
            tt.cb_reserve_back(b, 1)  # fault: deadlock
            tt.cb_push_back(b, 1)
            tt.cb_wait_front(out, 1)
            tt.cb_pop_front(b, 2)
            tt.cb_reserve_back(out, 1)
            tt.cb_push_back(out, 1)
        """,
        "def reader": "pass",
        "def writer": "pass",
    },
    "3 two pops": {"cb_pop_front(out": "@\n" + blame("two-consumers", "tt.cb_pop_front(a, 1)")},
    "3 two pushes": {
        "cb_push_back(out": blame("two-producers"),
        "cb_push_back(a": "@\ntt.cb_push_back(out, 1)",
    },
    "3 writer peeks": {
        "cb_wait_front(out": "tt.cb_wait_front(a, 1)\n@",
        "cb_pop_front(a": blame("two-consumers"),
    },
    "4 no acquire": {"tile_regs_acquire": "", "copy_tile(": blame("dst-order")},
    "4 no commit": {"tile_regs_commit": "", "tile_regs_acquire": blame("dst-order")},
    "4 no wait": {"tile_regs_wait": "", "pack_tile": blame("dst-order")},
    "4 no release": {"tile_regs_release": "", "tile_regs_wait": blame("dst-order")},
    "4 math after commit": {
        "relu_tile(": "",
        "tile_regs_commit": "@\n" + blame("dst-order", "tt.relu_tile(0)"),
    },
    "4 pack after release": {
        "pack_tile": "",
        "tile_regs_release": "@\n" + blame("dst-order", "tt.pack_tile(0, out)"),
    },
    "5 binary under copy": {"copy_tile(": blame("wrong-init", "tt.add_tiles(a, a, 0, 0, 0)")},
    "5 copy under binary": {"copy_tile_init": "tt.add_tiles_init(a, a)", "copy_tile(": blame("wrong-init")},
    "5 other broadcast": {
        "copy_tile_init": "tt.add_bcast_rows_init(a, a)",
        "copy_tile(": blame("wrong-init", "tt.add_tiles_bcast_cols(a, a, 0, 0, 0)"),
    },
    "8 second wait": {
        "cb_wait_front(a": "@\n@",
        "copy_tile(": blame("read-unwaited", "tt.copy_tile(a, 1, 0)"),
    },
    "9 loop index": {"copy_tile(": blame("read-unwaited", "tt.copy_tile(a, t, 0)")},
    "9 negative index": {"copy_tile(": blame("read-unwaited", "tt.copy_tile(a, -1, 0)")},
    "9 no wait": {"cb_wait_front(a": "", "copy_tile(": blame("read-unwaited")},
    "9 writer, no wait": {"cb_wait_front(out": "", "noc_async_write_tile": blame("read-unwaited")},
    "9 pop first": {
        "cb_pop_front(a": "",
        "cb_wait_front(a": "@\ntt.cb_pop_front(a, 1)",
        "copy_tile(": blame("read-unwaited"),
    },
    "9 block": {
        "copy_tile_init": "tt.matmul_block_init(a, a, False, 2, 1, 1)",
        "copy_tile(": blame("read-unwaited", "tt.matmul_block(a, a, 0, 0, 0, False, 2, 1, 1)"),
    },
    "10 reader": {"cb_reserve_back(a": "", "noc_async_read_tile": blame("write-unreserved")},
    "10 packer": {"cb_reserve_back(out": "", "pack_tile": blame("write-unreserved")},
    "10 one too many": {"pack_tile": "@\n" + blame("write-unreserved")},
    "10 out of order": {"pack_tile": "@\n" + blame("write-unreserved", "tt.pack_tile(True, 0, out, 1)")},
    "10 read pointer": {
        "noc_async_read_tile": "@\n"
        + blame("write-unreserved", "tt.noc_async_read_tile(i, x, tt.get_read_ptr(out))")
    },
    "11 push": {
        "for i in": "for pages in (1, 2):\n    b.reserve_back(pages)\n"
        "    b.push_back(pages)  # fault: cb-wrap\n@",
        "for o in": "b.wait_front(1)\nb.pop_front(1)\n@",
    },
    "11 pop": {
        "for i in": "for _ in tt.loop(3):\n    b.reserve_back(1)\n    b.push_back(1)\n@",
        "for o in": "for pages in (1, 2):\n    b.wait_front(pages)\n"
        "    b.pop_front(pages)  # fault: cb-wrap\n@",
    },
    "12 no read barrier": {"noc_async_read_barrier": "", "cb_push_back(a": blame("read-in-flight")},
    "12 late barrier": {
        "noc_async_read_barrier": "",
        "cb_push_back(a": blame("read-in-flight") + "\ntt.noc.async_read_barrier()",
    },
    "12 other NoC": {
        "noc_async_read_barrier": "tt.noc_async_read_barrier(1)",
        "cb_push_back(a": blame("read-in-flight"),
    },
    "12 read barrier for a write": {
        "noc_async_write_barrier": "tt.noc_async_read_barrier()",
        "cb_pop_front(out": blame("write-in-flight"),
    },
    "12 open at exit": {
        "def build": "def build(n=1, depth=2):",
        "noc_async_write_barrier": "",
        "cb_pop_front(out": "",
        "noc_async_write_tile": blame("exit-in-flight"),
    },
    "12 forwarded early": {
        "noc_async_read_barrier": blame(
            "read-in-flight", "tt.noc_async_write_tile(i, y, tt.get_write_ptr(a))"
        )
        + "\n@"
    },
    "13 slot 8": {"relu_tile(": blame("dst-overflow", "tt.copy_tile(a, 0, 8)")},
    "13 fp32": {
        "p = ": "p = tt.Program(fp32_dest=True)",
        "relu_tile(": blame("dst-overflow", "tt.copy_tile(a, 0, t)"),
    },
    "13 full sync": {
        "p = ": "p = tt.Program(full_sync=True)",
        "relu_tile(": "tt.copy_tile(a, 0, 15)\n" + blame("dst-overflow", "tt.relu_tile(16)"),
    },
    "13 pack": {"pack_tile": blame("dst-overflow", "tt.pack_tile(8, out)")},
    "14 wrong slot": {"pack_tile": blame("dst-unwritten", "tt.pack_tile(1, out)")},
    "14 kept across a release": {
        "tile_regs_release": "@\ntt.tile_regs_acquire()\n"
        + blame("dst-unwritten", "tt.relu_tile(0)")
        + "\ntt.tile_regs_commit()\ntt.tile_regs_wait()\n@"
    },
    "15 no start-up": {"compute_kernel_hw": "", "copy_tile(": blame("missing-startup")},
    "15 start-up in a section": {"relu_tile(": "@\n" + blame("startup-order", "tt.init_sfpu(a, out)")},
    "15 start-up after the acquire": {
        "def build": "def build(n=1, depth=2):",
        "tile_regs_acquire": "",
        "compute_kernel_hw": "tt.tile_regs_acquire()\n" + blame("startup-order"),
    },
    "15 no SFPU init": {"relu_tile_init": "", "relu_tile(": blame("wrong-init")},
    "15 second iteration": {"relu_tile(": blame("wrong-init") + "\ntt.exp_tile_init()\ntt.exp_tile(0)"},
    "16 input": {
        "compute_kernel_hw": "tt.init_sfpu(b, out)",
        "b = ": fp32("b"),
        "copy_tile(": blame("format-mismatch"),
    },
    "16 output": {
        "compute_kernel_hw": "tt.init_sfpu(a, b)",
        "b = ": fp32("b"),
        "pack_tile": blame("format-mismatch"),
    },
    "16 matmul order": {
        **SECOND_INPUT,
        "b = ": fp32("b"),
        "compute_kernel_hw": "tt.compute_kernel_hw_startup(a, b, out)",
        "copy_tile_init": "tt.matmul_init(a, b)",
        "copy_tile(": blame("format-mismatch", "tt.matmul_tiles(a, b, 0, 0, 0)"),
    },
    "16 tensor": {
        "x = ": 'x = p.input("x", "bfp8", (32, 32 * n))',
        "noc_async_read_tile": blame("format-mismatch"),
    },
    "17 copy after reduce": {
        "copy_tile_init": 'tt.reduce_init("max", "col", a, b, out)\n@',
        "pack_tile": blame("reduce-mask"),
    },
    "17 the other dimension": {
        **reducing(),
        "relu_tile(": 'tt.reduce_init("sum", "col", a, b, out)',
        "pack_tile": blame("reduce-mask") + '\ntt.reduce_init("sum", "row", a, b, out)',
    },
    "18 first row": reducing(scaler=made("np.eye(32, 1) * np.ones(32)"), mark=blame("scaler-layout", "")),
    "18 first element": reducing(
        scaler=made("np.eye(32, 1) * np.eye(1, 32)"), mark=blame("scaler-layout", "")
    ),
    "20 DRAM offset": {"noc_async_read_tile": "@\n" + blame("misaligned", read(16, size=32))},
    "20 L1 address": {
        "noc_async_read_tile": "@\n" + blame("misaligned", read(0, "tt.get_write_ptr(a) + 2", 32))
    },
    "20 write": {
        "noc_async_write_tile": "@\n"
        + blame("misaligned", "tt.noc_async_write(tt.get_read_ptr(out) + 8, tt.get_noc_addr(o, y), 16)")
    },
    "L1 accumulation from the start": {
        "pack_tile": "tt.pack_reconfig_l1_acc(True)\n" + blame("read-unwritten")
    },
    "L1 one buffer": {"b = ": blame("l1-overflow", 'b = p.circular_buffer("b", "bf16", 10**9)')},
    "L1 a tensor": {
        "x = ": blame("l1-overflow", 'x = p.input("x", "fp32", (32, 32 * 400), memory="height_sharded")')
    },
}

WARNINGS = {
    "L1 accumulation left on": {
        "def build": "def build(n=6, depth=1):",
        "pack_tile": blame("read-stale") + "\ntt.pack_reconfig_l1_acc(True)",
    },
    "10 never used": {
        "def build": "def build(n=2, depth=2):",
        "cb_reserve_back(a": "",
        "noc_async_read_tile": blame("write-unreserved"),
    },
    "14 multiply": {
        "relu_tile(": "tt.mul_tiles_init(a, a)\n"
        + blame("dst-accumulates", "tt.mul_tiles(a, a, 0, 0, 0)")
        + "\ntt.copy_init(a)"
    },
    "14 sum onto max": {
        **reducing("max"),
        "relu_tile(": 'tt.reduce_init("sum", "row", a, b, out)\n'
        + blame("dst-accumulates", 'tt.reduce_tile("sum", "row", a, b, 0, 0, 0)')
        + '\ntt.reduce_init("max", "row", a, b, out)',
    },
    "14 matmul onto a function's result": {
        "relu_tile(": "@\ntt.matmul_init(a, a)\n"
        + blame("dst-accumulates", "tt.matmul_tiles(a, a, 0, 0, 0)")
        + "\ntt.copy_init(a)"
    },
    "14 a sum from a clear slot": {
        "relu_tile_init": "tt.add_binary_tile_init()",
        "copy_tile(": "tt.copy_tile(a, 0, 1)",
        "relu_tile(": blame("dst-unwritten", "tt.add_binary_tile(0, 1, 0)"),
    },
    "15 another approx": {
        "relu_tile_init": "tt.exp_tile_init(approx=True)",
        "relu_tile(": blame("wrong-init", "tt.exp_tile(0)"),
    },
    "15 reduce after its uninit": {
        **reducing(mark=blame("wrong-init", "")),
        "tile_regs_release": "@\ntt.reduce_uninit()",
    },
    "15 plain arithmetic": {"relu_tile(": "@\n" + blame("wrong-init", "tt.mul_binary_tile(0, 0, 0)")},
    "15 start-up between sections": {
        "cb_push_back(out": "@\n" + blame("startup-order", "tt.compute_kernel_hw_startup(a, out)")
    },
    "18 scaled max": reducing("max", "tt.generate_reduce_scaler(b, 0.5)", blame("scaler-max", "")),
    "18 one column": reducing(scaler="tt.generate_bcast_col_scalar(b, 1.0)", mark=blame("scaler-zero", "")),
    "19 sum": RAGGED | reducing(mark=blame("padding-leak", "")),
    "19 max": RAGGED | reducing("max", mark=blame("padding-leak", "")),
    "19 matmul": {
        **RAGGED,
        **SECOND_INPUT,
        "copy_tile_init": "tt.matmul_init(a, b)",
        "copy_tile(": blame("padding-leak", "tt.matmul_tiles(a, b, 0, 0, 0)"),
    },
    "mask's slot": {
        "relu_tile_init": "tt.mask_tile_init()",
        "relu_tile(": "tt.copy_tile(a, 0, 1)\n" + blame("ignored-argument", "tt.mask_tile(0, 2)"),
    },
}


@pytest.mark.parametrize("name", [*ERRORS, *WARNINGS])
def test_broken_rule_is_the_first_finding_under_any_timing(name, tmp_path):
    source = edited((ERRORS | WARNINGS)[name])
    findings, _ = run_both_forms(tmp_path, source)
    assert places(findings)[:1] == marks(source), "\n".join(map(str, findings))
    assert bool(errors(findings)) == (name in ERRORS)
    assert all(found.fix for found in findings)
    path = saved(tmp_path, source)
    assert check(path)[0] == findings[0]
    assert errors(outcome(path, overrides=TIMINGS[len(name) % len(TIMINGS)])[0]) == errors(findings)


@pytest.mark.parametrize("name", ERRORS)
def test_skipping_a_steady_state_changes_no_finding_or_count(name, tmp_path):
    source = edited(ERRORS[name])
    plain = check(saved(tmp_path, source.replace("tt.loop(", "range(")), defines={"n": 43})
    assert check(saved(tmp_path, source), defines={"n": 43}) == plain


def test_dram_alignment_is_the_chips(tmp_path):
    path = saved(tmp_path, edited({"noc_async_read_barrier": f"@\n{read(32, size=32)}\n@"}))
    assert check(path) == []
    assert [found.code for found in check(path, chip="blackhole")] == ["misaligned"]


def test_fault_in_a_loop_is_reported_once_with_its_count(tmp_path):
    path = saved(tmp_path, edited(ERRORS["12 no read barrier"]))
    (found,) = check(path, defines={"n": 1_000_000})
    assert found.count == 1_000_000


def test_deadlock_in_a_late_iteration_is_counted_exactly(tmp_path):
    (found,) = check(saved(tmp_path, edited(ERRORS["1 reader short"])), defines={"n": 1_000_000})
    assert "999,999 pushed, 999,999 popped" in found.message
    assert "iteration 1,000,000 of 1,000,000" in found.message


def test_keep_going_shows_what_a_race_gives(tmp_path):
    path, x = saved(tmp_path, edited(ERRORS["12 late barrier"])), np.ones((32, 192), np.float32)
    _, result = outcome(path, {"x": x}, overrides={"speed.dram": 0.02})
    assert not np.array_equal(result.outputs["y"], x)
