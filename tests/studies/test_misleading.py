"""What-ifs that would mislead if they were given bare: other clocks, other plans, and the error to expect."""

from itertools import pairwise
from pathlib import Path

import pytest

from tensix_sim import simulate, sweep
from tensix_sim.analysis.plan_changes import is_faster_chip
from tests.cli.command import tensix_sim
from tests.studies.helpers import SMALL, answer, cycles_of


def test_a_sweep_of_clocks_is_ranked_and_plotted_by_time():
    out = tensix_sim(f"sweep exp {SMALL} --vary clock.mhz=500,3000,1000 --workers 0 --plot p.svg").out
    assert [line.split()[0] for line in out.splitlines() if "fastest" in line] == ["3000"]
    assert out.split()[:3] == ["clock.mhz", "cycles", "ns"] and "time (ns)" in Path("p.svg").read_text()


def test_a_diff_of_clocks_leads_with_time():
    a, b = (answer(f"run exp {SMALL} --set clock.mhz={mhz} --trace {mhz}.json") for mhz in (1000, 2000))
    assert answer("diff 1000.json 2000.json")["ns"] == {
        "a": a["ns"],
        "b": b["ns"],
        "delta": b["ns"] - a["ns"],
    }
    assert (
        tensix_sim("diff 1000.json 2000.json")
        .out.splitlines()[0]
        .endswith(f"us ({b['ns'] / a['ns'] - 1:+.1%})")
    )


def test_a_change_of_plan_is_told_by_sweep_and_diff():
    sizes = (200_000, 1_400_000)
    small, large = (answer(f"run rmsnorm -D rows=32 --set l1.bytes={n} --trace {n}.json") for n in sizes)
    told = f"the plan changes: 1 launch instead of {small['launches']} launches"
    assert large["launches"] == 1 and told in answer("diff 200000.json 1400000.json")["remark"]
    swept = sweep("rmsnorm", {"l1.bytes": sizes, "speed.fpu": [1, 2]}, defines={"rows": 32}, workers=0)
    assert [told in (row["remark"] or "") for row in swept] == [False, False, True, True]


def test_a_change_that_was_asked_for_is_no_news():
    swept = sweep(
        "exp", {"block": [1, 2], "grid": ["1x1", "2x1"]}, defines={"rows": 64, "cols": 128}, workers=0
    )
    assert [row["remark"] for row in swept] == [None] * 4


def test_a_faster_unit_that_slows_the_run_is_explained():
    vary = {"grid": ["4x2", "4x3", "4x4"], "speed.sfpu": [1, 2, 4, 8, "inf"]}
    rows = sweep("exp", vary, defines={"rows": 512, "cols": 256}, approx=True, block=1, workers=0).rows
    steps = [(before, row) for before, row in pairwise(rows) if row["speed.sfpu"] != 1]
    slower = [row for before, row in steps if row["ns"] > before["ns"]]
    assert slower and slower == [row for row in rows if "slower" in (row["remark"] or "")]


@pytest.mark.parametrize(
    ("changes", "faster"),
    [
        ({"sfpu.exp": (700, 100), "speed.noc": ("1", "inf")}, True),
        ({"sfpu.exp": (700, 100), "noc.hop": (9, 10)}, False),
        ({"l1.bytes": (1, 2)}, False),
        ({"block": (1, 2)}, False),
        ({}, False),
    ],
)
def test_which_changes_make_a_faster_chip(changes, faster):
    assert is_faster_chip(changes) == faster


@pytest.mark.parametrize(
    "line",
    ["run exp", "explain exp", "sweep exp --vary block=1,2 --workers 0", "tune exp --grid 1x1 --timing-only"],
)
def test_every_time_comes_with_the_error_to_expect(line):
    expected = simulate("exp", defines={"rows": 32, "cols": 64}, timing_only=True).expected_error
    assert str(expected) in tensix_sim(f"{line} -D rows=32 -D cols=64").out
    assert f'"median": {expected.median}' in tensix_sim(f"{line} -D rows=32 -D cols=64 --json").out


def test_tune_without_values_searches_only_the_schedule():
    tuning = answer("tune matmul -D rows=32 -D k=512 -D n=64 --grid 1x1 --depth 2 --timing-only")
    best = tuning["best"]
    assert (best["settings"].keys(), best["error"]) == ({"block", "k_block"}, None)
    assert cycles_of("matmul", best["flags"]) == best["cycles"] <= tuning["untuned_cycles"]
    for refused in ("tune exp", "tune exp --timing-only --max-error 1"):
        assert "--max-error" in answer(refused, status=2)["diagnostics"][0]["message"]


def test_tune_measures_the_error_of_each_k_block():
    fixed = (
        "matmul -D rows=32 -D k=1024 -D n=32 --grid 1x1 --depth 2 --block 2 --precision bf16 --fidelity HiFi4"
    )
    rows = answer(f"sweep {fixed} --vary k-block=1,2,4,8,16,32 --accuracy --workers 0")["rows"]
    bound = min(row["rel_rms"] for row in rows)
    best = answer(f"tune {fixed} --max-error {bound}")["best"]
    assert len({row["rel_rms"] for row in rows}) > 1 and best["error"] == bound
    assert best["cycles"] == min(row["cycles"] for row in rows if row["rel_rms"] == bound)


def test_a_sweep_passes_on_the_warnings_and_notes_of_its_points():
    varied = "--vary grid.x=8,12 --vary dram.bank_bytes=2048,1000000"
    out = tensix_sim(f"sweep exp -D rows=64 -D cols=256 {varied} --workers 0 --csv rows.csv").out
    assert "At grid.x=8, dram.bank_bytes=2048: dram-overflow: the tensors need" in out
    assert "At grid.x=12, dram.bank_bytes=2048: The floor plan is made up" in out
    assert out.count("Likewise at 1 more.") == 2
    rows = Path("rows.csv").read_text().splitlines()[1:]
    assert ["dram-overflow" in row for row in rows] == [True, False, True, False]
    assert ["made up" in row for row in rows] == [False, False, True, True]


def test_tune_passes_on_the_warnings_of_its_best_setting():
    line = "tune exp -D rows=64 -D cols=256 --grid 1x1 --block 1 --set dram.bank_bytes=2048 --timing-only"
    assert "dram-overflow: the tensors need" in tensix_sim(line).out
