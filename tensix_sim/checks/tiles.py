"""Follows the tiles of tensors over all launches: is each written, by one core, before it is read?"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tensix_sim.base.diagnostics import Severity
from tensix_sim.checks.contention import uses_of_own_l1
from tensix_sim.checks.findings import Findings, plural
from tensix_sim.checks.ranges import Ranges, pages_in
from tensix_sim.checks.sharing import Sharing
from tensix_sim.checks.spans import WHOLE, Span, first_byte, holding, joined
from tensix_sim.checks.tile_map import TileMap, Tiles, grouped
from tensix_sim.checks.traffic import Traffic
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Core, Launch
from tensix_sim.machine.tensor import Tensor
from tensix_sim.numerics import TILE, ceil_div

_MOST_ENUMERATED = 1 << 28  # for one instruction; past that its tiles are taken on trust


class _Filling(NamedTuple):
    part: Span
    site: ins.Site = ()  # the latest line to write a part, until the tile is whole


_EMPTY, _FULL = _Filling(0), _Filling(WHOLE)
_Owners = TileMap[tuple[tuple[Core, Span], ...]]
"""The cores that have written each tile in one launch, with their bytes."""


class TileLedger:
    def __init__(self) -> None:
        self._written: dict[str, TileMap[_Filling]] = {}  # unless the tensor is given, or taken on trust
        self._seen: set[str] = set()
        self._outputs: dict[str, tuple[Tensor, ins.Site]] = {}
        self._lenient: set[str] = set()  # Python kernels were once free to leave these partly unwritten

    def is_empty(self, name: str, tile: int) -> bool:
        return name in self._written and self._written[name].is_initial(tile)

    def declare(self, launch: Launch) -> None:
        for tensor in launch.tensors:
            if tensor.name not in self._seen and tensor.role != "input":
                self._written[tensor.name] = TileMap(tensor.pages, _EMPTY)
            self._seen.add(tensor.name)
            if tensor.role == "output":
                self._outputs[tensor.name] = tensor, (tensor._declared or launch.declared,)
        if not launch.strict:
            self._lenient |= {cb.tensor.name for cb in launch.buffers if cb.tensor}

    def take_on_trust(self, launch: Launch) -> None:
        """A launch that hangs does not show what it would have written."""
        for tensor in launch.tensors:
            self._written.pop(tensor.name, None)

    def enter_ranges(self, launch: Launch, writes: Iterable[tuple[Ranges, ins.Site]]) -> None:
        """Writes that name an address rather than a tile."""
        followed = [each for name, each in launch.placements.items() if name in self._written]
        for ranges, site in writes if followed else ():
            for placement in followed:
                for part, tiles in pages_in(placement, ranges):
                    self._write(placement.tensor, site, part, tiles)

    def enter(self, launch: Launch, sharing: Sharing, findings: Findings) -> None:
        uses = list(sharing.by_address)
        if any(not tensor.in_dram and tensor.name in self._written for tensor in launch.tensors):
            uses += uses_of_own_l1(sharing.executions, exact=True)
        self.enter_ranges(launch, [(use.ranges, use.instrs[0].site) for use in uses if use.writes])
        everything = sorted(sharing.traffic, key=lambda each: isinstance(each.instr, ins.Read))
        read = {each.tensor for each in everything if isinstance(each.instr, ins.Read)}
        # The walk has checked the order in which cores hand the tiles of a temporary on.
        owners: dict[Tensor, _Owners] = {
            tensor: TileMap(tensor.pages, ())
            for tensor in {each.tensor for each in everything if isinstance(each.instr, ins.Write)}
            if len(launch.cores) > 1 and not (tensor.role == "scratch" and tensor in read)
        }
        for traffic in everything:
            if traffic.iterations > _MOST_ENUMERATED:
                self._written.pop(traffic.tensor.name, None)
                continue
            for part, tiles in traffic.tiles(findings):
                if isinstance(traffic.instr, ins.Read):
                    self._read(traffic, tiles, findings)
                    continue
                self._write(traffic.tensor, traffic.instr.site, part, tiles)
                if traffic.tensor in owners and not traffic.has_too_many_parts:
                    _claim(owners[traffic.tensor], traffic, part, tiles, findings)

    def check_outputs(self, findings: Findings) -> None:
        for name, (tensor, site) in self._outputs.items():
            written = self._written.get(name)
            severity: Severity = "warning" if name in self._lenient else "error"
            for filling, tiles in written.get(written.other_than(_FULL)) if written else ():
                if filling == _EMPTY:
                    message = (
                        f"tile {tiles[0]} of output '{name}' is never written "
                        f"({len(tiles):,} of its {plural(tensor.pages, 'tile')} missing)"
                    )
                    findings.add("tile-unwritten", site, message, severity=severity)
                else:
                    _check_only_padding_is_left(tensor, filling, tiles, findings, severity)

    def _write(self, tensor: Tensor, site: ins.Site, part: Span, tiles: Tiles) -> None:
        if tensor.name in self._outputs:
            self._outputs[tensor.name] = tensor, site
        if written := self._written.get(tensor.name):
            for old, alike in written.get(tiles):
                both = joined(old.part, part, tensor.page_bytes)
                written.set(alike, _FULL if both == WHOLE else _Filling(both, site))

    def _read(self, traffic: Traffic, tiles: Tiles, findings: Findings) -> None:
        name, site = traffic.tensor.name, traffic.instr.site
        for filling, alike in self._written[name].get(tiles) if name in self._written else ():
            if filling == _EMPTY:
                message = f"tile {alike[0]} of '{name}' is read, but nothing writes it"
                findings.add("read-unwritten", site, message, count=len(alike) * traffic.repeats)


def _check_only_padding_is_left(
    tensor: Tensor, filling: _Filling, tiles: Tiles, findings: Findings, severity: Severity
) -> None:
    (rows, cols), size = tensor.matrix, tensor.page_bytes
    row, col = np.divmod(tiles, tensor.tile_cols)
    heights = np.minimum(rows - row % ceil_div(rows, TILE) * TILE, TILE)
    widths = np.minimum(cols - col * TILE, TILE)
    for shape, alike in grouped(heights * (TILE + 1) + widths, tiles):
        if lacking := holding(tensor.format, *divmod(shape, TILE + 1)) & ~filling.part & (1 << size) - 1:
            byte = first_byte(lacking)
            message = f"byte {byte:,} of tile {alike[0]} of output '{tensor.name}' is never written"
            fix = f"write all {size:,} bytes of each tile"
            findings.add(
                "tile-unwritten", filling.site, message, fix=fix, count=len(alike), severity=severity
            )


def _claim(owners: _Owners, traffic: Traffic, part: Span, tiles: Tiles, findings: Findings) -> None:
    core, name = traffic.core, traffic.tensor.name
    for old, alike in owners.get(tiles):
        if clashes := [(other, theirs & part) for other, theirs in old if other != core and theirs & part]:
            other, both = clashes[0]
            what = f"byte {first_byte(both):,} of " * (both != WHOLE) + f"tile {alike[0]} of '{name}'"
            message = f"cores ({other.x}, {other.y}) and ({core.x}, {core.y}) both write {what}"
            findings.add("tile-two-writers", traffic.instr.site, message, count=len(alike) * traffic.repeats)
        parts = dict(old)
        parts[core] = parts.get(core, 0) | part
        owners.set(alike, tuple(parts.items()))
