import numpy as np
import pytest

from tensix_sim import BadInput, simulate


@pytest.mark.parametrize("argument", ["inputs", "defines", "overrides", "expect"])
@pytest.mark.parametrize("value", [np.ones((2, 2)), "x=1", {1: 1}])
def test_what_goes_by_name_must_be_a_dict_of_names(argument, value):
    with pytest.raises(BadInput, match=f"{argument} must be a dict"):
        simulate("exp", **{argument: value})
