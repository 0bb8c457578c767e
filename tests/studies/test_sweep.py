import csv
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from tensix_sim import BadInput, simulate, sweep
from tensix_sim.views.spreadsheet import cell
from tests.cli.command import tensix_sim
from tests.studies.helpers import BOUND, KERNEL, SMALL, answer, python, wait_until, write_kernel

SIZE = {"rows": 32, "cols": 64}


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_each_kind_of_key_means_what_its_flag_means():
    vary = {
        "block": [1, 2],
        "D.cols": np.array([96]),
        "sfpu.rsqrt": [50],
        "format.w": ["bfp8"],
        "memory.x": ["l1"],
        "chip": ["wormhole", "blackhole"],
        "grid": [(2, 1)],
        "no-fuse": [True],
        "speed.pack": [np.inf],
    }
    swept = sweep("rmsnorm", vary, defines={"rows": 64}, accuracy=True, workers=0)
    assert swept.columns[: len(vary) + 1] == (*vary, "cycles") and len(swept) == 4
    assert json.loads(json.dumps(swept.to_json(), allow_nan=False))["schema"] == 1
    for row in swept:
        result = simulate(
            "rmsnorm",
            defines={"rows": 64, "cols": 96},
            overrides={"sfpu.rsqrt": 50, "speed.pack": "inf"},
            formats={"w": "bfp8"},
            memory={"x": "l1"},
            grid="2x1",
            fuse=False,
            block=row["block"],
            chip=row["chip"],
        )
        assert (row["cycles"], row["l1_bytes"]) == (result.cycles, result.summary.l1_bytes)
        assert row["rel_rms"] == result.accuracy["y"].rel_rms


@pytest.mark.parametrize("name", BOUND)
def test_only_the_built_in_bottleneck_matters(name):
    flags, thread, unit, _ = BOUND[name]
    rows = answer(f"sweep {KERNEL} {flags} --vary speed.{unit}=1,4 --vary speed.fpu=1,4 --workers 0")["rows"]
    base, faster_fpu, faster_unit, _ = (row["cycles"] for row in rows)
    assert rows[0]["bottleneck"] == thread
    assert faster_fpu > 0.97 * base and faster_unit < 0.9 * base


def test_failing_points_are_rows_and_text_stays_text():
    line = f"sweep {KERNEL} --vary depth=2,5000,-1,=1+1 --vary chip=wormhole,[red]$x^$ --workers 0"
    status, out, _ = tensix_sim(f"{line} --csv out.csv --plot out.svg")
    rows = read_csv("out.csv")
    assert status == 0 and "[red]" in out and "7 failed" in out
    assert list(rows[0])[:3] == ["depth", "chip", "cycles"] and rows[0]["schema"] == "1"
    assert [(row["depth"], row["status"], bool(row["cycles"])) for row in rows[::2]] == [
        ("2", "ok", True),
        ("5000", "fault", False),
        ("-1", "bad_input", False),
        ("'=1+1", "bad_input", False),
    ]
    assert "l1-overflow" in rows[2]["reason"] and "unknown-chip" in rows[1]["reason"]
    assert "a point failed" in Path("out.svg").read_text()


def test_cells_that_a_spreadsheet_would_run_are_quoted():
    formulas, safe = ["=A1", "+cmd", "-2+3", "@SUM(1)", " =1", "\t1", "-inf"], ["-3", "-1.5e-3", "+2", "a=b"]
    assert [cell(text) for text in formulas + safe] == [f"'{text}" for text in formulas] + safe


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("exp --vary blok=1,2", "did you mean 'block'"),
        ("exp --vary sfpu.epx=1", "did you mean 'sfpu.exp'"),
        ("exp --vary cols=32", "did you mean 'D.cols'"),
        ("exp --vary format.z=bf16", "format."),
        ("exp --vary D.cols=32 -D rws=1", "D.rows"),
        ("exp --vary block=1 --fidelity Hi", "fidelity"),
        ("exp --vary k-block=1 --vary k_block=2", "twice"),
        ("exp --vary block=1 --vary block=2", "twice"),
        ("exp --vary block=1,,2", "empty value"),
        ("exp --vary block", "KEY=a,b,c"),
        ("exp", "nothing to vary"),
        ("kernels/relu_stream --vary precision=bf16", "cannot apply"),
        ("kernels/relu_stream --vary block=1", "cannot apply"),
        ("exp --vary block=1 --plot out.bmp", ".png"),
        ("exp --vary block=1 --csv missing/out.csv", "does not exist"),
        ("exp --vary block=1 --csv a --journal a", "two results"),
        ("exp " + " ".join(f"--vary {key}={'1,' * 30}1" for key in ("block", "depth", "seed")), "10,000"),
    ],
    ids=lambda text: text[:40],
)
def test_what_would_fail_everywhere_is_refused_at_once(line, words):
    status, out, err = tensix_sim(f"sweep {line}")
    assert (status, out) == (2, "") and words in err


@pytest.mark.parametrize(
    ("module", "flag", "extra"),
    [("matplotlib", "--plot out.png", "[plot]"), ("distributed", "--scheduler {}", "[dask]")],
)
def test_a_missing_extra_is_named_before_any_work(module, flag, extra, monkeypatch, deaf_address):
    flag = flag.format(deaf_address)
    monkeypatch.setitem(sys.modules, module, None)
    status, _, err = tensix_sim(f"sweep {write_kernel('Path(str(tiles)).touch()')} --vary D.tiles=1 {flag}")
    assert status == 2 and extra in err and not Path("1").exists()


