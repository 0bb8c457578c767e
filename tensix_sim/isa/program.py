"""A row program as written: its sizes may still be expressions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tensix_sim.isa.kinds import Number
from tensix_sim.isa.ops import Statement
from tensix_sim.numerics import Format

DEFAULTS = ("ones", "zeros", "causal", "rope_cos", "rope_sin", "weight")
"""What an input that the user leaves out may hold in place of normal data."""


@dataclass(frozen=True)
class Tensor:
    """A declared tensor, such as `Tensor("x", "bf16", ["rows", 64])`."""

    name: str
    format: Format | str
    shape: Sequence[Number]
    default: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.shape, list):
            object.__setattr__(self, "shape", tuple(self.shape))


class _Numbers(Mapping[str, Number]):
    """A read-only mapping that, unlike `MappingProxyType`, hashes and pickles."""

    def __init__(self, items: Mapping[str, Number]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: str) -> Number:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


@dataclass(frozen=True, kw_only=True)
class RowProgram:
    """A program for one row, which runs for every row of its outputs.

    Where it came from takes no part in equality: `file`, `source`, `lines` (one for each statement) and
    `declared_at` (the line of each `"tensor NAME"` and `"number NAME"`).
    """

    dims: Mapping[str, Number] = field(default_factory=dict)
    params: Mapping[str, Number] = field(default_factory=dict)
    inputs: Sequence[Tensor] = ()
    outputs: Sequence[Tensor] = ()
    scratch: Sequence[Tensor] = ()
    body: Sequence[Statement] = ()
    file: str = field(default="<program>", compare=False)
    source: str = field(default="", compare=False, repr=False)
    lines: Sequence[int] = field(default=(), compare=False, repr=False)
    declared_at: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("dims", "params", "declared_at"):
            object.__setattr__(self, name, _Numbers(getattr(self, name)))
        for name in ("inputs", "outputs", "scratch", "body", "lines"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
