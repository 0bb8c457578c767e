import numpy as np
import pytest

from tensix_sim import isa, simulate
from tests.compiler.helpers import one_to_one, run


def test_an_input_that_overflows_its_format_is_counted():
    x = np.array([[3.4e38, -3.4e38, 3e38, np.inf, np.nan]], np.float32)
    (found,) = simulate(one_to_one("store y, v0", 1, 5), {"x": x}).diagnostics
    assert (found.code, found.line, found.count) == ("non-finite", 4, 2)


@pytest.mark.parametrize("neox", [True, False])
@pytest.mark.parametrize(("width", "pairs"), [(48, 5), (33, 9), (290, 88)])
def test_a_partly_rotated_row_is_summed_without_a_warning(neox, width, pairs):
    text = f"""
        .input x bf16 [{width}]
        .input table bf16 [40, {pairs}]
        .input w bf16 [{width}, 8]
        .output y bf16 [40, 8]
        .output total bf16 [40, 1]
        load v0, x
        load v1, table
        rotate v0, v0, v1, v1, neox={neox}
        matmul.put v2, v0, w
        store y, v2
        sum s0, v0
        store total, s0
    """
    assert all(each.rel_rms < 0.02 for each in run(isa.assemble(text)).accuracy.values())


@pytest.mark.parametrize("product", ["vec.mul v0, v0, v0", "matmul.put v0, v0, x"])
def test_an_overflow_that_the_fpu_turns_into_zero_is_reported(product):
    result = simulate(one_to_one(f"{product} | store y, v0", 1, 1), {"x": [[2.0**100]]})
    assert result.outputs["y"] == 0
    assert [(found.code, found.line, found.count) for found in result.diagnostics] == [("non-finite", 5, 1)]


def test_sums_that_happen_to_be_whole_are_no_indices_after_a_spill():
    text = """
        .input x bf16 [32, 4096]
        .output narrow bf16 [32, 1]
        .output wide fp32 [32, 1]
        load v0, x
        dot s0, v0, v0
        store wide, s0
        store narrow, s0
    """
    result = simulate(isa.assemble(text), precision="tf32", overrides={"l1.buffers": 4})
    assert len(result.summary.launches) > 1
    assert result.diagnostics == []
