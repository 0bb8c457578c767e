import numpy as np
import pytest

from tensix_sim import BadInput, simulate


@pytest.mark.parametrize("argument", ["inputs", "defines", "overrides", "expect"])
@pytest.mark.parametrize("value", [np.ones((2, 2)), "x=1", {1: 1}])
def test_what_goes_by_name_must_be_a_dict_of_names(argument, value):
    with pytest.raises(BadInput, match=f"{argument} must be a dict"):
        simulate("exp", **{argument: value})


def test_numpys_numbers_serve_as_options():
    small = {"defines": {"rows": 64, "cols": 64}}
    plain = simulate("exp", block=2, seed=3, grid=(2, 1), approx=True, **small)
    numpys = simulate(
        "exp", block=np.int64(2), seed=np.int32(3), grid=np.array([2, 1]), approx=np.True_, **small
    )
    assert numpys.to_json() == plain.to_json()


@pytest.mark.parametrize(
    "option", [{"approx": "false"}, {"trace": "run.json"}, {"block": True}, {"depth": 2.5}]
)
def test_an_option_of_the_wrong_type_is_not_guessed_at(option):
    with pytest.raises(BadInput, match=f"{next(iter(option))} cannot be"):
        simulate("exp", **option)


@pytest.mark.parametrize(
    ("program", "said"), [(None, "not a program"), ("load v0, x\nstore y, v0", "assemble")]
)
def test_what_is_not_a_program_is_refused(program, said):
    with pytest.raises(BadInput, match=said):
        simulate(program)
