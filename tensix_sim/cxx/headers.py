"""Headers that are written for each build of a compute kernel, because a table says all there is to say."""

from functools import cache

from tensix_sim.numerics import ROUTINES, Routine
from tensix_sim.numerics.functions.custom import CUSTOM

_BY_HAND = ("typecast_tile", "mask_tile", "mask_posinf_tile", "div_unary_tile", "copy_dest_values")
"""These are in tensix_sim/compute/own_sfpu.h."""
_FIRST_OF_EACH_CALL = {each.call: each for name, each in reversed(ROUTINES.items()) if name not in CUSTOM}
VENDOR_ROUTINES = tuple(
    routine for call, routine in _FIRST_OF_EACH_CALL.items() if call not in _BY_HAND and not routine.block
)

_ALWAYS_THERE = """
    api/compute/common_globals.h api/compute/cb_api.h api/compute/src_order.h
    api/compute/sentinel/compute_kernel_sentinel.h api/compute/eltwise_unary/eltwise_unary.h
    api/compute/experimental/sdpa_sub_custom.h
    llk_io.h llk_io_pack.h llk_io_unpack.h llk_operands.h llk_outputs.h llk_math_debug.h
    llk_math_common_api.h llk_math_binary_api.h llk_math_matmul_api.h llk_math_reduce_api.h
    llk_math_unary_datacopy_api.h llk_math_transpose_dest_api.h llk_math_eltwise_binary.h
    llk_pack_api.h llk_pack_common.h llk_pack_common_api.h llk_pack_tile_api.h llk_pack_reduce_api.h
    llk_unpack_common.h llk_unpack_common_api.h llk_unpack_A_api.h llk_unpack_AB_api.h
    llk_unpack_AB_matmul_api.h llk_unpack_reduce_api.h llk_unpack_tilize_api.h llk_unpack_untilize_api.h
    llk_math_eltwise_unary_sfpu_params.h llk_math_eltwise_binary_sfpu_params.h
    llk_math_eltwise_ternary_sfpu_params.h
"""
"""What we offer of these comes with tensix_sim/compute.h."""
_ELSEWHERE = {
    "api/compute/untilize.h": "api/compute/pack_untilize.h",
    "api/compute/transpose_dest.h": "api/compute/transpose.h",
    "api/compute/transpose_wh.h": "api/compute/transpose.h",
    "api/compute/experimental/matmul_custom.h": "api/compute/matmul.h",
}
_SFPU_FAMILIES = """
    compute_kernel_api eltwise_binary_sfpu binary_max_min binary_comp binary_shift binary_bitwise_sfpu
    binary_fmod binary_remainder add_int_sfpu sub_int_sfpu mul_int_sfpu div_int32_floor gcd atan2 xlogy
    logaddexp mask copy_dest_values layernorm softmax
"""
_UNARY_FAMILIES = """
    activations addcmul binop_with_scalar bitwise bitwise_not cbrt clamp comp elu erf_erfc exp fill gelu
    hardmish hardtanh identity isinf_isnan lerp log1p logical_not mac negative prelu rdiv recip relu rounding
    rpow rsqrt rsub selu sfpu_split_includes shift softplus sqrt tanhshrink threshold trigonometry
    typecast where
"""


@cache
def compute_headers(has_vendor: bool) -> dict[str, str]:
    """With an installation, its own headers declare the SFPU's calls. Without, `numerics.ROUTINES` does."""
    targets = dict.fromkeys(_ALWAYS_THERE.split(), "tensix_sim/compute.h") | _ELSEWHERE
    written = {}
    if not has_vendor:
        families = [*_SFPU_FAMILIES.split(), *(f"eltwise_unary/{name}" for name in _UNARY_FAMILIES.split())]
        targets |= {f"api/compute/{name}.h": "tensix_sim/compute/own_sfpu.h" for name in families}
        inits = dict.fromkeys(routine.init_call for name, routine in ROUTINES.items() if name not in CUSTOM)
        written["tensix_sim_routines.h"] = "\n".join([*map(_init, inits), *map(_call, VENDOR_ROUTINES), ""])
    return written | {name: f'#include "{target}"\n' for name, target in targets.items()}


def _init(name: str) -> str:
    return f"template <auto...> ALWI void {name}() {{ MATH(TT_SIM_CALL({name})); }}"


def _call(routine: Routine) -> str:
    """A template argument that Metalium has and the Python call lacks does not compile."""
    faces_first = routine.call == "sigmoid_tile"
    template = [
        *["VectorMode faces = VectorMode::RC"] * faces_first,
        *["DataFormat format"] * bool(routine.formats),
        *[f"bool approx = {str(routine.approx).lower()}"] * (routine.approx is not None),
    ]
    parameters = [
        *(f"uint32_t {slot}" for slot in routine.slot_names),
        *(f"{'float' if each.kind == 'float' else 'uint32_t'} {each.name}" for each in routine.scalars),
        *["VectorMode faces = VectorMode::RC"] * (not faces_first),
    ]
    operands = [
        "0" if routine.approx is None else "approx",
        "faces",
        "format" if routine.formats else "0",
        *(*routine.slot_names, "0", "0", "0")[:4],
        *(each.name for each in routine.scalars),
    ]
    return (
        f"template <{', '.join(template) or 'typename = void'}> "
        f"ALWI void {routine.call}({', '.join(parameters)}) "
        f"{{ MATH(TT_SIM_CALL(own_{routine.call}, {', '.join(operands)})); }}"
    )
