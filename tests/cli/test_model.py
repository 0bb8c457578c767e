import json
import shlex
from pathlib import Path

import pytest

from tensix_sim.chip import load_chip
from tests.cli.command import tensix_sim
from tests.models.tiny import CONFIGS


@pytest.fixture(autouse=True)
def config(in_a_scratch_folder):
    Path("tiny").mkdir()
    Path("tiny/config.json").write_text(json.dumps(CONFIGS["gpt2"]))


FLAGS = (
    "--grid 1x1 --context 9 --weights bfp8 --weights up=bfp4 --fidelity HiFi2 --fidelity up=LoFi --kv bfp8"
)


def test_json_has_the_rate_the_time_and_the_operations():
    report = tensix_sim(f"model tiny/config.json {FLAGS} --batch 2 --json").json
    assert report["tokens_per_second_per_user"] == 1e9 / report["ns"] == report["tokens_per_second"] / 2
    assert report["ns"] == pytest.approx(sum(each["ns"] for each in report["operations"]))
    assert [report["config"]["weights"][role] for role in ("up", "down")] == ["bfp4", "bfp8"]
    assert [report["config"]["fidelity"][role] for role in ("up", "down")] == ["LoFi", "HiFi2"]


def test_each_saved_program_starts_with_the_command_that_repeats_it():
    shown = tensix_sim(f"model tiny {FLAGS} --programs saved").out
    assert all(words in shown for words in ("Decode after 9 tokens", "It fits in DRAM", "the host's work"))
    up = next(
        each for each in tensix_sim(f"model tiny {FLAGS} --json").json["operations"] if each["name"] == "up"
    )
    (file,) = Path("saved").glob("*_up.tasm")
    command = file.read_text().splitlines()[0].removeprefix("; tensix-sim ").replace(file.name, str(file))
    assert (
        tensix_sim(f"{command} --json").json["cycles"] + load_chip("wormhole")["launch.gap"]
        == up["cycles"] / up["runs"]
    )
    again = tensix_sim("model tiny --grid 1x1 --programs saved")
    assert (again.status, "holds another program" in again.err) == (2, True)


def test_a_sweep_varies_the_model_and_the_chip_and_keeps_a_journal():
    line = f"sweep tiny {FLAGS} --vary weights.head=bfp8,fp32 --workers 0 --journal kept.jsonl --json"
    narrow, wide = tensix_sim(line).json["rows"]
    assert narrow["ns"] == tensix_sim(f"model tiny {FLAGS} --json").json["ns"] < wide["ns"]
    assert narrow["tokens_per_second_per_user"] == 1e9 / narrow["ns"]
    assert tensix_sim(line).json["resumed"] == 2


def test_explain_gives_flags_that_repeat_each_what_if():
    found = tensix_sim(f"explain tiny {FLAGS} --json").json
    assert {"DRAM twice as fast", "the whole chip (8x8)"} <= {row["label"] for row in found["what_if"]}
    best = found["what_if"][0]
    assert tensix_sim(f"model tiny {shlex.join(best['flags'])} --json").json["ns"] == best["ns"] < found["ns"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("model nowhere.json", "nowhere.json"),
        ("model tiny -i x=x.npy", "without weights"),
        ("sweep tiny --vary weight=bfp8", "did you mean 'weights'"),
        ("sweep tiny --vary batch=1 --accuracy", "without weights"),
        ("explain rmsnorm --batch 2", "'rmsnorm' is not one"),
        ("run rmsnorm --fidelity up=LoFi", "fidelity"),
        ("run tiny/config.json", "tensix-sim model"),
    ],
)
def test_mistakes_are_named(line, words):
    outcome = tensix_sim(line)
    assert outcome.status == 2
    assert words in " ".join(outcome.err.split())
