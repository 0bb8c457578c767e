"""From a bound program's steps to values."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.compiler.attention.problem import attend
from tensix_sim.compiler.builder import Builder, Operand
from tensix_sim.compiler.graph import Value, View, live_values
from tensix_sim.compiler.layout import Home, RowLayout
from tensix_sim.compiler.schedule import Precision, Schedule
from tensix_sim.isa import Fold, Function, Rsqrt, arithmetic, ops
from tensix_sim.isa.bound import Bound, Step

_EXACT = (ops.Max, ops.AbsMax, ops.Scale, ops.Codes, ops.Store)


def lower(bound: Bound, layout: RowLayout, schedule: Schedule) -> list[Value]:
    """The values that reach an output, each after those that it reads."""
    lowering = _Lowering(bound, layout, schedule)
    for step in bound.steps:
        lowering.add(step)
    values = live_values(lowering.build.values)
    for value in values:
        _store_at_source(value)
    return live_values(values)


def _store_at_source(store: Value) -> None:
    """Lets whatever computes a stored value pack it for the output, where it can."""
    if store.op != "copy" or not store.output:
        return
    source = store.args[0].value
    is_busy = source.output or (source.own_launch and len(source.users) > 1)
    if source.op != "load" and not source.invariant and not is_busy:
        source.output, source.store_line, store.output = store.output, store.store_line, None


def _name(step: Step, register: str) -> str:
    """What buffers and notes call a value. Temporaries mean nothing to the user by number."""
    if int(register[1:]) < ops.REGISTERS:
        return register
    return "row" if register.startswith("v") else "scalar"


class _Lowering:
    def __init__(self, bound: Bound, layout: RowLayout, schedule: Schedule) -> None:
        self.build = Builder()
        self._bound = bound
        self._layout = layout
        self._schedule = schedule
        self._registers: dict[str | None, Operand] = {}
        self._indices: set[str | None] = set()  # the registers that derive from an argmax
        self._loads: dict[str, View] = {}
        self._loaded = {step.statement.tensor for step in bound.steps if isinstance(step.statement, ops.Load)}
        self._zones: Mapping[int, str] = {line: str(s.kind) for s in bound.reductions for line in s.lines}

    def add(self, step: Step) -> None:
        statement, build = step.statement, self.build
        sources, target = ops.reads(statement), ops.writes(statement)
        is_index = isinstance(statement, ops.ArgMax) or not self._indices.isdisjoint(sources)
        is_index &= not isinstance(statement, ops.Matmul | ops.Attention)
        build.name, build.line = _name(step, target or sources[0]), step.line
        build.zone = str(step.origin.kind) if step.origin else self._zones.get(step.line)
        build.precision = "fp32" if is_index else self._precision(statement)
        self._registers[target] = self._result(statement, [self._registers[name] for name in sources])
        (self._indices.add if is_index else self._indices.discard)(target)

    def _precision(self, statement: ops.Statement) -> Precision:
        """What must be exact keeps clear of tf32's Src registers. Any peak will do for a softmax."""
        is_exact = isinstance(statement, _EXACT) and not self.build.zone
        return "fp32" if is_exact and self._schedule.precision == "tf32" else self._schedule.precision

    def _result(self, statement: ops.Statement, operands: list[Operand]) -> Operand:
        build = self.build
        match statement:
            case ops.Const(value=value):
                return float(np.float32(value))
            case ops.Load(tensor=name):
                return self._loads.get(name) or self._load(name)
            case ops.Scalar(op=op) if not any(isinstance(operand, View) for operand in operands):
                with np.errstate(all="ignore"):  # a 16-bit Dst would round only one of the two constants
                    return float(getattr(arithmetic, op.lower())(*arithmetic.rounded(np.array(operands))))
            case ops.Vec(op=op) | ops.VecScalar(op=op) | ops.Scalar(op=op):
                return build.binary(op.lower(), *operands)
            case ops.MulAdd() | ops.MulAddScalar():
                return build.binary("add", build.binary("mul", *operands[:2]), operands[2])
            case ops.Codes():
                return build.binary("codes", *operands)
        return self._of_rows(statement, *map(build.row, operands))

    def _of_rows(self, statement: ops.Statement, x: View, *others: View) -> View:
        build = self.build
        match statement:
            case ops.Store(tensor=name):
                return self._store(name, x)
            case ops.Matmul():
                return self._matmul(statement, x, *others)
            case ops.Attention(k=keys, v=values):
                cache = self._matrix(keys), self._matrix(values)
                return attend(build, statement, [x, *others], cache, self._layout)
            case ops.Map(f=function) | ops.ScalarMap(f=function):
                return self._function(function, x)
            case ops.Scale(n=power):
                return build.new("scale", x, params=(int(power),))
            case ops.Dot():
                return build.total(build.new("mul", x, *others))
            case ops.Sum():
                return build.total(x)
            case ops.Max():
                return build.largest(x)
            case ops.AbsMax():
                return build.largest(build.new("abs", x))
            case ops.ArgMax():
                return build.index_of_largest(x)
            case ops.Rotate(neox=neox):
                return build.rotate(x, others[0], others[1], neox)
        assert isinstance(statement, ops.Hadamard)
        return build.hadamard(x)

    def _function(self, function: Function, x: View) -> View:
        if isinstance(function, Rsqrt) and function.over != 1:
            x = self.build.binary("mul", x, 1 / int(function.over))
        if isinstance(function, Rsqrt) and function.eps_nano:
            x = self.build.binary("add", x, float(function.eps_nano) * 1e-9)
        return self.build.new(function.mnemonic, x)

    def _home(self, name: str, shape: tuple[int, ...]) -> Home:
        tensor, memory = self._bound.tensors[name], self._schedule.memory.get(name, "dram")
        origin = None if tensor.role == "scratch" else name
        return Home(name, tensor.format, shape, memory, origin, tensor.role == "output")

    def _matrix(self, name: str) -> Home:
        """A tensor that a launch reads whole, and not row by row."""
        tensor, layout = self._bound.tensors[name], self._layout
        home = self._home(name, tensor.shape)
        if tensor.role == "scratch" and home.tile_rows != layout.tile_rows:
            message = (
                f"'{name}' cannot be read as matrices of {tensor.shape[-2]} rows: another statement's groups "
                f"start a new tile every {layout.segment} rows"
            )
            fix = "give the groups one size, or sizes that are multiples of 32, or use two programs"
            raise bad_input("bad-size", message, fix, Location(self._bound.file, self.build.line))
        if tensor.role == "input" and name in self._loaded:  # its rows may lie differently for the load
            return replace(home, name=f"_{name}.matrix")
        return home

    def _load(self, name: str) -> View:
        *rows, length = self._bound.tensors[name].shape
        row = self._loads[name] = self.build.new("load", length=length)
        row.value.name = name
        row.value.home = self._home(name, self._layout.shape(length, math.prod(rows)))
        row.value.invariant = self._layout.tile_rows > 1 and self._layout.fits_a_tile(math.prod(rows))
        return row

    def _store(self, name: str, x: View) -> View:
        build, output = self.build, self._home(name, self._layout.shape(x.length))
        if output.format.is_block:  # padding would take part in choosing the shared exponents
            build.precision = x.value.precision
            x = build.padded(x, 0.0)
        store = build.new("copy", x).value
        store.output, store.store_line, store.invariant = output, build.line, False
        return x

    def _matmul(self, matmul: ops.Matmul, x: View, *old: View) -> View:
        build = self.build
        weights = self._matrix(matmul.w)
        length = weights.shape[-2 if matmul.transpose else -1]
        product = build.launched(
            "matmul",
            x,
            params=(matmul.transpose,),
            length=length,
            matrices=(weights,),
            fidelity=matmul.fidelity,
        )
        if matmul.fold is Fold.Add:
            return build.new("add", old[0], product)
        if matmul.fold is Fold.SwiGlu:
            return build.new("mul", build.new("silu", old[0]), product)
        return product
