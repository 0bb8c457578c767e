import pytest

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.chip import load_chip
from tensix_sim.device.cards import Card


@pytest.mark.parametrize(
    ("chip", "grid", "banks", "fused_lines"),
    [
        ("wormhole", (8, 8), 12, 1),
        ("n150", (8, 8), 12, 1),
        ("n300", (8, 7), 12, 2),
        ("blackhole", (13, 10), 8, 0),
        ("p150", (11, 10), 8, 2),
        ("p100a", (11, 10), 7, 2),
    ],
)
def test_each_preset_is_a_card_that_ttnn_knows(chip, grid, banks, fused_lines):
    card = Card.of(load_chip(chip))
    assert (card.grid, card.dram_banks, card.fused.bit_count()) == (grid, banks, fused_lines)
    assert card.architecture.free_l1 == load_chip(chip)["l1.reserved_bytes"]


def test_the_fuses_are_the_chips_own():
    assert Card.of(load_chip("wormhole", {"grid.fused_rows": [3]})).fused == 0b100
    assert Card.of(load_chip("blackhole", {"grid.x": 12, "grid.fused_columns": [10]})).fused == 1 << 7


@pytest.mark.parametrize(
    ("chip", "overrides", "words"),
    [
        ("wormhole", {"grid.x": 12, "grid.y": 14}, "no wormhole card with 12x14 cores"),
        ("wormhole", {"grid.y": 10}, "no wormhole card with 8x10 cores"),
        ("blackhole", {"dram.banks": 6}, "only with 8 or 7 DRAM banks"),
    ],
)
def test_a_chip_that_ttnn_cannot_drive_is_refused(chip, overrides, words):
    with pytest.raises(BadInput, match=words):
        Card.of(load_chip(chip, overrides))
