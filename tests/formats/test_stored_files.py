"""Files as earlier releases stored them. They are never refreshed: a new version gets a new file."""

import json
from pathlib import Path

import msgspec

from tensix_sim import isa, simulate
from tensix_sim.trace.files import load_trace

HERE = Path(__file__).parent


def holds_all_of(loaded, stored):
    if isinstance(stored, dict):
        return all(holds_all_of(loaded[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds_all_of, loaded, stored))
    return loaded == stored


def test_a_trace_of_schema_1_opens_whole():
    stored = json.loads((HERE / "trace_1.json").read_text())["tensix_sim"]
    assert holds_all_of(msgspec.to_builtins(load_trace(HERE / "trace_1.json")), stored)


def test_a_program_of_schema_1_opens_whole_and_runs():
    program = isa.load_program(HERE / "program_1.json")
    assert holds_all_of(json.loads(isa.to_json(program)), json.loads((HERE / "program_1.json").read_text()))
    assert simulate(program).accuracy["y"].rel_rms < 0.02
