"""The statements that choose or move elements, along a row or from other rows. None is an `Op`."""

from dataclasses import dataclass
from typing import Annotated

from tensix_sim.isa.fields import Named, Register, Role, S, TensorName, V
from tensix_sim.isa.kinds import ColReduceKind


@dataclass(frozen=True)
class Where:
    """`a` where `c` is not zero, else `b`. A scalar, such as `"s0"`, goes with every element."""

    c: Register
    a: Register
    b: Register
    d: Register


@dataclass(frozen=True)
class Slice:
    """`length` elements of `a`, from number `start` on."""

    a: V
    d: V
    length: Named
    start: Named = 0


@dataclass(frozen=True)
class Concat:
    """The elements of `a`, then those of `b`. A scalar is one element."""

    a: Register
    b: Register
    d: V


@dataclass(frozen=True)
class CumSum:
    """Each element plus all before it."""

    a: V
    d: V


@dataclass(frozen=True)
class TopK:
    """The `k` largest elements, largest first. A NaN counts as -inf."""

    a: V
    k: Named
    d: V


@dataclass(frozen=True)
class ArgTopK:
    """The indices of the `k` largest elements, largest first, and the lower index first among equals."""

    a: V
    k: Named
    d: V


@dataclass(frozen=True)
class Pick:
    """The elements of `a` at the indices in `i`; 0 for an index that `a` lacks."""

    a: V
    i: Register
    d: Register


@dataclass(frozen=True)
class Gather:
    """Row number `i` of the table `tensor`, as in an embedding."""

    tensor: TensorName
    i: S
    d: V


@dataclass(frozen=True)
class Transpose:
    """This row of the transpose of `tensor`, which is `[n, rows]`, or `[g, n, rows/g]`."""

    tensor: TensorName
    d: V


@dataclass(frozen=True)
class ColReduce:
    """Each column of `tensor` reduced over its rows. It is `[m, n]`, or `[g, m, n]` for g groups of rows."""

    kind: Annotated[ColReduceKind, Role.KIND]
    tensor: TensorName
    d: V


Move = Where | Slice | Concat | CumSum | TopK | ArgTopK | Pick | Gather | Transpose | ColReduce
