"""The SFPU's calls. They run on the math thread, from Dst to Dst, and each needs its own init."""

import struct
from typing import Any, Literal, Protocol

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.instructions import MATH, Init, Sfpu
from tensix_sim.metal.configure import named, stated
from tensix_sim.metal.options import VectorMode, option
from tensix_sim.metal.recorder import compute_kernel
from tensix_sim.metal.symbol import Index, Symbol
from tensix_sim.numerics import Format

_FACES: dict[VectorMode, Literal["all", "row", "col"]] = {
    VectorMode.RC: "all",
    VectorMode.R: "row",
    VectorMode.C: "col",
}
# Plain arithmetic loads no constants, so it still works under another function's init.
_PLAIN = {"add", "sub", "mul", "max", "min", "mad", "fill", "mask", "typecast_bf16", "identity"}


class InitCall(Protocol):
    def __call__(self, *template: object, approx: bool | None = None, legacy: bool | None = None) -> None: ...


class UnaryCall(Protocol):
    def __call__(
        self,
        dst: Index,
        vector_mode: str = "rc",
        *,
        approx: bool | None = None,
        legacy: bool = False,
        round_before_store: bool = False,
    ) -> None: ...


class BinaryCall(Protocol):
    def __call__(
        self,
        dst_a: Index,
        dst_b: Index,
        dst_out: Index,
        *,
        round_before_store: bool = False,
        vector_mode: str = "rc",
    ) -> None: ...


class ScalarCall(Protocol):
    def __call__(
        self, dst: Index, scalar: float, *, round_before_store: bool = False, vector_mode: str = "rc"
    ) -> None: ...


def record_sfpu(
    call: str,
    routine: str,
    operands: tuple[Index, ...],
    dst: Index,
    params: tuple[float | Symbol, ...] = (),
    *,
    init: str | None = None,
    vector_mode: str = "rc",
    **mode: Any,
) -> None:
    """Record `numerics.ROUTINES[routine]` on the Dst slots `operands`, after the init `call + "_init"`."""
    recorder = compute_kernel(call)
    slots = tuple(recorder.expr(slot, "the Dst slot") for slot in operands)
    constants = tuple(recorder.expr(p, "the constant") if isinstance(p, Symbol) else float(p) for p in params)
    faces = _FACES[option(VectorMode, vector_mode)]
    out = recorder.expr(dst, "the Dst slot")
    mode["has_constants"] = routine not in _PLAIN and not routine.endswith("_scalar")
    recorder.emit(
        Sfpu(call, routine, init or f"{call}_init", slots, out, constants, faces=faces, **mode), MATH
    )


def sfpu_init(call: str) -> InitCall:
    """Make the init of the SFPU call named `call`."""
    name = f"{call}_init"

    def init(*template: object, approx: bool | None = None, legacy: bool | None = None) -> None:
        compute_kernel(name).emit(Init(name, "sfpu", name, stated=stated(approx=approx, legacy=legacy)), MATH)

    return named(init, name, f"Set the SFPU up for `{call}`. Run it again after any other SFPU init.")


def _unary(routine: str, meaning: str, name: str = "") -> tuple[UnaryCall, InitCall]:
    name = name or f"{routine}_tile"

    def call(
        dst: Index,
        vector_mode: str = "rc",
        *,
        approx: bool | None = None,
        legacy: bool = False,
        round_before_store: bool = False,
    ) -> None:
        if isinstance(dst, bool):
            raise bad_input(
                "bad-argument", f"{name} takes its Dst slot first", f"write {name}(0, approx={dst})"
            )
        if legacy and routine not in ("recip", "rsqrt"):
            raise bad_input("bad-argument", f"{name} has no legacy form; recip_tile and rsqrt_tile do")
        mode: dict[str, Any] = {"approx": approx, "legacy": legacy, "rounds": round_before_store}
        record_sfpu(name, routine, (dst,), dst, vector_mode=vector_mode, **mode)

    doc = f"Replace each x of Dst slot `dst` by {meaning}. `approx` defaults to the program's setting."
    return named(call, name, doc), sfpu_init(name)


exp_tile, exp_tile_init = _unary("exp", "e^x")
recip_tile, recip_tile_init = _unary("recip", "1/x")
rsqrt_tile, rsqrt_tile_init = _unary("rsqrt", "1/sqrt(x)")
sqrt_tile, sqrt_tile_init = _unary("sqrt", "sqrt(x)")
silu_tile, silu_tile_init = _unary("silu", "x * sigmoid(x)")
relu_tile, relu_tile_init = _unary("relu", "max(x, 0)")
log_tile, log_tile_init = _unary("log", "ln(x)")
log1p_tile, log1p_tile_init = _unary("log1p", "ln(1 + x)")
sigmoid_tile, sigmoid_tile_init = _unary("sigmoid", "1/(1 + e^-x)")
softplus_tile, softplus_tile_init = _unary("softplus", "ln(1 + e^x)")
negative_tile, negative_tile_init = _unary("neg", "-x", "negative_tile")
f16_tile, f16_tile_init = _unary("f16", "the nearest binary16")
tanh_tile, tanh_tile_init = _unary("tanh", "tanh(x)")
gelu_tile, gelu_tile_init = _unary("gelu", "gelu(x)")
abs_tile, abs_tile_init = _unary("abs", "|x|")
square_tile, square_tile_init = _unary("square", "x * x")


