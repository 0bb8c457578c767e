"""The two pages on kernels name every call, every code and every example."""

import re
from pathlib import Path

from tensix_sim import metal as tt
from tensix_sim import simulate
from tensix_sim.checks.findings import FIXES
from tensix_sim.machine.values.hazards import HAZARDS
from tensix_sim.run.bundled import bundled_programs
from tests.checks.mutation import KERNELS, mutants
from tests.metal.kit import marks, saved

DOCS = Path(__file__).resolve().parents[2] / "docs"
KERNELS_PAGE, FAULTS_PAGE = (
    (DOCS / f"{name}.md").read_text(encoding="utf-8") for name in ("kernels", "faults")
)
CALL_PAGES = KERNELS_PAGE + (DOCS / "functions.md").read_text(encoding="utf-8")


def spelt_out(word):
    """`a_{b,c}` as `a_b` and `a_c`."""
    if not (choice := re.search(r"\{(.*?)\}", word)):
        return [word]
    return [name for each in choice[1].split(",") for name in spelt_out(word.replace(choice[0], each, 1))]


def test_every_call_is_documented():
    named = {name for word in re.findall(r"(?:\w|\{[\w,]+\})+", CALL_PAGES) for name in spelt_out(word)}
    assert [name for name in tt.__all__ if not {name, name.removesuffix("_init")} & named] == []


def test_the_example_is_right(tmp_path):
    result = simulate(saved(tmp_path, re.search(r"```python\n(.*?)```", KERNELS_PAGE, re.S)[1]))
    assert result.diagnostics == []
    assert result.accuracy["y"].rel_rms < 0.005


def test_catalogue_has_every_code_with_its_examples():
    rows = re.findall(r"^\| `([\w-]+)` \| (?:error|warning) \| .+ \| (.+) \| .+ \|$", FAULTS_PAGE, re.M)
    assert sorted(code for code, _ in rows) == sorted({*FIXES, *HAZARDS, "wrong-kernel"})
    listed = {(code, f"faults/{name}") for code, names in rows for name in re.findall(r"`(\w+)`", names)}
    examples = {name: path for name, path in bundled_programs().items() if name.startswith("faults/")}
    assert listed == {(marks(path.read_text())[0][0], name) for name, path in examples.items()}


def test_mutation_table_counts_todays_mutants():
    for kernel in KERNELS:
        assert f"| {kernel} | {len(mutants(kernel))} |" in FAULTS_PAGE
