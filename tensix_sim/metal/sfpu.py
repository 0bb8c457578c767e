"""The SFPU's calls, made from `numerics.ROUTINES`. They run on the math thread, from Dst to Dst."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any, Literal, TypeVar

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import MATH, Init, Sfpu
from tensix_sim.metal.naming import named, usage
from tensix_sim.metal.options import VectorMode, option, stated
from tensix_sim.metal.recorder import compute_kernel
from tensix_sim.metal.scalars import as_float, as_word, from_bits, is_raw
from tensix_sim.metal.symbol import Index, Symbol
from tensix_sim.numerics import ROUTINES, TILE, Format, Routine
from tensix_sim.numerics.functions.entry import Scalar
from tensix_sim.numerics.functions.sorting import TIE_ORDERS

Call = Callable[..., None]
Choice = TypeVar("Choice")

_FACES: dict[VectorMode, Literal["all", "row", "col"]] = {
    VectorMode.RC: "all",
    VectorMode.R: "row",
    VectorMode.C: "col",
}
_OPTIONS = ("vector_mode", "approx", "legacy", "round_before_store")
_VENDOR_KEYWORDS = {"fast_and_approx": "approx", "vec_mode": "vector_mode"}
_APPROXIMATIONS = {"default": None, "precise": False, "approximate": True}
_BITS_OF_ONE = 0x3F800000


def record_sfpu(
    name: str,
    operands: Sequence[Index],
    dst: Index,
    params: Sequence[float | Expr] = (),
    *,
    call: str = "",
    vector_mode: str = "rc",
    approx: bool | None = None,
    legacy: bool = False,
    round_before_store: bool = False,
    named_mask: Expr | None = None,
) -> None:
    """Record `ROUTINES[name]`, from the Dst slots `operands` to the slot `dst`."""
    routine = ROUTINES[name]
    call = call or routine.call
    recorder = compute_kernel(call)
    if legacy and not routine.has_legacy:
        raise bad_input("bad-argument", f"{call} has no legacy form; recip_tile and rsqrt_tile do")
    instr = Sfpu(
        call,
        name,
        routine.init_call,
        tuple(recorder.expr(slot, "the Dst slot") for slot in operands),
        recorder.expr(dst, "the Dst slot"),
        tuple(params),
        approx=(routine.approx or None) if approx is None else bool(approx),
        legacy=bool(legacy),
        rounds=bool(round_before_store),
        faces=_FACES[option(VectorMode, vector_mode)],
        has_constants=routine.has_constants,
        named_mask=named_mask,
        raw=tuple(
            place
            for place, (scalar, param) in enumerate(zip(routine.scalars, params, strict=False))
            if scalar.kind == "bits" and isinstance(param, Expr) and param.slots() & recorder.loaded
        ),
    )
    recorder.emit(instr, MATH)


def _param(scalar: Scalar, value: Any, call: str) -> float | Expr:
    what = f"`{scalar.name}` of {call}"
    if isinstance(value, Symbol) and scalar.choices is None:
        return compute_kernel(call).expr(value % scalar.period if scalar.period else value, what)
    if scalar.kind == "bf16":
        return from_bits(value, what, 0xFFFF, 16)
    if scalar.kind != "word":
        return from_bits(value, what) if scalar.kind == "bits" else as_float(value, what)
    word = as_word(value, what)
    if scalar.choices is not None and word not in scalar.choices:
        raise bad_input("bad-argument", f"{what} cannot be {word}", f"choose from {scalar.choices}")
    return float(word % scalar.period if scalar.period else word)


def _format_code(routine: Routine, name: object) -> float:
    fmt = Format.parse(name) if isinstance(name, str) else None
    if fmt is None or fmt not in routine.formats:
        fix = f"give one of {', '.join(routine.formats)} first"
        raise bad_input("bad-argument", f"{routine.call} cannot take the format {fmt or name}", fix)
    return fmt.code


def _tie_order(routine: Routine, stable: bool, order: str) -> float:
    word = str(order).lower().rpartition("::")[2]
    if word not in TIE_ORDERS[bool(stable) :]:
        fix = f"choose from {', '.join(TIE_ORDERS[bool(stable) :])}"
        raise bad_input("bad-argument", f"{routine.call} cannot take tie_order={order!r}", fix)
    return TIE_ORDERS.index(word) * bool(stable)


def _signature(routine: Routine) -> Signature:
    needed = Parameter.empty
    positional: list[tuple[str, object, object]] = [("data_format", needed, str)] if routine.formats else []
    positional += [(slot, needed, Index) for slot in routine.slot_names]
    of_variants = {
        each
        for names in routine.variants.values()
        for name in names.values()
        for each in ROUTINES[name].scalars
    }
    own, further = (
        [
            (
                each.name,
                needed if each.default is None else each.default,
                int if each.kind == "word" else float,
            )
            for each in scalars
        ]
        for scalars in (routine.scalars, of_variants.difference(routine.scalars))
    )
    positional += [*own, ("vector_mode", "rc", str), *further]
    keywords: list[tuple[str, object, object]] = [
        ("approx", None, bool | None),
        ("legacy", False, bool),
        ("round_before_store", False, bool),
    ]
    keywords += [(word, next(iter(names)), str | bool) for word, names in routine.variants.items()]
    if routine.block:
        keywords += [("stable_sort", False, bool), ("tie_order", "unset", str)]
    parameters = [
        Parameter(name, kind, default=default, annotation=annotation)
        for kind, group in ((Parameter.POSITIONAL_OR_KEYWORD, positional), (Parameter.KEYWORD_ONLY, keywords))
        for name, default, annotation in group
    ]
    return Signature(parameters, return_annotation=None)


def _variant(name: str, given: Mapping[str, Any]) -> str:
    """The routine that the call's template arguments choose."""
    for keyword, names in ROUTINES[name].variants.items():
        if keyword in given:
            return _choice(keyword, given[keyword], names)
    return name


