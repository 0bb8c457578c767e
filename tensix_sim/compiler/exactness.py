"""Finds the steps that work on indices and other whole numbers, which only fp32 holds."""

from tensix_sim.isa import moves, ops
from tensix_sim.isa.bound import Bound

_MAKE_INDICES = (ops.ArgMax, moves.ArgTopK)
_ARE_NARROW = (ops.Matmul, ops.Attention)  # whatever they are given


def whole_number_steps(bound: Bound) -> set[int]:
    """By place in `bound.steps`: what derives from an index or an integer tensor, or leads to one."""
    statements = [step.statement for step in bound.steps]
    return _from_indices(bound, statements) | _to_indices(bound, statements)


def _is_integer(bound: Bound, *tensors: str) -> bool:
    return any(bound.tensors[name].format.is_integer for name in tensors)


def _from_indices(bound: Bound, statements: list[ops.Statement]) -> set[int]:
    places: set[int] = set()
    held: set[str | None] = set()
    for place, statement in enumerate(statements):
        sources = [] if isinstance(statement, moves.Gather) else ops.reads(statement)
        starts = isinstance(statement, _MAKE_INDICES) or _is_integer(bound, *ops.tensors_read(statement))
        if (starts or not held.isdisjoint(sources)) and not isinstance(statement, _ARE_NARROW):
            places.add(place)
        is_element = isinstance(statement, moves.Pick) and sources[0] not in held
        (held.add if place in places and not is_element else held.discard)(ops.writes(statement))
    return places


def _to_indices(bound: Bound, statements: list[ops.Statement]) -> set[int]:
    places: set[int] = set()
    wanted: set[str | None] = set()
    for place, statement in reversed(list(enumerate(statements))):
        sources = ops.reads(statement)
        is_wanted = ops.writes(statement) in wanted and not isinstance(statement, _ARE_NARROW)
        wanted.discard(ops.writes(statement))
        if is_wanted or (isinstance(statement, ops.Store) and _is_integer(bound, statement.tensor)):
            places.add(place)
            wanted.update(() if isinstance(statement, _MAKE_INDICES) else sources)
        if isinstance(statement, moves.Gather | moves.Pick):
            wanted.add(sources[-1])
        if isinstance(statement, moves.Pick):
            places.add(place)
    return places
