"""Makes values, and builds what crosses tiles (reductions, butterflies, rotations) out of them."""

import math
from dataclasses import replace

from tensix_sim.compiler.graph import RUN_TILES, Value, View
from tensix_sim.compiler.layout import Home
from tensix_sim.compiler.schedule import Precision
from tensix_sim.numerics import TILE, Fidelity, Format, ceil_div

_MOST_RUNS_ON_FPU = 16  # its ties go away from zero, so each level of a sum gains a tenth of a percent

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_MIRRORED = {"sub": "rsub", "div": "rdiv", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NO_MATCH = 2.0**32  # the index of the largest element of a row of NaNs, before it is mended

Operand = View | float
"""A row, or a constant, which rides in the instruction that uses it."""


class Builder:
    """New values take their precision, name, line and zone from the builder's attributes."""

    def __init__(self) -> None:
        self.values: list[Value] = []
        self.precision: Precision = "bf16"
        self.name = ""
        self.line = 0
        self.zone: str | None = None
        self.minds_bf16_nans = False

    def new(self, op: str, *args: View, params: tuple[float, ...] = (), length: int = 0) -> View:
        invariant = bool(args) and all(arg.value.invariant for arg in args)
        length = length or args[0].length
        self.values.append(
            Value(op, args, length, params, self.precision, self.name, self.line, self.zone, invariant)
        )
        return self.values[-1].whole()

    def launched(
        self,
        op: str,
        *args: View,
        params: tuple[float, ...] = (),
        length: int = 0,
        matrices: tuple[Home, ...] = (),
        fidelity: Fidelity | None = None,
    ) -> View:
        """A value that takes a launch of its own, by a schedule that `catalog` lists under `op`."""
        view = self.new(op, *args, params=params, length=length)
        value = view.value
        value.own_launch, value.invariant, value.matrices, value.fidelity = True, False, matrices, fidelity
        return view

    def row(self, operand: Operand) -> View:
        return operand if isinstance(operand, View) else self.new("fill", params=(operand,), length=1)

    def binary(self, op: str, a: Operand, b: Operand) -> View:
        """`a op b` for an SFPU call of two operands. `b` may be a scalar that goes with every element."""
        if not isinstance(b, View):
            return self.new(f"{op}_const", self.row(a), params=(b,))
        if not isinstance(a, View):
            return self.new(f"{_MIRRORED.get(op, op)}_const", b, params=(a,))
        return self.new(op, a, b if b.length == a.length else against(a, b))

    def padded(self, x: View, value: float) -> View:
        """`x` with `value` in the columns past its end."""
        return self.new("fill_padding", x, params=(TILE, x.length % TILE, value)) if x.length % TILE else x

    def without_nan(self, x: View, value: float = -math.inf) -> View:
        """`x` with `value` for each NaN, where the arithmetic is exact; the FPU takes a NaN for infinity."""
        if self.precision != "fp32" or self.zone or x.value.format not in (Format.FP32, Format.BF16):
            return x
        if x.value.format is Format.FP32:
            return self.new("replace_nan", x, params=(value,))
        if not self.minds_bf16_nans:
            return x
        cleaned = self.new("replace_nan", x, params=(value,))
        cleaned.value.precision = "bf16"  # the way to a 32-bit Dst leads through the FPU's adder
        return cleaned

    def total(self, x: View) -> View:
        if self.precision == "fp32":
            return self.new("lane_sum", self.padded(x, 0.0), length=1)
        sums = self.new("sum_runs", x, length=_columns(ceil_div(x.tiles, RUN_TILES)))
        add = "add_even" if self.precision == "bf16" and sums.tiles > _MOST_RUNS_ON_FPU else "add"
        while sums.tiles > 1:
            pairs, odd = divmod(sums.tiles, 2)
            added = self.new(add, *(sums.part(first, _columns(pairs), step=2) for first in (0, 1)))
            sums = self.concat([added, sums.part(2 * pairs, 1)]) if odd else added
        return sums

    def largest(self, x: View) -> View:
        if self.precision == "fp32" and x.value.format is Format.FP32:  # Src would cut it short
            return self.new("lane_max", self.padded(x, -math.inf), length=1)
        return self.new("max", x, length=1)

    def index_of_largest(self, x: View) -> View:
        """The largest of the negated indices at which `x` reaches its peak is that of the first."""
        numbers = self.without_nan(x)
        sees_nans = numbers is not x and x.value.format is Format.FP32
        matches = self.new("match", x if sees_nans else numbers, against(x, self.largest(numbers)))
        index = self.binary("sub", 0.0, self.largest(matches))  # negating would make index 0 into -0
        return self.new("mul", index, self.binary("lt", index, _NO_MATCH)) if sees_nans else index

    def hadamard(self, x: View) -> View:
        for power in range(min(x.length, TILE).bit_length() - 1):
            x = self.new("butterfly", x, params=(1 << power,))
        # Each stage pairs adjacent tiles and puts sums before differences. That turns the bits of a tile's
        # number by one place, so the next stage meets the next stride and the last restores the order.
        for _ in range(x.tiles.bit_length() - 1):
            halves = [x.part(first, x.length // 2, step=2) for first in (0, 1)]
            x = self.concat([self.new("add", *halves), self.new("sub", *halves)])
        return x

    def rotate(self, x: View, cos: View, sin: View, neox: bool) -> View:
        pairs = cos.length
        if neox:
            a, b = self.slice(x, 0, pairs), self.slice(x, pairs, pairs)
            first = self.new("sub", self.new("mul", a, cos), self.new("mul", b, sin))
            turned = self.join(first, self.new("add", self.new("mul", a, sin), self.new("mul", b, cos)))
        else:
            head = self.slice(x, 0, 2 * pairs)
            cos, sin = (self.new("stretch", replace(t, length=2 * pairs, repeat=2)) for t in (cos, sin))
            straight = self.new("mul", head, cos)
            turned = self.new("add", straight, self.new("mul", self.new("turn_pairs", head), sin))
        rest = x.length - 2 * pairs
        return self.join(turned, self.slice(x, 2 * pairs, rest)) if rest else turned

    def concat(self, parts: list[View]) -> View:
        flat: list[View] = []
        for part in parts:
            flat += part.value.args if part.value.op == "concat" and part.is_whole else [part]
        return self.new(
            "concat", *flat, length=sum(part.tiles for part in flat[:-1]) * TILE + flat[-1].length
        )

    def slice(self, x: View, offset: int, length: int) -> View:
        tile, column = divmod(offset, TILE)
        if not column:
            return x.part(tile, length)
        shift = (column, TILE - column)
        straddling = min(length, (x.tiles - tile - 1) * TILE)
        parts = []
        if straddling:
            parts.append(
                self.new("splice", x.part(tile, straddling), x.part(tile + 1, straddling), params=shift)
            )
        if length > straddling:
            last = x.part(x.tiles - 1, length - straddling)
            parts.append(self.new("splice", last, last, params=shift))
        return self.concat(parts) if len(parts) > 1 else parts[0]

    def join(self, a: View, b: View) -> View:
        tiles, columns = divmod(a.length, TILE)
        if not columns:
            return self.concat([a, b])
        taken = min(TILE - columns, b.length)
        ends = (a.part(tiles, columns), b.part(0, taken))
        parts = [a.part(0, tiles * TILE)] if tiles else []
        parts.append(self.new("splice", *ends, params=(0, columns), length=columns + taken))
        if b.length > taken:
            parts.append(self.slice(b, taken, b.length - taken))
        return self.concat(parts) if len(parts) > 1 else parts[0]


def against(vector: View, scalar: View) -> View:
    return replace(scalar, length=vector.length, step=0)


def _columns(scalars: int) -> int:
    """The length of a row that holds that many scalars, one in each tile."""
    return (scalars - 1) * TILE + 1
