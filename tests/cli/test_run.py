import json
from collections import defaultdict
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from tensix_sim import Simulator, simulate
from tensix_sim.run.bundled import bundled_programs
from tensix_sim.trace.files import load_trace
from tests.cli.command import tensix_sim

SMALL = "-D rows=32 -D cols=96"
THREADS = ["reader", "unpack", "math", "pack", "writer"]
HANGS = """
from tensix_sim import metal as tt
print("chatter")
def build():
    p = tt.Program()
    y = p.output("y", "bf16", (32, 32))
    cb = p.circular_buffer("[bold]out", "bf16", pages=1)
    @p.writer
    def writer(core):
        tt.cb_wait_front(cb, 1)
        tt.noc_async_write_tile(0, y, tt.get_read_ptr(cb))
        tt.noc_async_write_barrier()
    return p
"""


def test_the_report_fits_a_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    run = tensix_sim("run add_rmsnorm --grid 2x2")
    assert run.status == 0
    assert len(run.out.splitlines()) <= 24
    for word in (
        "cycles",
        " us",
        "HiFi4",
        "The limit is",
        "L1",
        "Busiest link",
        "imbalance",
        "PCC",
        *THREADS,
    ):
        assert word in run.out


def test_json_has_the_fixed_shape():
    report = tensix_sim(f"run rmsnorm {SMALL} --json --set speed.dram=inf").json
    assert (report["schema"], report["status"], report["chip"]) == (1, "ok", "wormhole")
    assert list(report["threads"]) == THREADS
    for thread in report["threads"].values():
        assert thread["busy"] + thread["stalled"] + thread["idle"] == report["cycles"]
        assert sum(thread["stalls"].values()) == thread["stalled"]
    assert report["outputs"]["y"]["pcc"] > 0.9999
    assert report["reductions"] == [{"kind": "RmsNorm", "x": "v0", "y": "v2", "n": 96, "denom": "s0"}]
    assert report["config"]["overrides"] == {"speed.dram": "inf"}
    assert report["config"]["defines"]["cols"] == 96


def test_files_in_and_out_with_sizes_from_the_input():
    x = np.random.default_rng(0).standard_normal((3, 5, 40))
    np.save("x.npy", x)
    assert tensix_sim("run exp -i x=x.npy -o y=y.npy").status == 0
    y = np.load("y.npy")
    assert (y.dtype, y.shape) == (np.float32, (15, 40))
    np.testing.assert_allclose(y, np.exp(x.reshape(15, 40)), rtol=0.03)


def test_reference_writes_unrounded_values_and_no_cycles():
    np.save("x.npy", np.ones((2, 2)))
    report = tensix_sim("run exp -i x=x.npy -o y=out.npz --reference --json").json
    assert report["cycles"] is None
    assert np.load("out.npz")["y"][0, 0] == np.float32(np.e)


def test_targets_decide_the_exit_status():
    cycles = tensix_sim(f"run exp {SMALL} --json -o y=y.npy").json["cycles"]
    assert tensix_sim(f"run exp {SMALL} --max-cycles {cycles} --expect y=y.npy --tolerance 0").status == 0
    assert tensix_sim(f"run exp {SMALL} --max-cycles {cycles - 1}").status == 1
    missed = tensix_sim(f"run exp {SMALL} --approx --expect y=y.npy --tolerance 1e-3 --json")
    assert (missed.status, missed.json["status"]) == (1, "fault")
    assert [found["code"] for found in missed.json["diagnostics"]] == ["tolerance"]


def test_a_fault_gives_one_json_object_and_keeps_the_old_output():
    Path("k.py").write_text(HANGS)
    Path("y.npy").write_text("precious")
    run = tensix_sim("run k.py --json -o y=y.npy --trace hang.json")
    assert (run.status, run.json["status"]) == (1, "fault")
    first = run.json["diagnostics"][0]
    assert (first["severity"], first["code"], first["file"], first["line"]) == (
        "error",
        "deadlock",
        "k.py",
        10,
    )
    assert Path("y.npy").read_text() == "precious"
    assert load_trace("hang.json").hung
    assert "'[bold]out'" in tensix_sim("run k.py").err


