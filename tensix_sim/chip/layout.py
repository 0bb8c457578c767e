"""A plausible floor plan for a chip that is given more cores or DRAM banks than its die holds."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import count
from typing import Any, Literal, NamedTuple

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.chip.floorplan import MAX_SIDE
from tensix_sim.chip.parameters import Chip, Parameter

_LAID_OUT = "laid out to fit grid.x, grid.y and dram.banks"
_BANK_NODES = ("dram.noc0_nodes", "dram.noc1_nodes")


class _Axis(NamedTuple):
    place: int  # in a node's (x, y)
    lines: Literal["columns", "rows"]
    cores: str
    side: str
    workers: str
    fused: str


_X = _Axis(0, "columns", "grid.x", "noc.width", "grid.worker_columns", "grid.fused_columns")
_Y = _Axis(1, "rows", "grid.y", "noc.height", "grid.worker_rows", "grid.fused_rows")


def laid_out(chip: Chip, changed: Collection[str]) -> Chip:
    """`chip` with room for what the `changed` keys ask. Coordinates among them are left as given."""
    for axis in (_X, _Y):
        if axis.cores in changed and axis.workers not in changed:
            chip = _with_cores(chip, axis, may_unfuse=axis.fused not in changed)
    if "dram.banks" in changed and not any(key in changed for key in _BANK_NODES):
        chip = _with_banks(chip)
    return chip


def floor_plan_notes(chip: Chip, real: Chip) -> list[str]:
    """What a run must say of a chip that has more cores or banks than the `real` one."""
    (columns, rows), banks = chip.grid, chip["dram.banks"]
    if columns <= real.grid[0] and rows <= real.grid[1] and banks <= real["dram.banks"]:
        return []
    size = f"{columns}x{rows} cores and {banks} DRAM banks on a {chip['noc.width']}x{chip['noc.height']} NoC"
    if any(parameter.source == _LAID_OUT for parameter in chip.parameters.values()):
        return [f"The floor plan is made up to fit the grid and the banks: {size}. No card has checked it."]
    return [f"The floor plan has {size}, more than the calibrated {real.name}. No card has checked it."]


def _with_cores(chip: Chip, axis: _Axis, may_unfuse: bool) -> Chip:
    missing = chip[axis.cores] - len(chip.workers(axis.lines))
    if missing > 0 and may_unfuse and chip[axis.fused]:
        chip = _with(chip, {axis.fused: chip[axis.fused][missing:]})
        missing = chip[axis.cores] - len(chip.workers(axis.lines))
    workers = chip[axis.workers]
    if missing <= 0 or chip[axis.cores] <= len(workers) or not workers:
        return chip  # the die is large enough: what the user fused off is gone
    chip, added = _widened(chip, axis, missing, axis.cores)
    return _with(chip, {axis.workers: sorted([*chip[axis.workers], *added])})


def _with_banks(chip: Chip) -> Chip:
    """Further banks take the free routers of the DRAM's columns, and then those of new columns."""
    banks, height = chip["dram.banks"], chip["noc.height"]
    if not 0 < min(len(chip[key]) for key in _BANK_NODES) < banks or height > MAX_SIDE:
        return chip
    added: list[int] = []
    if (missing := -(-banks // height) - len(_dram_columns(chip))) > 0:
        chip, added = _widened(chip, _X, missing, "dram.banks")
    routers = [(x, y) for y in range(height) for x in sorted([*_dram_columns(chip), *added])]
    return _with(chip, {key: _spread(chip[key], routers, banks) for key in _BANK_NODES})


def _dram_columns(chip: Chip) -> set[int]:
    return {x for key in _BANK_NODES for x, _ in chip[key]} - set(chip[_X.workers])


def _spread(taken: Iterable[list[int]], routers: list[tuple[int, int]], banks: int) -> list[list[int]]:
    """Each new bank goes to the emptiest column, and there to the router farthest from the other banks."""
    rows: dict[int, list[int]] = {x: [] for x, _ in routers}
    nodes = list(taken)
    for x, y in nodes:
        rows.setdefault(x, []).append(y)
    free = {x: [y for column, y in routers if column == x and y not in rows[x]] for x in rows}
    while len(nodes) < banks:
        x = min((x for x in free if free[x]), key=lambda x: len(rows[x]))
        y = max(free[x], key=lambda y: min((abs(y - other) for other in rows[x]), default=0))
        free[x].remove(y)
        rows[x].append(y)
        nodes.append([x, y])
    return nodes


def _widened(chip: Chip, axis: _Axis, lines: int, asked_by: str) -> tuple[Chip, list[int]]:
    """The chip with empty lines spread evenly among its workers, and the coordinates of those lines."""
    if (side := chip[axis.side] + lines) > MAX_SIDE:
        message = f"{asked_by} = {chip[asked_by]:,} needs a NoC of {side:,} {axis.lines}"
        raise bad_input("limit", message, f"ask for less: a NoC has at most {MAX_SIDE} each way")
    workers = sorted(chip[axis.workers]) or [0]
    after = [workers[(2 * line + 1) * len(workers) // (2 * lines)] for line in range(lines)]

    def moved(line: int) -> int:
        return line + bisect_left(after, line)

    changes: dict[str, Any] = {key: list(map(moved, chip[key])) for key in (axis.workers, axis.fused)}
    for key in _BANK_NODES:
        changes[key] = [[moved(at) if k == axis.place else at for k, at in enumerate(n)] for n in chip[key]]
    return _with(chip, changes | {axis.side: side}), [old + new for old, new in zip(after, count(1))]


def _with(chip: Chip, values: dict[str, Any]) -> Chip:
    changed = {key: value for key, value in values.items() if value != chip[key]}
    return chip.with_parameters({key: Parameter(value, "guess", _LAID_OUT) for key, value in changed.items()})
