import numpy as np
import pytest

from tensix_sim import assemble, check, simulate

STORE_LINE = 5


def program(width, fmt, between=""):
    declared = f".input x bf16 [32, {width}]\n.output i {fmt} [32, 1]\n"
    return assemble(f"{declared}load v0, x\nargmax s0, v0\n{between}store i, s0")


def warnings(diagnostics):
    return [(found.line, found.count) for found in diagnostics if found.code == "index-format"]


@pytest.mark.parametrize(("fmt", "widest"), [("bf16", 257), ("bfp8", 129), ("bfp4", 9)])
def test_the_warning_starts_at_the_first_index_that_is_really_lost(fmt, widest):
    fitting = simulate(program(widest, fmt), {"x": np.eye(widest)[np.arange(-32, 0) % widest]})
    assert not warnings(fitting.diagnostics)
    assert fitting.accuracy["i"].rel_rms == 0

    lost = simulate(program(widest + 1, fmt), {"x": np.eye(widest + 1)[[-1] * 32]})
    assert warnings(lost.diagnostics) == [(STORE_LINE, 32)]
    assert lost.accuracy["i"].rel_rms > 0


def test_it_needs_neither_values_nor_bad_luck():
    wide = program(300, "bf16")
    assert warnings(check(wide)) == [(STORE_LINE, 1)]
    assert warnings(simulate(wide, timing_only=True).diagnostics) == [(STORE_LINE, 1)]
    assert warnings(simulate(wide, {"x": np.eye(32, 300)}).diagnostics) == [(STORE_LINE, 1)]


def test_it_follows_the_register_and_the_format_in_force():
    assert not warnings(check(program(300, "bf16", between="max s0, v0\n")))
    assert not warnings(check(program(300, "bf16"), formats={"i": "fp32"}))
    assert warnings(check(program(300, "fp32"), formats={"i": "bf16"}))
