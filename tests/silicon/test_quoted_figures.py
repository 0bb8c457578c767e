"""Predictions against figures from real cards. `quoted/README.md` has the credits."""

from functools import cache
from pathlib import Path

import pytest

from benchmarks.silicon.scores import errors, score
from benchmarks.silicon.tables import FAMILIES, load_table

QUOTED = sorted(Path(__file__).with_name("quoted").glob("*.csv"))
TOLERANCE_WITHOUT_A_TARGET = 15  # percent


@cache
def scores_of(path):
    return [score(row) for row in load_table(path)]


@pytest.mark.parametrize("path", QUOTED, ids=lambda path: path.stem)
def test_every_row_is_within_the_target_for_its_tables_90th_percentile(path):
    target = FAMILIES[path.stem].target
    tolerance = (target[1] if target else TOLERANCE_WITHOUT_A_TARGET) / 100
    for one in scores_of(path):
        assert one.predicted == pytest.approx(one.measurement.measured, rel=tolerance), one.measurement.where


def test_the_median_error_is_under_4_percent_and_a_tenth_of_a_rooflines():
    scores = [one for path in QUOTED for one in scores_of(path)]
    assert errors(scores)[0] < min(4, errors(scores, "roofline")[0] / 10)


@pytest.mark.parametrize("name", ["compute_chains", "matmul_single_core", "noc_flows", "noc_batches"])
def test_the_quick_tables_meet_their_targets_on_held_out_rows(shared, name):
    rows = [row for row in load_table(shared / "silicon" / f"{name}.csv") if row.held_out]
    median, p90 = errors(map(score, rows))
    assert median <= FAMILIES[name].target[0]
    assert p90 <= FAMILIES[name].target[1]
