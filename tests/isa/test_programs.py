"""The bundled programs, against their textbook formulas, and the manual's coverage of the instructions."""

import re
from pathlib import Path

import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.isa import limits
from tensix_sim.isa.ops import STATEMENTS
from tensix_sim.isa.program import DEFAULTS
from tensix_sim.run import tensors
from tensix_sim.run.default_inputs import default_input

ROOT = Path(__file__).parents[2]


def rms(x, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def silu(x):
    return x / (1 + np.exp(-x))


def rope(x, cos, sin):
    turned = (x[:, :64] + 1j * x[:, 64:]) * (cos + 1j * sin)
    return np.hstack([turned.real, turned.imag])


def kv_scale(x):
    signs = [[(-1) ** (i & j).bit_count() for j in range(64)] for i in range(64)]
    return np.abs(x @ signs / 8).max(1, keepdims=True) / 127


def attention(q, k, v, mask):
    scores = q.reshape(k.shape) @ k.transpose(0, 2, 1) / 8
    return (softmax(np.where(np.tri(len(mask)), scores, -np.inf)) @ v).reshape(q.shape)


FORMULAS = {
    "exp": lambda x: np.exp(x),
    "fma": lambda a, b, c: a * b + c,
    "rmsnorm": lambda x, w: rms(x, 1e-6) * w,
    "softmax": softmax,
    "layernorm": lambda x, w, b: rms(x - x.mean(1, keepdims=True), 1e-5) * w + b,
    "add_rmsnorm": lambda x, residual, w: rms(x + residual, 1e-6) * w,
    "rope": rope,
    "kv_quantize": kv_scale,
    "gdn_decay": lambda a, gain, a_log: (1 + np.exp(a * gain)) ** -np.exp(a_log),
    "causal_conv": lambda **t: silu(sum(t[f"x{tap}"] * t[f"w{tap}"] for tap in range(4))),
    "greedy_token": lambda logits: logits.argmax(1, keepdims=True),
    "matmul": lambda x, w: x @ w,
    "attention": attention,
    "swiglu_ffn": lambda x, norm, gate, up, down: (
        x + (silu((h := rms(x, 1e-5) * norm) @ gate.T) * (h @ up.T)) @ down.T
    ),
}


def load(name):
    return isa.load_program(ROOT / "programs" / f"{name}.tasm")


@pytest.mark.parametrize("name", FORMULAS)
def test_each_program_computes_its_formula(name):
    program = load(name)
    assert program.source.startswith("; ")
    assert isa.assemble(isa.to_tasm(isa.from_json(isa.to_json(program)))) == program
    bound = isa.bind(program)
    inputs = {key: default_input(key, t.shape, t.default, 0) for key, t in bound.inputs.items()}
    stored = {key: value.astype(np.float64) for key, value in isa.stored_inputs(bound, inputs).items()}
    outputs = isa.evaluate(bound, inputs)
    main = next(outputs[key] for key in ("y", "scale", "token") if key in outputs)
    np.testing.assert_allclose(main, FORMULAS[name](**stored), rtol=1e-5, atol=2e-6)


def test_together_they_use_every_instruction_fold_and_rowreduce():
    statements = [statement for name in FORMULAS for statement in load(name).body]
    assert {type(statement) for statement in statements} == set(STATEMENTS[:21])
    assert {s.fold for s in statements if isinstance(s, isa.Matmul)} == set(isa.Fold)
    assert {s.kind for s in statements if isinstance(s, isa.RowReduce)} == set(isa.RowReduceKind)


def test_swiglu_ffn_takes_a_checkpoints_shapes():
    shapes = {"norm": (576,), "gate": (1536, 576), "up": (1536, 576), "down": (576, 1536)}
    assert isa.bind(load("swiglu_ffn"), input_shapes=shapes).tensors["y"].shape == (32, 576)


def test_the_manual_misses_nothing():
    manual = (ROOT / "docs" / "assembly.md").read_text()
    names = [variant.__name__ for variant in STATEMENTS]
    names += [kind.name for kind in (*isa.FUNCTIONS, *isa.Fold, *isa.RowReduceKind)]
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    assert {*names, *map(str.lower, names), *DEFAULTS} - words == set()
    stated = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert [n for n in (*stated, tensors.MAX_VALUE_ELEMENTS) if f"{n:,}" not in manual] == []


def test_the_manuals_examples_are_one_program():
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "assembly.md").read_text(), re.DOTALL))
    namespace = {}
    exec(blocks["python"], namespace)
    assert isa.assemble(blocks["asm"]) == isa.from_json(blocks["json"]) == namespace["program"]
