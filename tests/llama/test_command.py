import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.llama_check import verdict
from programs.llama.cli import DEFAULT_MODEL, main
from tensix_sim.models.hub import find_folder
from tests.models.tiny import CONFIG, save_model

ROOT = Path(__file__).parents[2]
NORM = "model.norm.weight"


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)


@pytest.fixture
def folder(tmp_path):
    return save_model(tmp_path / "tiny", num_hidden_layers=1)


def answer(capsys, folder, *arguments):
    status = main(["--model", str(folder), "--grid", "1x1", "--json", *arguments])
    return status, json.loads(capsys.readouterr().out)


def refusal(capsys, folder, *arguments):
    status, report = answer(capsys, folder, *(arguments or ("--ids", "1")))
    assert (status, report["status"]) == (2, "bad_input")
    return "{file}: {message}".format(**report["diagnostics"][0])


def test_json_has_the_tokens_the_costs_and_the_errors(folder, capsys):
    status, report = answer(capsys, folder, "--ids", "1, 2,3", "--tokens", "2", "--weights", "bfloat8_b")
    assert (status, report["prompt_ids"], report["settings"]["weights"]) == (0, [1, 2, 3], "bfp8")
    assert [len(token["layers"]) for token in report["tokens"]] == [1, 1]
    assert report["operations"]["argmax"]["runs"] == 2
    assert report["cycles"] == sum(cost["cycles"] for cost in report["operations"].values()) > 0


def test_a_prompt_goes_through_the_tokenizer_and_its_text_stays_text(folder, capsys):
    pytest.importorskip("tokenizers")
    vocabulary = {f"[red]\x1b{number}": number for number in range(CONFIG["vocab_size"])}
    saved = {
        "version": "1.0",
        "added_tokens": [],
        "truncation": {"max_length": 1, "stride": 0, "strategy": "LongestFirst"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[red]\x1b0"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(saved))
    assert main(["[red]\x1b4 [red]\x1b9", "--model", str(folder), "--grid", "1x1"]) == 0
    out = capsys.readouterr().out
    assert "2 tokens of prompt" in out
    assert "Continuation: '[red]\\x1b" in out
    assert "Not timed, on the host" in out


@pytest.mark.parametrize("start", [["-m", "programs.llama"], ["programs/llama"]])
def test_it_starts_as_a_module_or_as_a_folder(start):
    command = [sys.executable, *start, "--ids", "1", "--model", "./nowhere"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert "there is no folder './nowhere'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([""], "the prompt is empty"),
        (["\udcff"], "not valid UTF-8"),
        (["--ids", ""], "the prompt is empty"),
        (["--ids", "one"], "whole numbers"),
        (["--ids", "300"], "no token 300"),
        (["--ids", "1," * 41], "the limit is 40"),
        (["--ids", "1", "--tokens", "41"], "the limit is 40"),
        (["--ids", "1", "--tokens", "0"], "--tokens cannot be 0"),
        (["--ids", "1", "--weights", "int4"], "int4"),
        (["--ids", "1", "--grid", "99x99"], "99"),
        (["--ids", "1", "text"], "not allowed with"),
    ],
)
def test_bad_arguments(folder, capsys, arguments, words):
    assert words in refusal(capsys, folder, *arguments)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rope_parameters": {"rope_type": "longrope"}}, "rope scaling"),
        ({"attention_bias": True}, "lack 'layers.0.self_attn.q_proj.bias'"),
        ({"hidden_act": "mish"}, "'mish'"),
        ({"model_type": "gemma"}, "'gemma'"),
        ({"num_key_value_heads": 3}, "4 heads in 3 groups"),
        ({"num_attention_heads": 0}, "num_attention_heads"),
        ({"intermediate_size": 64}, "config.json implies [64, 48]"),
        ({"num_hidden_layers": 1000}, "lack 'layers.1."),
    ],
)
def test_bad_configs(folder, capsys, changes, words):
    (folder / "config.json").write_text(json.dumps(CONFIG | {"num_hidden_layers": 1} | changes))
    assert words in refusal(capsys, folder)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda weights: weights.pop("lm_head.weight"), "lack 'lm_head.weight'"),
        (lambda weights: weights.update({"lm_head.bias": weights[NORM]}), "biases"),
        (lambda weights: weights.update({NORM: weights[NORM].astype(np.int8)}), "type I8"),
    ],
)
def test_bad_weights(tmp_path, capsys, edit, words):
    assert words in refusal(capsys, save_model(tmp_path, edit=edit))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors.index.json", "model-1.safetensors"])
def test_a_damaged_file_is_named(tmp_path, capsys, name):
    file = save_model(tmp_path, shards=2) / name
    file.write_bytes(file.read_bytes()[:-9])
    assert f"{name}: cannot read it" in refusal(capsys, tmp_path)


def test_a_missing_file_or_extra_is_named(folder, capsys, monkeypatch):
    assert "'huggingface_hub' is not installed" in refusal(capsys, DEFAULT_MODEL)
    monkeypatch.setitem(sys.modules, "tokenizers", SimpleNamespace())
    assert "tokenizer.json: there is no such file" in refusal(capsys, folder, "text")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "'tokenizers' is not installed" in refusal(capsys, folder, "text")
    (folder / "model.safetensors").unlink()
    assert "model.safetensors: there is no such file" in refusal(capsys, folder)


def test_only_a_name_that_is_no_path_goes_to_the_hub(folder, capsys, monkeypatch):
    def download(name, allow_patterns):
        if name != DEFAULT_MODEL:
            raise OSError("404")
        return str(folder)

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(snapshot_download=download))
    monkeypatch.chdir(folder.parent)
    assert find_folder(DEFAULT_MODEL) == folder
    assert "cannot be fetched from the hub: 404" in refusal(capsys, "nobody/nothing")
    assert "there is no folder" in refusal(capsys, "tiny/nothing")


def test_the_check_tells_a_near_tie_from_a_wrong_token():
    logits = np.array([5.0, 4.95, 3.0], np.float32)
    assert [verdict(token, logits).split(",")[0] for token in range(3)] == ["agrees", "near tie", "DIFFERS"]
