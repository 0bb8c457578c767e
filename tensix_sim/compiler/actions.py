"""The FPU and SFPU calls that compute one tile of a value, and the set-up that each needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, NamedTuple, Protocol

import numpy as np

from tensix_sim import metal as tt
from tensix_sim.compiler.builder import COMPARISONS
from tensix_sim.compiler.graph import Value, View
from tensix_sim.compiler.units import Need, copying, fpu_init, source_formats
from tensix_sim.numerics import TILE, Format, quantize
from tensix_sim.numerics.formats import FACE


class _Call(NamedTuple):
    name: str
    rounds: bool = False  # the store to a 16-bit Dst would truncate its result
    has_vector_mode: bool = True
    init: str = ""


_WITH_SCALAR = "binop_with_scalar_tile_init"
SFPU_CALLS = {
    **{op: _Call(f"{op}_binary_tile", rounds=True) for op in ("add", "sub", "mul", "div")},
    **{
        f"{op}_const": _Call(f"{op}_unary_tile", True, init=_WITH_SCALAR)
        for op in ("add", "sub", "rsub", "mul", "div")
    },
    **{op: _Call(f"{op}_tile", rounds=True) for op in ("silu", "ln", "sigmoid", "softplus", "f16")},
    **{op: _Call(f"{op}_tile") for op in ("add_even", "exp", "recip", "rsqrt", "relu", "neg", "abs")},
    "ln1p": _Call("log1p_tile", rounds=True),
    **{op: _Call(f"{op}_tile", rounds=True) for op in ("gelu", "tanh", "sqrt", "erf")},
    "gelutanh": _Call("gelu_tanh_tile", rounds=True),
    "rdiv_const": _Call("rdiv_tile", rounds=True),
    "larger": _Call("binary_max_tile"),
    "smaller": _Call("binary_min_tile"),
    "larger_const": _Call("unary_max_tile", rounds=True),
    "smaller_const": _Call("unary_min_tile", rounds=True),
    **{op: _Call(f"{op}_binary_tile") for op in COMPARISONS},
    **{f"{op}_const": _Call(f"unary_{op}_tile") for op in COMPARISONS},
    **{op: _Call(f"{op}_tile") for op in ("nez", "where", "clamp", "replace_nan")},
    "trunc": _Call("trunc_tile", init="rounding_op_tile_init"),
    "typecast": _Call("typecast_tile", has_vector_mode=False),
    "codes_const": _Call("codes_unary_tile", has_vector_mode=False),
    **{
        op: _Call(f"{op}_tile", has_vector_mode=False)
        for op in (
            *("fill", "fill_padding", "bcast_col", "lane_add", "lane_total", "row_max"),
            *("match", "butterfly", "splice", "stretch", "turn_pairs", "scale", "codes"),
            *("scan", "bcast_last", "number", "best", "best_index", "pick", "col_total", "col_max"),
        )
    },
}
_UNROUNDED_IF_APPROXIMATE = ("exp", "recip")


@dataclass(frozen=True)
class Scaler:
    """A reduction's scaler: 1 in its first `columns`, and 0, which leaves the padding out, in the rest."""

    columns: int
    format: Format


Source = View | Scaler
Buffers = Mapping[Source, tt.CircularBuffer]
Pages = Callable[[Source], tt.Index]
"""Where in its buffer an operand of the present tile is."""


class Action(Protocol):
    @property
    def line(self) -> int: ...
    @property
    def sources(self) -> tuple[Source, ...]: ...
    def needs(self, buffers: Buffers) -> list[Need]: ...
    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        """Works on tile number `tile` of the value, in the Dst slots from `slot` on."""


@dataclass(frozen=True)
class Copy:
    line: int
    sources: tuple[View]
    offset: int = 0

    def needs(self, buffers: Buffers) -> list[Need]:
        return copying(buffers[self.sources[0]])

    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        tt.copy_tile(buffers[self.sources[0]], page(self.sources[0]), slot + self.offset)


