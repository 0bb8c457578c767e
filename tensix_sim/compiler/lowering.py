"""From a bound program's steps to values."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.compiler.attention.problem import attend
from tensix_sim.compiler.builder import Builder, Operand
from tensix_sim.compiler.exactness import whole_number_steps
from tensix_sim.compiler.graph import Value, View, live_values
from tensix_sim.compiler.layout import Home, RowLayout, tiles_in
from tensix_sim.compiler.moves import along_row
from tensix_sim.compiler.schedule import Precision, Schedule
from tensix_sim.isa import BinOp, ColReduceKind, Fold, Function, Rsqrt, arithmetic, moves, ops
from tensix_sim.isa.bound import Bound, Step
from tensix_sim.isa.reference import OPERATORS
from tensix_sim.numerics import TILE, Format

_EXACT = (
    ops.Max,
    ops.AbsMax,
    ops.Scale,
    ops.Codes,
    ops.Store,
    moves.Where,
    moves.Slice,
    moves.Concat,
    moves.TopK,
    moves.Transpose,
    moves.Gather,
)
_ROUNDING_OPERATORS = (BinOp.Add, BinOp.Sub, BinOp.Mul, BinOp.Div)
_EXTREMES = {BinOp.Max: ("larger", -math.inf), BinOp.Min: ("smaller", math.inf)}


def lower(bound: Bound, layout: RowLayout, schedule: Schedule) -> list[Value]:
    """The values that reach an output, each after those that it reads."""
    lowering = _Lowering(bound, layout, schedule)
    whole_numbers = whole_number_steps(bound)
    for place, step in enumerate(bound.steps):
        lowering.add(step, place in whole_numbers)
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
        self.build.minds_bf16_nans = schedule.precision != "bf16"
        self._bound = bound
        self._layout = layout
        self._schedule = schedule
        self._registers: dict[str | None, Operand] = {}
        self._loads: dict[str, View] = {}
        self._loaded = {step.statement.tensor for step in bound.steps if isinstance(step.statement, ops.Load)}
        self._zones: Mapping[int, str] = {line: str(s.kind) for s in bound.reductions for line in s.lines}

    def add(self, step: Step, is_index: bool) -> None:
        statement, build = step.statement, self.build
        sources, target = ops.reads(statement), ops.writes(statement)
        build.name, build.line = _name(step, target or sources[0]), step.line
        build.zone = str(step.origin.kind) if step.origin else self._zones.get(step.line)
        build.precision = "fp32" if is_index else self._precision(statement)
        self._registers[target] = self._result(statement, [self._registers[name] for name in sources])

    def _precision(self, statement: ops.Statement) -> Precision:
        """What must be exact keeps clear of tf32's Src registers. Any peak will do for a softmax."""
        compares = getattr(statement, "op", BinOp.Add) not in _ROUNDING_OPERATORS
        is_exact = (compares or isinstance(statement, _EXACT)) and not self.build.zone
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
                    return float(OPERATORS[op](*arithmetic.rounded(np.array(operands))))
            case ops.Vec(op=op) | ops.VecScalar(op=op) | ops.Scalar(op=op) if op in _EXTREMES:
                call, for_nan = _EXTREMES[op]
                return build.binary(call, *(self._without_nan(operand, for_nan) for operand in operands))
            case ops.Vec(op=op) | ops.VecScalar(op=op) | ops.Scalar(op=op):
                return build.binary(op.lower(), *operands)
            case ops.MulAdd() | ops.MulAddScalar():
                return build.binary("add", build.binary("mul", *operands[:2]), operands[2])
            case ops.Codes():
                is_narrow = isinstance(x := operands[0], View) and x.value.format is Format.BF16
                return build.binary("codes", self._without_nan(x, 0.0) if is_narrow else x, operands[1])
            case (
                moves.Where()
                | moves.Slice()
                | moves.Concat()
                | moves.CumSum()
                | moves.TopK()
                | moves.ArgTopK()
                | moves.Pick()
            ):
                return along_row(build, statement, operands)
            case moves.Transpose(tensor=name):
                matrix = self._by_groups(name)
                return build.launched("transpose", length=matrix.shape[-2], matrices=(matrix,))
            case moves.ColReduce():
                return self._of_columns(statement)
            case moves.Gather(tensor=name):
                return self._gather(name, operands[0])
        return self._of_rows(statement, *map(build.row, operands))

    def _without_nan(self, operand: Operand, value: float) -> Operand:
        if isinstance(operand, View):
            return self.build.without_nan(operand, value)
        return value if math.isnan(operand) else operand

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
                return build.largest(build.without_nan(x))
            case ops.AbsMax():
                return build.largest(build.new("abs", build.without_nan(x, 0.0)))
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
        tensor = self._bound.tensors[name]
        home = self._home(name, tensor.shape)
        if tensor.role == "scratch":
            self._require_rows(name, tensor.shape[-2], home.tile_rows)
        if tensor.role == "input" and name in self._loaded:  # its rows may lie differently for the load
            return replace(home, name=f"_{name}.matrix")
        return home

    def _by_groups(self, name: str) -> Home:
        """A matrix whose columns become the program's rows."""
        home = self._matrix(name)
        self._require_rows(name, home.shape[-1], math.prod(home.shape[:-2]) * home.tile_columns)
        return home

    def _require_rows(self, name: str, rows: int, tile_rows: int) -> None:
        if tile_rows != self._layout.tile_rows:
            message = (
                f"'{name}' cannot be read as matrices of {rows} rows: another statement's groups "
                f"start a new tile every {self._layout.segment} rows"
            )
            fix = "give the groups one size, or sizes that are multiples of 32, or use two programs"
            raise bad_input("bad-size", message, fix, Location(self._bound.file, self.build.line))

    def _of_columns(self, reduction: moves.ColReduce) -> View:
        build, matrix, kind = self.build, self._matrix(reduction.tensor), reduction.kind
        if kind is ColReduceKind.Max and build.precision == "tf32":
            build.precision = "fp32"
        is_max, (rows, length) = kind is ColReduceKind.Max, matrix.shape[-2:]
        folded = build.launched("colreduce", params=(is_max,), length=length, matrices=(matrix,))
        return build.binary("mul", folded, 1 / rows) if kind is ColReduceKind.Mean else folded

    def _gather(self, name: str, index: Operand) -> View:
        build, tensor = self.build, self._bound.tensors[name]
        if tensor.role == "scratch" or tensor.format.is_block or tensor.format.is_integer:
            message = (
                f"gather cannot look up rows in '{name}', which is a {tensor.format} {tensor.role} tensor"
            )
            fix = "as in ttnn, a table lies row by row: make it an input in fp32 or bf16"
            raise bad_input("unsupported", message, fix, Location(self._bound.file, build.line))
        rows, length = tensor.shape
        table = replace(
            self._home(name, (rows, tiles_in(length) * TILE)), name=f"_{name}.table", layout="row_major"
        )
        if isinstance(index, View) and index.value.op == "typecast":
            whole = index.value.args[0]  # it was loaded as an integer
        else:
            precision, build.precision = build.precision, "fp32"
            whole = build.new("typecast", build.row(index), params=(Format.FP32.code, Format.INT32.code))
            build.precision = precision
        return build.launched("gather", whole, length=length, matrices=(table,))

    def _load(self, name: str) -> View:
        *rows, length = self._bound.tensors[name].shape
        row = self.build.new("load", length=length)
        row.value.name = name
        row.value.home = self._home(name, self._layout.shape(length, math.prod(rows)))
        row.value.invariant = self._layout.tile_rows > 1 and self._layout.fits_a_tile(math.prod(rows))
        if (fmt := row.value.format).is_integer:
            row = self.build.new("typecast", row, params=(fmt.code, Format.FP32.code))
        self._loads[name] = row
        return row

    def _store(self, name: str, x: View) -> View:
        build, output = self.build, self._home(name, self._layout.shape(x.length))
        if output.format.is_block:  # padding would take part in choosing the shared exponents
            build.precision = x.value.precision
            x = build.padded(x, 0.0)
        store = (
            self._as_integers(x, output.format) if output.format.is_integer else build.new("copy", x)
        ).value
        store.output, store.store_line, store.invariant = output, build.line, False
        return x

    def _as_integers(self, x: View, fmt: Format) -> View:
        """The chip's casts to the narrow formats wrap round, or round to nearest, if they are left to."""
        build, limits = self.build, np.iinfo(fmt.dtype)
        x = build.without_nan(x)
        if fmt.element_bits < 32:
            x = build.new("trunc", build.new("clamp", x, params=(float(limits.min), float(limits.max))))
        return build.new("typecast", x, params=(Format.FP32.code, fmt.code))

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
