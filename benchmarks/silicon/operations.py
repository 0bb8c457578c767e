"""Predicts rows of measured ttnn operations: ttnn makes each row's call, and we time what it launches."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from math import ceil, prod
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.silicon.case import Row
from tensix_sim.base.diagnostics import TensixError
from tensix_sim.chip import load_chip
from tensix_sim.device import Capture, capture_ttnn, replay
from tensix_sim.device.steps import Dispatch, Step

_SCRIPT = Path(__file__).with_name("ttnn_rows") / "script.py"
_CARDS = {"n150": "n150", "p100": "p100a", "p100a": "p100a", "p150": "p150", "p150b": "p150"}
_OWN_GRID = ("sdpa", "norm")  # kinds of call that take a grid, which may be less than the card's
_PRODUCTS_AS_DEAR_AS_A_TILE = 8


class LeftOut(NamedTuple):
    reason: str


def size(row: Row) -> int:
    """Roughly what the row costs to simulate, in tiles moved."""
    card_of(row)  # so that a row that names none is refused as bad
    tiles = {
        name: row.tiles(f"{name}_shape") for name in ("in0", "in1", "in2", "out") if row.get(f"{name}_shape")
    }
    products = 0
    if row["kind"] == "matmul":
        products = prod(tiles["in0"]) * tiles["in1"][2]
    elif row["kind"] == "sdpa":
        products = prod(tiles["in0"]) * tiles["in1"][1] * (1 if row.flag("causal") else 2)
    return sum(map(prod, tiles.values())) + ceil(products / _PRODUCTS_AS_DEAR_AS_A_TILE)


def card_of(row: Row) -> tuple[str, tuple[int, int]]:
    """The preset and the grid of the card that it ran on."""
    chip = _CARDS.get(row.get("card", ""), row["chip"])
    named = row.get("card") in _CARDS and row["kind"] in _OWN_GRID
    return chip, load_chip(chip).grid if named else (row.number("grid_x"), row.number("grid_y"))


def capture_rows(rows: Sequence[Row]) -> list[Capture | LeftOut]:
    """Each row's launches. ttnn starts once for each kind of card."""
    by_card = defaultdict(list)
    for number, row in enumerate(rows):
        by_card[card_of(row)].append(number)
    captured: dict[int, Capture | LeftOut] = {}
    for (chip, grid), numbers in by_card.items():
        overrides = {} if grid == load_chip(chip).grid else {"grid.x": grid[0], "grid.y": grid[1]}
        captured.update(
            zip(numbers, _capture([rows[each] for each in numbers], chip, overrides), strict=True)
        )
    return [captured[number] for number in range(len(rows))]


def _capture(rows: Sequence[Row], chip: str, overrides: dict[str, Any]) -> list[Capture | LeftOut]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.json")
        file.write_text(json.dumps(rows))
        whole = capture_ttnn(_SCRIPT, [str(file)], output=2, chip=chip, overrides=overrides)
        refusals = json.loads(file.read_text())
    steps: dict[str | None, list[Step]] = defaultdict(list)
    waiting: list[Step] = []
    for step in whole.steps:
        waiting.append(step)
        if isinstance(step, Dispatch):
            steps[step.call.signpost] += waiting
            waiting = []
    return [
        LeftOut("ttnn refuses it: " + " ".join(refusals[str(number)].rpartition("info:")[2].split()))
        if str(number) in refusals
        else _measured_part(row, msgspec.structs.replace(whole, steps=steps[str(number)]))
        for number, row in enumerate(rows)
    ]


def _measured_part(row: Row, capture: Capture) -> Capture | LeftOut:
    """A row that counts its cores is one launch, and any other is a whole call."""
    launches = [step for step in capture.steps if isinstance(step, Dispatch)]
    if not launches:
        return LeftOut("this ttnn launches nothing for it")
    if len(launches) == 1 or not row.get("cores"):
        return capture
    named = [launch for launch in launches if row.get("compute_kernel") in _kernel_names(capture, launch)]
    if len(named) != 1:
        return LeftOut("this ttnn splits the launch that was measured into several")
    return msgspec.structs.replace(capture, steps=[*named])


def _kernel_names(capture: Capture, launch: Dispatch) -> set[str]:
    return {Path(capture.kernels[number].source).stem.removesuffix("_metal2") for number in launch.kernels}


def predict(capture: Capture) -> float | LeftOut:
    """The sum of its launches' durations, in ns."""
    try:
        result = replay(capture, timing_only=True, keep_going=True)
    except TensixError as error:
        return LeftOut(f"we refuse it: {error.diagnostics[0].message}")
    return sum(operation.ns for operation in result.operations)
