"""The statements of a row program: the seventeen `Op`s, transfers, products and whole reductions.

Each is one small definition. The assembler, the printer, JSON and the checks all derive from its fields:
the mnemonic is the class name, the kind field is its suffix, the destination comes first, and the other
operands follow in the order given here.
"""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, get_args

from tensix_sim.isa.fields import (
    OPTION,
    Applied,
    Flag,
    Named,
    Operator,
    OptionalNumber,
    OptionalV,
    OwnFidelity,
    Register,
    S,
    TensorName,
    V,
)
from tensix_sim.isa.fields import Role as Role
from tensix_sim.isa.kinds import Fold, Number, RowReduceKind
from tensix_sim.isa.moves import Gather, Move

if TYPE_CHECKING:
    from tensix_sim.isa import ops

REGISTERS = 256
"""Registers in each bank. Those past it are temporaries that only a bound program has."""


class Op:
    """An instruction. Its variants are its subclasses, also reachable as `Op.Dot` and so on."""

    Dot: ClassVar["type[ops.Dot]"]
    Sum: ClassVar["type[ops.Sum]"]
    Max: ClassVar["type[ops.Max]"]
    AbsMax: ClassVar["type[ops.AbsMax]"]
    ArgMax: ClassVar["type[ops.ArgMax]"]
    Vec: ClassVar["type[ops.Vec]"]
    VecScalar: ClassVar["type[ops.VecScalar]"]
    Scalar: ClassVar["type[ops.Scalar]"]
    Map: ClassVar["type[ops.Map]"]
    ScalarMap: ClassVar["type[ops.ScalarMap]"]
    Const: ClassVar["type[ops.Const]"]
    MulAdd: ClassVar["type[ops.MulAdd]"]
    MulAddScalar: ClassVar["type[ops.MulAddScalar]"]
    Scale: ClassVar["type[ops.Scale]"]
    Codes: ClassVar["type[ops.Codes]"]
    Hadamard: ClassVar["type[ops.Hadamard]"]
    Rotate: ClassVar["type[ops.Rotate]"]

    def __init_subclass__(cls) -> None:
        setattr(Op, cls.__name__, cls)


@dataclass(frozen=True)
class Dot(Op):
    """The sum of the products, in lane order."""

    a: V
    b: V
    d: S


@dataclass(frozen=True)
class Sum(Op):
    """The sum, in lane order."""

    a: V
    d: S


@dataclass(frozen=True)
class Max(Op):
    """The largest element. NaNs are skipped, and a zero result is +0."""

    a: V
    d: S


@dataclass(frozen=True)
class AbsMax(Op):
    """The largest magnitude. NaNs are skipped."""

    a: V
    d: S


@dataclass(frozen=True)
class ArgMax(Op):
    """The lowest index of the largest element, as a float. NaNs are skipped; 0 if all are NaN."""

    a: V
    d: S


@dataclass(frozen=True)
class Vec(Op):
    """`a op b`, element by element."""

    op: Operator
    a: V
    b: V
    d: V


@dataclass(frozen=True)
class VecScalar(Op):
    """`a op s` for each element."""

    op: Operator
    a: V
    s: S
    d: V


@dataclass(frozen=True)
class Scalar(Op):
    """`a op b` on two scalars."""

    op: Operator
    a: S
    b: S
    d: S


@dataclass(frozen=True)
class Map(Op):
    """`f` of each element."""

    f: Applied
    a: V
    d: V


@dataclass(frozen=True)
class ScalarMap(Op):
    """`f` of a scalar."""

    f: Applied
    a: S
    d: S


@dataclass(frozen=True)
class Const(Op):
    """A constant, rounded to float32."""

    value: Annotated[Number, Role.NUMBER]
    d: S


@dataclass(frozen=True)
class MulAdd(Op):
    """`c + a*b`, with two roundings."""

    a: V
    b: V
    c: V
    d: V


@dataclass(frozen=True)
class MulAddScalar(Op):
    """`a*b + s`, with two roundings."""

    a: V
    b: V
    s: S
    d: V


@dataclass(frozen=True)
class Scale(Op):
    """`a * 2^n`, by changing the exponent."""

    a: V
    n: Named
    d: V


@dataclass(frozen=True)
class Codes(Op):
    """`a*s` rounded to a whole number in -127..127, kept as a float."""

    a: V
    s: S
    d: V


@dataclass(frozen=True)
class Hadamard(Op):
    """The Walsh-Hadamard transform in Sylvester order, not normalised."""

    a: V
    d: V