def test_check_gives_the_worst_status_of_its_programs():
    Path("k.py").write_text(HANGS)
    assert tensix_sim("check rmsnorm relu_stream").status == 0
    assert tensix_sim("check rmsnorm k.py").status == 1
    run = tensix_sim("check k.py missing.tasm exp --json")
    assert run.status == 2
    assert [each["status"] for each in run.json["programs"]] == ["fault", "bad_input", "ok"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run rmsnrom", "did you mean 'rmsnorm'"),
        ("run missing.tasm", "missing.tasm"),
        ("run faults/missing_psuh", "missing_push"),
        ("lower exp --core 1,0", "outside the 1x1 grid"),
        ("run exp --set sfpu.epx=3", "did you mean 'sfpu.exp'"),
        ("run exp --set noc.bytes_per_cycle=0", "positive"),
        ("run exp --set clock.mhz=nan", "positive"),
        ("run exp --chip blackhoel", "blackhole"),
        ("run exp -D rows=0", "rows"),
        ("run exp -D rows", "NAME=VALUE"),
        ("run exp -D rows=1000000 -D cols=60000", "timing-only"),
        ("run exp -D rows=1000000 -D cols=4096 --timing-only --trace t.json", "limit"),
        ("run exp --block 0", "--block"),
        ("run exp --block many", "--block"),
        ("run exp --grid 9x9", "8x8"),
        ("run exp --grid 8", "8x8"),
        ("run exp --precision fp23", "fp32"),
        ("run exp --memory z=l1", "'z'"),
        ("run exp -o z=z.npy", "no output 'z'"),
        ("run exp -o y=nowhere/y.npy", "nowhere"),
        ("run exp -o y=y.npy --timing-only", "--timing-only"),
        ("run exp --trace same --html same", "same"),
        ("run exp -i x=missing.npy", "missing.npy"),
        ("run exp --frobnicate", "--frobnicate"),
        ("run relu_stream --precision fp32", "cannot apply"),
        ("run relu_stream --block 4", "`block`"),
        ("run relu_stream -D tile=4", "did you mean 'tiles'"),
    ],
)
def test_bad_input_is_named(line, said):
    run = tensix_sim(line)
    assert run.status == 2
    assert said in run.err
    as_json = tensix_sim(line + " --json")
    assert (as_json.status, as_json.json["status"]) == (2, "bad_input")
    assert not list(Path().iterdir())


def test_a_wrongly_shaped_file_shows_both_shapes():
    np.save("x.npy", np.ones((32, 64)))
    run = tensix_sim("run relu_stream -D tiles=3 -i x=x.npy")
    assert run.status == 2
    assert "32, 64" in run.err and "32, 96" in run.err


def test_the_trace_has_tracks_stalls_and_counters_for_perfetto():
    assert tensix_sim(f"run rmsnorm {SMALL} --chip blackhole --trace t.json").status == 0
    records = json.loads(Path("t.json").read_text())["traceEvents"]
    assert [each["args"]["name"] for each in records if each["name"] == "thread_name"] == THREADS
    names = {each["name"] for each in records}
    assert {"stall: cb_empty:x", "stall: noc_read", "RmsNorm", "buffer x", "reduce_tile"} <= names
    assert all(each["args"]["pages"] >= 0 for each in records if each["ph"] == "C")
    tracks = defaultdict(list)
    for each in records:
        if each["ph"] == "X" and each["cat"] != "zone":
            tracks[each["tid"]].append((round(each["ts"] * 1000), round(each["dur"] * 1000)))
    for spans in tracks.values():
        assert all(start + length <= following for (start, length), (following, _) in pairwise(spans))


def test_a_saved_trace_loads_whole():
    tensix_sim(f"run softmax {SMALL} --trace t.json")
    assert load_trace("t.json") == simulate("softmax", defines={"rows": 32, "cols": 96}, trace=True).trace


