"""Where cores and DRAM banks sit on the two NoCs, and the way from one to another."""

from functools import lru_cache

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.chip.parameters import Chip

Node = tuple[int, int]
"""A router's (x, y), in NoC 0's coordinates."""

Link = tuple[int, Node, Node]
"""Its NoC, and the routers that it leads from and to."""

Channel = tuple[int, bool]
"""A link's number, and whether the packet has gone round the edge of that ring. Those that have are buffered
apart, so that a ring's queues cannot wait for each other in a circle."""

_LINKS_OF_A_ROUTER, _INWARD = 3, 2  # along x, along y, and inward
MAX_SIDE = 64
_MAX_DST_TILES = 1024
_MAX_QUEUED_READS = 65536


class FloorPlan:
    def __init__(self, chip: Chip) -> None:
        self.width: int = chip["noc.width"]
        self.height: int = chip["noc.height"]
        self._columns, self._rows = chip.workers("columns"), chip.workers("rows")
        self._banks = chip["dram.noc0_nodes"], chip["dram.noc1_nodes"]

    def core(self, x: int, y: int) -> Node:
        """The router of the core that programs call (x, y)."""
        return self._columns[x], self._rows[y]

    def bank(self, bank: int, noc: int) -> Node:
        """The router of a DRAM bank. Banks beyond those listed share routers with the first ones."""
        x, y = self._banks[noc][bank % len(self._banks[noc])]
        return x, y

    def route(self, noc: int, source: Node, target: Node) -> tuple[int, ...]:
        """The numbers of the links passed, the last being from the target's router into the target itself.

        NoC 0 goes +x and then +y; NoC 1 goes -y and then -x.
        """
        return _route(self.width, self.height, noc, source, target)

    def channels(self, noc: int, source: Node, target: Node) -> tuple[Channel, ...]:
        """The route, as the buffers that it passes."""
        return _channels(self.width, self.height, noc, source, target)

    @property
    def link_count(self) -> int:
        return 2 * self.width * self.height * _LINKS_OF_A_ROUTER

    def link(self, number: int) -> Link | None:
        """The link with that number, unless it only leads from a router into its own core or bank."""
        router, axis = divmod(number, _LINKS_OF_A_ROUTER)
        noc, place = divmod(router, self.width * self.height)
        node = (place % self.width, place // self.width)
        return None if axis == _INWARD else (noc, node, _next(self.width, self.height, noc, node, axis))


def _next(width: int, height: int, noc: int, node: Node, axis: int) -> Node:
    step = 1 if noc == 0 else -1
    return ((node[0] + step) % width, node[1]) if axis == 0 else (node[0], (node[1] + step) % height)


@lru_cache(maxsize=1 << 16)
def _route(width: int, height: int, noc: int, node: Node, target: Node) -> tuple[int, ...]:
    axis = next((axis for axis in ((0, 1), (1, 0))[noc] if node[axis] != target[axis]), _INWARD)
    link = ((noc * height + node[1]) * width + node[0]) * _LINKS_OF_A_ROUTER + axis
    if axis == _INWARD:
        return (link,)
    return link, *_route(width, height, noc, _next(width, height, noc, node, axis), target)


@lru_cache(maxsize=1 << 16)
def _channels(width: int, height: int, noc: int, source: Node, target: Node) -> tuple[Channel, ...]:
    channels, node, wrapped = [], source, set()
    for link in _route(width, height, noc, source, target):
        axis = link % _LINKS_OF_A_ROUTER
        node = _next(width, height, noc, node, axis)
        if axis != _INWARD and node[axis] == 0:
            wrapped.add(axis)
        channels.append((link, axis in wrapped))
    return tuple(channels)


def require_consistent(chip: Chip) -> None:
    """Refuse parameters that are each valid but do not make a chip together."""
    width, height = chip["noc.width"], chip["noc.height"]
    banks = chip["dram.noc0_nodes"], chip["dram.noc1_nodes"]
    nodes = [*banks[0], *banks[1], *((x, y) for x in chip.workers("columns") for y in chip.workers("rows"))]
    stray = [
        f"grid.fused_{lines} holds {line}, which is not in grid.worker_{lines}"
        for lines in ("columns", "rows")
        for line in chip[f"grid.fused_{lines}"]
        if line not in chip[f"grid.worker_{lines}"]
    ]
    rules = [
        (max(width, height) <= MAX_SIDE, f"noc.width and noc.height are at most {MAX_SIDE}"),
        (
            all(x < width and y < height for x, y in nodes),
            "a worker or bank lies outside noc.width x noc.height",
        ),
        (not stray, "; ".join(stray)),
        (min(chip.grid) > 0, "every worker is fused off"),
        (all(banks) and chip["dram.banks"] <= width * height, "each of dram.banks needs a node on both NoCs"),
        (chip["dram.queued_reads"] <= _MAX_QUEUED_READS, f"dram.queued_reads is at most {_MAX_QUEUED_READS}"),
        (
            chip["dst.tiles"] % 4 == 0 and chip["dst.tiles"] <= _MAX_DST_TILES,
            f"dst.tiles must be a multiple of 4 (two sections of 32-bit tiles), at most {_MAX_DST_TILES}",
        ),
        (
            chip.l1_free > 0,
            f"l1.bytes ({chip['l1.bytes']:,}) must exceed l1.reserved_bytes ({chip['l1.reserved_bytes']:,})",
        ),
    ]
    for holds, problem in rules:
        if not holds:
            raise bad_input("bad-chip", problem, f"`tensix-sim chips {chip.arch}` lists the parameters")
