"""Decides which values stay in Dst for their user. Only the program, the chip and `fuse` have a say."""

from dataclasses import replace

from tensix_sim.compiler.graph import SFPU_REDUCTIONS, Value, View, live_values
from tensix_sim.compiler.schedule import Target
from tensix_sim.numerics import TILE, Format

_LONGEST_CHAIN = 32
_MOST_OPERANDS = 8  # of a chain; each may need a buffer of its own
_OTHER_BUFFERS = 4  # for the forms in which the chain's result is packed
_SLOTS_TO_REDUCE_A_CHAIN = 3

Fused = set[Value]


def fuse(values: list[Value], target: Target) -> tuple[list[Value], Fused]:
    """The values, with a broadcast added wherever a scalar needs one, and those that are never packed."""
    room = min(target.buffers, int(target.chip.l1_free) // Format.FP32.tile_bytes) - _OTHER_BUFFERS
    most_operands = min(_MOST_OPERANDS, room)
    can_reduce_chains = target.dst_slots(Format.FP32, full_sync=True) >= _SLOTS_TO_REDUCE_A_CHAIN
    fused: Fused = set()
    sizes: dict[Value, tuple[int, int]] = {}  # the length and the operands of the chain that ends there
    spread: dict[tuple[Value, str], Value] = {}
    ordered = []
    for value in values:
        candidates = [arg.value for arg in value.args if _can_stay(arg, value)]
        length, operands = 0, 1
        if value.op == "concat":
            fused.update(candidates)
        elif target.schedule.fuse and (can_reduce_chains or value.op not in SFPU_REDUCTIONS):
            short = [c for c in candidates if sizes[c][0] < _LONGEST_CHAIN and sizes[c][1] < most_operands]
            if short:
                fused.add(inner := max(short, key=sizes.__getitem__))
                length, operands = sizes[inner]
        sizes[value] = (length + 1, operands + len(value.args) - 1)
        if _needs_spread_scalar(value, fused):
            vector, scalar = value.args
            if (key := (scalar.value, value.precision)) not in spread:
                spread[key] = _spread(scalar.value, value)
                ordered.append(spread[key])
                if target.schedule.fuse and _can_stay(scalar.value.whole(), spread[key]):
                    fused.add(scalar.value)
            value.args = (vector, replace(scalar, value=spread[key]))
        ordered.append(value)
    return live_values(ordered), fused


def _can_stay(arg: View, user: Value) -> bool:
    value = arg.value
    return (
        (user.is_tilewise or user.op in ("concat", *SFPU_REDUCTIONS))
        and value.is_tilewise
        and arg.is_whole
        and not (
            value.op == "fill_padding" and value.tiles > 1 and user.is_tilewise
        )  # it is for the last tile
        and len(value.users) == 1
        and not value.output
        and (value.precision, value.invariant) == (user.precision, user.invariant)
    )


def _needs_spread_scalar(value: Value, fused: Fused) -> bool:
    """The FPU broadcasts a column as it reads it, but not against an operand that is in Dst."""
    has_scalar = len(value.args) == 2 and not value.args[1].step
    return has_scalar and (not value.on_fpu or value.args[0].value in fused)


def _spread(scalar: Value, user: Value) -> Value:
    args, name = (scalar.whole(),), scalar.name
    return Value("bcast_col", args, TILE, (), user.precision, name, user.line, user.zone, scalar.invariant)
