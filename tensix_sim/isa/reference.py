"""The reference interpreter, which defines what each instruction means."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.isa import arithmetic, moves, ops
from tensix_sim.isa.arithmetic import Rows, Wide, add, lane_sum, largest, mul, rounded, sub
from tensix_sim.isa.bound import Bound, Step
from tensix_sim.isa.indices import require_rows
from tensix_sim.isa.kinds import BinOp, ColReduceKind, ExtraKind, Function, Rsqrt, SfpuKind
from tensix_sim.isa.ops import reads, writes
from tensix_sim.isa.sizes import show_shape
from tensix_sim.numerics import Format, quantize

_HELD_ELEMENTS = 1 << 21  # in all registers together; it sets how many rows are evaluated at once

OPERATORS: dict[BinOp, Callable[[Rows, Rows], Any]] = {
    BinOp.Add: add,
    BinOp.Sub: sub,
    BinOp.Mul: mul,
    BinOp.Div: arithmetic.div,
    BinOp.Max: arithmetic.larger,
    BinOp.Min: arithmetic.smaller,
    BinOp.Eq: np.equal,
    BinOp.Ne: np.not_equal,
    BinOp.Lt: np.less,
    BinOp.Le: np.less_equal,
    BinOp.Gt: np.greater,
    BinOp.Ge: np.greater_equal,
}
_OF_COLUMNS: dict[ColReduceKind, Callable[[Rows], Rows]] = {
    ColReduceKind.Sum: lambda columns: lane_sum(columns, arithmetic.RUN),
    ColReduceKind.Mean: lambda columns: mul(lane_sum(columns, arithmetic.RUN), rounded(1 / columns.shape[1])),
    ColReduceKind.Max: largest,
}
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
    ExtraKind.Gelu: arithmetic.gelu,
    ExtraKind.GeluTanh: arithmetic.gelu_tanh,
    ExtraKind.Tanh: np.tanh,
    ExtraKind.Sqrt: np.sqrt,
    ExtraKind.Erf: arithmetic.erf,
    ExtraKind.Abs: np.abs,
}


def _function(op: ops.Map | ops.ScalarMap, a: Rows) -> Rows:
    if isinstance(op.f, Rsqrt):
        over, eps = int(op.f.over), float(op.f.eps_nano) * 1e-9
        return arithmetic.rounded_once(lambda x: 1 / np.sqrt(x / over + eps), a)
    return arithmetic.rounded_once(_FUNCTIONS[op.f], a)


def _operator(op: ops.Vec | ops.VecScalar | ops.Scalar, a: Rows, b: Rows) -> Rows:
    return np.asarray(OPERATORS[op.op](a, b), np.float32)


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
    moves.Where: lambda _, c, a, b: rounded(np.where(c != 0, a, b)),
    moves.Slice: lambda op, a: a[:, op.start : op.start + op.length],
    moves.Concat: lambda _, a, b: np.hstack([a, b]),
    moves.CumSum: lambda _, a: arithmetic.running_sums(a),
    moves.TopK: lambda op, a: add(
        np.take_along_axis(arithmetic.without_nan(a), arithmetic.descending(a, op.k), axis=1), rounded(0)
    ),
    moves.ArgTopK: lambda op, a: rounded(arithmetic.descending(a, op.k)),
    moves.Pick: lambda _, a, i: add(arithmetic.picked(a, i), rounded(0)),
}


def evaluate(bound: Bound, inputs: Mapping[str, ArrayLike]) -> dict[str, Rows]:
    """The outputs of the program as written. `inputs` have their declared shapes; any format will do."""
    outputs = {name: np.empty(each.shape, each.format.dtype) for name, each in bound.outputs.items()}
    for name, rows, values in evaluate_in_parts(bound, inputs):
        outputs[name][rows] = values
    return outputs


def evaluate_in_parts(bound: Bound, inputs: Mapping[str, ArrayLike]) -> Iterator[tuple[str, slice, Rows]]:
    """Each output's values, some rows at a time, so that no whole tensor need be held for them."""
    uses = [(step.statement, _tensors_named(step.statement)) for step in bound.written_steps]
    in_other_ways = {name for each, names in uses if not isinstance(each, ops.Load) for name in names}
    by_rows = {
        name for name, each in bound.inputs.items() if each.shape[:-1] == (bound.rows,)
    } - in_other_ways
    stored = stored_inputs(bound, inputs, but=by_rows)
    for rows in _chunks(bound):
        part = slice(rows.start, rows.stop)
        for name in by_rows:
            own = _as_stored(np.asarray(inputs[name])[part], bound.inputs[name].format)
            stored[name] = np.roll(own, rows.start % len(rows), axis=0)  # a short table repeats from row 0
        for step, value in step_values(bound, stored, rows, bound.written_steps):
            if isinstance(step.statement, ops.Store) and (out := bound.outputs.get(step.statement.tensor)):
                yield out.name, part, _as_output(value, out.format)


