"""Numeric warnings in row programs. Those of hand-written kernels are in programs/faults."""

import numpy as np
import pytest

from tensix_sim import assemble, simulate

NORMAL = np.random.default_rng(0).normal(size=(5, 70)).astype(np.float32)
COLUMNS = np.arange(70)
PEAK_AT_601 = np.tile(np.eye(1, 700, 601, np.float32), (5, 1))
NEGATE = "map.neg v1, v0; store y, v1"
ARGMAX = "argmax s0, v0; store y, s0"

# The instructions after the load, x, the formats of x and y, and each warning: code, instruction, count.
CASES = {
    "exp overflows": (
        "map.exp v1, v0; sum s0, v1; scalarmap.recip s0, s0; vecscalar.mul v2, v1, s0; store y, v2",
        np.where(COLUMNS < 3, 1000, NORMAL),
        "bf16 bf16",
        [("non-finite", 1, 15)],
    ),
    "no epsilon": (
        "dot s0, v0, v0; scalarmap.rsqrt s0, s0; vecscalar.mul v1, v0, s0; store y, v1",
        0 * NORMAL,
        "bf16 bf16",
        [("non-finite", 2, 5)],
    ),
    "ln of negatives": (
        "map.ln v1, v0; store y, v1",
        NORMAL,
        "bf16 bf16",
        [("non-finite", 1, (NORMAL < 0).sum())],
    ),
    "outliers in an input": (
        NEGATE,
        np.where(COLUMNS % 16, NORMAL, 1e6),
        "bfp8 bf16",
        [("bfp-flush", 0, 325)],
    ),
    "index in bf16": (ARGMAX, PEAK_AT_601, "bf16 bf16", [("index-format", 2, 5)]),
    "index in fp32": (ARGMAX, PEAK_AT_601, "bf16 fp32", []),
    "small index": (ARGMAX, NORMAL, "bf16 bf16", []),
    "squares of whole numbers": ("vec.mul v1, v0, v0; store y, v1", 0 * NORMAL + COLUMNS, "bf16 bf16", []),
    "sum of whole numbers": ("sum s0, v0; store y, s0", 0 * NORMAL + COLUMNS, "bf16 bf16", []),
    "reciprocal of padding": ("map.recip v1, v0; store y, v1", np.ones((5, 15)), "bf16 bfp8", []),
    "normal data in bfp4": (NEGATE, NORMAL, "bfp4 bfp4", []),
    "masked softmax": (
        "rowreduce.softmax v1, v0; store y, v1",
        np.where(COLUMNS < 9, NORMAL, -np.inf),
        "bf16 bf16",
        [],
    ),
    "saturating functions": (
        "map.silu v1, v0; map.sigmoid v1, v1; store y, v1",
        200 * NORMAL,
        "bf16 bf16",
        [],
    ),
}


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
@pytest.mark.parametrize("name", CASES)
def test_warnings(name, precision):
    body, x, formats, expected = CASES[name]
    (rows, cols), (x_format, y_format) = x.shape, formats.split()
    lines = [
        f".input x {x_format} [{rows}, {cols}]",
        f".output y {y_format} [{rows}, {1 if body.endswith('s0') else cols}]",
        "load v0, x",
        *body.split("; "),
    ]
    result = simulate(assemble("\n".join(lines)), {"x": x}, precision=precision)
    assert [(found.code, found.line - 3, found.count) for found in result.diagnostics] == expected
    assert result.status == "ok"
