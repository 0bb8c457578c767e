import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensix_sim import BadInput, simulate
from tensix_sim.chip import FloorPlan, load_chip, preset_names


@pytest.mark.parametrize(
    ("name", "arch", "grid", "banks"),
    [
        ("n150", "wormhole", (8, 8), 12),
        ("n300", "wormhole", (8, 7), 12),
        ("p100a", "blackhole", (11, 10), 7),
        ("p150", "blackhole", (11, 10), 8),
        ("wormhole", "wormhole", (8, 8), 12),
        ("blackhole", "blackhole", (13, 10), 8),
    ],
)
def test_the_cards(name, arch, grid, banks):
    chip = load_chip(name)
    assert (chip.name, chip.arch, chip.grid, chip["dram.banks"]) == (name, arch, grid, banks)
    notes = simulate("exp", chip=name, defines={"rows": 32, "cols": 32}, timing_only=True).trace.notes
    assert not any("No card" in note or "far from" in note for note in notes)


@settings(max_examples=40)
@given(st.sampled_from(preset_names()), st.integers(1, 40), st.integers(1, 40), st.integers(1, 100))
def test_any_size_gives_each_core_and_bank_a_router_of_its_own(name, columns, rows, banks):
    chip = load_chip(name, {"grid.x": columns, "grid.y": rows, "dram.banks": banks})
    plan = FloorPlan(chip)
    assert chip.grid == (columns, rows)
    for noc in (0, 1):
        nodes = [plan.core(x, y) for x in range(columns) for y in range(rows)]
        nodes += [plan.bank(bank, noc) for bank in range(banks)]
        assert len(set(nodes)) == len(nodes)
        assert all(x < plan.width and y < plan.height for x, y in nodes)


def test_a_larger_grid_keeps_dram_at_the_edge_and_in_the_middle_and_the_run_says_so():
    larger = {"grid.x": 12, "grid.y": 14}
    chip = load_chip("wormhole", larger)
    assert {x for x, _ in chip["dram.noc0_nodes"]} == {0, 7} and chip["noc.width"] == 14
    result = simulate("exp", overrides=larger, grid="full", defines={"rows": 32 * 168, "cols": 32})
    assert len(result.summary.cores) == 168 and result.accuracy["y"].pcc > 0.999
    assert any("floor plan" in note and "12x14" in note for note in result.to_json()["notes"])


def test_coordinates_that_the_user_gives_are_left_alone():
    chip = load_chip("wormhole", {"grid.x": 12, "grid.worker_columns": [1, 2, 3], "dram.banks": 6})
    assert (chip.grid, chip["noc.width"]) == ((3, 8), 10)
    assert load_chip("wormhole", {"grid.y": 8, "grid.fused_rows": [1, 2, 7]}).grid == (8, 7)


@pytest.mark.parametrize("key", ["grid.x", "grid.y", "dram.banks"])
def test_too_large_a_chip_is_refused_by_its_key(key):
    with pytest.raises(BadInput, match=f"{key} = 1,000,000,000 needs"):
        load_chip("wormhole", {key: 10**9})
