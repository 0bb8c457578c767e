"""`tensix-sim view` and the notebook's summary, as far as they can be tested with no browser."""

import html
import json

import numpy as np
import pytest

from tensix_sim import simulate, sweep
from tensix_sim.trace.files import save_trace
from tensix_sim.views.html import render_html
from tests.cli.command import tensix_sim
from tests.views import runs


@pytest.fixture
def saved(tmp_path):
    save_trace(runs.relu(), tmp_path / "run.json")
    return tmp_path / "run.json"


def test_view_writes_the_same_page_beside_the_trace_or_where_it_is_told(saved):
    beside, elsewhere = saved.with_name("run.html"), saved.with_name("other.html")
    assert tensix_sim(f"view {saved}") == (0, f"{beside}\n", "")
    assert tensix_sim(f"view {saved} -o {elsewhere}").status == 0
    assert beside.read_text("utf-8") == elsewhere.read_text("utf-8") == render_html(runs.relu())


def test_view_never_overwrites_the_trace(saved):
    before = saved.read_bytes()
    assert tensix_sim(f"view {saved} --html {saved}").status == 2
    assert saved.read_bytes() == before


DAMAGE = {
    "start": lambda trace: trace["summary"]["launches"][0].update(start=10**400),
    "slots": lambda trace: trace["summary"]["launches"][0].update(dst_slots=10**9),
    "tile": lambda trace: trace["tiles"].append("AAAA"),
    "buffer": lambda trace: trace["summary"]["launches"][0]["buffers"].pop(),
    "tensor": lambda trace: trace["summary"]["launches"][0]["tensors"].pop(),
    "pages": lambda trace: trace["summary"]["launches"][0]["buffers"][0].update(pages=0),
    "cycles": lambda trace: trace["summary"].update(cycles=0),
    "bottleneck": lambda trace: trace["summary"].update(bottleneck="nobody"),
    "clock": lambda trace: trace["config"]["parameters"].pop("clock.mhz"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_trace_is_refused_and_nothing_is_written(saved, damage):
    stored = json.loads(saved.read_text("utf-8"))
    DAMAGE[damage](stored["tensix_sim"])
    saved.write_text(json.dumps(stored))
    for line in (f"view {saved}", f"diff {saved} {saved}", f"export {saved} --ops-csv {saved}.csv"):
        status, _, err = tensix_sim(line)
        assert status == 2 and "bad-trace" in err
    assert list(saved.parent.iterdir()) == [saved]


def test_the_page_names_no_folder_of_the_machine():
    assert str(runs.CIRCULAR_WAIT.parent) not in render_html(runs.deadlock())


def test_a_result_without_events_shows_its_summary_as_text(tmp_path):
    result = simulate(runs.write_marked_up_kernel(tmp_path), defines={"tiles": 2})
    shown = result._repr_html_()
    assert f"{result.cycles:,} cycles" in shown and html.escape(runs.MARKUP) in shown
    assert "<img" not in shown and "<iframe" not in shown


def test_a_reference_run_shows_that_it_has_no_timing():
    assert "no timing" in simulate("exp", reference=True)._repr_html_()


def test_a_notebook_shows_every_measure_and_outputs_that_are_not_finite():
    shown = simulate("exp", {"x": np.zeros((2, 2))}, expect={"y": np.full((2, 2), np.nan)})._repr_html_()
    assert "rel. RMS" in shown and "4 inf/NaN differ" in shown


def test_a_trace_does_not_flood_a_notebook():
    assert len(repr(runs.relu()) + repr(runs.relu().events)) < 100


def test_a_sweep_shows_itself_as_a_table():
    swept = sweep("exp", {"fidelity": ["LoFi", runs.MARKUP]}, defines={"rows": 32, "cols": 32}, workers=0)
    shown = swept._repr_html_()
    assert f"<td>{swept[0]['cycles']:,}</td>" in shown and "1 failed" in shown
    assert html.escape(runs.MARKUP) in shown and "<img" not in shown
