from pathlib import Path

import pytest

from tests.cli.command import tensix_sim
from tests.studies.helpers import BOUND, KERNEL, answer


@pytest.mark.parametrize("name", BOUND)
def test_it_blames_the_line_that_was_made_slow(name):
    flags, thread, _, call = BOUND[name]
    a, b = answer(f"run {KERNEL} --trace a.json"), answer(f"run {KERNEL} {flags} --trace b.json")
    found = answer("diff a.json b.json")
    assert found["cycles"] == {"a": a["cycles"], "b": b["cycles"], "delta": b["cycles"] - a["cycles"]}
    assert found["bottleneck"][1] == thread and any(key.startswith("defines.") for key in found["settings"])
    assert call in next(line for line in found["lines"] if line["thread"] == thread)["text"]
    for each, change in found["threads"].items():
        assert sum(part["delta"] for part in change.values()) == found["cycles"]["delta"]
        stalls = sum(stall["cycles"]["delta"] for stall in found["stalls"] if stall["thread"] == each)
        busy = sum(line["busy"]["delta"] for line in found["lines"] if line["thread"] == each)
        assert (stalls, busy) == (change["stalled"]["delta"], change["busy"]["delta"])


def test_lines_are_matched_across_an_edit():
    Path("moved.py").write_text("# [bold]two\n# lines\n" + KERNEL.read_text())
    answer(f"run {KERNEL} --trace a.json")
    answer("run moved.py --trace b.json")
    answer("run moved.py --set speed.pack=2 --trace c.json")
    same = answer("diff a.json b.json")
    assert (same["lines"], same["stalls"], list(same["settings"])) == ([], [], ["program"])
    assert all(line["line_b"] == line["line_a"] + 2 for line in answer("diff a.json c.json")["lines"])
    status, out, _ = tensix_sim("diff a.json c.json")
    assert status == 0 and "speed.pack: 1 -> 2" in out and "tt.pack_tile" in out


def test_what_is_not_a_trace_is_refused():
    Path("a.json").write_text("{}")
    assert answer("diff a.json a.json", status=2)["diagnostics"][0]["code"] == "bad-trace"
