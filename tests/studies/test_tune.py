from pathlib import Path

import numpy as np
import pytest

from tensix_sim import sweep
from tensix_sim.studies.workers import Runner
from tests.cli.command import tensix_sim
from tests.studies.helpers import BOUND, KERNEL, answer, cycles_of

TINY = "-D rows=64 -D cols=64 --set grid.x=2 --set grid.y=1"


def test_the_best_setting_meets_the_bound_and_the_front_reproduces():
    tuning = answer(f"tune rmsnorm {TINY} --max-error 0.003")
    front, best = tuning["front"], tuning["best"]
    assert [each["cycles"] for each in front] == sorted({each["cycles"] for each in front})
    assert [each["error"] for each in front] == sorted({each["error"] for each in front}, reverse=True)
    assert front[0]["error"] > 0.003 and best == next(each for each in front if each["error"] <= 0.003)
    assert best["settings"]["grid"] == "2x1"
    for setting in front:
        run = answer(f"run rmsnorm {' '.join(setting['flags'])}")
        assert (run["cycles"], run["outputs"]["y"]["rel_rms"]) == (setting["cycles"], setting["error"])


def test_it_matches_an_exhaustive_search_and_leaves_given_flags_alone():
    best = answer(f"tune rmsnorm {TINY} --precision bf16 --grid 1x1 --depth 2 --max-error 0.02")["best"]
    vary = {"fidelity": ["LoFi", "HiFi2", "HiFi3", "HiFi4"], "block": [1, 2, 4]}
    rows = sweep("rmsnorm", vary, defines={"rows": 64, "cols": 64}, accuracy=True, workers=0)
    assert best["settings"].keys() == vary.keys()
    assert best["cycles"] == min(row["cycles"] for row in rows if row["rel_rms"] <= 0.02)


@pytest.mark.parametrize("name", BOUND)
def test_larger_blocks_help_only_a_kernel_that_waits_on_latency(name):
    flags = BOUND[name][0].replace("--block 4", "-D block=4")
    # Its reference is a plain copy, so keep the exponentials finite and accept any error.
    np.save("x.npy", np.full((32, 1024), -9, np.float32))
    fixed = "--grid 1x1 --depth 2 --fidelity LoFi -D tiles=32"
    tuning = answer(f"tune {KERNEL} {flags} {fixed} -i x=x.npy --max-error 100")
    assert cycles_of(KERNEL, tuning["best"]["flags"]) == tuning["best"]["cycles"]
    assert (tuning["untuned_cycles"] > 1.5 * tuning["best"]["cycles"]) == (name == "reader")


def test_an_impossible_bound_exits_1_with_the_best_error():
    line = f"tune exp {TINY} --grid 1x1 --block 2 --depth 2 --fidelity LoFi --max-error 1e-9"
    tuning = answer(line, status=1)
    status, out, err = tensix_sim(line)
    assert tuning["best"] is None and status == 1 and "over the bound" in out
    assert f"{tuning['front'][-1]['error']:.3g}" in err


def test_bad_requests_are_refused():
    Path("blind.py").write_text(KERNEL.read_text().replace("def reference", "def other"))
    for line, code in [
        ("tune exp --max-error nan", "bad-option"),
        ("tune exp --max-error -1", "bad-option"),
        ("tune blind.py --max-error 1", "no-reference"),
        ("sweep blind.py --vary depth=1 --accuracy", "no-reference"),
    ]:
        assert answer(line, status=2)["diagnostics"][0]["code"] == code


def test_an_outclassed_arithmetic_is_not_timed_again(monkeypatch):
    tried, outcomes = [], Runner.outcomes
    monkeypatch.setattr(
        Runner, "outcomes", lambda self, trials: tried.extend(trials) or outcomes(self, trials)
    )
    answer(f"tune rmsnorm {TINY} --max-error 0.02")
    timed = {(trial.changes["precision"], trial.changes["fidelity"]) for trial in tried if not trial.values}
    assert ("bf16", "HiFi4") in timed and ("tf32", "LoFi") not in timed
