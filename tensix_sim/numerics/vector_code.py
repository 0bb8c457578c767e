"""A piece of SFPU code as a graph of lane functions, and its evaluation on batches of tiles.

A place is a Dst slot, or below zero a register that carries data from one piece to the next. Either is a
tile of 32 vectors, of which a register uses the first.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from tensix_sim.numerics import bits, kernel, lanes
from tensix_sim.numerics.bits import Words
from tensix_sim.numerics.formats import FACE, TILE, Tiles
from tensix_sim.numerics.lanes import LANES

VECTORS = TILE * TILE // LANES

# A vector is the even or the odd columns of four rows of a face.
_ELEMENTS = (
    np.arange(TILE * TILE)
    .reshape(2, FACE // 4, 4, 2, FACE // 2, 2)
    .transpose(0, 3, 1, 5, 2, 4)
    .reshape(VECTORS, LANES)
)


class Node(NamedTuple):
    """A lane function of earlier nodes; or "constant", of a value; or "input", of a place and a vector."""

    name: str
    arguments: tuple[int, ...]


LEAVES = ("constant", "input")


@dataclass(frozen=True, eq=False)
class _Steps:
    """Straight-line code. An "input" names one of the arrays that it is given."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]
    arch: str

    @cached_property
    def is_lanewise(self) -> bool:
        return not any(node.name in lanes.ACROSS_LANES for node in self.nodes)


_shared_steps = lru_cache(maxsize=4096)(_Steps)  # so that equal code is compiled once


def _run(*arrays: Words, steps: _Steps) -> tuple[Words, ...]:
    values: list[Any] = []
    for name, arguments in steps.nodes:
        if name == "constant":
            values.append(np.array(arguments[0], np.int32))
        elif name == "input":
            values.append(arrays[arguments[0]])
        else:
            values.append(lanes.apply(name, [values[each] for each in arguments], steps.arch))
    return tuple(values[result] for result in steps.results)


class _Group(NamedTuple):
    """Parts of a tile that are computed alike. Each array and each result has a vector for each part."""

    steps: _Steps
    sources: tuple[int, ...]  # the operand that each array is taken from
    read: tuple[tuple[int, ...], ...]
    written: tuple[tuple[int, ...], ...]

    @property
    def stays_in_place(self) -> bool:
        return self.steps.is_lanewise and len({*self.read, *self.written}) == 1

    def results(self, arrays: list[Words]) -> Sequence[Words]:
        steps = self.steps
        if steps.is_lanewise and arrays and all(steps.nodes[at].name not in LEAVES for at in steps.results):
            return kernel.run(_run, *arrays, steps=steps)
        return _run(*arrays, steps=steps)


@dataclass(frozen=True, eq=False)
class Plan:
    """How to make one place's new tile. If it `keeps` some vectors, the last operand is the old tile."""

    groups: tuple[_Group, ...]
    keeps: bool

    @cached_property
    def is_elementwise(self) -> bool:
        return all(group.stays_in_place for group in self.groups)

    @cached_property
    def names(self) -> set[str]:
        return {node.name for group in self.groups for node in group.steps.nodes}

    @cached_property
    def changed(self) -> Any:
        """For each element of the tile, whether it is written."""
        mask = np.zeros(TILE * TILE, bool)
        mask[_ELEMENTS[[vector for group in self.groups for row in group.written for vector in row]]] = True
        return mask.reshape(TILE, TILE)

    def evaluate(self, operands: Sequence[Tiles]) -> Tiles:
        """There must be an operand, if only to say how many tiles are wanted."""
        words, first = [bits.words(operand) for operand in operands], self.groups[0]
        if self.is_elementwise and len(first.written[0]) == VECTORS and first.sources:
            return bits.floats(first.results([words[source] for source in first.sources])[0])
        flat = [each.reshape(len(each), TILE * TILE) for each in words]
        tiles = flat[-1].copy() if self.keeps else np.zeros_like(flat[0])
        for group in self.groups:
            pairs = zip(group.sources, group.read, strict=True)
            results = group.results([flat[source][:, _ELEMENTS[list(vectors)]] for source, vectors in pairs])
            for result, vectors in zip(results, group.written, strict=True):
                tiles[:, _ELEMENTS[list(vectors)]] = result
        return bits.floats(tiles.reshape(-1, TILE, TILE))


