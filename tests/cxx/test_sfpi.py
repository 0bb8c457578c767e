"""SFPU code runs from its own source, so its bits and its cycles come from its instructions."""

import numpy as np
import pytest

from benchmarks.sfpi import coverage, cycles
from benchmarks.sfpi.tracing import Tracer, applied
from tensix_sim import BadInput, simulate
from tensix_sim import metal as tt
from tensix_sim.cxx.sfpi.entry_points import entry_points
from tensix_sim.run.bundled import bundled_programs
from tests.cxx.kit import marked_line, saved

MOVERS = bundled_programs()["kernels/relu_stream_cxx"].parent / "cxx"
KERNEL = """
#include "api/compute/eltwise_unary/eltwise_unary.h"
#ifdef TRISC_MATH
void own_face() {
    for (int row = 0; row < 8; ++row) {
        sfpi::vFloat x = sfpi::dst_reg[0];
        BODY
        sfpi::dst_reg[0] = x;
        sfpi::dst_reg++;
    }
}
#endif
void kernel_main() {
    init_sfpu(0, 1);
    cb_wait_front(0, 1);
    cb_reserve_back(1, 1);
    tile_regs_acquire();
    copy_tile(0, 0, 0);
    MATH(_llk_math_eltwise_unary_sfpu_params_(own_face, 0));  // here
    tile_regs_commit();
    tile_regs_wait();
    pack_tile(0, 1);
    tile_regs_release();
    cb_pop_front(0, 1);
    cb_push_back(1, 1);
}
"""
X = np.arange(-512, 512, dtype=np.float32).reshape(32, 32) // 32


def run_own(folder, body, **options):
    p = tt.Program()
    x, y = p.input("x", "bf16", (32, 32)), p.output("y", "bf16", (32, 32))
    cb_in, cb_out = (p.circular_buffer(name, "bf16", 1) for name in ("in", "out"))
    p.kernel(
        "reader", MOVERS / "read_tiles.cpp", compile_args=[cb_in, *tt.accessor_args(x)], runtime_args=[x, 1]
    )
    p.kernel("compute", saved(folder, KERNEL.replace("BODY", body)))
    p.kernel(
        "writer", MOVERS / "write_tiles.cpp", compile_args=[cb_out, *tt.accessor_args(y)], runtime_args=[y, 1]
    )
    return simulate(p, {"x": X}, **options)


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_an_authors_function_with_lane_conditions_needs_no_vendor_files(tmp_path, no_vendor, chip):
    body = "v_if (x < 0.0f) { x = x * x; } v_elseif (x >= 8.0f) { x = 8.0f; } v_else { x += 0.5f; } v_endif;"
    result = run_own(tmp_path, body, chip=chip)
    assert result.diagnostics == []
    np.testing.assert_array_equal(result.outputs["y"], np.where(X < 0, X * X, np.where(X >= 8, 8, X + 0.5)))


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_a_negated_product_keeps_the_steps_behind_its_factors(tmp_path, no_vendor, chip):
    plain, negated = (
        run_own(tmp_path, f"x = {sign}(sfpi::addexp(x, 2) * sfpi::abs(x));", chip=chip) for sign in ("", "-")
    )
    np.testing.assert_array_equal(negated.outputs["y"], -4 * X * np.abs(X))
    assert negated.cycles >= plain.cycles


def test_each_dependent_multiply_costs_two_cycles_a_vector(tmp_path, no_vendor):
    one, three = (run_own(tmp_path, "x = x * x;" * count).cycles for count in (1, 3))
    assert three - one == 2 * 2 * 32


def test_an_instruction_that_is_not_modelled_is_refused_at_its_call(tmp_path, no_vendor):
    with pytest.raises(BadInput, match="random numbers") as refusal:
        run_own(tmp_path, "tensix_sim::issue(0x7C000908);")
    assert refusal.value.diagnostics[0].line == marked_line(tmp_path / "kernel.cpp")


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_the_vendors_fast_exp_runs_through_its_load_macros(vendor, chip):
    x = {0: (X / 2).reshape(1, 32, 32) - np.float32(200) * (X == 3)}
    headers = ["api/compute/eltwise_unary/exp.h"]
    (trace,) = Tracer(vendor, chip, approx=True).trace(["exp_tile_init<true>(); exp_tile<true>(0);"], headers)
    np.testing.assert_allclose(applied(trace, x)[0], np.exp(x[0]), rtol=0.04, atol=1e-37)


@pytest.mark.parametrize(("wide", "error"), [(False, 2**-8), (True, 2**-22)])
def test_blackholes_reciprocal_runs_through_its_load_macros(vendor, wide, error):
    x = {0: X.reshape(1, 32, 32) + np.float32(0.5)}
    headers = ["api/compute/eltwise_unary/recip.h"]
    (trace,) = Tracer(vendor, "blackhole", wide).trace(["recip_tile_init(); recip_tile(0);"], headers)
    np.testing.assert_allclose(applied(trace, x)[0], 1 / x[0], rtol=error)


def test_the_entry_points_of_a_header_run_or_are_refused_by_name(vendor):
    headers = ("trigonometry.h", "dropout.h")
    entries = [each for each in coverage.work(vendor) if each.header.endswith(headers)]
    refused = {each.name for each in coverage.outcomes(Tracer(vendor), entries) if each.refusal}
    assert len(entries) > 10 and refused == {"dropout_tile"}
    assert len(entry_points(vendor)) > coverage.TARGET


def test_traced_cycles_are_near_a_cards(vendor):
    # One tile less identity on an n150, from Aswincloud/ttnn-performance-dashboard.
    measured = {"atan": 1940, "cos": 1091, "erf": 1802}
    traced = cycles.traced_cycles(list(measured), Tracer(vendor))
    assert traced == pytest.approx(list(measured.values()), rel=cycles.LONG_TARGET)


@pytest.mark.parametrize("program", ["exp", "kernels/softmax"])
def test_python_programs_can_choose_the_installed_functions(vendor, program):
    ours, theirs = (simulate(program, sfpu_library=name) for name in ("current", "installed"))
    assert theirs.diagnostics == []
    assert theirs.outputs["y"].tobytes() == ours.outputs["y"].tobytes()
    assert theirs.cycles != ours.cycles