@pytest.mark.parametrize("option", [{"tolerance": 0.1}, {"workers": 1.0}])
def test_an_option_that_no_point_could_take_is_refused(option):
    with pytest.raises(BadInput, match=next(iter(option))):
        sweep("exp", {"block": [1]}, **option)


def test_a_script_needs_no_main_guard_and_outlives_its_workers():
    Path("script.py").write_text(
        "import json, os, runpy, tensix_sim\n"
        f"inner = runpy.run_path({str(KERNEL)!r})['build']\n"
        "def build(tiles):\n"
        "    print('noise')\n"
        "    return os._exit(9) if tiles == 2 else inner(tiles)\n"
        "print(json.dumps(tensix_sim.sweep(build, {'D.tiles': [1, 2, 3]}, workers=2).rows))\n"
    )
    out, err = python("script.py").communicate()
    assert [row["status"] for row in json.loads(out)] == ["ok", "crashed", "ok"], err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_sweep_resumes(stop):
    kernel = write_kernel(
        "Path(f'ran{tiles}').touch(); time.sleep(100 * (tiles == 3 and os.path.exists('hold')))"
    )
    line = f"sweep {kernel} --vary D.tiles=1,2,3,4 --csv out.csv"
    Path("hold").touch()
    process = python("-m", "tensix_sim", *line.split(), "--workers", "1")
    wait_until(Path("ran3").exists)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, err = process.communicate(timeout=60)  # which also waits for the worker, as it shares the pipes
    assert process.returncode == (130 if stop == signal.SIGINT else -stop) and "Traceback" not in err
    assert not Path("out.csv").exists()

    [journal] = Path("cache").rglob("*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-20])  # the second point was half written
    for name in ("hold", "ran1", "ran2"):
        Path(name).unlink()
    assert answer(f"{line} --workers 0")["resumed"] == 1
    assert (Path("ran1").exists(), Path("ran2").exists(), journal.exists()) == (False, True, False)
    expected = [simulate(kernel, defines={"tiles": tiles}).cycles for tiles in (1, 2, 3, 4)]
    assert [int(row["cycles"]) for row in read_csv("out.csv")] == expected


def test_a_named_journal_serves_later_sweeps_even_after_a_cut():
    def resumed(*blocks):
        return sweep("exp", {"block": blocks}, defines=SIZE, journal="kept", workers=0).resumed

    assert [resumed(1, 2), resumed(2, 1, 4)] == [0, 2]
    Path("kept").write_bytes(Path("kept").read_bytes()[:-9])
    assert [resumed(1, 2, 4), resumed(1, 2, 4)] == [2, 3]
    Path("kept").write_bytes(Path("kept").read_bytes()[:30])
    assert [resumed(1), resumed(1)] == [0, 1]


def test_a_journal_of_another_study_is_never_used():
    def run(inputs=None, **options):
        return sweep(kernel, {"D.tiles": [1]}, inputs, journal="kept", workers=0, chip="chip.toml", **options)

    Path("chip.toml").write_text("clock.mhz = 500")
    Path("neighbour_of_journal.py").write_text("SIZE = 1")
    kernel = write_kernel("pass")
    Path(kernel).write_text("import neighbour_of_journal\n" + Path(kernel).read_text())
    before = run()
    for changed in ({"fidelity": "LoFi"}, {"accuracy": True}, {"inputs": {"x": np.ones((32, 32))}}):
        with pytest.raises(BadInput, match="another program text, inputs, options"):
            run(**changed)
    Path("chip.toml").write_text("clock.mhz = 250")
    assert run()[0]["ns"] > 1.5 * before[0]["ns"]
    Path("neighbour_of_journal.py").write_text("SIZE = 2")
    with pytest.raises(BadInput, match="another program text"):
        run()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("my notes", "not a sweep's journal"),
        ('{"format":"tensix-sim sweep journal","schema":2}\n', "schema 2"),
    ],
)
def test_a_file_that_is_not_our_journal_is_left_alone(text, words):
    Path("kept").write_text(text)
    status, _, err = tensix_sim(f"sweep exp {SMALL} --vary block=1 --journal kept")
    assert status == 2 and words in err and Path("kept").read_text() == text


def test_a_sweep_outlives_a_twin_that_removes_their_journal():
    def run(progress=None):
        return sweep("exp", {"block": [1, 2, 4]}, defines=SIZE, workers=0, progress=progress)

    def meet_a_twin_then_stop(done):
        if done > 0.5:
            raise KeyboardInterrupt
        assert run().resumed == 1

    with pytest.raises(KeyboardInterrupt):
        run(meet_a_twin_then_stop)
    assert [run().resumed, run().resumed] == [2, 0]
    assert [path for path in Path("cache").rglob("*") if path.is_file()] == []


def test_a_journal_still_serves_after_an_editor_has_saved_it():
    line = f"sweep exp {SMALL} --vary block=1,2 --workers 0 --journal kept"
    answer(line)
    Path("kept").write_bytes(b"\xef\xbb\xbf" + Path("kept").read_bytes().replace(b"\n", b"\r\n"))
    assert answer(line)["resumed"] == 2
