"""The reference interpreter, which defines what each instruction means."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.isa import arithmetic, ops
from tensix_sim.isa.arithmetic import Rows, Wide, add, lane_sum, largest, mul, rounded, sub
from tensix_sim.isa.bound import Bound, Step
from tensix_sim.isa.kinds import BinOp, ExtraKind, Function, Rsqrt, SfpuKind
from tensix_sim.isa.ops import reads, writes
from tensix_sim.isa.sizes import show_shape
from tensix_sim.numerics import quantize

_HELD_ELEMENTS = 1 << 22  # in all registers together; it sets how many rows are evaluated at once

_OPERATORS = {BinOp.Add: add, BinOp.Sub: sub, BinOp.Mul: mul}
_FUNCTIONS: dict[Function, Callable[[Wide], Any]] = {
    SfpuKind.Exp: np.exp,
    SfpuKind.Recip: np.reciprocal,
    SfpuKind.Silu: arithmetic.silu,
    SfpuKind.Relu: lambda x: np.where(x <= 0, 0, x),
    SfpuKind.Ln: np.log,
    ExtraKind.Sigmoid: arithmetic.sigmoid,
    ExtraKind.Softplus: lambda x: np.logaddexp(0, x),
    ExtraKind.Ln1p: np.log1p,
    ExtraKind.Neg: np.negative,
    ExtraKind.F16: lambda x: x.astype(np.float16),
}


def _function(op: ops.Map | ops.ScalarMap, a: Rows) -> Rows:
    if isinstance(op.f, Rsqrt):
        over, eps = int(op.f.over), int(op.f.eps_nano) * 1e-9
        return arithmetic.rounded_once(lambda x: 1 / np.sqrt(x / over + eps), a)
    return arithmetic.rounded_once(_FUNCTIONS[op.f], a)


def _operator(op: ops.Vec | ops.VecScalar | ops.Scalar, a: Rows, b: Rows) -> Rows:
    return _OPERATORS[op.op](a, b)


# Each takes the instruction, then the values of the registers that it reads.
_MEANINGS: dict[type, Callable[..., Rows]] = {
    ops.Dot: lambda _, a, b: lane_sum(mul(a, b)),
    ops.Sum: lambda _, a: lane_sum(a),
    ops.Max: lambda _, a: largest(a),
    ops.AbsMax: lambda _, a: largest(np.abs(a), start=0),
    ops.ArgMax: lambda _, a: arithmetic.index_of_largest(a),
    ops.Vec: _operator,
    ops.VecScalar: _operator,
    ops.Scalar: _operator,
    ops.Map: _function,
    ops.ScalarMap: _function,
    ops.Const: lambda op: rounded([[op.value]]),
    ops.MulAdd: lambda _, a, b, c: add(c, mul(a, b)),
    ops.MulAddScalar: lambda _, a, b, s: add(mul(a, b), s),
    ops.Scale: lambda op, a: arithmetic.scale(a, op.n),
    ops.Codes: lambda _, a, s: arithmetic.codes(a, s),
    ops.Hadamard: lambda _, a: arithmetic.hadamard(a),
    ops.Rotate: lambda op, a, cos, sin: arithmetic.rotate(a, cos, sin, op.neox),
    ops.Store: lambda _, a: a,
}


def evaluate(bound: Bound, inputs: Mapping[str, ArrayLike]) -> dict[str, Rows]:
    """The outputs of the program as written. `inputs` have their declared shapes; any format will do."""
    stored = stored_inputs(bound, inputs)
    outputs = {name: np.empty(tensor.shape, np.float32) for name, tensor in bound.outputs.items()}
    for rows in _chunks(bound):
        for step, value in step_values(bound, stored, rows, bound.written_steps):
            if isinstance(step.statement, ops.Store):
                outputs[step.statement.tensor][rows.start : rows.stop] = value
    return outputs


def stored_inputs(bound: Bound, inputs: Mapping[str, ArrayLike]) -> dict[str, Rows]:
    """Each input after conversion to its format."""
    stored = {}
    for name, tensor in bound.inputs.items():
        if name not in inputs or np.shape(inputs[name]) != tensor.shape:
            found = show_shape(np.shape(inputs[name])) if name in inputs else "missing"
            message = f"'{name}' is declared {show_shape(tensor.shape)}, but its array is {found}"
            raise bad_input("shape-mismatch", message, "give every input, in its declared shape")
        stored[name] = quantize(np.asarray(inputs[name], np.float32), tensor.format)
    return stored


def _chunks(bound: Bound) -> Iterator[range]:
    widest: dict[str | None, int] = {}
    for step in bound.written_steps:
        register = writes(step.statement)
        widest[register] = max(step.length, widest.get(register, 0))
    size = max(1, _HELD_ELEMENTS // sum(widest.values()))
    return (range(start, min(start + size, bound.rows)) for start in range(0, bound.rows, size))


def step_values(
    bound: Bound, stored: Mapping[str, Rows], rows: range | None = None, steps: Sequence[Step] | None = None
) -> Iterator[tuple[Step, Rows]]:
    """Each of `steps` (by default `bound.steps`) with its value on consecutive `rows` (by default all)."""
    held: dict[str | None, Rows] = {}
    for step in bound.steps if steps is None else steps:
        operands = [held[name] for name in reads(step.statement)]
        value = held[writes(step.statement)] = evaluate_step(bound, step, operands, stored, rows)
        yield step, value


def evaluate_step(
    bound: Bound, step: Step, operands: Sequence[Rows], stored: Mapping[str, Rows], rows: range | None = None
) -> Rows:
    """The read-only `[rows, step.length]` value of one step, given those of `reads(step.statement)`."""
    rows = range(bound.rows) if rows is None else rows
    with np.errstate(all="ignore"):
        match statement := step.statement:
            case ops.Load():
                value = _load(np.atleast_2d(stored[statement.tensor]), rows)
            case ops.Matmul():
                product = _product(statement, operands[0], stored[statement.w], rows, bound.rows)
                value = statement.fold.apply(operands[-1], product)
            case _:
                value = _MEANINGS[type(statement)](statement, *operands)
    return np.broadcast_to(value, (len(rows), step.length))


def _load(table: Rows, rows: range) -> Rows:
    return rounded(table if len(table) == 1 else table[np.arange(rows.start, rows.stop) % len(table)])


def _product(matmul: ops.Matmul, a: Rows, weights: Rows, rows: range, all_rows: int) -> Rows:
    matrices = weights.reshape(-1, *weights.shape[-2:])
    size = all_rows // len(matrices)
    parts = []
    for group in range(rows.start // size, (rows.stop - 1) // size + 1):
        members = a[max(0, group * size - rows.start) : (group + 1) * size - rows.start]
        parts.append(
            arithmetic.matrix_product(members, matrices[group].T if matmul.transpose else matrices[group])
        )
    return np.vstack(parts)
