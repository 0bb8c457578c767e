import csv
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest

from tensix_sim import simulate
from tensix_sim.views.ops_csv import ops_csv
from tests.studies.helpers import BOUND, KERNEL, SMALL, answer, python


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_the_device_log_has_the_vendors_layout():
    run = answer(
        f"run {KERNEL} -D exps=1 --grid 2x1 --trace t.json --device-csv run.csv --ops-csv run_ops.csv"
    )
    answer("export t.json --device-csv device.csv --ops-csv ops.csv")
    assert Path("run.csv").read_text() == Path("device.csv").read_text()
    assert Path("run_ops.csv").read_text() == Path("ops.csv").read_text()
    first, header, *lines = Path("device.csv").read_text().splitlines()
    assert first == "ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000, Max Compute Cores: 64"
    rows = [line.split(",") for line in lines]
    assert {len(row) for row in rows} == {len(header.split(", "))} == {15} and " " not in "".join(lines)
    assert {(row[1], row[2]) for row in rows} == {("1", "1"), ("2", "1")}
    assert {row[3] for row in rows} == {"NCRISC", "TRISC_0", "TRISC_1", "TRISC_2", "BRISC"}
    assert "'=main__loop" in {row[10] for row in rows}

    open_zones = defaultdict(list)
    for row in rows:
        stack = open_zones[tuple(row[1:4])]
        if row[11] == "ZONE_START":
            stack.append(row)
        elif row[11] == "ZONE_END":
            start = stack.pop()
            assert (start[4], start[10]) == (row[4], row[10]) and int(start[5]) <= int(row[5])
    assert not any(open_zones.values())
    times = [int(row[5]) for row in rows if row[10].endswith("-KERNEL")]
    assert max(times) - min(times) == run["cycles"]


@pytest.mark.parametrize(
    ("name", "starved"), [("reader", True), ("sfpu", False), ("pack", False), ("dram", True)]
)
def test_the_compute_kernel_waits_for_input_only_when_reads_are_slow(name, starved):
    answer(f"run {KERNEL} {BOUND[name][0]} --ops-csv ops.csv")
    [row] = rows_of(Path("ops.csv").read_text())
    share = int(row["DEVICE COMPUTE CB WAIT FRONT [ns]"]) / int(row["DEVICE KERNEL DURATION [ns]"])
    assert (share > 0.5) == starved


def test_buffer_waits_are_summed_over_the_cores():
    answer(f"run {KERNEL} -D reads=6 --grid 2x2 --ops-csv ops.csv --device-csv device.csv")
    [row] = rows_of(Path("ops.csv").read_text())
    marks = [line.split(",") for line in Path("device.csv").read_text().splitlines()[2:]]
    waits = [int(mark[6]) for mark in marks if mark[10] == "CB-COMPUTE-WAIT-FRONT"]
    assert len(waits) == 4 and int(row["DEVICE COMPUTE CB WAIT FRONT [ns]"]) == sum(waits) > 0


def test_launches_and_gaps_add_up_to_the_run():
    result = simulate("attention", chip="blackhole", fuse=False, timing_only=True)
    rows = rows_of(ops_csv(result.trace))
    total = sum(int(row["DEVICE KERNEL DURATION [ns]"]) + int(row["OP TO OP LATENCY [ns]"]) for row in rows)
    assert total == pytest.approx(result.ns, abs=len(rows))
    products = [row for row in rows if "Matmul" in row["OP CODE"]]
    assert len(products) == 2 and len(rows) == len(result.summary.launches)
    assert all(row["INPUT_0_X_PAD[LOGICAL]"] == row["INPUT_1_Y_PAD[LOGICAL]"] for row in products)


@pytest.mark.skipif(not find_spec("tt_perf_report"), reason="needs tt-perf-report, from the dev extra")
def test_tt_perf_report_reads_a_matmul_and_a_row_operation():
    product = answer("run matmul -D rows=64 -D k=96 -D n=128 --grid 2x2 --format w=bfp8 --ops-csv matmul.csv")
    norm = answer(f"run rmsnorm {SMALL} --ops-csv norm.csv")
    script = (
        "import sys; from tt_perf_report.perf_report import main\n"
        "for name in ('matmul', 'norm'):\n"
        "    sys.argv[1:] = [f'{name}.csv', '--csv', f'{name}_report.csv', '--no-summary']; main()"
    )
    process = python("-c", script)
    printed = process.communicate()
    assert process.returncode == 0, printed
    [matmul], [row] = (rows_of(Path(f"{name}_report.csv").read_text()) for name in ("matmul", "norm"))
    assert matmul["OP Code"].endswith("64 x 96 x 128") and matmul["Cores"] == "4"
    assert matmul["Math Fidelity"] == "HiFi4 BF16 x BFP8 => BF16"
    assert float(matmul["FLOPs"]) == pytest.approx(2 * 64 * 96 * 128 / product["ns"] / 1000, rel=0.01)
    assert float(row["Device Time"]) == pytest.approx(norm["ns"] / 1000, rel=0.001)


def test_an_export_never_replaces_its_trace():
    answer(f"run exp {SMALL} --trace t.json")
    before = Path("t.json").read_bytes()
    for flags in ("", "--ops-csv t.json", "--ops-csv a.csv --device-csv a.csv"):
        assert answer(f"export t.json {flags}", status=2)["diagnostics"][0]["code"] == "bad-option"
    assert Path("t.json").read_bytes() == before
