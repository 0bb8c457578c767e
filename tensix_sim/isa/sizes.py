"""The values of dims and params, and the shapes that follow from them."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from tensix_sim.isa.expressions import calculate, names_in, nearest_whole
from tensix_sim.isa.kinds import Number
from tensix_sim.isa.limits import MAX_DIMENSION, MAX_TENSOR_ELEMENTS
from tensix_sim.isa.problems import AlreadyReported, Problem, Report, SizeProblem, unknown
from tensix_sim.isa.program import RowProgram, Tensor

Shape = tuple[int, ...]


def show_shape(shape: Sequence[Number]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def flattened(found: Shape, declared: Shape) -> Shape:
    """The shape of an array as a tensor like `declared` reads it. It fits if the two are then equal."""
    found = found or (1,)
    if len(found) == 1 and declared[1:] == (1,):
        return (found[0], 1)
    extra = len(found) - len(declared)
    if extra <= 0 or (len(declared) == 1 and math.prod(found[:-1]) != 1):
        return found
    return (math.prod(found[: extra + 1]), *found[extra + 1 :])


def in_order(definitions: Mapping[str, Number]) -> list[str]:
    """The names, each after those that its definition mentions. May raise `CycleError`."""
    graph = {name: names_in(number) for name, number in definitions.items()}
    return [name for name in TopologicalSorter(graph).static_order() if name in definitions]


class Scope:
    """Works out `definitions`, reporting those that fail, and then any expression over them."""

    def __init__(
        self,
        program: RowProgram,
        definitions: Mapping[str, Number],
        report: Report,
        excused: Collection[str] = (),
    ) -> None:
        self.values: dict[str, int | float] = {}
        self._declared, self._excused = list(definitions), excused
        for name in _without_cycles(program, dict(definitions), report):
            with report.at(program.declared_at.get(f"number {name}", 0)):
                number = definitions[name]
                self.values[name] = (
                    self.size(number, f"dim '{name}'") if name in program.dims else self.value(number)
                )

    def value(self, number: Number) -> float:
        missing = [name for name in names_in(number) if name not in self.values]
        for name in missing:
            if name not in self._declared and name not in self._excused:
                problem = unknown("name", name, self._declared)
                declare = f"declare it: .param {name} = ..."
                problem.fix = f"{problem.fix} (or {declare})" if self._declared else declare
                raise problem
        if missing:
            raise AlreadyReported
        return calculate(number, self.values)

    def whole(self, number: Number, what: str, low: int, high: int) -> int:
        value = self.value(number)
        result = nearest_whole(value)
        if result is None or not low <= result <= high:
            spelt = f"{number} = " if names_in(number) else ""
            fix = f"make it a whole number from {low:,} to {high:,}"
            raise SizeProblem("bad-value", f"{what} cannot be {spelt}{value:.15g}", fix, str(number))
        return result

    def size(self, number: Number, what: str) -> int:
        return self.whole(number, what, 1, MAX_DIMENSION)

    def shape(self, tensor: Tensor) -> Shape:
        shape = tuple(self.size(axis, f"a size of '{tensor.name}'") for axis in tensor.shape)
        if math.prod(shape) > MAX_TENSOR_ELEMENTS:
            message = (
                f"'{tensor.name}' is {show_shape(shape)}, past the limit of {MAX_TENSOR_ELEMENTS:,} elements"
            )
            raise SizeProblem("limit", message, "use smaller dims", "[")
        return shape


def _without_cycles(program: RowProgram, definitions: dict[str, Number], report: Report) -> list[str]:
    while True:
        try:
            return in_order(definitions)
        except CycleError as error:
            cycle = error.args[1][::-1]
        message = f"'{cycle[0]}' is defined in terms of itself: {' -> '.join(cycle)}"
        line = program.declared_at.get(f"number {cycle[0]}", 0)
        report.add(line, Problem("circular-definition", message, "give one of them a plain number", cycle[1]))
        del definitions[cycle[0]]


def rough_values(definitions: Mapping[str, Number], order: Sequence[str]) -> dict[str, float]:
    """The values that can be worked out, whole or not."""
    values: dict[str, float] = {}
    for name in order:
        with suppress(Problem, KeyError):
            values[name] = calculate(definitions[name], values)
    return values
