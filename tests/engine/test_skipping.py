import pytest

from tensix_sim import simulate
from tensix_sim.engine import skipping

ON_THE_GRID = {
    "2D multicast": ("matmul", {"defines": {"rows": 1024, "k": 8192, "n": 1024}}),
    "independent cores": (
        "exp",
        {"defines": {"rows": 32 * 64 * 100, "cols": 32}, "block": 1, "overrides": {"sfpu.exp": 3000}},
    ),
}


@pytest.fixture(autouse=True)
def skip_in_small_runs(monkeypatch):
    monkeypatch.setattr(skipping, "FEWEST_INSTRUCTIONS", 0)


@pytest.mark.parametrize("case", ON_THE_GRID)
def test_skipping_stays_within_a_percent_of_the_full_simulation(case):
    program, options = ON_THE_GRID[case]
    skipped, full = (
        simulate(program, grid=(8, 8), timing_only=True, skip_ahead=skip, **options) for skip in (True, False)
    )
    assert skipped.summary.skipped_cycles > 0
    assert any("Skipped ahead" in note for note in skipped.trace.notes)
    assert full.summary.skipped_cycles == 0
    assert skipped.cycles == pytest.approx(full.cycles, rel=0.01)
    assert skipped.summary.dram_utilisation == pytest.approx(full.summary.dram_utilisation, rel=0.03)
    assert skipped.summary.threads["math"].busy == pytest.approx(full.summary.threads["math"].busy, rel=0.03)
    assert all(thread.idle >= 0 for thread in skipped.summary.threads.values())


def test_millions_of_tiles_cost_what_the_pace_says():
    result = simulate("relu_stream", chip="toy", defines={"tiles": 2**22}, timing_only=True)
    assert result.cycles == 800 + (2**22 - 1) * 300


@pytest.mark.parametrize("options", [{"timing_only": True, "trace": True}, {}])
def test_events_and_values_are_never_skipped(options):
    assert simulate(
        "relu_stream", chip="toy", defines={"tiles": 200}, timing_only=True
    ).summary.skipped_cycles
    assert not simulate("relu_stream", chip="toy", defines={"tiles": 200}, **options).summary.skipped_cycles


def test_skipping_in_nested_loops_skips_at_every_level():
    options = {"defines": {"rows": 32 * 12, "k": 32 * 160, "n": 32 * 12}, "block": 1, "k_block": 1}
    skipped, full = (
        simulate("matmul", chip="toy", timing_only=True, skip_ahead=skip, **options) for skip in (True, False)
    )
    assert skipped.summary.skipped_cycles > 0.8 * full.cycles
    assert skipped.cycles == pytest.approx(full.cycles, rel=0.001)