def _choice(keyword: str, value: object, choices: Mapping[Any, Choice]) -> Choice:
    for spelling, choice in choices.items():
        if value == spelling or str(value).lower().rpartition("::")[2].replace("_", "") == str(
            spelling
        ).replace("_", ""):
            return choice
    raise bad_input(
        "bad-argument", f"{keyword} cannot be {value!r}", f"choose from {', '.join(map(str, choices))}"
    )


def _in_our_words(keywords: Mapping[str, Any]) -> dict[str, Any]:
    ours = {_VENDOR_KEYWORDS.get(word, word): value for word, value in keywords.items()}
    if "approximation" in ours:
        ours["approx"] = _choice("approximation", ours.pop("approximation"), _APPROXIMATIONS)
    return ours


def _call(name: str) -> Call:
    routine = ROUTINES[name]
    signature, slot_names = _signature(routine), routine.slot_names

    def call(*args: Any, **keywords: Any) -> None:
        keywords = _in_our_words(keywords)
        if args and isinstance(args[0], bool):
            fix = f"an optional template argument is a keyword: {routine.call}(0, approx={args[0]})"
            raise bad_input("bad-argument", f"{routine.call} takes its Dst slot first", fix)
        if len(args) > len(slot_names) and isinstance(args[-1], str):
            *rest, keywords["vector_mode"] = args
            args = tuple(rest)
        try:
            given = signature.bind(*args, **keywords).arguments
        except TypeError as error:
            raise bad_input("bad-argument", f"{routine.call}: {error}", usage(call)) from None
        slots = [given[slot] for slot in slot_names]
        chosen = _variant(name, given)
        params = [
            _param(each, given.get(each.name, each.default), routine.call)
            for each in ROUTINES[chosen].scalars
        ]
        if routine.formats:
            params.append(_format_code(routine, given["data_format"]))
        operands = [] if routine.takes == "nothing" else slots[: routine.inputs]
        if routine.block:
            operands = [slots[0] + offset for offset in range(routine.inputs)]
            params.append(
                _tie_order(routine, given.get("stable_sort", False), given.get("tie_order", "unset"))
            )
        record_sfpu(
            chosen, operands, slots[-1], params, **{word: given[word] for word in _OPTIONS if word in given}
        )

    call.__signature__ = signature  # type: ignore[attr-defined]
    doc = f"Store {routine.meaning} in Dst slot `{slot_names[-1]}`. It needs `{routine.init_call}`."
    return named(call, routine.call, doc)


def _init(name: str) -> Call:
    def init(
        *template: object,
        approx: bool | None = None,
        legacy: bool | None = None,
        **vendors: Any,
    ) -> None:
        others = _in_our_words(vendors)
        arguments = stated(approx=others.pop("approx", approx), legacy=legacy)
        if others or (name == "exp_tile_init" and template[1:2] not in ((), (_BITS_OF_ONE,))):
            message = f"{name} is not modelled with `{next(iter(others), 'scale')}`"
            raise bad_input("bad-argument", message, "leave it out, or write the kernel in C++")
        compute_kernel(name).emit(Init(name, "sfpu", name, stated=arguments), MATH)

    return named(init, name, "Set the SFPU up. Run it again after any other SFPU init.")


