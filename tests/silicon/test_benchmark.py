"""The benchmark's command, its fit, and kernels that no quoted row builds."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.silicon.__main__ import main
from benchmarks.silicon.case import Row
from benchmarks.silicon.fit import fit
from benchmarks.silicon.tables import FAMILIES, load_table
from tensix_sim import check

TABLE = Path(__file__).with_name("quoted") / "noc_batches.csv"


def rows_of(capsys, path, jobs=1):
    assert main([str(path), "--json", "--jobs", str(jobs)]) == 0
    return json.loads(capsys.readouterr().out)["rows"]


def test_a_prediction_depends_on_neither_the_measurements_nor_the_other_rows(capsys, tmp_path):
    header, *lines = TABLE.read_text().splitlines()
    blanked = [line.rpartition(",")[0] + "," for line in reversed(lines)]
    other = tmp_path / "more_noc_batches_2.csv"
    other.write_bytes("\r\n".join([header, *blanked]).encode("utf-8-sig"))
    given, blind = rows_of(capsys, TABLE), rows_of(capsys, other, jobs=2)
    assert [row["measured"] for row in given] == [float(line.rpartition(",")[2]) for line in lines]
    assert [row["predicted"] for row in blind] == [row["predicted"] for row in reversed(given)]
    assert {row["measured"] for row in blind} == {None}


def test_the_report_has_the_errors_and_both_plots(capsys, tmp_path):
    assert main([str(TABLE), "--jobs", "1", "--plot", str(tmp_path / "plot.png")]) == 0
    report = capsys.readouterr().out
    assert all(text in report for text in ("noc_batches", "6 / 18", "Held out", "measured"))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("timings.csv", "chip\nwormhole\n", "known family"),
        ("dram_rate.csv", "chip,cores\nwormhole,many\n", "line 2 of dram_rate.csv"),
        ("noc_flows.csv", "chip\ngrayskull\n", "no chip 'grayskull'"),
    ],
)
def test_a_bad_table_is_refused(capsys, tmp_path, name, text, problem):
    (tmp_path / name).write_text(text)
    assert main([str(tmp_path / name)]) == 2
    assert problem in capsys.readouterr().err


def test_the_fit_recovers_a_known_cost():
    cases = [row.case() for row in load_table(TABLE) if row.row["op"] == "read"] * 4
    samples = [
        (case, replace(case, overrides={**case.overrides, "noc.read_call": 40}).predict()) for case in cases
    ]
    assert fit(samples, {"noc.read_call": 30})["noc.read_call"] == pytest.approx(40, abs=2)


def test_a_copy_can_repeat_a_share_that_ends_in_a_short_block():
    (quoted, *_) = load_table(TABLE.with_name("dram_copy.csv"))
    once, thrice = (
        FAMILIES["dram_copy"].case(Row(quoted.row, tiles="200", repeats_in_kernel=repeats)).predict()
        for repeats in "13"
    )
    assert 2 * once < thrice < 3.5 * once


MODEL = "chip=blackhole report=bh20 cores=4 fidelity=HiFi2 in0_format=bf16 in1_format=bf16 out_format=bf16"
IN_DRAM = "in0_mem=dram_interleaved in1_mem=dram_interleaved out_mem=dram_interleaved"
ROWS = f"{MODEL} {IN_DRAM} in0_shape=1x2x64x320 in1_shape=1x1x32x320"
ELTWISE = f"{MODEL} {IN_DRAM} in0_shape=1x1x96x96 shard_shape="
MATMUL = (
    f"{MODEL} {IN_DRAM} in0_shape=1x2x128x256 in1_shape=1x2x256x128 grid=3x2 in0_block_w=2 per_core_m=2 "
    "per_core_n=2 out_block_h=1 out_block_w=2 out_subblock_h=1 out_subblock_w=2"
)


@pytest.mark.parametrize(
    ("family", "columns"),
    [
        ("row_ops", f"{ROWS} in2_shape= op=softmax fp32_dst=1"),
        ("row_ops", f"{ROWS} in2_shape= op=rmsnorm"),
        ("row_ops", f"{ROWS} in2_shape=1x1x32x320 op=layernorm"),
        ("row_ops", f"{ROWS} in2_shape=1x1x32x320 op=rotary_llama"),
        ("model_eltwise", f"{ELTWISE} op=neg+exp+add_unary_sfpu+gtz"),
        ("model_eltwise", f"{ELTWISE} op=mul in0_mem=l1_height_sharded shard_shape=64x96"),
        ("model_matmul", f"{MATMUL} op=matmul_2d packer_l1_acc=1 transpose_mcast=1"),
        ("model_matmul", f"{MATMUL} op=matmul_1d fuse_batch=1 bias=1 fp32_dst=1 in0_mem=l1_height_sharded"),
        ("model_matmul", f"{MATMUL} op=matmul_1d mcast_in0=1 per_core_m=4 in0_mem=l1_width_sharded"),
    ],
)
def test_the_models_kernels_keep_the_protocol(family, columns):
    case = FAMILIES[family].case(Row(column.split("=") for column in columns.split()))
    assert check(case.program, chip=case.chip, overrides=case.overrides, timing_only=True) == []
