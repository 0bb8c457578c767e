"""The kinds that choose what an instruction does: operators, functions, folds and reductions."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tensix_sim.isa import arithmetic

if TYPE_CHECKING:
    from tensix_sim.isa import kinds

Number = int | float | str
"""A number, or an expression over dims and params such as `"1/sqrt(d)"`. Binding leaves only numbers."""


class BinOp(StrEnum):
    """The operator of `Vec`, `VecScalar` and `Scalar`. A comparison gives 1 or 0."""

    Add = "Add"
    Sub = "Sub"
    Mul = "Mul"
    Div = "Div"
    Max = "Max"
    Min = "Min"
    Eq = "Eq"
    Ne = "Ne"
    Lt = "Lt"
    Le = "Le"
    Gt = "Gt"
    Ge = "Ge"


@dataclass(frozen=True, repr=False)
class Function:
    """What `Map` and `ScalarMap` apply: an `SfpuKind` or an `ExtraKind`. `name` is its JSON tag."""

    name: str

    @property
    def mnemonic(self) -> str:
        return self.name.lower()

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class SfpuKind(Function):
    """The six core functions."""

    Exp: ClassVar["SfpuKind"]
    Recip: ClassVar["SfpuKind"]
    Rsqrt: ClassVar["type[kinds.Rsqrt]"]
    Silu: ClassVar["SfpuKind"]
    Relu: ClassVar["SfpuKind"]
    Ln: ClassVar["SfpuKind"]


class ExtraKind(Function):
    """The further functions."""

    Sigmoid: ClassVar["ExtraKind"]
    Softplus: ClassVar["ExtraKind"]
    Ln1p: ClassVar["ExtraKind"]
    Neg: ClassVar["ExtraKind"]
    F16: ClassVar["ExtraKind"]
    Gelu: ClassVar["ExtraKind"]
    GeluTanh: ClassVar["ExtraKind"]
    Tanh: ClassVar["ExtraKind"]
    Sqrt: ClassVar["ExtraKind"]
    Erf: ClassVar["ExtraKind"]
    Abs: ClassVar["ExtraKind"]


@dataclass(frozen=True)
class Rsqrt(SfpuKind):
    """`1/sqrt(x/over + eps_nano * 1e-9)`; `over` is a whole number."""

    name: str = field(default="Rsqrt", init=False, repr=False)
    eps_nano: Number = 0
    over: Number = 1


def _define(family: type[Function], *names: str) -> list[Function]:
    for name in names:
        setattr(family, name, family(name))
    return [getattr(family, name) for name in names]


SfpuKind.Rsqrt = Rsqrt
FUNCTIONS: tuple[Function, ...] = (
    *_define(SfpuKind, "Exp", "Recip", "Silu", "Relu", "Ln"),
    Rsqrt(),
    *_define(ExtraKind, "Sigmoid", "Softplus", "Ln1p", "Neg", "F16"),
    *_define(ExtraKind, "Gelu", "GeluTanh", "Tanh", "Sqrt", "Erf", "Abs"),
)
"""Every function, `Rsqrt` with its default fields."""


class Fold(StrEnum):
    """How each sum of a `Matmul` meets what its destination held."""

    Put = "Put"
    Add = "Add"
    SwiGlu = "SwiGlu"

    def code(self) -> int:
        return list(Fold).index(self)

    @classmethod
    def of_code(cls, code: int) -> "Fold | None":
        return next((fold for fold in cls if fold.code() == code), None)

    def apply(self, old: ArrayLike, sum: ArrayLike) -> Any:
        """The folded value, rounded as the reference does: float32 numbers or arrays, like the arguments."""
        with np.errstate(all="ignore"):
            held, result = arithmetic.rounded(old), arithmetic.rounded(sum)
            if self is Fold.Add:
                result = arithmetic.add(held, result)
            elif self is Fold.SwiGlu:
                result = arithmetic.mul(arithmetic.rounded_once(arithmetic.silu, held), result)
        return result[()]


class RowReduceKind(StrEnum):
    """What a `RowReduce` statement computes."""

    RmsNorm = "RmsNorm"
    Softmax = "Softmax"
    LayerNorm = "LayerNorm"


class ColReduceKind(StrEnum):
    """What a `ColReduce` statement computes."""

    Sum = "Sum"
    Mean = "Mean"
    Max = "Max"


class ReductionKind(StrEnum):
    """What can be recognised in a run of plain instructions."""

    RmsNorm = "RmsNorm"
    Softmax = "Softmax"


@dataclass(frozen=True)
class ReductionSpec:
    """A recognised reduction from vector register `x` to `y`, over `n` elements.

    `denom` is the scalar register that normalises an RMSNorm; `lines` are the source lines of the run.
    """

    kind: ReductionKind
    x: int
    y: int
    n: int
    denom: int | None = None
    lines: tuple[int, ...] = field(default=(), compare=False)

    def to_json(self) -> dict[str, str | int | None]:
        denom = None if self.denom is None else f"s{self.denom}"
        return {"kind": str(self.kind), "x": f"v{self.x}", "y": f"v{self.y}", "n": self.n, "denom": denom}
