"""Takes dims from the shapes of the user's arrays."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum, auto
from graphlib import CycleError
from typing import NamedTuple

from tensix_sim.isa.expressions import calculate, names_in, nearest_whole
from tensix_sim.isa.kinds import Number
from tensix_sim.isa.limits import MAX_DIMENSION, MAX_INFERENCE_STEPS
from tensix_sim.isa.problems import Problem
from tensix_sim.isa.program import RowProgram, Tensor
from tensix_sim.isa.sizes import Shape, flattened, in_order, rough_values

_STEPS_TO_START = 8  # an expression of one character takes as long as this many more would


class _Evidence(IntEnum):
    """How directly an equation gives a dim. The most direct is used first."""

    NAMED = auto()  # the size is a dim's name
    ONE_UNKNOWN = auto()  # it is an expression with one dim still open
    HINT = auto()  # a factor of flattened rows, or the default expression of a dim that an array has set
    SEVERAL_UNKNOWNS = auto()


class _Equation(NamedTuple):
    expression: Number
    size: int
    tensor: str
    is_hint: bool = False


class Inference:
    """Changes the open dims in `definitions` so that the inputs take `shapes`, as far as that can be done.

    `set_by` names the tensor that settled each dim. What cannot be met is left for the caller to report.
    Raises a `Problem` if the search grows too long.
    """

    def __init__(
        self,
        program: RowProgram,
        definitions: Mapping[str, Number],
        fixed: Collection[str],
        shapes: Mapping[str, Shape],
    ) -> None:
        self.definitions = dict(definitions)
        self.set_by: dict[str, str] = {}
        self._open = dict.fromkeys(name for name in program.dims if name not in fixed)
        self._steps = 0
        try:
            self._order = in_order(definitions)
        except CycleError:
            return
        self._pending = [
            equation
            for tensor in program.inputs
            if tensor.name in shapes
            for equation in self._equations(tensor, shapes[tensor.name])
        ]
        while self._pending:
            equation = min(self._pending, key=self._evidence)
            self._pending.remove(equation)
            self._solve(equation)

    def _equations(self, tensor: Tensor, found: Shape) -> Iterator[_Equation]:
        so_far = tuple(nearest_whole(self._value(axis, {})) or 0 for axis in tensor.shape)
        sizes = flattened(found, so_far)
        if len(sizes) != len(tensor.shape):
            return
        yield from (
            _Equation(axis, size, tensor.name) for axis, size in zip(tensor.shape, sizes, strict=True)
        )
        factors = [factor.strip() for factor in str(tensor.shape[0]).split("*")]
        # A batch in front of [heads, seq] joins the heads.
        leading = flattened(found[: len(found) - len(sizes) + 1], (0,) * len(factors))
        if len(factors) == len(leading) > 1 and all(factor in self.definitions for factor in factors):
            yield from (
                _Equation(f, size, tensor.name, True) for f, size in zip(factors, leading, strict=True)
            )

    def _evidence(self, equation: _Equation) -> _Evidence:
        if equation.is_hint:
            return _Evidence.HINT
        if equation.expression in self._open:
            return _Evidence.NAMED
        return _Evidence.SEVERAL_UNKNOWNS if len(self._unknowns(equation)) > 1 else _Evidence.ONE_UNKNOWN

    def _unknowns(self, equation: _Equation) -> list[str]:
        """The open dims that the equation depends on, in order of declaration."""
        reached = set(self._needed_for(equation.expression))
        return [name for name in self._open if name in reached]

    def _needed_for(self, number: Number) -> list[str]:
        """The names that `number` depends on, each after those that it mentions."""
        reached = set(names_in(number))
        for name in reversed(self._order):
            if name in reached:
                reached.update(names_in(self.definitions[name]))
        needed = [name for name in self._order if name in reached]
        numbers = (number, *(self.definitions[name] for name in needed))
        self._steps += len(self._order) + sum(_STEPS_TO_START + len(str(each)) for each in numbers)
        if self._steps > MAX_INFERENCE_STEPS:
            message = "too many dims are open to be worked out from the shapes of the input arrays"
            raise Problem("limit", message, "give their values with -D, or make them .param")
        return needed

    def _solve(self, equation: _Equation) -> None:
        if equation.expression in self._open:
            return self._settle(str(equation.expression), equation.size, equation.tensor)
        unknowns = self._unknowns(equation)
        solutions = ((name, size) for name in unknowns if (size := self._root(equation, name)))
        # 101 rows of heads*seq fit neither default, but they do fit one head.
        fallback = (unknowns[0], 1) if len(unknowns) > 1 and not equation.is_hint else None
        if solution := next(solutions, fallback):
            self._settle(*solution, equation.tensor)
            self._pending.append(equation)  # to settle its other dims too

    def _settle(self, name: str, value: int, tensor: str) -> None:
        if names_in(default := self.definitions[name]):
            self._pending.append(_Equation(default, value, tensor, is_hint=True))
        self.definitions[name], self.set_by[name] = value, tensor
        del self._open[name]

    def _root(self, equation: _Equation, name: str) -> int | None:
        """The size for `name` that meets the equation, by bisection: shapes grow or shrink steadily."""

        def at(size: int) -> float:
            return self._value(equation.expression, {name: size})

        direction = 1.0 if at(MAX_DIMENSION) >= at(1) else -1.0
        sizes = range(1, MAX_DIMENSION + 1)
        above = 1 + bisect_left(sizes, direction * equation.size, key=lambda size: direction * at(size))
        candidates = (nearest_whole(self._value(name, {})), above, above - 1)
        return next((size for size in candidates if size and nearest_whole(at(size)) == equation.size), None)

    def _value(self, number: Number, trial: Mapping[str, Number]) -> float:
        needed = self._needed_for(number)
        try:
            return calculate(number, rough_values({**self.definitions, **trial}, needed))
        except (Problem, KeyError):
            return math.nan
