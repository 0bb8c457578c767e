import pytest

from tensix_sim import simulate

KERNELS = ["matmul_multicast_1d", "matmul_multicast_2d"]


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    "defines", [{}, {"grid": (1, 1)}, {"grid": (1, 3), "depth": 1}, {"grid": (4, 1), "k": 96, "k_block": 3}]
)
def test_the_product_is_right_and_nothing_is_found(name, defines):
    result = simulate(name, defines=defines)
    assert result.diagnostics == []
    assert result.accuracy["y"].rel_rms < 0.015


@pytest.mark.parametrize("name", KERNELS)
def test_each_tile_passes_through_dram_once(name):
    summary = simulate(name, grid=(8, 8), timing_only=True).summary
    tiles = sum(tensor.tiles for tensor in summary.launches[0].tensors)
    assert sum(bank.bytes for bank in summary.banks) == 2048 * tiles
