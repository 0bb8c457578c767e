"""Makes the numbers of a statement concrete, and checks their ranges."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tensix_sim.isa import ops
from tensix_sim.isa.expressions import nearest_whole
from tensix_sim.isa.kinds import Number, RowReduceKind, Rsqrt
from tensix_sim.isa.limits import MAX_RSQRT_FIELD
from tensix_sim.isa.problems import Problem, SizeProblem
from tensix_sim.isa.sizes import Scope


def with_numbers(statement: Any, scope: Scope) -> Any:
    match statement:
        case ops.Const(value=value):
            return replace(statement, value=_constant(value, scope))
        case ops.Scale(n=n):
            return replace(statement, n=scope.whole(n, "n", -128, 127))
        case ops.Map(f=Rsqrt() as f) | ops.ScalarMap(f=Rsqrt() as f):
            over = scope.whole(f.over, "over", 1, MAX_RSQRT_FIELD)
            return replace(statement, f=Rsqrt(_nanos(f.eps_nano, scope), over))
        case ops.RowReduce():
            _require_options_apply(statement)
            return replace(statement, eps_nano=_nanos(statement.eps_nano or 0, scope))
        case ops.Attention(scale=scale) if scale is not None:
            if math.isinf(value := _constant(scale, scope)):
                raise SizeProblem(
                    "bad-value", "scale cannot be infinite", "leave it out for 1/sqrt(d)", "scale"
                )
            return replace(statement, scale=value)
    return statement


def _constant(number: Number, scope: Scope) -> float:
    value = scope.value(number)
    with np.errstate(over="ignore"):
        if math.isfinite(value) and np.isinf(np.float32(value)):
            message = f"{value:g} is too large for float32"
            raise SizeProblem("bad-value", message, "write inf for infinity", str(number))
    return value


def _nanos(number: Number, scope: Scope) -> int | float:
    value = scope.value(number)
    if not 0 <= value <= MAX_RSQRT_FIELD:
        message = f"eps must be small and not negative, but it is {value / 1e9:.12g}"
        raise SizeProblem(
            "bad-value", message, f"give it a value from 0 to {MAX_RSQRT_FIELD / 1e9:.0f}", "eps"
        )
    return nearest_whole(value) or value or 0


def _require_options_apply(reduce: ops.RowReduce) -> None:
    softmax = reduce.kind is RowReduceKind.Softmax
    misplaced = {
        "weight": softmax and reduce.weight is not None,
        "bias": reduce.kind is not RowReduceKind.LayerNorm and reduce.bias is not None,
        "eps": softmax and reduce.eps_nano != 0,
    }
    for option, is_misplaced in misplaced.items():
        if is_misplaced:
            raise Problem(
                "unknown-option", f"rowreduce.{reduce.kind.lower()} takes no {option}", "remove it", option
            )
