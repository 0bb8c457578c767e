"""A kernel's result against its reference: the warning when it is far, and the advice to unpack to Dst."""

import pytest

from tensix_sim import simulate
from tensix_sim.studies.precision import study_precision
from tests.cli.command import tensix_sim
from tests.metal.kit import RELU, edited, saved

FP32 = RELU.replace('"bf16"', '"fp32"')


def with_reference(source, expression='np.maximum(inputs["x"], 0)'):
    return f'{source}\ndef reference(inputs):\n    return {{"y": {expression}}}\n'


@pytest.mark.parametrize(
    ("settings", "label"),
    [
        ("fp32_dest=True", "unpack_to_dest=True for 'a'"),
        ("", "unpack_to_dest=True for 'a', with fp32_dest=True"),
    ],
)
def test_it_names_the_buffer_that_loses_the_bits(tmp_path, settings, label):
    path = saved(tmp_path, with_reference(FP32.replace("Program()", f"Program({settings})")))
    best = study_precision(path, {}, {"defines": {"n": 2}}).recommended
    assert (best.label, best.error) == (label, 0)
    assert f"or better: {label}" in " ".join(tensix_sim(f"precision {path}").out.split())


def test_a_buffer_that_feeds_the_fpu_is_not_advised(tmp_path):
    source = edited(
        {"copy_tile_init": "tt.add_init(a, a)", "copy_tile(": "tt.add_tiles(a, a, 0, 0, 0)"}, FP32
    )
    path = saved(tmp_path, with_reference(source, '2 * np.maximum(inputs["x"], 0)'))
    assert not any("unpack_to_dest" in each.label for each in study_precision(path, {}, {}).remedies)


@pytest.mark.parametrize("expression", ['inputs["x"]', '0 * inputs["x"]', 'np.inf * inputs["x"]'])
def test_a_result_far_from_its_reference_gets_a_warning(tmp_path, expression):
    path = saved(tmp_path, with_reference(RELU, expression))
    result = simulate(path)
    assert [(found.severity, found.code) for found in result.diagnostics] == [
        ("warning", "far-from-reference")
    ]
    assert result.status == "ok"
    assert [found.code for found in simulate(path, tolerance=0.01, keep_going=True).diagnostics] == [
        "tolerance"
    ]


def test_a_near_one_gets_none(tmp_path):
    assert simulate(saved(tmp_path, with_reference(RELU))).diagnostics == []
