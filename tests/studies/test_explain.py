import shlex
from itertools import pairwise

import numpy as np
import pytest

from tensix_sim import simulate
from tensix_sim.analysis.critical_path import critical_path
from tensix_sim.engine import skipping
from tensix_sim.run import limits
from tests.cli.command import tensix_sim
from tests.studies.helpers import BOUND, KERNEL, SMALL, answer, cycles_of


def speedups(found):
    return {row["label"]: row["speedup"] for row in found["what_if"]}


@pytest.mark.parametrize("name", BOUND)
def test_it_finds_the_bottleneck_that_was_built_in(name):
    flags, thread, unit, call = BOUND[name]
    found = answer(f"explain {KERNEL} {flags}")
    top = found["critical_path"][0]
    assert (found["bottleneck"], top["unit"]) == (thread, unit)
    assert call in KERNEL.read_text().splitlines()[top["line"] - 1]
    assert sum(part["cycles"] for part in found["critical_path"]) == found["cycles"]
    assert sum(found["critical_path_by_unit"].values()) == found["cycles"]
    best = next(row for row in found["what_if"] if row["kind"] == "chip")
    units = ("noc", "dram") if name == "reader" else (name,)
    assert best["change"][1] in [f"speed.{unit}=inf" for unit in units]
    assert best["speedup"] > 1.5 and best["label"].split()[0] in found["advice"]
    assert speedups(found)["FPU infinitely fast"] < 1.05
    assert found["roofline"]["cycles"] <= found["cycles"]
    if name != "reader":  # which waits on latency, and so fills no resource
        assert found["roofline"]["limit"] == {"sfpu": "math"}.get(name, name)


@pytest.mark.parametrize(
    ("program", "flags"),
    [
        ("rmsnorm", "-i x=x.npy --set speed.fpu=3 --set sfpu.rsqrt=90 --format w=bfp8 --depth 1 --no-fuse"),
        (KERNEL, "-D tiles=4 -D depth=1 --fidelity HiFi2 --chip blackhole --set grid.x=2 --set grid.y=3"),
    ],
)
def test_every_row_reproduces_alone_and_after_the_users_flags(program, flags):
    np.save("x.npy", np.ones((40, 64), np.float32))
    found = answer(f"explain {program} {flags}")
    own = shlex.split(flags)
    assert found["cycles"] == cycles_of(program, own)
    assert [row["cycles"] for row in found["what_if"]] == sorted(row["cycles"] for row in found["what_if"])
    for row in found["what_if"]:
        assert cycles_of(program, row["flags"]) == row["cycles"]
    for row in found["what_if"][::4]:
        assert (
            cycles_of(program, own + row["flags"]) == cycles_of(program, own + row["change"]) == row["cycles"]
        )


def test_it_offers_only_what_can_apply():
    found = answer("explain kernels/relu_stream -D tiles=4 --depth 300 --fidelity LoFi --set speed.fpu=inf")
    labels = " ".join(speedups(found))
    assert not any(word in labels for word in ("block", "cores", "fidelity", "deeper"))
    assert "FPU twice as fast" not in speedups(found)
    [refused] = found["not_possible"]
    assert "deeper" in refused["label"] and "l1-overflow" in refused["reason"]


def test_a_run_too_large_for_events_is_estimated_and_its_rows_still_reproduce(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INSTRUCTIONS_TRACED", 1000)
    monkeypatch.setattr(skipping, "FEWEST_INSTRUCTIONS", 1000)
    found = answer("explain kernels/relu_stream -D tiles=4000")
    assert found["skipped_cycles"] and "bottleneck thread" in found["critical_path_note"]
    assert sum(part["cycles"] for part in found["critical_path"]) == found["cycles"]
    for row in found["what_if"][:3]:
        assert "--timing-only" in row["flags"]
        assert cycles_of("kernels/relu_stream", row["flags"]) == row["cycles"]


@pytest.mark.parametrize(("program", "grid"), [("attention", "2x1"), ("matmul", "2x2")])
def test_the_path_has_no_gap_across_launches_and_cores(program, grid):
    trace = simulate(program, grid=grid, timing_only=True, trace=True).trace
    spans, events = critical_path(trace), trace.events
    assert (spans[0].start, spans[-1].end) == (0, trace.summary.cycles)
    assert all(before.end == after.start for before, after in pairwise(spans))
    work = [span for span in spans if span.event >= 0 and events.stall[span.event] < 0]
    assert all(events.start[span.event] <= span.start < span.end <= events.end[span.event] for span in work)
    assert sum(span.end - span.start for span in spans if span.unit == "launch") < trace.summary.cycles / 4


def test_the_report_ends_with_the_roofline_and_advice():
    status, out, _ = tensix_sim(f"explain exp {SMALL}")
    *_, bound, advice = out.splitlines()
    assert status == 0 and "map.exp" in out and "--set speed.sfpu=inf" in out
    assert bound.startswith("Roofline") and "SFPU" in advice


def test_a_faulty_kernel_is_reported_as_run_does():
    assert answer(f"explain {KERNEL} --depth 5000", status=1)["diagnostics"][0]["code"] == "l1-overflow"