def _tensors_named(statement: ops.Statement) -> list[str]:
    return [
        name for field in ("tensor", "w", "k", "v") if isinstance(name := getattr(statement, field, 0), str)
    ]


def _as_output(values: Rows, fmt: Format) -> Rows:
    """A register rounds the largest 32-bit integer up, past its format's range."""
    if not fmt.is_integer:
        return values
    return np.asarray(np.minimum(values.astype(np.float64), np.iinfo(fmt.dtype).max), fmt.dtype)


def stored_inputs(bound: Bound, inputs: Mapping[str, ArrayLike], but: Container[str] = ()) -> dict[str, Rows]:
    """Each input after conversion to its format, `but` for those named."""
    stored = {}
    for name, tensor in bound.inputs.items():
        if name not in inputs or np.shape(inputs[name]) != tensor.shape:
            found = show_shape(np.shape(inputs[name])) if name in inputs else "missing"
            message = f"'{name}' is declared {show_shape(tensor.shape)}, but its array is {found}"
            raise bad_input("shape-mismatch", message, "give every input, in its declared shape")
        if name not in but:
            stored[name] = _as_stored(inputs[name], tensor.format)
    return stored


def _as_stored(array: ArrayLike, fmt: Format) -> Rows:
    return np.asarray(quantize(np.asarray(array, None if fmt.is_integer else np.float32), fmt), np.float32)


