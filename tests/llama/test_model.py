import numpy as np
import pytest

from programs.llama.generate import generate, relative_error
from tensix_sim.models import Checkpoint, Device, Settings
from tests.models.tiny import save_model

PROMPT = [5, 299, 17, 0, 123]


def run(folder, prompt=PROMPT, count=1, **settings):
    model = Checkpoint(folder)
    device = Device(Settings(**{"chip": "blackhole", "grid": "2x1", "precision": "tf32"} | settings))
    return generate(model, device, prompt, count), device


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def usual(folder):
    (prediction,), device = run(folder)
    return prediction, device


def test_the_device_follows_the_float32_model(usual):
    prediction, device = usual
    assert prediction.token == prediction.logits.argmax() == prediction.float32_token
    assert 0 < relative_error(prediction.logits, prediction.float32_logits) < 0.01
    assert prediction.layers[0].added == prediction.layers[0].so_far
    assert 0 < prediction.layers[1].added < prediction.layers[1].so_far < 0.01
    assert [device.costs[name].runs for name in ("norm", "attention", "head", "argmax")] == [4, 2, 1, 1]
    assert not device.diagnostics


@pytest.mark.parametrize(
    ("changes", "prompt"),
    [
        ({"tie_word_embeddings": True, "num_key_value_heads": None}, [7]),
        (
            {"num_key_value_heads": 1, "head_dim": 20, "rms_norm_eps": float(np.float32(1e-5))},
            list(range(35)),
        ),
    ],
)
def test_other_layouts(tmp_path, changes, prompt):
    (prediction,), _ = run(save_model(tmp_path, num_hidden_layers=1, **changes), prompt)
    assert relative_error(prediction.logits, prediction.float32_logits) < 0.01


def test_shards_and_the_grid_change_no_bit(tmp_path, usual):
    (prediction,), _ = run(save_model(tmp_path, shards=3), grid="1x1")
    np.testing.assert_array_equal(prediction.logits, usual[0].logits)


@pytest.mark.parametrize("cheaper", [{"weights": "bfp4"}, {"fidelity": "LoFi"}, {"precision": "bf16"}])
def test_cheaper_settings_trade_accuracy_for_time(folder, usual, cheaper):
    (prediction,), device = run(folder, **cheaper)
    assert prediction.layers[-1].so_far > 2 * usual[0].layers[-1].so_far
    assert device.costs["up"].cycles < usual[1].costs["up"].cycles


def test_each_token_joins_the_context_until_the_end_of_text(tmp_path, folder, usual):
    (second,), _ = run(folder, [*PROMPT, usual[0].token])
    predictions, _ = run(save_model(tmp_path, eos_token_id=[second.token]), count=5)
    assert [each.token for each in predictions] == [usual[0].token, second.token]
    assert relative_error(predictions[1].logits, second.logits) < 0.005  # the cache against a whole prefill


def test_warnings_are_counted_over_all_layers(tmp_path):
    def with_outliers(weights):
        for key in weights:
            if "down_proj" in key:
                weights[key][::16] = 1000

    _, device = run(save_model(tmp_path, edit=with_outliers), weights="bfp8")
    (flushed,) = (found for found in device.diagnostics if found.code == "bfp-flush")
    assert flushed.count > 48 * 72  # more than one layer has
