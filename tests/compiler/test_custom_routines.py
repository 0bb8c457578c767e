import numpy as np
import pytest

from tensix_sim import metal as tt
from tensix_sim.base.diagnostics import BadInput
from tensix_sim.numerics import SfpuLibrary, SfpuMode, sfpu


def first_row(name, *rows, params=(), fp32_dest=True):
    operands = [np.resize(np.array(row, np.float32), (1, 1, 32)).repeat(32, axis=1) for row in rows]
    with np.errstate(all="ignore"):
        result = sfpu(name, operands, params, SfpuMode("wormhole", fp32_dest, SfpuLibrary.CURRENT))
    return result[0, 0, : len(rows[0])].tolist()


def test_codes_round_to_even_and_clamp():
    assert first_row("codes", [0.5, 1.5, -2.5, 300, -np.inf, np.nan], [1]) == [0, 2, -2, 127, -127, 0]
    assert first_row("codes_scalar", [1, -3], params=(np.inf,)) == [0, 0]


def test_scale_overflows_and_underflows_without_rounding():
    assert first_row("scale", [4, -1, np.inf], params=(127,)) == [np.inf, -(2.0**127), np.inf]
    assert first_row("scale", [2, np.nextafter(np.float32(2), 0)], params=(-127,)) == [2.0**-126, 0]


def test_sums_in_a_16_bit_dst_take_ties_to_even():
    assert first_row("add_even", [256, 258], [1], fp32_dest=False) == [256, 260]
    assert first_row("butterfly", [256, 1], params=(1,), fp32_dest=False) == [256, 255]


@pytest.mark.parametrize(
    "call",
    [
        lambda: tt.butterfly_tile(0, 3),
        lambda: tt.splice_tile(0, 1, 0, 20, 13),
        lambda: tt.fill_padding_tile(0, 33, 1),
    ],
)
def test_arguments_past_a_tile_are_refused(call):
    with pytest.raises(BadInput, match="cannot be"):
        call()
