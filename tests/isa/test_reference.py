import math

import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.isa import Fold, reference
from tests.isa.helpers import assert_same, errors, run

NAN, INF, TINY = math.nan, math.inf, 2.0**-126
BIG = 2.0**24  # adding 1 to it is lost


def spread(length, **at):
    row = np.zeros(length)
    for index, value in at.items():
        row[int(index[1:])] = value
    return row


@pytest.mark.parametrize(
    ("body", "inputs", "expected"),
    [
        ("sum s0, v0", [spread(33, i0=BIG, i16=1, i32=1)], BIG),
        ("sum s0, v0", [spread(33, i0=1, i16=1, i32=BIG)], BIG + 2),
        ("sum s0, v0", [[BIG, 0, 1, 1]], BIG + 2),
        ("sum s0, v0", [[BIG, 1, 1, 0]], BIG),
        ("sum s0, v0", [[-0.0] * 16], 0.0),
        ("sum s0, v0", [spread(33, i0=1.5 * TINY, i16=-TINY, i32=TINY)], TINY),
        ("dot s0, v0, v1", [[1, 2, 3], [4, 5, 6]], 32),
        ("dot s0, v0, v0", [[2.0**-64] * 16], 0.0),
        ("max s0, v0", [[NAN, -3, -2]], -2),
        ("max s0, v0", [[-0.0, -1]], 0.0),
        ("max s0, v0", [[NAN, NAN]], -INF),
        ("absmax s0, v0", [[NAN, -3, 2]], 3),
        ("absmax s0, v0", [[NAN]], 0.0),
        ("argmax s0, v0", [[1, 7, NAN, 7]], 1),
        ("argmax s0, v0", [[NAN, -INF]], 1),
        ("argmax s0, v0", [[-1, -0.0, 0.0]], 1),
        ("argmax s0, v0", [[NAN, NAN]], 0),
        ("vec.sub v0, v0, v1", [[5, -1.5 * TINY], [3, -TINY]], [2, -0.0]),
        ("vec.mul v0, v0, v1", [[TINY / 2], [2.0**100]], [0.0]),
        ("const s0, 3\nvecscalar.sub v0, v0, s0", [[1, 5]], [-2, 2]),
        ("const s0, 0.1\nconst s1, 2\nscalar.sub s0, s1, s0", [[0]], np.float32(2) - np.float32(0.1)),
        ("const s0, -1e-40", [[0]], -0.0),
        ("const s0, -inf", [[0]], -INF),
        ("muladd v0, v0, v0, v1", [[1 + 2.0**-12], [-1]], [2.0**-11]),
        ("const s0, -1\nmuladdscalar v0, v0, v0, s0", [[1 + 2.0**-12]], [2.0**-11]),
        ("scale v0, v0, n=-3", [[8, -TINY, INF, NAN]], [1, -0.0, INF, NAN]),
        ("scale v0, v0, n=127", [[1, -2]], [2.0**127, -INF]),
        ("scale v0, v0, n=-128", [[2.0**127]], [0.5]),
        ("scale v0, v0, n=-1", [[(2 - 2.0**-23) * TINY]], [0.0]),
        ("const s0, 0.5\nvecscalar.mul v0, v0, s0", [[(2 - 2.0**-23) * TINY]], [TINY]),
        (
            "const s0, 0.5\ncodes v0, v0, s0",
            [[1, 3, 5, -3, -0.5, 999, -INF, NAN]],
            [0, 2, 2, -2, 0, 127, -127, 0],
        ),
        ("const s0, inf\ncodes v0, v0, s0", [[1, 0, -2]], [0, 0, 0]),
        ("hadamard v0, v0", [[1, 2, 3, 4]], [10, -2, -4, 0]),
        ("hadamard v0, v0", [[BIG, 0, 1, 1]], [BIG + 2, BIG, BIG - 2, BIG]),
        ("hadamard v0, v0", [[7]], [7]),
        ("rotate v0, v0, v1, v2, neox=true", [[1, 2, 3, 4, 5], [0, 2], [1, 3]], [-3, -8, 1, 14, 5]),
        ("rotate v0, v0, v1, v2", [[1, 2, 3, 4, 5], [0, 2], [1, 3]], [-2, 1, -6, 17, 5]),
        ("map.rsqrt v0, v0, over=4, eps=1", [[12, 60]], [0.5, 0.25]),
        ("map.rsqrt v0, v0", [[0, -1, INF]], [INF, NAN, 0]),
        ("map.recip v0, v0", [[-0.0, 2.0**127]], [-INF, 0]),
        ("map.exp v0, v0", [[-INF, -88, 89]], [0, 0, INF]),
        ("map.ln v0, v0", [[0, -1, 1]], [-INF, NAN, 0]),
        ("map.relu v0, v0", [[-1, -0.0, 2, NAN]], [0, 0, 2, NAN]),
        ("map.softplus v0, v0", [[1000, -1000]], [1000, 0]),
        ("map.sigmoid v0, v0", [[1000, -1000]], [1, 0]),
        ("map.neg v0, v0", [[0, -2]], [-0.0, 2]),
        ("map.f16 v0, v0", [[2049, 2051, 65520, 2.0**-24, 2.0**-25]], [2048, 2052, INF, 2.0**-24, 0]),
    ],
)
def test_values_worked_out_on_paper(body, inputs, expected):
    assert_same(run(body, **dict(zip("abc", inputs, strict=False))), expected)


