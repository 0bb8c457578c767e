import pytest

from tests.reference_runs import RUNS, TRACES


@pytest.mark.parametrize("file", RUNS)
def test_a_run_gives_what_is_kept(file):
    make, name = RUNS[file]
    assert make(name) == (TRACES / file).read_text(encoding="utf-8"), "if this is meant, run `make traces`"