@dataclass(frozen=True)
class Binary:
    """An FPU operation on two buffers."""

    line: int
    sources: tuple[View, View]
    op: str

    @property
    def _broadcast(self) -> str:
        return "" if self.sources[1].step else "_bcast_cols"

    def needs(self, buffers: Buffers) -> list[Need]:
        a, b = (buffers[source] for source in self.sources)
        return [*source_formats(a, b), fpu_init(getattr(tt, f"{self.op}{self._broadcast}_init"), (), a, b)]

    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        a, b = self.sources
        getattr(tt, f"{self.op}_tiles{self._broadcast}")(buffers[a], buffers[b], page(a), page(b), slot)


@dataclass(frozen=True)
class Reuse:
    """An FPU operation on Dst, which goes to `side`, and a buffer."""

    line: int
    sources: tuple[View]
    op: str
    side: str

    def needs(self, buffers: Buffers) -> list[Need]:
        cb = buffers[self.sources[0]]
        formats = source_formats(None, cb) if self.side == "srca" else source_formats(cb, None)
        return [*formats, fpu_init(tt.binary_dest_reuse_tiles_init, (self.op, self.side), cb)]

    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        tt.binary_dest_reuse_tiles(self.op, self.side, buffers[self.sources[0]], page(self.sources[0]), slot)


@dataclass(frozen=True)
class Reduce:
    line: int
    sources: tuple[View, Scaler]
    op: str

    def needs(self, buffers: Buffers) -> list[Need]:
        data, scaler = (buffers[source] for source in self.sources)
        out = data  # an init leaves the packer's format alone, so any buffer will do
        formats = source_formats(scaler, data) if self.op == "sum" else source_formats(data, scaler)
        return [*formats, fpu_init(tt.reduce_init, (self.op, "row"), data, scaler, out)]

    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        data, scaler = self.sources
        tt.reduce_tile(self.op, "row", buffers[data], buffers[scaler], page(data), 0, slot)


@dataclass(frozen=True)
class Sfpu:
    """An SFPU call on the slots at `offsets`. With `tile_stride`, its last argument counts the tiles."""

    line: int
    call: Callable[..., None]
    init: Callable[[], None]
    offsets: tuple[int, ...]
    params: tuple[float, ...] = ()
    tile_stride: int = 0
    sources: tuple[()] = ()

    def needs(self, buffers: Buffers) -> list[Need]:
        return [Need("sfpu", self.init, self.init)]

    def run(self, buffers: Buffers, page: Pages, tile: tt.Index, slot: tt.Index) -> None:
        counted = [tile * self.tile_stride] if self.tile_stride else []
        self.call(*(slot + offset for offset in self.offsets), *self.params, *counted)


def sfpu(op: str, value: Value, offsets: tuple[int, ...], params: tuple[float, ...], approx: bool) -> Sfpu:
    """The call for `op`, in the precision of `value`."""
    call, options = SFPU_CALLS[op], dict[str, Any]()
    is_narrow = value.precision == "bf16"
    if is_narrow and (call.rounds or (approx and op in _UNROUNDED_IF_APPROXIMATE)):
        options["round_before_store"] = True
    if "approx" in signature(getattr(tt, call.name)).parameters:  # some calls ignore the program's setting
        options["approx"] = approx
    if is_narrow and op == "fill":
        params = tuple(quantize(np.array(params, np.float32), Format.BF16).tolist())
    if call.has_vector_mode and op == value.op and (value.length <= FACE or op == "add_even"):
        options["vector_mode"] = "c"
    stride = {"match": TILE, "number": TILE, "pick": TILE, "stretch": 1}.get(op, 0)
    init = getattr(tt, call.init or f"{call.name}_init")
    formats = [value.format] if op == "where" else []
    if op == "typecast":
        formats, params = [Format.of_code(int(code)) for code in params], ()
    return Sfpu(
        value.line, partial(getattr(tt, call.name), *formats, **options), init, offsets, params, stride
    )
