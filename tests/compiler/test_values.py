import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tensix_sim import isa, simulate
from tensix_sim.run.default_inputs import default_input
from tests.compiler.helpers import ROW_PROGRAMS, normal, one_to_one, run
from tests.compiler.random_programs import is_within_promise, random_program

randoms = st.randoms(use_true_random=True)
schedules = st.fixed_dictionaries(
    {
        "block": st.sampled_from([1, 2, 3, 5, 8, 16, 64]),
        "depth": st.integers(1, 4),
        "full_sync": st.booleans(),
        "grid": st.sampled_from([(1, 1), (2, 1), (3, 2)]),
    }
)
chips = st.fixed_dictionaries(
    {
        "chip": st.sampled_from(["wormhole", "blackhole"]),
        "overrides": st.sampled_from([{}, {"l1.bytes": 200_000}, {"dst.tiles": 4}, {"l1.buffers": 8}]),
    }
)


def fits_dst(program, chip):
    """Choosing among three or four tiles takes more than the two of fp32 that the smallest Dst holds."""
    return "dst.tiles" not in chip["overrides"] or not re.search("where|topk", program.source)


def seeded_inputs(program):
    return {
        name: default_input(name, t.shape, t.default, 0, t.format)
        for name, t in isa.bind(program).inputs.items()
    }


@settings(max_examples=60)
@given(randoms, schedules, chips, st.booleans())
def test_fp32_equals_the_reference(random, schedule, chip, fuse):
    program = random_program(random, random.randint(1, 10), formats=("fp32", "fp32", "bf16", "bfp8"))
    inputs = seeded_inputs(program)
    assume(is_within_promise(program, inputs) and fits_dst(program, chip))
    outputs = run(program, inputs, precision="fp32", fuse=fuse, **schedule, **chip).outputs
    for name, expected in isa.evaluate(isa.bind(program), inputs).items():
        np.testing.assert_array_equal(outputs[name], expected, program.source)


@settings(max_examples=20)
@given(randoms, schedules, chips, st.sampled_from(["bf16", "tf32"]))
def test_narrow_values_do_not_depend_on_the_schedule(random, schedule, chip, precision):
    program = random_program(random, 6, exact=False, formats=("fp32", "bf16", "bfp8", "bfp4"))
    assume(is_within_promise(program, seeded_inputs(program)) and fits_dst(program, chip))
    plain, other = (
        run(program, precision=precision, **chip, **options).outputs for options in ({}, schedule)
    )
    for name in plain:
        np.testing.assert_array_equal(plain[name], other[name], program.source)


@pytest.mark.parametrize("name", ROW_PROGRAMS)
def test_bundled_programs_are_clean_and_accurate_on_both_chips_and_any_grid(name):
    for chip in ("blackhole", "wormhole"):
        alone = run(name, chip=chip)
        assert all(accuracy.rel_rms < 0.012 for accuracy in alone.accuracy.values())
    for output, values in run(name, grid=(5, 3), compare=False).outputs.items():
        np.testing.assert_array_equal(values, alone.outputs[output])


def in_float64(kind, x):
    if kind == "softmax":
        powers = np.exp(x - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)
    x, eps = (x - x.mean(axis=1, keepdims=True), 1e-5) if kind == "layernorm" else (x, 1e-6)
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + eps)


@pytest.mark.parametrize("kind", ["rmsnorm", "softmax", "layernorm"])
@pytest.mark.parametrize("width", [7, 40, 800, 3200, 32768])
def test_bf16_reductions_are_within_one_and_a_half_percent(kind, width):
    x = np.vstack([normal(16, width), normal(16, width, mean=10)])
    y = run(one_to_one(f"rowreduce.{kind} v1, v0 | store y, v1", 32, width), {"x": x}, compare=False).outputs[
        "y"
    ]
    expected = in_float64(kind, x.astype(np.float64))
    for rows in (np.s_[:16], np.s_[16:]):
        assert np.linalg.norm((y - expected)[rows]) < 0.015 * np.linalg.norm(expected[rows])


