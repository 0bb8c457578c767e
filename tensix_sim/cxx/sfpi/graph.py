"""Builds the graph of what SFPU code computes, with constants folded and equal nodes shared."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tensix_sim.numerics import lanes
from tensix_sim.numerics.vector_code import Node

Mask = frozenset[int]
"""The conditions that a lane must meet to be enabled."""
EVERY_LANE: Mask = frozenset()

_CONDITIONS = ("is_negative", "is_zero", "below")


class _Merge(NamedTuple):
    mask: Mask
    new: int
    old: int


class Graph:
    """Nodes are known by their numbers. A constant condition is 0 or -1."""

    def __init__(self, arch: str) -> None:
        self.nodes: list[Node] = []
        self.values: dict[int, int] = {}  # of the constants
        self._arch = arch
        self._numbers: dict[tuple[str, tuple[int, ...]], int] = {}
        self._merges: dict[int, _Merge] = {}

    def _number(self, name: str, arguments: tuple[int, ...]) -> int:
        number = self._numbers.setdefault((name, arguments), len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(Node(name, arguments))
        return number

    def constant(self, value: int) -> int:
        number = self._number("constant", (value,))
        self.values[number] = value
        return number

    def input(self, place: int, vector: int) -> int:
        return self._number("input", (place, vector))

    def apply(self, name: str, *arguments: int) -> int:
        values = self.values
        if arguments and arguments[0] in values and all(each in values for each in arguments):
            if name in ("rotate", "first_row") or (name == "transposed" and len(set(arguments[:4])) == 1):
                return arguments[0]
            if name != "transposed":
                return self.constant(_folded(name, tuple(values[each] for each in arguments), self._arch))
            # The result differs from row to row, so one operand must be a whole vector.
            return self._number(name, (self._spread(arguments[0]), *arguments[1:]))
        if name == "choose" and (arguments[0] in values or arguments[1] == arguments[2]):
            return arguments[1] if values.get(arguments[0]) else arguments[2]
        return self._number(name, arguments)

    def _spread(self, constant: int) -> int:
        return self.apply("or", self.apply("and", self.apply("lane"), self.constant(0)), constant)

    def opposite(self, condition: int) -> int:
        name, arguments = self.nodes[condition]
        return arguments[0] if name == "not" else self.apply("not", condition)

    def both(self, first: int, second: int) -> int:
        for known, other in ((first, second), (second, first)):
            if known in self.values:
                return other if self.values[known] else known
        return self.apply("and", first, second)

    def agree(self, first: int, second: int) -> int:
        if first in self.values:
            return second if self.values[first] else self.opposite(second)
        return self.opposite(self.apply("xor", first, second))

    def all_of(self, mask: Mask) -> int:
        condition = self.constant(-1)
        for each in sorted(mask):
            condition = self.both(condition, each)
        return condition

    def narrowed(self, mask: Mask, condition: int) -> Mask:
        return mask if self.values.get(condition) else mask | {condition}

    def seen_under(self, mask: Mask, node: int) -> int:
        """A node that equals `node` in the enabled lanes, without what was left in the others."""
        while merge := self._merges.get(node):
            if merge.mask <= mask:
                node = merge.new
            elif any(self.opposite(each) in mask for each in merge.mask):
                node = merge.old
            else:
                break
        return node

    def merged(self, mask: Mask, new: int, old: int) -> int:
        """`new` in the enabled lanes, and `old` in the others."""
        if not mask:
            return new
        while (earlier := self._merges.get(old)) and mask <= earlier.mask:
            old = earlier.old
        if earlier and len(mask - earlier.mask) == 1:
            (own,) = mask - earlier.mask
            if earlier.mask - mask == {self.opposite(own)}:  # the two arms of one branch
                return self.merged(
                    mask & earlier.mask, self.apply("choose", own, new, earlier.new), earlier.old
                )
        node = self.apply("choose", self.all_of(mask), new, old)
        if node not in (new, old):
            self._merges[node] = _Merge(mask, new, old)
        return node

    def as_dst_halfword(self, node: int) -> int:
        """What Dst holds after a 16-bit store. Bits that were only moved stay in their half."""
        name, arguments = self.nodes[node]
        if name == "halfword":
            return arguments[0]
        if name == "choose":
            return self.apply(name, arguments[0], *map(self.as_dst_halfword, arguments[1:]))
        return self.apply("and", node, self.constant(0xFFFF))


@lru_cache(maxsize=4096)
def _folded(name: str, values: tuple[int, ...], arch: str) -> int:
    with np.errstate(all="ignore"):
        result = int(lanes.apply(name, [np.array(value, np.int32) for value in values], arch))
    return -result if name in _CONDITIONS else result
