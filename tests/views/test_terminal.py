"""The text timeline and the stepper."""

import io

import numpy as np
import pytest

from tensix_sim import simulate
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.trace.model import THREADS
from tensix_sim.views.stepper import Stepper
from tensix_sim.views.timeline import text_timeline
from tests.cli.command import tensix_sim
from tests.views import runs


def lanes(text):
    return {line.split()[0]: line.split("|")[1] for line in text.splitlines() if line.count("|") == 2}


@pytest.mark.parametrize("run", [runs.relu, runs.attention, runs.grid, runs.deadlock])
@pytest.mark.parametrize("width", [40, 100])
def test_the_timeline_is_ascii_within_its_width(run, width):
    text = text_timeline(run(), width)
    assert text.isascii() and max(map(len, text.splitlines())) <= width
    assert set(THREADS) <= lanes(text).keys()


def test_at_a_cycle_a_column_the_timeline_counts_what_the_summary_does():
    trace = runs.relu()
    for name, lane in lanes(text_timeline(trace, 2 * trace.summary.cycles)).items():
        thread = trace.summary.threads[name]
        counted = [sum(map(lane.count, letters)) for letters in ("#S=", "ions", " ")]
        assert counted == [thread.busy, thread.stalled, thread.idle]


def test_the_timeline_names_a_hang_and_survives_a_run_without_events():
    assert f"hangs at line {runs.deadlock().diagnostics[0].line}" in text_timeline(runs.deadlock())
    assert "no events" in text_timeline(simulate("exp", timing_only=True).trace)


def test_stepping_back_undoes_stepping_forward():
    stepper = Stepper(runs.relu())
    seen = [stepper.execute("threads")] + [stepper.execute("step") for _ in range(30)]
    assert len(set(seen)) == len(seen)
    assert [stepper.execute("back") for _ in range(30)] == seen[-2::-1]
    assert stepper.execute("back 5") == seen[0]
    assert stepper.execute("step 30") == seen[30]
    assert stepper.execute("step 99999") == stepper.execute("end")


def test_it_runs_to_a_line_to_a_stall_and_to_what_ends_the_stall():
    trace = runs.relu()
    stepper, events = Stepper(trace), trace.events
    for pack in runs.find(trace, "pack", "Pack")[:2]:
        assert "pack_tile" in stepper.execute(f"line {runs.line_of(trace, pack)}")
        assert stepper.time == events.start[pack]
    stall = next(e for e in runs.find(trace, "math", "Fpu", stalled=True) if events.start[e] > stepper.time)
    assert "waits for operands in Src" in stepper.execute("stall math")
    assert stepper.time == events.start[stall]
    assert f"ends at cycle {events.end[stall]:,}, by unpack" in stepper.execute("why math")
    assert stepper.time == events.start[events.cause[stall]]


def test_it_shows_buffers_dst_and_a_tile():
    trace = runs.relu()
    stepper = Stepper(trace)
    stepper.execute(f"goto {trace.events.end[runs.find(trace, 'reader', 'Push')[0]]}")
    assert stepper.execute("buffers").split()[:5] == ["in", "1/2", "full", "[x0]", "."]
    stepper.execute(f"goto {trace.events.end[runs.find(trace, 'math', 'Commit')[0]]}")
    assert "[x0'] [ ] [ ] [ ] [ ] [ ] [ ] [ ]  the packer has it" in stepper.execute("dst")
    printed = np.loadtxt(stepper.execute("tile dst 0 all").splitlines()[1:])
    assert np.array_equal(printed, runs.X[:, :32].clip(0))


def test_it_opens_other_cores_and_ends_at_a_hang():
    assert "core 1,0" in Stepper(runs.grid()).execute("core 1,0")
    stepper = Stepper(runs.deadlock())
    assert stepper.execute("end").count("for ever") == len(runs.deadlock().hung)
    assert stepper.execute("why writer") == "Nothing ever ends this wait."


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("bufers", "did you mean 'buffers'"),
        ("step -1", "whole number"),
        ("goto " + "9" * 5000, "whole number"),
        ("goto", "goto CYCLE"),
        ("line 1", "try line"),
        ("stall maths", "did you mean 'math'"),
        ("tile in 2", "from 0 to 1"),
        ("tile outt", "did you mean 'out'"),
        ("core 3,3", "0,0"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_command_names_its_fix_and_changes_nothing(command, fix):
    stepper = Stepper(runs.relu())
    before = stepper.execute("step 7")
    with pytest.raises(BadInput, match=fix):
        stepper.execute(command)
    assert stepper.execute("threads") == before


def test_a_script_on_standard_input_carries_on_past_a_mistake_to_its_end(monkeypatch):
    script = b"\xef\xbb\xbfhelp\r\n\xff\r\n\r\nend"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(script)))
    status, out, err = tensix_sim("step relu_stream -D tiles=1")
    assert status == 0 and err.count("bad-command") == 1
    assert "goto CYCLE" in out and out.endswith("writer finished\n")


def test_quit_stops_a_script_and_a_hang_exits_1():
    status, out, err = tensix_sim(f"step '{runs.CIRCULAR_WAIT}' -c 'quit; end'")
    assert status == 1 and "deadlock" in err and "(step) end" not in out


def test_markup_stays_text_and_escapes_are_disarmed(tmp_path):
    path = runs.write_marked_up_kernel(tmp_path)
    for command in (f"step '{path}' -c 'line 35; source; buffers; timeline'", f"run '{path}' --timeline"):
        status, out, _ = tensix_sim(f"{command} -D tiles=2")
        assert status == 0 and "[bold]$data" in out and "\x1b" not in out


def test_a_thread_that_is_done_with_one_launch_has_finished():
    trace = runs.attention()
    first = trace.summary.launches[0]
    assert Stepper(trace).execute(f"goto {first.cycles - 1}").count("finished") == len(THREADS)
    assert Stepper(trace).execute(f"goto {trace.summary.launches[1].start}").count("not started") == len(
        THREADS
    )
