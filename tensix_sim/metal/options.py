"""Template arguments: enums, and the strings that may stand for them."""

from enum import StrEnum
from typing import Any, TypeVar

from tensix_sim.base.diagnostics import bad_input, suggest
from tensix_sim.metal.symbol import as_int

MAX_BLOCK_TILES = 1024


class PoolType(StrEnum):
    """What a reduction computes. AVG is SUM: the scaler does the dividing."""

    SUM = "sum"
    AVG = "avg"
    MAX = "max"


class ReduceDim(StrEnum):
    """ROW leaves each row's result in column 0, COL each column's in row 0, SCALAR one in the corner."""

    ROW = "row"
    COL = "col"
    SCALAR = "scalar"


class BroadcastType(StrEnum):
    """Which part of the second operand is spread: its row 0, its column 0 or its first element."""

    ROW = "row"
    COL = "col"
    SCALAR = "scalar"


class DestReuse(StrEnum):
    """Which operand of a binary operation comes from Dst: SRCA is the left one."""

    SRCA = "srca"
    SRCB = "srcb"


class SrcOrder(StrEnum):
    """REVERSE puts the first buffer in SrcB and the second in SrcA, as a matmul takes them."""

    REGULAR = "regular"
    REVERSE = "reverse"


class VectorMode(StrEnum):
    """The faces that an SFPU call works on: all four, the top two (R) or the left two (C)."""

    RC = "rc"
    R = "r"
    C = "c"


Option = TypeVar("Option", bound=StrEnum)


def option(kind: type[Option], value: object) -> Option:
    """The member that `value` names, in any case and with or without Metalium's prefix."""
    word = str(value).lower().rpartition("::")[2].removeprefix("reduce_").removeprefix("dest_to_")
    word = word.replace("src_", "src").replace("column", "col")
    for member in kind:
        if word in (member.value, member.value + "s", member.value.removesuffix("_relu").removeprefix("src")):
            return member
    fix = suggest(word, list(kind)) if isinstance(value, str) else "template arguments come first"
    raise bad_input("bad-argument", f"{getattr(value, 'name', value)!r} is not a {kind.__name__}", fix)


def stated(**arguments: int | None) -> tuple[tuple[str, int], ...]:
    """The optional arguments that an init was given."""
    return tuple((name, as_int(value, name)) for name, value in arguments.items() if value is not None)


def broadcast_name(dim: BroadcastType) -> str:
    return "bcast_scalar" if dim is BroadcastType.SCALAR else f"bcast_{dim}s"


def unary_broadcast(dim: str) -> Any:
    """The value of a `BroadcastType`, or None for Metalium's NONE."""
    return None if str(dim).lower().rpartition("::")[2] == "none" else option(BroadcastType, dim).value


def unary_bcast_init_name(dim: str) -> str:
    return f"unary_bcast_init<{unary_broadcast(dim) or 'none'}>"


def block_of(count: int, what: str = "the number of tiles") -> range:
    if (tiles := as_int(count, what)) > MAX_BLOCK_TILES:
        raise bad_input("bad-argument", f"{what} is at most {MAX_BLOCK_TILES:,}, not {tiles:,}")
    return range(tiles)


def binary_name(op: str) -> Any:
    """`add`, `sub` or `mul`, from that word or Metalium's ELWADD and the like."""
    word = str(op).lower().rpartition("::")[2].removeprefix("elw")
    if word not in ("add", "sub", "mul"):
        raise bad_input("bad-argument", f"the operation is 'add', 'sub' or 'mul', not {op!r}")
    return word


def reuse_init_name(op: str, side: str) -> str:
    return f"{binary_name(op)}_reuse_dest_init<{option(DestReuse, side)}>"


def reduction(op: str, dim: str) -> tuple[Any, Any, str]:
    """A reduction's operation and dimension, and the name of its init."""
    pool, along = "max" if option(PoolType, op) is PoolType.MAX else "sum", option(ReduceDim, dim).value
    return pool, along, f"reduce_init<{pool}, {along}>"
