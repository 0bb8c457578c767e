"""Row reductions both ways: `rowreduce` into plain instructions, and plain instructions recognised as one."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tensix_sim.isa import ops
from tensix_sim.isa.bound import Step
from tensix_sim.isa.expressions import nearest_whole
from tensix_sim.isa.kinds import BinOp, ReductionKind, ReductionSpec, RowReduceKind, Rsqrt, SfpuKind
from tensix_sim.isa.ops import REGISTERS, Statement, reads, registers, writes

# An expansion leaves nothing in its temporaries that is read later, so all expansions share them.
_ROW, _STAT, _SHARE = REGISTERS, REGISTERS, REGISTERS + 1
_FIRST_UNUSED = REGISTERS + 2
_CONSTANT_TOLERANCE = 2.0**-23  # a constant may have been printed from a float32


def expand(steps: Sequence[Step]) -> Iterator[Step]:
    """`steps` with each `RowReduce` replaced by plain instructions."""
    for step in steps:
        if not isinstance(origin := step.statement, ops.RowReduce):
            yield step
            continue
        *leading, last = (
            _softmax(origin) if origin.kind is RowReduceKind.Softmax else _norm(origin, step.length)
        )
        for op in (*leading, replace(last, d=origin.d)):
            yield Step(op, step.line, step.length if str(writes(op)).startswith("v") else 1, origin)


def _softmax(reduce: ops.RowReduce) -> Iterator[Any]:
    yield ops.Max(reduce.a, _STAT)
    yield ops.VecScalar(BinOp.Sub, reduce.a, _STAT, _ROW)
    yield ops.Map(SfpuKind.Exp, _ROW, _ROW)
    yield ops.Sum(_ROW, _STAT)
    yield ops.ScalarMap(SfpuKind.Recip, _STAT, _STAT)
    yield ops.VecScalar(BinOp.Mul, _ROW, _STAT, _ROW)


def _norm(reduce: ops.RowReduce, n: int) -> Iterator[Any]:
    x = reduce.a
    if reduce.kind is RowReduceKind.LayerNorm:
        yield ops.Const(1 / n, _SHARE)
        for _ in range(2):  # the second pass removes what rounding left of a large mean
            yield ops.Sum(x, _STAT)
            yield ops.Scalar(BinOp.Mul, _STAT, _SHARE, _STAT)
            yield ops.VecScalar(BinOp.Sub, x, _STAT, _ROW)
            x = _ROW
    yield ops.Dot(x, x, _STAT)
    yield ops.ScalarMap(Rsqrt(reduce.eps_nano or 0, n), _STAT, _STAT)
    yield ops.VecScalar(BinOp.Mul, x, _STAT, _ROW)
    if reduce.weight is not None:
        yield ops.Vec(BinOp.Mul, _ROW, reduce.weight, _ROW)
    if reduce.bias is not None:
        yield ops.Vec(BinOp.Add, _ROW, reduce.bias, _ROW)


@dataclass(eq=False)
class _Value:
    """The result of one step, with the values that it read, in the order of `reads`."""

    step: Step
    op: Any
    sources: list["_Value"]
    is_rewritten: bool = False

    def sources_if(self, variant: type[Statement], **fields: object) -> list["_Value"]:
        """The sources, if this value comes from such an instruction; else none."""
        fits = isinstance(self.op, variant) and all(getattr(self.op, f) == v for f, v in fields.items())
        return self.sources if fits else []


@dataclass
class _RootMeanSquare:
    """`root` is `1/sqrt(total/n + eps)`, by way of `between`."""

    root: _Value
    total: _Value
    eps_nano: float
    between: list[_Value] = field(default_factory=list)


def recognise_steps(steps: Sequence[Step]) -> tuple[tuple[Step, ...], tuple[ReductionSpec, ...]]:
    """The steps with each spelt-out RMSNorm in the form of its `rowreduce`, and the reductions in them."""
    values = _data_flow(steps)
    specs, norms = [], {}
    for value in values:
        origin = value.step.origin
        if not value.sources_if(ops.VecScalar, op=BinOp.Mul) or (
            origin and origin.kind is RowReduceKind.LayerNorm
        ):
            continue
        x, y = value.sources[0], origin.d if origin else value.op.d
        if norm := _root_mean_square(*value.sources):
            norms[norm.root] = (norm, x)
            lines = _lines(value, norm.root, norm.total, *norm.between)
            specs.append(
                ReductionSpec(ReductionKind.RmsNorm, value.op.a, y, x.step.length, value.op.s, lines)
            )
        elif run := _softmax_run(*value.sources):
            specs.append(
                ReductionSpec(ReductionKind.Softmax, run[0].op.a, y, x.step.length, None, _lines(value, *run))
            )
    spare = {value for norm, x in norms.values() for value in _rewrite(norm, x)}
    return _emit(_without_unread(values, spare)), tuple(specs)


def _lines(*values: _Value) -> tuple[int, ...]:
    return tuple(sorted({value.step.line for value in values}))


def _data_flow(steps: Sequence[Step]) -> list[_Value]:
    held: dict[str | None, _Value] = {}
    values = []
    for step in steps:
        values.append(_Value(step, step.statement, [held[name] for name in reads(step.statement)]))
        held[writes(step.statement)] = values[-1]
    return values


def _same(one: _Value, other: _Value) -> bool:
    """Whether they are one value, or two loads of one tensor."""
    loads = isinstance(one.op, ops.Load) and isinstance(other.op, ops.Load)
    return one is other or (loads and one.op.tensor == other.op.tensor)


def _softmax_run(powers: _Value, share: _Value) -> list[_Value]:
    """The values from the maximum on, if `powers * share` is a softmax."""
    for total in share.sources_if(ops.ScalarMap, f=SfpuKind.Recip):
        for shifted in powers.sources_if(ops.Map, f=SfpuKind.Exp):
            if total.sources_if(ops.Sum) == [powers] and shifted.sources_if(ops.VecScalar, op=BinOp.Sub):
                x, peak = shifted.sources
                if any(_same(x, searched) for searched in peak.sources_if(ops.Max)):
                    return [peak, shifted, powers, total, share]
    return []


def _root_mean_square(x: _Value, root: _Value) -> _RootMeanSquare | None:
    if not (root.sources_if(ops.ScalarMap) and isinstance(root.op.f, Rsqrt)):
        return None
    norm = _RootMeanSquare(root, root.sources[0], float(root.op.f.eps_nano))
    eps = _peel_constant(norm, BinOp.Add, 0) if root.op.f.over == 1 else 0
    share = _peel_constant(norm, BinOp.Mul, 1) / int(root.op.f.over)
    norm.eps_nano += eps * 1e9
    factors = norm.total.sources_if(ops.Dot)
    for squares in norm.total.sources_if(ops.Sum):
        factors = squares.sources_if(ops.Vec, op=BinOp.Mul)
        norm.between.append(squares)
    is_mean = math.isclose(share * x.step.length, 1, rel_tol=_CONSTANT_TOLERANCE)
    is_of_x = bool(factors) and all(_same(x, factor) for factor in factors)
    return norm if is_mean and is_of_x and 0 <= eps < math.inf else None


def _peel_constant(norm: _RootMeanSquare, op: BinOp, otherwise: float) -> float:
    """If `norm.total` is some value `op` a constant, steps back to that value and gives the constant."""
    pair = norm.total.sources_if(ops.Scalar, op=op)
    for constant, other in zip(pair, reversed(pair), strict=True):
        if isinstance(constant.op, ops.Const):
            norm.between += [norm.total, constant]
            norm.total = other
            return float(constant.op.value)
    return otherwise


def _rewrite(norm: _RootMeanSquare, x: _Value) -> list[_Value]:
    """Makes the norm one `Dot` and one `Rsqrt`, and gives the values that it no longer reads."""
    if not norm.between:
        return []
    eps_nano = nearest_whole(norm.eps_nano, _CONSTANT_TOLERANCE) or norm.eps_nano
    norm.root.op = replace(norm.root.op, f=Rsqrt(eps_nano, x.step.length))
    norm.root.sources = [norm.total]
    norm.total.is_rewritten = True
    for squares in norm.total.sources_if(ops.Sum):
        if squares.sources == [x, x]:  # x is read again after the sum, so its register still holds it
            norm.total.op, norm.total.sources = ops.Dot(squares.op.a, squares.op.a, norm.total.op.d), [x, x]
    return norm.between


def _without_unread(values: list[_Value], spare: set[_Value]) -> list[_Value]:
    readers = Counter(source for value in values for source in value.sources)
    kept = []
    for value in reversed(values):
        if value in spare and not readers[value]:
            readers.subtract(value.sources)
        else:
            kept.append(value)
    return kept[::-1]


def _emit(values: list[_Value]) -> tuple[Step, ...]:
    """A rewritten total lives longer than it did, so it moves to a register that nothing else writes."""
    moved = {v: number for number, v in enumerate((v for v in values if v.is_rewritten), _FIRST_UNUSED)}
    steps = []
    for value in values:
        fields = [name for name in registers(value.op) if name != "d"]
        changes = {
            name: moved[v]
            for name, v in zip([*fields, "d"], [*value.sources[: len(fields)], value], strict=True)
            if v in moved
        }
        by_name = {o.name for o in ops.operands(type(value.op)) if o.role is ops.Role.REGISTER}
        op = replace(value.op, **{name: f"s{n}" if name in by_name else n for name, n in changes.items()})
        steps.append(replace(value.step, statement=op))
    return tuple(steps)
