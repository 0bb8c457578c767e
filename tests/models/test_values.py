import ml_dtypes
import numpy as np
import pytest

from tensix_sim import BadInput
from tensix_sim.models import Checkpoint, Device, Reference, Sequence, Settings, time_model
from tests.models.tiny import save_model

PROMPT = [5, 299, 17, 0, 123]


def scaled(kind, **more):
    return {
        "rope_scaling": {"rope_type": kind, "factor": 4.0, "original_max_position_embeddings": 10, **more}
    }


def answer(sequence, tokens):
    """The last position's logits, or an encoder's hidden state."""
    x = sequence.feed(tokens)
    return sequence.logits(x) if len(sequence) else x[-1]


def exact(folder, tokens=PROMPT):
    return answer(Sequence(Checkpoint(folder), Reference()), tokens)


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


# From transformers 5.27, in float32, on these folders and this prompt.
@pytest.mark.parametrize(
    ("kind", "changes", "expected"),
    [
        ("llama", {}, [0.55125, 0.75518, -0.72807]),
        ("mistral", {}, [0.55125, 0.75518, -0.72807]),
        ("qwen2", {}, [0.18284, -0.19324, 0.3353]),
        ("qwen3", {}, [-0.25791, -0.067, 0.35335]),
        ("gpt2", {}, [-1.74927, 1.46779, 1.35471]),
        ("bert", {}, [-1.83942, -0.74257, -0.17964]),
        (
            "llama",
            {"attention_bias": True, "mlp_bias": True, "hidden_act": "gelu"},
            [-0.47814, 1.96686, 3.33499],
        ),
        ("llama", {"tie_word_embeddings": True, "num_key_value_heads": None}, [-1.50641, -1.3543, -0.37081]),
        ("llama", scaled("linear"), [-0.51721, 0.56008, -1.18346]),
        ("llama", scaled("dynamic"), [0.55125, 0.75518, -0.72807]),
        ("llama", scaled("llama3", low_freq_factor=0.2, high_freq_factor=1.0), [0.5246, 0.91305, -0.64168]),
        ("llama", scaled("yarn"), [0.5271, 1.02711, -0.65141]),
    ],
)
def test_the_programs_give_the_values_of_transformers(tmp_path, kind, changes, expected):
    np.testing.assert_allclose(exact(save_model(tmp_path, kind, **changes))[:3], expected, atol=2e-5)


@pytest.mark.parametrize("cuts", [[3, 4, 5], [31, 32, 33, 34], [32, 39], [20, 40]])
def test_the_cache_gives_what_the_whole_context_does(tmp_path, cuts):
    folder, tokens = save_model(tmp_path), list(range(cuts[-1]))
    sequence = Sequence(Checkpoint(folder), Reference())
    for cut in cuts:
        logits = answer(sequence, tokens[len(sequence) : cut])
    np.testing.assert_allclose(logits, exact(folder, tokens), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "layers", "chip"),
    [
        ("qwen3", "num_hidden_layers", "wormhole"),
        ("gpt2", "n_layer", "blackhole"),
        ("bert", "num_hidden_layers", "wormhole"),
    ],
)
def test_the_device_runs_the_programs_that_are_timed(tmp_path, kind, layers, chip):
    folder, options = (
        save_model(tmp_path, kind, **{layers: 1}),
        {"chip": chip, "grid": "2x1", "precision": "tf32"},
    )
    device = Device(Settings(**options))
    assert 0 < error(answer(Sequence(Checkpoint(folder), device), PROMPT), exact(folder)) < 0.01
    assert not device.diagnostics
    timed = {each.name: each for each in time_model(folder, prefill=len(PROMPT), **options).operations}
    assert {name: cost.runs for name, cost in device.costs.items()} == {
        name: each.runs for name, each in timed.items() if name != "argmax"
    }
    gap = device.settings.chip["launch.gap"]
    assert device.costs["attention"].cycles + gap == timed["attention"].cycles


@pytest.mark.parametrize("scale_shape", [(), (72, 1), (2, 3)])
def test_fp8_weights_are_multiplied_by_their_scales(tmp_path, scale_shape):
    key = "model.layers.0.mlp.up_proj.weight"
    scales = np.random.default_rng(0).uniform(0.5, 2, scale_shape).astype(np.float32)

    def narrowed(weights):
        weights[key], weights[f"{key}_scale"] = weights[key].astype(ml_dtypes.float8_e4m3fn), scales

    def widened(weights):
        blocks = np.atleast_2d(scales)
        spread = np.kron(blocks, np.ones((72 // blocks.shape[0], 48 // blocks.shape[1]), np.float32))
        weights[key] = weights[key].astype(ml_dtypes.float8_e4m3fn).astype(np.float32) * spread

    in_fp8 = exact(save_model(tmp_path / "fp8", shards=3, edit=narrowed))
    np.testing.assert_array_equal(in_fp8, exact(save_model(tmp_path / "wide", edit=widened)))


def test_berts_segments_change_its_states(tmp_path):
    sequence = Sequence(Checkpoint(save_model(tmp_path, "bert")), Reference())
    np.testing.assert_array_equal(sequence.feed(PROMPT, [0] * 5), sequence.feed(PROMPT))
    assert error(sequence.feed(PROMPT, [0, 0, 1, 1, 1]), sequence.feed(PROMPT)) > 0.1
    with pytest.raises(BadInput, match="no type 2"):
        sequence.feed(PROMPT, [2] * 5)
    with pytest.raises(BadInput, match="is an encoder"):
        sequence.logits(sequence.feed(PROMPT))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"quantization_config": {"quant_method": "gptq"}}, "quantised by 'gptq' can be timed"),
        (scaled("longrope"), "'longrope'"),
        ({"model_type": "mistral", "sliding_window": 4}, "the limit is 4"),
    ],
)
def test_values_that_would_be_wrong_are_refused(tmp_path, changes, words):
    with pytest.raises(BadInput, match=words):
        exact(save_model(tmp_path, **changes))