def _chunks(bound: Bound) -> Iterator[range]:
    widest: dict[str | None, int] = {}
    for step in bound.written_steps:
        register = writes(step.statement)
        scores = bound.tensors[step.statement.k].shape[-2] if isinstance(step.statement, ops.Attention) else 0
        widest[register] = max(step.length, scores, widest.get(register, 0))
    size = bound.rows if bound.scratch else max(1, _HELD_ELEMENTS // sum(widest.values()))
    return (range(start, min(start + size, bound.rows)) for start in range(0, bound.rows, size))


def step_values(
    bound: Bound, stored: Mapping[str, Rows], rows: range | None = None, steps: Sequence[Step] | None = None
) -> Iterator[tuple[Step, Rows]]:
    """Each of `steps` (by default `bound.steps`) with its value on consecutive `rows` (by default all).

    A program with a scratch tensor needs all its rows.
    """
    held: dict[str | None, Rows] = {}
    for step in bound.steps if steps is None else steps:
        operands = [held[name] for name in reads(step.statement)]
        value = held[writes(step.statement)] = evaluate_step(bound, step, operands, stored, rows)
        stored = with_scratch(bound, stored, step.statement, value)
        yield step, value


def with_scratch(
    bound: Bound, stored: Mapping[str, Rows], statement: ops.Statement, value: Rows
) -> Mapping[str, Rows]:
    """The tensors that can be read after `statement`, whose value on all rows is given."""
    if isinstance(statement, ops.Store) and (tensor := bound.scratch.get(statement.tensor)):
        held = np.array(value).reshape(tensor.shape)
        return {**stored, tensor.name: held if tensor.format.is_integer else quantize(held, tensor.format)}
    return stored


def evaluate_step(
    bound: Bound, step: Step, operands: Sequence[Rows], stored: Mapping[str, Rows], rows: range | None = None
) -> Rows:
    """The read-only `[rows, step.length]` value of one step, given those of `reads(step.statement)`."""
    rows = range(bound.rows) if rows is None else rows
    with np.errstate(all="ignore"):
        match statement := step.statement:
            case ops.Load():
                value = _load(stored[statement.tensor].reshape(-1, step.length), rows)
            case ops.Store(tensor=name) if (fmt := bound.tensors[name].format).is_integer:
                value = arithmetic.whole_numbers(operands[0], fmt.dtype)
            case ops.Matmul():
                products = [
                    _product(statement, operands[0][share.among], stored[statement.w], share)
                    for share in _shares(stored[statement.w], rows, bound.rows)
                ]
                value = statement.fold.apply(operands[-1], np.vstack(products))
            case ops.Attention():
                value = np.vstack(
                    [
                        _attention(statement, operands, stored, share)
                        for share in _shares(stored[statement.k], rows, bound.rows)
                    ]
                )
            case moves.Transpose(tensor=name) | moves.ColReduce(tensor=name):
                value = np.vstack(
                    [
                        _of_columns(statement, share.matrix(stored[name]), share)
                        for share in _shares(stored[name], rows, bound.rows)
                    ]
                )
            case moves.Gather(tensor=name):
                value = _gather(
                    stored[name].reshape(-1, step.length), operands[0][:, 0], Location(bound.file, step.line)
                )
            case _:
                value = _MEANINGS[type(statement)](statement, *operands)
    return np.broadcast_to(value, (len(rows), step.length))


def _load(table: Rows, rows: range) -> Rows:
    return rounded(table if len(table) == 1 else table[np.arange(rows.start, rows.stop) % len(table)])


class _Share(NamedTuple):
    """Those of the rows in hand that are in one group, which has `size` rows."""

    group: int
    size: int
    among: slice  # the rows in hand
    within: range  # the group

    def matrix(self, tensor: Rows) -> Rows:
        return tensor[self.group] if tensor.ndim == 3 else tensor


def _shares(tensor: Rows, rows: range, all_rows: int) -> Iterator[_Share]:
    size = all_rows // (len(tensor) if tensor.ndim == 3 else 1)
    for group in range(rows.start // size, (rows.stop - 1) // size + 1):
        top = group * size
        start, stop = max(top, rows.start), min(top + size, rows.stop)
        yield _Share(
            group, size, slice(start - rows.start, stop - rows.start), range(start - top, stop - top)
        )


def _product(matmul: ops.Matmul, a: Rows, weights: Rows, share: _Share) -> Rows:
    return arithmetic.matrix_product(
        a, share.matrix(weights).T if matmul.transpose else share.matrix(weights)
    )


def _attention(op: Any, operands: Sequence[Rows], stored: Mapping[str, Rows], share: _Share) -> Rows:
    q, *mask = (operand[share.among] for operand in operands)
    keys, values = share.matrix(stored[op.k]), share.matrix(stored[op.v])
    length = share.size // op.heads if op.causal else 1
    last = np.array(share.within) % length + len(keys) - length
    return arithmetic.attention(q, keys, values, op.scale, mask[0] if mask else None, last)


def _of_columns(op: moves.Transpose | moves.ColReduce, matrix: Rows, share: _Share) -> Rows:
    if isinstance(op, moves.Transpose):
        return rounded(matrix.T[share.within.start : share.within.stop])
    return np.tile(_OF_COLUMNS[op.kind](rounded(matrix.T)).T, (len(share.within), 1))


def _gather(table: Rows, indices: Rows, where: Location) -> Rows:
    require_rows(indices, len(table), where)
    return rounded(table[indices.astype(np.intp)])
