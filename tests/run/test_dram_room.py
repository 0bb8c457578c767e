import pytest

from tensix_sim import check, simulate
from tensix_sim import metal as tt
from tests.cli.command import tensix_sim

TILE_BYTES, BANKS = 2048, 12


def overflows(findings):
    return [found.message for found in findings if found.code == "dram-overflow"]


def test_tensors_past_the_cards_dram_run_with_a_warning():
    run = tensix_sim("run exp -D rows=4194304 --grid 2x1 --timing-only")
    assert run.status == 0 and "warning[dram-overflow]: the tensors need 16.00 GiB" in run.err
    assert "wormhole has 12.00 GiB; the largest is 'x', at 8.00 GiB" in run.err
    assert overflows(check("exp", defines={"rows": 4194304}, chip="p150")) == []


@pytest.mark.parametrize(
    ("tiles", "options", "fits"),
    [
        (BANKS, {}, True),
        (BANKS + 1, {}, False),  # the thirteenth tile takes a second page of every bank
        (BANKS, {"formats": {"y": "fp32"}}, False),
        (2 * BANKS, {"memory": {"x": "l1"}}, True),
    ],
)
def test_the_room_is_counted_by_bank(tiles, options, fits):
    sizes, room = {"rows": 32 * tiles, "cols": 32}, {"dram.bank_bytes": 2 * TILE_BYTES}
    result = simulate("exp", defines=sizes, overrides=room, **options)
    assert result.status == "ok" and (overflows(result.diagnostics) == []) == fits


@pytest.mark.parametrize(("uses", "fits"), [("aab", True), ("aba", False)])
def test_a_scratch_tensor_takes_room_only_while_it_is_in_use(uses, fits):
    launches = [tt.Program() for _ in uses]
    for launch, name in zip(launches, uses, strict=True):
        launch.scratch(name, "bf16", (32, 32))
    assert (overflows(check(launches, overrides={"dram.bank_bytes": TILE_BYTES})) == []) == fits
