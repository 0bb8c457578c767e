"""The studies and views of a program whose kernels are C++ files."""

from pathlib import Path

import pytest

from tensix_sim.studies.cluster import _laid_out
from tensix_sim.studies.journal import study_digest
from tensix_sim.studies.sources import kernel_sources
from tensix_sim.studies.subject import Subject
from tests.cli.command import tensix_sim
from tests.studies.helpers import answer
from tests.views.runs import write_cxx_program


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Left as it is, so that it is built once."""
    return write_cxx_program(tmp_path_factory.mktemp("project"))


@pytest.mark.parametrize("edited", ["kernels/relu.cpp", "kernels/detail/zone.h"])
def test_a_journal_is_of_another_study_once_the_cxx_has_changed(tmp_path, edited):
    subject = Subject.of(write_cxx_program(tmp_path), {}, {})
    before = study_digest(subject, False)
    assert study_digest(subject, False) == before
    with (tmp_path / edited).open("a") as file:
        file.write("// edited\n")
    assert study_digest(subject, False) != before


def test_a_clusters_worker_is_sent_the_cxx(program):
    def files(kernel):
        root = kernel.parents[1] / "kernels"
        return {file.relative_to(root): file.read_bytes() for file in root.rglob("*.*")}

    with _laid_out(kernel_sources(program)) as sent:
        assert sent != program and len(files(sent)) == 4 and files(sent) == files(program)


def test_every_line_is_named_with_its_file(program):
    assert "most at write_tiles.cpp:12." in " ".join(tensix_sim(f"run {program} --trace a.json").out.split())
    answer(f"run {program} --depth 1 --trace b.json")
    assert "relu.cpp:16 " in tensix_sim("diff a.json b.json").out
    _, out, err = tensix_sim(f"step {program} -c 'line relu.cpp:20; line relu.cpp:1; line rleu.cpp:20'")
    assert "  math   relu.cpp:20        relu_tile(dst[0]) on x0'" in out
    assert "try line relu.cpp:11" in err and "did you mean 'relu.cpp'" in err


def test_a_zone_reaches_the_device_log_with_its_line(program):
    answer(f"run {program} --trace a.json --device-csv log.csv")
    starts = [row for row in Path("log.csv").read_text().splitlines() if ",work,ZONE_START,18," in row]
    assert len(starts) == 3 * 4 and all("relu.cpp" in row for row in starts)
