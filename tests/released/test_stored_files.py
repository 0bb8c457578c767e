"""Files as earlier releases stored them. They are never refreshed: a new release adds a folder of its own."""

import csv
import json
import shutil
from pathlib import Path

import msgspec
import pytest

from tensix_sim import isa, simulate
from tensix_sim.chip import load_chip
from tensix_sim.studies.journal import read_journal
from tensix_sim.trace.files import load_trace
from tests.cli.command import tensix_sim

STORED = Path(__file__).with_name("files_0.1.0")
TRACES = sorted(path.name for path in STORED.glob("trace_*.json"))
SWEEP = "sweep rmsnorm.tasm -D rows=32 -D cols=32 --vary block=1,0 --vary fidelity=LoFi,HiFi4 --accuracy"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def stored(name):
    return json.loads(Path(name).read_text())


def lost(now, before, same=lambda now, before: now == before, at=""):
    """The places in `before` that `now` lacks, or has otherwise."""
    if isinstance(before, dict) and isinstance(now, dict):
        return [
            place
            for key, value in before.items()
            for place in (lost(now[key], value, same, f"{at}.{key}") if key in now else [f"{at}.{key}"])
        ]
    if isinstance(before, list) and isinstance(now, list | tuple) and len(now) >= len(before):
        return [place for k, value in enumerate(before) for place in lost(now[k], value, same, f"{at}[{k}]")]
    return [] if same(now, before) else [at]


def same_kind(now, before):
    """Figures may be corrected, but a reader must find a number where it found one."""
    return type(now) is type(before) or {type(now), type(before)} == {int, float}


def test_a_lost_or_changed_field_is_noticed():
    assert lost({"a": [1, {"b": 2}], "new": 0}, {"a": [1, {"b": 3}], "c": 4}) == [".a[1].b", ".c"]


@pytest.mark.parametrize("name", TRACES)
def test_a_trace_opens_whole_in_every_command(name):
    assert lost(json.loads(msgspec.json.encode(load_trace(name))), stored(name)["tensix_sim"]) == []
    for command in ("view {0}", "diff {0} {0}", "export {0} --device-csv d.csv --ops-csv o.csv"):
        assert tensix_sim(command.format(name)).status == 0


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("program_*.json")))
def test_a_program_opens_whole(name):
    assert lost(json.loads(isa.to_json(isa.load_program(name))), stored(name)) == []


def test_a_stored_program_runs():
    assert simulate("program_1.json").accuracy["y"].rel_rms < 0.02


def test_a_chip_file_keeps_its_values_and_its_floor_plan():
    chip, values = load_chip("chip.toml"), stored("chip_values.json")
    decided = [
        key for key in values if key.startswith("grid.") or key.endswith(("_nodes", "width", "height"))
    ]
    decided += ["noc.bytes_per_cycle", "dram.bank_bytes_per_cycle", "sfpu.exp", "sfpu_approx.exp"]
    assert {key: chip[key] for key in decided} == {key: values[key] for key in decided}
    assert (chip.name, chip.grid, chip.dram_speed) == ("wide", (10, 8), 1)
    assert chip.parameters["dram.bank_bytes_per_cycle"].grade == "derived"


def test_the_json_report_keeps_every_field():
    report = tensix_sim("run rmsnorm.tasm -D rows=32 -D cols=32 --json").json
    before = stored("report.json")
    for thread in before["threads"].values():
        thread["stalls"] = {}  # keyed by whichever reasons there were
    assert lost(report, before, same_kind) == [] and report["schema"] == before["schema"]


def test_a_sweep_keeps_its_fields_and_columns():
    report = tensix_sim(f"{SWEEP} --workers 0 --csv now.csv --journal now.jsonl --json").json
    assert lost(report, stored("sweep.json"), same_kind) == []
    now, before = (next(csv.reader(Path(name).read_text().splitlines())) for name in ("now.csv", "sweep.csv"))
    assert now[: len(before) - 1] == before[:-1] and now[-1] == before[-1] == "schema"


def test_a_journal_opens_whole_but_its_times_are_not_passed_off_as_todays():
    text = Path("journal.jsonl").read_text()
    entries = [json.loads(line) for line in text.splitlines()[1:]]
    assert len(entries) == 4
    assert lost(msgspec.to_builtins(read_journal(Path("journal.jsonl"))), entries) == []
    refused = tensix_sim(f"{SWEEP} --workers 0 --journal journal.jsonl")
    assert refused.status == 2 and "release" in refused.err
    assert Path("journal.jsonl").read_text() == text
