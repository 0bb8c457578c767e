import codecs
import json

import pytest

from tensix_sim import BadInput
from tensix_sim.models import Settings, read_config, time_model
from tensix_sim.models.passes import Pass
from tests.models.tiny import CONFIGS

SMALL = CONFIGS["llama"] | {"hidden_size": 256, "intermediate_size": 512, "max_position_embeddings": 4096}


def timed(config=SMALL, **options):
    return time_model(config, **{"grid": "2x1"} | options)


def by_name(report):
    return {each.name: each for each in report.operations}


@pytest.fixture(scope="module")
def usual():
    return timed()


def test_the_published_llama_is_within_a_fifth_of_the_cards_rate():
    cheap = {"weights": ["bfp8", "gate=bfp4", "up=bfp4"], "fidelity": ["HiFi2", "gate=LoFi", "up=LoFi"]}
    report = time_model("llama-3.1-8b", context=256, kv="bfp8", **cheap)
    assert report.tokens_per_second_per_user == pytest.approx(27.8, rel=0.2)
    assert (round(report.parameters / 1e7), report.dram.fits, report.diagnostics) == (803, True, [])
    assert next(iter(report.main.limits)) == "dram"


@pytest.mark.parametrize("kind", CONFIGS)
def test_each_architecture_is_the_sum_of_its_operations(kind):
    report = timed(CONFIGS[kind], batch=3, context=7)
    assert report.ns == pytest.approx(sum(each.ns for each in report.operations))
    tokens = 7 if kind == "bert" else 1
    assert report.tokens_per_second_per_user == pytest.approx(tokens * 1e9 / report.ns)
    assert (by_name(report)["attention"].runs, report.diagnostics) == (2, [])
    assert ("query norm" in by_name(report), "head" in by_name(report)) == (kind == "qwen3", kind != "bert")


def test_a_role_changes_only_its_own_operation(usual):
    cheaper = by_name(timed(weights={"up": "bfp4"}, fidelity="up=LoFi"))
    assert [name for name, each in by_name(usual).items() if each.ns != cheaper[name].ns] == ["up"]
    assert cheaper["up"].ns < cheaper["gate"].ns


def test_a_longer_context_costs_attention_and_dram(usual):
    longer = timed(context=2047)
    assert [name for name, each in by_name(usual).items() if each.ns < by_name(longer)[name].ns] == [
        "attention"
    ]
    assert (
        longer.dram.cache == 2 * 2 * 2 * 2048 * 64 * 2
    )  # layers, keys and values, heads, positions, size, bytes


def test_a_prefill_gives_the_time_to_the_first_token():
    report = timed(CONFIGS["gpt2"], prefill=39)
    assert report.time_to_first_token_ns == report.ns == report.prefill.ns > report.decode.ns
    assert (report.decode.cached, report.tokens_per_second_per_user) == (39, 1e9 / report.decode.ns)


def test_a_model_too_large_for_the_card_is_timed_with_a_warning():
    report = timed(
        CONFIGS["llama"] | {"num_hidden_layers": 4096}, context=40, overrides={"dram.bank_bytes": 2**22}
    )
    assert [found.code for found in report.diagnostics] == ["dram-overflow", "context-length"]
    assert not report.to_json()["fits_in_dram"]


def test_many_tokens_go_in_pieces_and_a_window_bounds_the_keys():
    model = read_config(
        CONFIGS["qwen2"] | {"use_sliding_window": True, "sliding_window": 64, "max_window_layers": 1}
    )
    runs = Pass(users=8, tokens=1000, cached=0).operations(model, Settings())
    assert [count for each, count in runs.items() if each.name == "qkv"] == [4 * 2]
    decode = Pass(users=1, tokens=1, cached=999).operations(model, Settings())
    caches = [each.program().inputs[1].shape[1] for each in decode if each.name == "attention"]
    assert caches == [1000, 64]


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"model_type": "mixtral"}, {}, "model type 'mixtral'"),
        ({"model_type": None, "architectures": ["GemmaForCausalLM"]}, {}, "'GemmaForCausalLM'"),
        ({"hidden_act": "relu2"}, {}, "'relu2'"),
        ({"hidden_size": "wide"}, {}, "hidden_size"),
        ({"num_hidden_layers": 10**9}, {}, "num_hidden_layers"),
        ({}, {"batch": 0}, "--batch cannot be 0"),
        ({}, {"context": 10**9}, "--context cannot be"),
        ({}, {"weights": "gates=bfp4"}, "did you mean 'gate'"),
        ({}, {"kv": "int8"}, "cannot be in int8"),
        ({}, {"defines": {"rows": 3}}, "cannot apply to a model"),
    ],
)
def test_what_cannot_be_timed_is_named(changes, options, words):
    with pytest.raises(BadInput, match=words):
        timed(SMALL | changes, **options)


def test_a_config_may_have_a_bom_and_crlf(tmp_path):
    (tmp_path / "config.json").write_bytes(
        codecs.BOM_UTF8 + json.dumps(SMALL, indent=1).replace("\n", "\r\n").encode()
    )
    assert read_config(tmp_path).matrices() == read_config(SMALL).matrices()
