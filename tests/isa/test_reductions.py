from dataclasses import replace

import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.isa import ReductionKind, ReductionSpec
from tensix_sim.isa.ops import registers

HEAD = """.input x fp32 [3, 48]
.input z fp32 [3, 48]
.output y fp32 [3, 48]
load v0, x
load v1, z
"""
PLAIN = "dot s0, v0, v0|scalarmap.rsqrt s3, s0, over=48, eps=1e-5|vecscalar.mul v2, v0, s3"
SPELT = (
    "dot s0, v0, v0|const s1, 1/48|scalar.mul s0, s0, s1|const s1, 1e-5|scalar.add s0, s0, s1|"
    "scalarmap.rsqrt s3, s0|vecscalar.mul v2, v0, s3"
)
SOFTMAX = (
    "max s0, v0|vecscalar.sub v3, v0, s0|map.exp v3, v3|"
    "sum s1, v3|scalarmap.recip s1, s1|vecscalar.mul v2, v3, s1"
)


def program(body, extra=""):
    return isa.assemble(HEAD + body.replace("|", "\n") + "\nstore y, v2\n" + extra)


def data_flow(bound):
    """The steps, with each register replaced by the step that wrote it."""
    writer, flow = {}, []
    for index, step in enumerate(bound.steps):
        blank = replace(step.statement, **dict.fromkeys(registers(step.statement)))
        flow.append((blank, step.length, [writer[name] for name in isa.reads(step.statement)]))
        writer[isa.writes(step.statement)] = index
    return flow


@pytest.mark.parametrize(
    "body",
    [
        PLAIN,
        SPELT,
        SPELT.replace("s0, s0, s1", "s0, s1, s0"),
        SPELT.replace("1/48", str(np.float32(1 / 48))),
        SPELT.replace("dot s0, v0, v0", "vec.mul v5, v0, v0|sum s0, v5"),
        "const s7, 1/48|" + PLAIN.replace("v0|", "v0|scalar.mul s0, s7, s0|").replace("over=48, ", ""),
    ],
)
def test_every_spelling_of_rmsnorm_becomes_its_rowreduce(body):
    assert isa.recognise(program(body)) == [ReductionSpec(ReductionKind.RmsNorm, x=0, y=2, n=48, denom=3)]
    whole = isa.bind(program("rowreduce.rmsnorm v2, v0, eps=1e-5"))
    assert data_flow(isa.bind(program(body))) == data_flow(whole)


def test_softmax_is_recognised_among_unrelated_instructions():
    [spec] = isa.recognise(program(SOFTMAX.replace("|", "|map.neg v1, v1|")))
    assert spec.to_json() == {"kind": "Softmax", "x": "v0", "y": "v2", "n": 48, "denom": None}
    assert spec.lines == (6, 8, 10, 12, 14, 16)
    assert data_flow(isa.bind(program(SOFTMAX))) == data_flow(isa.bind(program("rowreduce.softmax v2, v0")))


def test_rowreduce_reports_itself_but_layernorm_does_not():
    body = "rowreduce.rmsnorm v4, v0, weight=v1|rowreduce.softmax v5, v4|rowreduce.layernorm v2, v5"
    found = [(spec.kind, spec.x, spec.y, spec.lines) for spec in isa.recognise(program(body))]
    assert found == [("RmsNorm", 0, 4, (6,)), ("Softmax", 4, 5, (7,))]


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (PLAIN, "over=48", "over=47"),
        (PLAIN, "v0, v0", "v0, v1"),
        (PLAIN, "v0, v0", "v1, v1"),
        (PLAIN, "dot s0, v0, v0", "sum s0, v0"),
        (PLAIN, "|vecscalar", "|map.neg v0, v0|vecscalar"),
        (PLAIN, "vecscalar.mul", "vecscalar.add"),
        (SPELT, "1/48", "1/49"),
        (SPELT, "1e-5", "-1e-5"),
        (SPELT, "scalar.add", "scalar.sub"),
        (SPELT, "rsqrt s3, s0", "rsqrt s3, s0, over=48"),
        (SOFTMAX, "max s0, v0", "max s0, v1"),
        (SOFTMAX, "max s0", "absmax s0"),
        (SOFTMAX, "sum s1, v3", "sum s1, v0"),
        (SOFTMAX, "map.exp", "map.silu"),
        (SOFTMAX, "v2, v3, s1", "v2, v0, s1"),
    ],
)
def test_look_alikes_are_refused_and_left_alone(body, old, new):
    bound = isa.bind(program(body.replace(old, new)))
    assert bound.reductions == () and bound.steps == bound.written_steps


@pytest.mark.parametrize("position", range(1, 7))
def test_rewriting_keeps_what_else_reads_the_intermediates(position):
    lines = SPELT.split("|")
    lines.insert(position, "store t, s0")
    bound = isa.bind(program("|".join(lines), ".output t fp32 [3, 1]"))
    inputs = dict.fromkeys("xz", np.random.default_rng(0).standard_normal((3, 48)))
    written = isa.evaluate(bound, inputs)
    rewritten = isa.evaluate(replace(bound, written_steps=bound.steps), inputs)
    assert len(bound.reductions) == 1 and bound.steps != bound.written_steps
    np.testing.assert_array_equal(rewritten["t"], written["t"])
    np.testing.assert_allclose(rewritten["y"], written["y"], rtol=3e-7)


def test_an_epsilon_finer_than_a_nano_is_kept_by_the_rewriting():
    bound = isa.bind(program(SPELT.replace("1e-5", "1e-12")))
    whole = isa.bind(program("rowreduce.rmsnorm v2, v0, eps=1e-12"))
    for steps in (bound.steps, whole.steps):
        [root] = [step.statement.f for step in steps if isinstance(step.statement, isa.ScalarMap)]
        assert (root.eps_nano, root.over) == (pytest.approx(1e-3), 48)