def test_lower_lists_buffers_and_folded_loops_beside_the_source():
    listing = tensix_sim("lower rmsnorm -D rows=1048576").out
    assert "Recognised RmsNorm" in listing and "L1 bytes" in listing and "in loop(32768)" in listing
    assert "scalarmap.rsqrt" in listing and "rsqrt_tile" in listing
    assert len(listing.splitlines()) < 400


def test_emit_converts_both_ways():
    Path("p.json").write_text(tensix_sim("lower swiglu_ffn --emit json").out)
    assert tensix_sim("lower p.json --emit tasm").out == tensix_sim("lower swiglu_ffn --emit tasm").out


def test_chips_lists_value_unit_grade_and_source():
    line = next(
        line for line in tensix_sim("chips blackhole").out.splitlines() if line.startswith("clock.mhz")
    )
    assert line.split()[:4] == ["clock.mhz", "1350", "MHz", "documented"]
    assert line.endswith("[tt-isa-documentation]")


def test_examples_are_listed_and_copied_without_overwriting():
    listing = tensix_sim("examples").out
    assert all(name in listing for name in bundled_programs())
    assert tensix_sim("examples --copy mine").status == 0
    assert tensix_sim("run mine/rope.tasm").status == 0
    Path("mine/exp.tasm").write_text("; edited")
    assert tensix_sim("examples --copy mine").status == 2
    assert Path("mine/exp.tasm").read_text() == "; edited"


@pytest.mark.parametrize(
    "line",
    [
        "run exp -i x=x.npy -o y=x.npy",
        "run exp -i x=one.npz -o y=./one.npz:x",
        "run exp -i x=two.npz:y -o y=two.npz",
        "run exp -i x=x.npy --expect y=two.npz:y -o y=two.npz",
        "run exp -i x=two.npz:x --trace two.npz",
        "run exp -i x=x.npy --expect y=one.npz --html one.npz",
        "run exp -o y=new.npz --trace new.npz",
        "run exp --chip chip.toml --ops-csv chip.toml",
        "sweep exp --vary block=1 -i x=two.npz:x --csv two.npz",
    ],
)
def test_nothing_that_a_command_reads_is_written_over(line):
    x = np.ones((2, 2))
    np.save("x.npy", x)
    np.savez("one.npz", x=x)
    np.savez("two.npz", x=x, y=x)
    Path("chip.toml").write_text("clock.mhz = 500")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = tensix_sim(line)
    assert run.status == 2 and "of its own" in run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_output_may_join_the_archive_that_its_input_came_from(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    np.savez("both.npz", x=np.zeros((2, 2)))
    assert tensix_sim("run exp -i x=~/both.npz -o y=~/both.npz").status == 0
    assert {name: array.sum() for name, array in np.load("both.npz").items()} == {"x": 0, "y": 4}


def test_a_misspelt_file_is_matched_only_with_files_of_its_kind():
    for name in ("my_norm.tasm", "weights.npy", "x.txt"):
        Path(name).touch()
    assert "did you mean 'my_norm.tasm'" in tensix_sim("run my_norm").err
    assert "did you mean 'weights.npy'" in tensix_sim("run exp -i x=weight.npy").err
    assert "did you mean" not in tensix_sim("run exp -i x=x.npy").err


def test_the_report_names_reductions_and_the_inputs_that_were_left_out():
    np.save("x.npy", np.ones((2, 40)))
    report = tensix_sim("run rmsnorm -i x=x.npy").out
    assert "Recognised RmsNorm of v0 (40 elements)" in report and "Default data stands in for w;" in report
    assert "Default data" not in tensix_sim(f"run rmsnorm {SMALL}").out


def test_a_hung_run_is_not_given_a_bottleneck():
    report = tensix_sim("run faults/missing_push --keep-going").out
    assert "The run hangs" in report and "The limit is" not in report


def test_the_version():
    assert tensix_sim("--version") == (0, f"tensix-sim {version('tensix-sim')}\n", "")


def test_a_lack_of_memory_is_not_blamed_on_the_kernel(monkeypatch):
    monkeypatch.setattr(Simulator, "run", lambda *_: np.empty(2**60, np.uint8))
    run = tensix_sim("run exp --json")
    assert run.status == 2 and "out of memory" in run.json["diagnostics"][0]["message"]