@pytest.mark.parametrize("width", [32, 800, 2048, 3200])
def test_the_mean_of_ones_is_one(width):
    program = one_to_one("sum s0, v0 | const s1, 1/cols | scalar.mul s0, s0, s1 | store y, s0", 3, width, 1)
    assert run(program, {"x": np.ones((3, width))}).outputs["y"].tolist() == [[1], [1], [1]]


@pytest.mark.parametrize("width", [15, 17, 47])
def test_padding_does_not_take_a_block_formats_exponent(width):
    program = one_to_one("map.recip v0, v0 | store y, v0", 2, width, formats=("bf16", "bfp8"))
    assert (simulate(program, {"x": np.ones((2, width))}).outputs["y"] == 1).all()


@pytest.mark.parametrize(("precision", "fmt"), [("bf16", "bf16"), ("tf32", "bf16"), ("tf32", "fp32")])
@pytest.mark.parametrize(
    ("body", "out_cols"),
    [
        ("max s0, v0 | store y, s0", 1),
        ("absmax s0, v0 | store y, s0", 1),
        ("argmax s0, v0 | store y, s0", 1),
        ("argmax s0, v0 | const s1, 1000 | scalar.add s0, s0, s1 | store y, s0", 1),
        ("scale v0, v0, n=-127 | store y, v0", None),
        ("const s0, 25.3 | codes v0, v0, s0 | store y, v0", None),
    ],
)
def test_exact_instructions_stay_exact_in_narrow_precisions(precision, fmt, body, out_cols):
    x = np.random.default_rng(0).normal(-3, 2, (4, 700)).astype(np.float32)
    x[0, [301, 650]], x[1], x[2] = 9, -1e30, 0
    program = one_to_one(body, 4, 700, out_cols, (fmt, "fp32"))
    expected = isa.evaluate(isa.bind(program), {"x": x})["y"]
    np.testing.assert_array_equal(run(program, {"x": x}, precision=precision).outputs["y"], expected)


@pytest.mark.parametrize("neox", [True, False])
@pytest.mark.parametrize(("cols", "pairs"), [(2, 1), (100, 20), (100, 50), (128, 32), (200, 77)])
def test_rotations_pair_the_right_elements(neox, cols, pairs):
    options = {"defines": {"rows": 12, "seq": 4, "cols": cols, "pairs": pairs}, "precision": "fp32"}
    program = isa.assemble(ROW_PROGRAMS["rope"].read_text().replace("neox=true", f"neox={neox}"))
    assert run(program, formats={"y": "fp32"}, **options).accuracy["y"].max_abs_error == 0


def test_a_wide_hadamard_is_exact_through_dram():
    program = one_to_one("hadamard v0, v0 | store y, v0", 2, 2048, formats=("fp32", "fp32"))
    result = run(program, overrides={"l1.bytes": 300_000})
    assert len(result.summary.launches) > 1
    assert result.accuracy["y"].max_abs_error == 0


def test_an_input_may_be_both_a_table_and_weights():
    source = ".input x bf16 [40, 40]\n.output y bf16 [80, 40]\nload v0, x\nmatmul.put v1, v0, x\nstore y, v1"
    assert run(isa.assemble(source)).accuracy["y"].rel_rms < 0.01


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_index_zero_is_a_positive_zero(precision):
    program = one_to_one("argmax s0, v0 | store y, s0", 1, 40, 1, ("bf16", "fp32"))
    assert run(program, {"x": np.ones((1, 40))}, precision=precision).outputs["y"].tobytes() == bytes(4)


@pytest.mark.parametrize("precision", ["bf16", "tf32", "fp32"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("const s0, 0.1 | scalar.sub s0, s0, s0", 0),
        ("const s0, 1001 | const s1, 1000 | scalar.sub s0, s0, s1 | scalar.mul s0, s0, s0", 1),
        ("const s0, -3e38 | scalar.add s0, s0, s0 | scalarmap.relu s0, s0", 0),
    ],
)
def test_two_constants_meet_in_float32(precision, body, expected):
    program = one_to_one(f"{body} | vecscalar.add v0, v0, s0 | store y, v0", 1, 1)
    assert run(program, {"x": np.zeros((1, 1))}, precision=precision).outputs["y"].item() == expected