@dataclass(frozen=True)
class Rotate(Op):
    """Rotary embedding of the first `2 * len(cos)` elements: pairs (i, i+n) if `neox`, else (2i, 2i+1)."""

    a: V
    cos: V
    sin: V
    d: V
    neox: Flag = False


@dataclass(frozen=True)
class Load:
    """Reads this row of a tensor into register `d`, such as `"v0"` or `"s0"`."""

    tensor: TensorName
    d: Register


@dataclass(frozen=True)
class Store:
    """Writes register `a`, such as `"v0"` or `"s0"`, to this row of an output or a scratch tensor."""

    tensor: TensorName
    a: Register


@dataclass(frozen=True)
class Matmul:
    """Multiplies `a` by the tensor `w` (`[k, n]`, or `[n, k]` transposed) and folds the sums into `d`."""

    fold: Annotated[Fold, Role.KIND]
    a: V
    w: TensorName
    d: V
    transpose: Flag = False
    fidelity: OwnFidelity = None


@dataclass(frozen=True)
class Attention:
    """`softmax(scale * q K^T + mask) V`, where `k` and `v` are `[g, seq, d]` or `[seq, d]`.

    A group's rows are `heads` heads of equal length, each the last positions of the sequence. Binding settles
    `scale`, by default `1/sqrt(d)`, and `heads`, by default as many as make each `seq` long, or else one.
    """

    q: V
    k: TensorName
    v: TensorName
    d: V
    scale: OptionalNumber = None
    causal: Flag = False
    mask: OptionalV = None
    heads: OptionalNumber = None
    fidelity: OwnFidelity = None


DEFAULT_EPS_NANO = {RowReduceKind.RmsNorm: 1_000, RowReduceKind.LayerNorm: 10_000}


@dataclass(frozen=True)
class RowReduce:
    """A whole RMSNorm, softmax or LayerNorm. Without `eps_nano` it takes its kind's usual epsilon."""

    kind: Annotated[RowReduceKind, Role.KIND]
    a: V
    d: V
    weight: OptionalV = None
    bias: OptionalV = None
    eps_nano: OptionalNumber = None

    def __post_init__(self) -> None:
        if self.eps_nano is None:
            object.__setattr__(self, "eps_nano", DEFAULT_EPS_NANO.get(self.kind, 0))


Statement = Op | Load | Store | Matmul | RowReduce | Attention | Move
OPS: tuple[type[Op], ...] = tuple(Op.__subclasses__())
STATEMENTS: tuple[type[Statement], ...] = (*OPS, Load, Store, Matmul, RowReduce, Attention, *get_args(Move))


class Operand(NamedTuple):
    """One field of a statement."""

    name: str
    role: Role
    type: Any
    is_option: bool
    required: bool

    def register(self, statement: Statement) -> str | None:
        """The name of the register that this field of `statement` holds, if it holds one."""
        value = getattr(statement, self.name)
        bank = _BANKS.get(self.role)
        return None if bank is None or value is None else f"{bank}{value}"


_BANKS = {Role.VECTOR: "v", Role.SCALAR: "s", Role.REGISTER: ""}


def _describe(variant: Any) -> Iterator[Operand]:
    for field in fields(variant):
        held, role, *marks = get_args(field.type)
        yield Operand(field.name, role, held, OPTION in marks, field.default is MISSING)


_OPERANDS = {variant: tuple(_describe(variant)) for variant in STATEMENTS}


def operands(variant: type[Statement]) -> tuple[Operand, ...]:
    """The fields of a class of statement, in the order of its definition."""
    return _OPERANDS[variant]


def registers(statement: Statement) -> dict[str, str]:
    """Field name to register name, such as `{"a": "v0", "d": "s1"}`."""
    return {o.name: name for o in operands(type(statement)) if (name := o.register(statement))}


def reads(statement: Statement) -> tuple[str, ...]:
    """The registers read, in field order. A `Matmul` that folds reads its destination, last."""
    folds = isinstance(statement, Matmul) and statement.fold != Fold.Put
    return tuple(name for field, name in registers(statement).items() if field != "d" or folds)


def tensors_read(statement: Statement) -> tuple[str, ...]:
    """The inputs and scratch tensors read, in field order."""
    named = (getattr(statement, o.name) for o in operands(type(statement)) if o.role is Role.TENSOR)
    return () if isinstance(statement, Store) else tuple(named)


def grouped_tensors(statement: Statement) -> tuple[str, ...]:
    """The tensors read whose first of three dimensions splits the rows into groups."""
    return () if isinstance(statement, Load | Gather) else tensors_read(statement)


def writes(statement: Statement) -> str | None:
    """The register written; `None` for a `Store`."""
    return registers(statement).get("d")
