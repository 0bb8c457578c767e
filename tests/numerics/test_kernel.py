import subprocess
import sys

import numpy as np
import pytest

from tensix_sim.numerics import kernel

MULTIPLY = """
import sys
import numpy as np
from tensix_sim import numerics as nx
{setup}
x = np.full((64, 32, 32), 1.5, np.float32)
mode = nx.FpuMode("wormhole", False, nx.Fidelity.HIFI4)
for _ in range({rounds}):
    assert (nx.elementwise("mul", x, x, None, mode)[0] == 2.25).all()
print("llvmlite" in sys.modules, "numba" in sys.modules)
"""


@pytest.mark.parametrize(
    ("setup", "rounds", "compiles"),
    [("nx.expect_work(768, 0)", 2, False), ("nx.expect_work(0, 10**6)", 16, True), ("", 500, True)],
)
def test_only_large_work_loads_the_compiler(setup, rounds, compiles):
    script = MULTIPLY.format(setup=setup, rounds=rounds)
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.split() == [str(compiles), "False"]


def shifts(x, count):
    return x << count, x >> count


def test_shifts_out_of_range_behave_as_in_numpy(each_path):
    x = np.array([-5, 5], np.int32).reshape(2, 1, 1)
    count = np.arange(-8, 40, dtype=np.int32).reshape(1, 1, 48)
    np.testing.assert_array_equal(kernel.run(shifts, x, count), shifts(x, count))


def test_an_empty_batch_gives_empty_results(each_path):
    empty = np.zeros((0, 32, 32), np.int32)
    assert [result.shape for result in kernel.run(shifts, empty, empty)] == [empty.shape] * 2


def test_a_routine_that_branches_on_its_data_is_not_compiled(monkeypatch):
    monkeypatch.setattr(kernel, "patience", 0.0)
    with pytest.raises(TypeError, match="cannot branch"):
        kernel.run(lambda x: (x if x > 0 else 0 - x,), np.ones((1, 1, 1), np.int32))
