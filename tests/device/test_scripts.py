"""`tensix-sim ttnn`, on scripts that only move data, which keeps them quick."""

import csv
import os

import pytest

from tensix_sim.device import run_ttnn
from tests.cli.command import tensix_sim

OWN_KERNEL = """
cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
y, arguments = put(values * 0), ttnn.RuntimeArgs()
arguments[0][0] = [x.buffer_address(), y.buffer_address()]
kernel = ttnn.KernelDescriptor(
    kernel_source="reverse.cpp",
    core_ranges=cores,
    compile_time_args=ttnn.TensorAccessorArgs(x).get_compile_time_args(),
    runtime_args=arguments,
    config=ttnn.ReaderConfigDescriptor(),
)
buffer = ttnn.CBDescriptor(2048, cores, [ttnn.CBFormatDescriptor(0, ttnn.bfloat16, 2048)])
ttnn.generic_op([x, y], ttnn.ProgramDescriptor([kernel], [], [buffer]))
assert (get(y) == np.roll(values, 32, (0, 1))).all()
"""
REVERSE_TILES = """\
#include "api/dataflow/dataflow_api.h"
void kernel_main() {
    const auto in = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0), 2048);
    const auto out = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(1), 2048);
    for (uint32_t page = 0; page < 4; page++) {
        cb_reserve_back(0, 1);
        noc_async_read_page(page, in, get_write_ptr(0));
        noc_async_read_barrier();
        cb_push_back(0, 1);
        cb_wait_front(0, 1);
        noc_async_write_page(3 - page, out, get_read_ptr(0));
        noc_async_write_barrier();
        cb_pop_front(0, 1);
    }
}
"""


@pytest.mark.parametrize("chip", ["wormhole", "p100a"])
def test_the_report_has_each_launch_at_its_line(script, capfd, chip):
    path = script("""
        for _ in range(2):  # the second comes from the program cache
            x = ttnn.clone(x)
        assert (get(ttnn.concat([x, x], 0)) == np.tile(values, (2, 1))).all()
        print("given", sys.argv[1:])
    """)
    ran = tensix_sim(f"ttnn {path} --chip {chip} --json -- --size 3")
    report = ran.json
    assert (ran.status, report["status"], report["diagnostics"]) == (0, "ok", [])
    operations = report["operations"]
    assert [(each["name"], each["line"], each["cores"]) for each in operations] == [
        ("ttnn.clone", 10, 4),
        ("ttnn.clone", 10, 4),
        ("ttnn.concat", 11, 8),
    ]
    gap = report["config"]["parameters"]["launch.gap"]
    assert report["cycles"] == sum(each["cycles"] for each in operations) + 2 * gap
    assert "given ['--size', '3']" in capfd.readouterr().err


def test_a_trace_runs_only_when_replayed_and_follows_new_inputs(script):
    result = run_ttnn(
        script("""
            trace = ttnn.begin_trace_capture(device, cq_id=0)
            y = ttnn.clone(x)
            ttnn.end_trace_capture(device, trace, cq_id=0)
            for new in (values + 1, values + 2):
                host = ttnn.Tensor(np.float32(new), ttnn.bfloat16, layout=ttnn.TILE_LAYOUT)
                ttnn.copy_host_to_device_tensor(host, x)
                ttnn.execute_trace(device, trace, cq_id=0, blocking=True)
                assert (get(y) == new).all()
            ttnn.release_trace(device, trace)
            ttnn.execute_trace(device, trace)
        """)
    )
    assert [(each.name, each.line) for each in result.operations] == [("ttnn.clone", 10)] * 2
    assert [(found.code, found.line) for found in result.diagnostics] == [("bad-trace", 18)]


def test_an_authors_kernel_runs_and_its_fault_is_raised_at_both_lines(script, tmp_path):
    path, kernel = script(OWN_KERNEL), tmp_path / "reverse.cpp"
    kernel.write_text(REVERSE_TILES)
    result = run_ttnn(path)
    assert (result.status, result.diagnostics, result.operations[0].kernels) == ("ok", [], [str(kernel)])

    kernel.write_text(REVERSE_TILES.replace("cb_pop_front(0, 1);", ""))
    ran = tensix_sim(f"ttnn {path} --json")
    found = ran.json["diagnostics"][0]
    assert (ran.status, found["code"], found["file"], found["line"]) == (1, "deadlock", str(kernel), 6)
    assert (found["related"][-1]["file"], found["related"][-1]["line"]) == (str(path), 20)

    kernel.write_text(REVERSE_TILES.replace("page++", "pgae++"))
    ran = tensix_sim(f"ttnn {path}")
    assert ran.status == 2
    assert "reverse.cpp:5" in ran.err


def test_what_is_not_modelled_raises_by_name(script):
    result = run_ttnn(
        script("""
            try:
                device.create_sub_device_manager([], 0)
            except RuntimeError as error:
                assert "sub-devices" in str(error)
            ttnn.open_mesh_device(ttnn.MeshShape(1, 2))
        """)
    )
    assert result.status == "bad_input"
    assert [
        (found.severity, found.line, found.message.split("model ")[1]) for found in result.diagnostics
    ] == [
        ("error", 13, "a mesh of 2 chips"),
        ("warning", 10, "sub-devices"),
    ]


def test_a_script_that_fails_keeps_the_report_of_what_ran(script):
    ran = tensix_sim(f"ttnn {script('ttnn.clone(x); 1 / 0')} --json")
    (found,) = ran.json["diagnostics"]
    assert (ran.status, len(ran.json["operations"]), found["line"]) == (2, 1, 9)
    assert "ZeroDivisionError" in found["message"]


def test_a_saved_run_is_studied_with_no_ttnn(script, tmp_path, monkeypatch):
    path = script("ttnn.clone(ttnn.clone(x))")
    first = tensix_sim(f"ttnn {path} --chip n300 --save run.ttnn --json").json
    assert "DRAM twice as fast" in tensix_sim(f"explain {path}").out
    os.remove(path)
    monkeypatch.setenv("TENSIX_SIM_TTNN_PYTHON", "/no/such/python")

    again = tensix_sim("ttnn run.ttnn --json --trace t.json --html v.html --ops-csv ops.csv").json
    assert again["operations"] == first["operations"]
    assert "ttnn.clone" in (tmp_path / "v.html").read_text()
    assert tensix_sim("view t.json -o w.html").status == 0
    with open("ops.csv") as file:
        durations = [int(row["DEVICE KERNEL DURATION [ns]"]) for row in csv.DictReader(file)]
    assert durations == [each["ns"] for each in first["operations"]]

    slower = tensix_sim("ttnn run.ttnn --set dram.latency=1000 --json").json
    assert slower["cycles"] > first["cycles"] + 1000
    swept = tensix_sim("sweep run.ttnn --vary dram.latency=1000 --json").json
    assert swept["rows"][0]["cycles"] == slower["cycles"]
    explained = tensix_sim("explain run.ttnn --json").json
    assert (explained["cycles"], explained["not_possible"]) == (first["cycles"], [])
    assert "other-card" in tensix_sim("ttnn run.ttnn --chip p150").err

    saved = (tmp_path / "run.ttnn").read_bytes()
    for damaged, words in ((saved[:-20], "damaged"), (saved.replace(b"schema 1", b"schema 9"), "schema 9")):
        (tmp_path / "bad.ttnn").write_bytes(damaged)
        ran = tensix_sim("ttnn bad.ttnn")
        assert (ran.status, words in ran.err) == (2, True)