def _binary(routine: str, name: str, meaning: str) -> tuple[BinaryCall, InitCall]:
    def call(
        dst_a: Index,
        dst_b: Index,
        dst_out: Index,
        *,
        round_before_store: bool = False,
        vector_mode: str = "rc",
    ) -> None:
        record_sfpu(
            name, routine, (dst_a, dst_b), dst_out, vector_mode=vector_mode, rounds=round_before_store
        )

    doc = (
        f"Store {meaning} of two Dst slots in `dst_out`. A 16-bit Dst truncates unless `round_before_store`."
    )
    return named(call, name, doc), sfpu_init(name)


add_binary_tile, add_binary_tile_init = _binary("add", "add_binary_tile", "the sum")
sub_binary_tile, sub_binary_tile_init = _binary("sub", "sub_binary_tile", "the difference")
mul_binary_tile, mul_binary_tile_init = _binary("mul", "mul_binary_tile", "the product")
div_binary_tile, div_binary_tile_init = _binary("div", "div_binary_tile", "the quotient")
binary_max_tile, binary_max_tile_init = _binary("max", "binary_max_tile", "the larger")
binary_min_tile, binary_min_tile_init = _binary("min", "binary_min_tile", "the smaller")


def mad_tile(
    dst_a: Index, dst_b: Index, dst_c: Index, dst_out: Index, *, round_before_store: bool = False
) -> None:
    """Store a * b + c in `dst_out`, by the SFPU's one multiply-add instruction."""
    record_sfpu("mad_tile", "mad", (dst_a, dst_b, dst_c), dst_out, rounds=round_before_store)


def _with_scalar(op: str, meaning: str) -> ScalarCall:
    name = f"{op}_unary_tile"

    def call(dst: Index, scalar: float, *, round_before_store: bool = False, vector_mode: str = "rc") -> None:
        if not isinstance(scalar, Symbol) and hasattr(scalar, "__index__"):
            (scalar,) = struct.unpack("<f", struct.pack("<I", int(scalar) % 2**32))
        init, routine = "binop_with_scalar_tile_init", f"{op}_scalar"
        record_sfpu(
            name,
            routine,
            (dst,),
            dst,
            (scalar,),
            init=init,
            vector_mode=vector_mode,
            rounds=round_before_store,
        )

    doc = f"Replace each x of slot `dst` by {meaning}. An int `scalar` is raw fp32 bits, a float its value."
    return named(call, name, doc)


add_unary_tile = _with_scalar("add", "x + scalar")
sub_unary_tile = _with_scalar("sub", "x - scalar")
rsub_unary_tile = _with_scalar("rsub", "scalar - x")
mul_unary_tile = _with_scalar("mul", "x * scalar")
div_unary_tile = _with_scalar("div", "x / scalar")


def fill_tile(dst: Index, value: float) -> None:
    """Fill Dst slot `dst` with `value`."""
    record_sfpu("fill_tile", "fill", (), dst, (value,))


def mask_tile(dst: Index, dst_mask: Index, value: float = 0.0) -> None:
    """Put `value` wherever the mask is zero. As on the chip, the mask is always at `dst + 1`."""
    named_mask = compute_kernel("mask_tile").expr(dst_mask, "the mask's slot")
    record_sfpu("mask_tile", "mask", (dst, dst + 1), dst, (value,), named_mask=named_mask)


def typecast_tile(from_format: str, to_format: str, dst: Index) -> None:
    """Round slot `dst` for `to_format`. Only fp32 to a narrower format changes it: to the nearest bf16."""
    old, new = (Format.parse(str(name).removeprefix("DataFormat::")) for name in (from_format, to_format))
    narrows = old is Format.FP32 and new is not Format.FP32
    record_sfpu("typecast_tile", "typecast_bf16" if narrows else "identity", (dst,), dst)


mad_tile_init = sfpu_init("mad_tile")
binop_with_scalar_tile_init = sfpu_init("binop_with_scalar_tile")
fill_tile_init = sfpu_init("fill_tile")
mask_tile_init = sfpu_init("mask_tile")
typecast_tile_init = sfpu_init("typecast_tile")
