import numpy as np
import pytest

from tensix_sim import isa
from tensix_sim.base.diagnostics import BadInput


def run(body, **inputs):
    """Loads the inputs into v0, v1, ... (s0, s1, ... if named s*), and gives the last line's result."""
    arrays = {name: np.atleast_2d(np.asarray(values, np.float32)) for name, values in inputs.items()}
    lines = [f".input {name} fp32 {list(array.shape)}" for name, array in arrays.items()]
    for bank in "vs":
        names = [name for name in arrays if name.startswith("s") == (bank == "s")]
        lines += [f"load {bank}{index}, {name}" for index, name in enumerate(names)]
    result = body.splitlines()[-1].split()[1].rstrip(",")
    rows, width = next(iter(arrays.values())).shape
    lines += [f".output y fp32 [{rows}, {width if result[0] == 'v' else 1}]", body, f"store y, {result}"]
    return isa.evaluate(isa.bind(isa.assemble("\n".join(lines))), arrays)["y"]


def assert_same(actual, expected):
    """Equal as float32, with the sign of each zero, and NaN where NaN is expected."""
    actual, expected = np.ravel(actual), np.ravel(np.asarray(expected, np.float32))
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


def errors(action, *arguments, **options):
    with pytest.raises(BadInput) as caught:
        action(*arguments, **options)
    assert all(finding.fix for finding in caught.value.diagnostics)
    return caught.value.diagnostics
