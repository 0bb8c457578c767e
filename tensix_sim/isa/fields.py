"""What the fields of a statement may hold. Each is annotated with its role, which every form reads."""

from enum import Enum, auto
from typing import Annotated

from tensix_sim.isa.kinds import BinOp, Function, Number
from tensix_sim.numerics import Fidelity


class Role(Enum):
    """What a field holds."""

    VECTOR = auto()
    SCALAR = auto()
    REGISTER = auto()  # of either bank, so it goes by name: "v0" or "s0"
    TENSOR = auto()
    NUMBER = auto()
    FLAG = auto()
    KIND = auto()
    FIDELITY = auto()


OPTION = "written as name=value"
V = Annotated[int, Role.VECTOR]
S = Annotated[int, Role.SCALAR]
Register = Annotated[str, Role.REGISTER]
TensorName = Annotated[str, Role.TENSOR]
Operator = Annotated[BinOp, Role.KIND]
Applied = Annotated[Function, Role.KIND]
Flag = Annotated[bool, Role.FLAG, OPTION]
Named = Annotated[Number, Role.NUMBER, OPTION]
OptionalNumber = Annotated[Number | None, Role.NUMBER, OPTION]
OptionalV = Annotated[int | None, Role.VECTOR, OPTION]
OwnFidelity = Annotated[Fidelity | None, Role.FIDELITY, OPTION]