@pytest.mark.parametrize(
    ("name", "function"),
    {
        "exp": math.exp,
        "recip": lambda x: 1 / x,
        "rsqrt": lambda x: x**-0.5,
        "silu": lambda x: x / (1 + math.exp(-x)),
        "ln": math.log,
        "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
        "softplus": lambda x: math.log1p(math.exp(x)),
        "ln1p": math.log1p,
    }.items(),
)
def test_functions_round_once_on_vectors_and_scalars(name, function):
    x = np.geomspace(1e-9, 50, 40, dtype=np.float32)
    expected = [function(float(value)) for value in x]
    assert_same(run(f"map.{name} v0, v0", a=x), expected)
    assert_same(run(f"scalarmap.{name} s0, s0", s=x[:, None]), expected)


@pytest.mark.parametrize("length", [1, 15, 16, 17, 100])
def test_sum_matches_a_plain_loop_over_lanes(length):
    row = np.random.default_rng(length).standard_normal(length, np.float32)
    lanes = [np.float32(0)] * 16
    for index, value in enumerate(row):
        lanes[index % 16] += value
    for _ in range(4):
        lanes = [lanes[i] + lanes[i + 1] for i in range(0, len(lanes), 2)]
    assert_same(run("sum s0, v0", a=row), lanes)


def test_row_reductions_match_float64_even_with_a_large_mean():
    rng = np.random.default_rng(0)
    x, w, b = (rng.standard_normal((3, 70), np.float32) + np.float32(mean) for mean in (1e4, 0, 0))
    wide = x.astype(np.float64)
    centred = wide - wide.mean(1, keepdims=True)
    expected = {
        "rmsnorm v1, v0, weight=v1": wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6) * w,
        "softmax v0, v0": np.exp(centred) / np.exp(centred).sum(1, keepdims=True),
        "layernorm v2, v0, weight=v1, bias=v2, eps=0.5": centred / np.sqrt(centred.var(1)[:, None] + 0.5) * w
        + b,
    }
    for line, values in expected.items():
        np.testing.assert_allclose(run(f"rowreduce.{line}", x=x, w=w, b=b), values, rtol=2e-6, atol=5e-7)


def test_folds():
    assert [fold.code() for fold in (Fold.Put, Fold.Add, Fold.SwiGlu)] == [0, 1, 2]
    assert [Fold.of_code(code) for code in (-1, 0, 1, 2, 3)] == [None, Fold.Put, Fold.Add, Fold.SwiGlu, None]
    assert Fold.Put.apply(NAN, 3) == 3
    assert Fold.Add.apply(BIG, 1) == BIG
    assert Fold.SwiGlu.apply(1, 3) == np.float32(1 / (1 + math.exp(-1))) * np.float32(3)


GROUPED = """
.input x fp32 [12, 5]
.input t fp32 [3, 2]
.input w fp32 [2, 2, 5]
.output y fp32 [12, 2]
load v0, x
load v1, t
matmul.add v1, v0, w, transpose=true
store y, v1
"""


@pytest.mark.parametrize("held", [1, 45, 1 << 22])
def test_groups_and_repeating_inputs_do_not_depend_on_the_chunks(held, monkeypatch):
    monkeypatch.setattr(reference, "_HELD_ELEMENTS", held)
    x, t, w = np.arange(60).reshape(12, 5), np.arange(6).reshape(3, 2), np.arange(20).reshape(2, 2, 5)
    result = isa.evaluate(isa.bind(isa.assemble(GROUPED)), {"x": x, "t": t, "w": w})
    assert_same(result["y"], [w[row // 6] @ x[row] + t[row % 3] for row in range(12)])


def test_a_matrix_sum_rounds_once():
    inputs = {"x": np.tile([BIG, 1, 1, 1, 1], (12, 1)), "t": np.zeros((3, 2)), "w": np.ones((2, 2, 5))}
    assert_same(isa.evaluate(isa.bind(isa.assemble(GROUPED)), inputs)["y"], [BIG + 4] * 24)


def test_inputs_are_read_as_stored_and_outputs_are_not_rounded():
    bound = isa.bind(
        isa.assemble(".input x bf16 [1]\n.output y bf16 [1, 1]\nload v0, x\nmap.recip v0, v0\nstore y, v0")
    )
    assert_same(isa.evaluate(bound, {"x": [3.001]})["y"], 1 / 3)
    assert errors(isa.evaluate, bound, {"x": [1, 2]})[0].code == "shape-mismatch"


def test_one_step_can_be_evaluated_on_other_operands():
    bound = isa.bind(isa.assemble(GROUPED))
    stored = isa.stored_inputs(bound, {name: np.ones(tensor.shape) for name, tensor in bound.inputs.items()})
    assert [value[0, 0] for _, value in isa.step_values(bound, stored)] == [1, 1, 6, 6]
    operands = [np.full((12, 5), 2, np.float32), np.full((12, 2), 7, np.float32)]
    assert_same(isa.evaluate_step(bound, bound.steps[2], operands, stored), [17] * 24)