_FIRST_OF_CALL = {routine.call: name for name, routine in reversed(ROUTINES.items())}
_MADE = {call: _call(name) for call, name in reversed(_FIRST_OF_CALL.items())}


def div_unary_tile(
    dst: Index, scalar: float, *, round_before_store: bool = False, vector_mode: str = "rc"
) -> None:
    """Divide slot `dst` by a float. As on the chip, an integer is a reciprocal's bits, and multiplies."""
    params = [_param(Scalar("scalar"), scalar, "div_unary_tile")]
    if is_raw(scalar) or (
        isinstance(params[0], Expr) and params[0].slots() & compute_kernel("div_unary_tile").loaded
    ):
        options: dict[str, Any] = {"round_before_store": round_before_store, "vector_mode": vector_mode}
        record_sfpu("mul_scalar", [dst], dst, params, call="div_unary_tile", **options)
    else:
        _MADE["div_unary_tile"](dst, scalar, round_before_store=round_before_store, vector_mode=vector_mode)


def _mask(name: str, dst: Index, dst_mask: Index, *params: float) -> None:
    named_mask = compute_kernel(ROUTINES[name].call).expr(dst_mask, "the mask's slot")
    record_sfpu(name, (dst, dst + 1), dst, params, named_mask=named_mask)


def mask_tile(dst: Index, dst_mask: Index, value: float | str = 0.0, *, data_format: str = "bf16") -> None:
    """Put `value` wherever the mask is zero. As on the chip, the mask is always at `dst + 1`.

    As in Metalium, the third argument may be the format instead: bf16, fp16 or int32.
    """
    value, fmt = (0.0, Format.parse(value)) if isinstance(value, str) else (value, Format.parse(data_format))
    if fmt is Format.INT32:
        _mask("mask_int", dst, dst_mask)
    elif fmt in (Format.BF16, Format.FP16):
        _mask("mask", dst, dst_mask, as_float(value, "`value` of mask_tile"))
    else:
        fix = "leave the format out for floats of any width, or give int32"
        raise bad_input("bad-argument", f"on the chip, mask_tile does nothing at all when given {fmt}", fix)


def mask_posinf_tile(dst: Index, dst_mask: Index) -> None:
    """`mask_tile` with plus infinity for the value."""
    _mask("mask_posinf", dst, dst_mask, float("inf"))


def typecast_tile(from_format: str, to_format: str, dst: Index) -> None:
    """Convert slot `dst`. Among floats only fp32 to bf16 changes it: the packer does the rest."""
    old, new = Format.parse(from_format), Format.parse(to_format)
    if old.is_integer or new.is_integer:
        name = (
            "cast_integer"
            if old.is_integer == new.is_integer
            else "cast_from_integer"
            if old.is_integer
            else "cast_to_integer"
        )
        record_sfpu(name, [dst], dst, (old.code, new.code))
    else:
        record_sfpu(
            "typecast_bf16" if (old, new) == (Format.FP32, Format.BF16) else "cast_nothing", [dst], dst
        )


def copy_dest_values(*args: Index | str) -> None:
    """`copy_dest_values(dst_in, dst_out)` copies one Dst slot to another. A format may come first."""
    if args and isinstance(args[0], str):
        Format.parse(args[0])
        args = args[1:]
    _MADE["copy_dest_values"](*args)


def splice_tile(dst_a: Index, dst_b: Index, dst_out: Index, start: int, count: int) -> None:
    """Store `count` columns of `dst_a`, from `start` on, and after them the first columns of `dst_b`."""
    if as_word(start, "`start`") + as_word(count, "`count`") > TILE:
        raise bad_input(
            "bad-argument", f"the number of columns of a splice cannot be {count} from column {start} on"
        )
    _MADE["splice_tile"](dst_a, dst_b, dst_out, start, count)


_BY_HAND: tuple[Call, ...] = (
    div_unary_tile,
    mask_tile,
    mask_posinf_tile,
    typecast_tile,
    copy_dest_values,
    splice_tile,
)
SFPU_CALLS: dict[str, Call] = {
    **_MADE,
    **{call.__name__: call for call in _BY_HAND},
    **{routine.init_call: _init(routine.init_call) for routine in ROUTINES.values()},
}
_OLDER_SPELLINGS = {
    **{f"{op}_unary_tile_init": "binop_with_scalar_tile_init" for op in ("add", "sub", "rsub", "mul", "div")},
    **{f"neg_tile{end}": f"negative_tile{end}" for end in ("", "_init")},
    **{f"ln_tile{end}": f"log_tile{end}" for end in ("", "_init")},
}
SFPU_CALLS |= {older: SFPU_CALLS[name] for older, name in _OLDER_SPELLINGS.items()}