_shared_plan = lru_cache(maxsize=4096)(Plan)  # so that calls on different slots are evaluated together


class VectorCode:
    """`outputs` has the node for each vector that is written, by place. `cycles` counts issue slots."""

    def __init__(
        self, nodes: Sequence[Node], outputs: Mapping[int, Mapping[int, int]], cycles: int, arch: str
    ) -> None:
        self._nodes, self._outputs, self.cycles, self._arch = nodes, outputs, cycles, arch
        self._plans: dict[int, tuple[Plan, tuple[int, ...]]] = {}
        needed = self._in_order(node for vectors in outputs.values() for node in vectors.values())
        self.read = tuple(sorted({nodes[at].arguments[0] for at in needed if nodes[at].name == "input"}))
        self.does_arithmetic = any(nodes[at].name == "mad" for at in needed)
        self.slots_read = tuple(place for place in self.read if place >= 0)
        self.slots_written = tuple(place for place in outputs if place >= 0)
        self.registers_written = tuple(place for place in outputs if place < 0)

    def plan(self, place: int) -> tuple[Plan, tuple[int, ...]]:
        """The plan for a place that is written, and the places of its operands."""
        if place not in self._plans:
            self._plans[place] = self._planned(place)
        return self._plans[place]

    def _planned(self, place: int) -> tuple[Plan, tuple[int, ...]]:
        outputs = self._outputs[place]
        alike = defaultdict[tuple[_Steps, tuple[int, ...]], list[tuple[list[int], list[int]]]](list)
        for vectors in self._connected(outputs):
            steps, inputs = self._steps([outputs[vector] for vector in vectors])
            alike[steps, tuple(at for at, _ in inputs)].append(([vector for _, vector in inputs], vectors))
        places = sorted({at for _, sources in alike for at in sources})
        groups = tuple(
            _Group(
                steps,
                tuple(map(places.index, sources)),
                *(tuple(zip(*side, strict=True)) for side in zip(*parts, strict=True)),
            )
            for (steps, sources), parts in alike.items()
        )
        keeps = place >= 0 and len(outputs) < VECTORS
        return _shared_plan(groups, keeps), (*places, *[place] * keeps)

    def _connected(self, outputs: Mapping[int, int]) -> list[list[int]]:
        """The vectors, in sets that share no work."""
        first_user: dict[int, int] = {}
        set_of = {vector: [vector] for vector in sorted(outputs)}
        for vector in set_of:
            waiting = [outputs[vector]]
            while waiting:
                name, arguments = self._nodes[at := waiting.pop()]
                if name in LEAVES:
                    continue
                if at not in first_user:
                    first_user[at] = vector
                    waiting += arguments
                elif (theirs := set_of[first_user[at]]) is not (ours := set_of[vector]):
                    theirs += ours
                    set_of.update(dict.fromkeys(ours, theirs))
        return list({id(each): each for each in set_of.values()}.values())

    def _steps(self, results: list[int]) -> tuple[_Steps, list[tuple[int, ...]]]:
        """The code for some nodes, and the place and vector of each of its arrays."""
        position, steps, inputs = self._in_order(results), [], list[tuple[int, ...]]()
        for at in position:
            name, arguments = node = self._nodes[at]
            if name == "input":
                node = Node(name, (len(inputs),))
                inputs.append(arguments)
            elif name != "constant":
                node = Node(name, tuple([position[each] for each in arguments]))
            steps.append(node)
        return _shared_steps(tuple(steps), tuple(position[at] for at in results), self._arch), inputs

    def _in_order(self, results: Iterable[int]) -> dict[int, int]:
        """Numbers the nodes that `results` need, each after its arguments, by the graph's shape alone."""
        position: dict[int, int] = {}
        waiting = list(results)[::-1]
        while waiting:
            name, arguments = self._nodes[waiting[-1]]
            if name not in LEAVES and (missing := [each for each in arguments if each not in position]):
                waiting += missing
            else:
                position.setdefault(waiting.pop(), len(position))
        return position
