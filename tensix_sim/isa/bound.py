"""A program with every size and number settled: what the compiler and the reference consume."""

from dataclasses import dataclass
from typing import Literal

from tensix_sim.isa.kinds import ReductionSpec
from tensix_sim.isa.ops import RowReduce, Statement
from tensix_sim.numerics import Format

BELOW = "below "
"""With a number after it, the default of a `gather`'s indices: random rows of its table."""


@dataclass(frozen=True)
class BoundTensor:
    """A tensor with its final shape.

    An output is `(rows, n)` and is stored exactly once. A loaded input is `(n,)`, or `(r, n)` where r divides
    the rows. A matmul's input is `(k, n)`, or `(g, k, n)` where g divides the rows. An input may be unused.
    A scratch tensor is `(rows, n)` or `(g, rows/g, n)`. It is stored once, and then read like an input.
    """

    name: str
    format: Format
    declared_format: Format
    shape: tuple[int, ...]
    role: Literal["input", "output", "scratch"]
    default: str | None = None


@dataclass(frozen=True)
class Step:
    """One checked statement whose numbers are concrete. In a `Bound` it is never a `RowReduce`.

    `length` is that of the result (of what is stored, for a `Store`): 1 for a scalar. Registers are written
    many times, as in the source; those from 256 up are temporaries. `origin` is the `rowreduce` it came from.
    """

    statement: Statement
    line: int
    length: int
    origin: RowReduce | None = None


@dataclass(frozen=True)
class Bound:
    """`steps` are for compiling: each spelt-out mean has become one `Rsqrt` pass. `written_steps` lack that
    rewriting, and define the reference. `defines` holds the final value of every dim and param."""

    rows: int
    tensors: dict[str, BoundTensor]
    steps: tuple[Step, ...]
    written_steps: tuple[Step, ...]
    reductions: tuple[ReductionSpec, ...]
    defines: dict[str, int | float]
    file: str
    source: str

    @property
    def inputs(self) -> dict[str, BoundTensor]:
        return {name: tensor for name, tensor in self.tensors.items() if tensor.role == "input"}

    @property
    def outputs(self) -> dict[str, BoundTensor]:
        return {name: tensor for name, tensor in self.tensors.items() if tensor.role == "output"}

    @property
    def scratch(self) -> dict[str, BoundTensor]:
        return {name: tensor for name, tensor in self.tensors.items() if tensor.role == "scratch"}

    @property
    def default_precision(self) -> Literal["fp32", "bf16"]:
        declared = {tensor.declared_format for tensor in self.inputs.values()}
        return "fp32" if Format.FP32 in declared else "bf16"
