"""Row programs: the instruction set, its text and JSON forms, and the reference that defines it.

The bound form and its evaluation serve the other packages. They are left out of `__all__`, and may change.
"""

from tensix_sim.isa.assembler import assemble
from tensix_sim.isa.binding import bind as bind
from tensix_sim.isa.binding import load_program, recognise
from tensix_sim.isa.bound import Bound as Bound
from tensix_sim.isa.bound import BoundTensor as BoundTensor
from tensix_sim.isa.bound import Step as Step
from tensix_sim.isa.json_form import from_json, to_json
from tensix_sim.isa.kinds import (
    FUNCTIONS,
    BinOp,
    ColReduceKind,
    ExtraKind,
    Fold,
    Function,
    ReductionKind,
    ReductionSpec,
    RowReduceKind,
    Rsqrt,
    SfpuKind,
)
from tensix_sim.isa.moves import (
    ArgTopK,
    ColReduce,
    Concat,
    CumSum,
    Gather,
    Pick,
    Slice,
    TopK,
    Transpose,
    Where,
)
from tensix_sim.isa.ops import (
    AbsMax,
    ArgMax,
    Attention,
    Codes,
    Const,
    Dot,
    Hadamard,
    Load,
    Map,
    Matmul,
    Max,
    MulAdd,
    MulAddScalar,
    Op,
    Rotate,
    RowReduce,
    Scalar,
    ScalarMap,
    Scale,
    Statement,
    Store,
    Sum,
    Vec,
    VecScalar,
    reads,
    writes,
)
from tensix_sim.isa.printer import format_statement, to_tasm
from tensix_sim.isa.program import RowProgram, Tensor
from tensix_sim.isa.reference import evaluate as evaluate
from tensix_sim.isa.reference import evaluate_step as evaluate_step
from tensix_sim.isa.reference import step_values as step_values
from tensix_sim.isa.reference import stored_inputs as stored_inputs
from tensix_sim.isa.reference import with_scratch as with_scratch

__all__ = [
    "FUNCTIONS",
    "AbsMax",
    "ArgMax",
    "ArgTopK",
    "Attention",
    "BinOp",
    "Codes",
    "ColReduce",
    "ColReduceKind",
    "Concat",
    "Const",
    "CumSum",
    "Dot",
    "ExtraKind",
    "Fold",
    "Function",
    "Gather",
    "Hadamard",
    "Load",
    "Map",
    "Matmul",
    "Max",
    "MulAdd",
    "MulAddScalar",
    "Op",
    "Pick",
    "ReductionKind",
    "ReductionSpec",
    "Rotate",
    "RowProgram",
    "RowReduce",
    "RowReduceKind",
    "Rsqrt",
    "Scalar",
    "ScalarMap",
    "Scale",
    "SfpuKind",
    "Slice",
    "Statement",
    "Store",
    "Sum",
    "Tensor",
    "TopK",
    "Transpose",
    "Vec",
    "VecScalar",
    "Where",
    "assemble",
    "format_statement",
    "from_json",
    "load_program",
    "reads",
    "recognise",
    "to_json",
    "to_tasm",
    "writes",
]
