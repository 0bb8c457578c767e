"""Our compute calls against their declarations in the headers of an installed ttnn."""

from inspect import Parameter, signature

import pytest

from tensix_sim import metal as tt
from tensix_sim.metal.unmodelled import vendor_calls
from tensix_sim.numerics import ROUTINES
from tensix_sim.numerics.functions.custom import CUSTOM
from tests.metal.vendor_headers import COMPUTE, EVERYTHING, api_folder, declarations

pytestmark = pytest.mark.skipif(not api_folder(), reason="needs ttnn; set TENSIX_SIM_TTNN_PYTHON")

OUR_NAMES = {"fast_and_approx": "approx", "vec_mode": "vector_mode", "approximation": "approx"}
NOT_OFFERED = {
    *("input_clamping", "iterations", "dest_acc", "mode", "FAST_APPROX", "fast", "base_is_two", "EQUAL_NAN"),
    *("fused", "rank_stamped", "tag_bits", "narrow_row", "dense", "diagonal", "configure_remap"),
    "is_tile_dim_reconfig_en",
}
"""Optional template arguments that stay at their defaults, as docs/kernels.md says."""
AS_A_KEYWORD = {"APPROXIMATION_MODE"}
VALUES = {"true": True, "false": False, "TILE_C_DIM": 32, "p_sfpu::kCONST_1_FP16B": 1.0}
ROLES = {
    "buffer": ("cb", "operand"),
    "slot": ("dst",),
    "tile": ("itile", "tile_index", "index_"),
}


def shared():
    return [
        (name, signature(getattr(tt, name)).parameters, declared)
        for name, overloads in declarations(*COMPUTE).items()
        if name in tt.__all__
        for declared in overloads
    ]


def fixed():
    """The calls whose Python parameters are spelt out, with those that are positional on each side."""
    for name, ours, declared in shared():
        if not any(each.kind is Parameter.VAR_POSITIONAL for each in ours.values()):
            needed = [
                each for each in declared.template if not each.default and each.name not in AS_A_KEYWORD
            ]
            positional = [each for each in ours.values() if each.kind is Parameter.POSITIONAL_OR_KEYWORD]
            yield name, positional, needed + declared.arguments


def role(name):
    if name in ("index", "in_tile_index") or (
        "tile" in name and "dst" not in name and "dim" not in name and name != "ntiles"
    ):
        return "tile"
    return next((role for role, words in ROLES.items() if any(word in name for word in words)), "other")


def test_the_headers_were_understood():
    assert len(shared()) > 400
    assert {"copy_tile_init", "softplus_tile", "reduce_tile"} <= {name for name, _, _ in fixed()}


def test_every_call_takes_the_vendors_arguments_and_needs_no_more():
    wrong = [
        name
        for name, ours, theirs in fixed()
        if len(ours) < len(theirs)
        or sum(each.default is each.empty for each in ours) > sum(not each.default for each in theirs)
    ]
    assert wrong == []


def test_buffers_tiles_and_slots_come_in_the_vendors_order():
    wrong = [
        (name, mine.name, theirs.name)
        for name, ours, declared in fixed()
        for mine, theirs in zip(ours, declared, strict=False)
        if role(mine.name) != role(theirs.name)
        or (mine.name == "vector_mode") != (theirs.type == "VectorMode")
    ]
    assert wrong == []


def same_default(ours, theirs):
    """Our None leaves the value to the program or to another argument."""
    if ours is None or ours is Parameter.empty:
        return ours is None
    if isinstance(ours, str):
        return ours.replace("_", "") == theirs.rpartition("::")[2].lower()
    return ours == (VALUES[theirs] if theirs in VALUES else int(theirs))


def test_defaults_are_the_vendors():
    pairs = [(name, *pair) for name, ours, declared in fixed() for pair in zip(ours, declared, strict=False)]
    wrong = [
        (name, mine.name)
        for name, mine, theirs in pairs
        if theirs.default and name != "mask_tile" and not same_default(mine.default, theirs.default)
    ]
    assert wrong == []


def test_optional_template_arguments_are_keywords_or_listed_as_missing():
    wrong = []
    for name, ours, declared in shared():
        for each in declared.template:
            if (
                each.default in (None, "DST_ACCUM_MODE")
                or each.name in NOT_OFFERED
                or name == "exp_tile_init"
            ):
                continue
            mine = ours.get(OUR_NAMES.get(each.name, each.name))
            if not (mine and same_default(mine.default, each.default)):
                wrong.append((name, each.name))
    assert wrong == []


def test_functions_are_approximate_by_default_where_the_vendors_are():
    theirs = {
        name: VALUES[each.default]
        for name, _, declared in shared()
        for each in declared.template
        if each.name in ("approx", "fast_and_approx") and not name.endswith("_init")
    }
    assert theirs == {each.call: each.approx for each in ROUTINES.values() if each.approx is not None}


def test_a_scalar_is_bits_where_the_vendor_takes_an_integer():
    for routine in ROUTINES.values():
        for declared in declarations(*COMPUTE).get(routine.call, ()):
            types = [each.type for each in declared.arguments[len(routine.slot_names) :]]
            for scalar, kind in zip(routine.scalars, types, strict=False):
                if routine.call not in ("mask_tile", "mask_posinf_tile"):
                    assert (scalar.kind == "float") == (kind == "float"), routine.call


def test_every_function_and_its_init_is_the_vendors_or_one_of_our_own():
    own = {each.call for each in CUSTOM.values()} | {"mad_tile", "f16_tile"}
    names = {
        name for each in ROUTINES.values() if each.call not in own for name in (each.call, each.init_call)
    }
    assert names - declarations(*COMPUTE).keys() == set()


def test_the_list_of_calls_that_messages_know_is_complete():
    assert declarations(*EVERYTHING).keys() - vendor_calls() == set()
