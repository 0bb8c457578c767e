import math
from collections import Counter

import pytest

from tensix_sim.numerics import kernel, routines


@pytest.fixture(params=["numpy", "compiled"])
def each_path(request, monkeypatch):
    """Runs a test once in numpy alone and once in machine code alone."""
    monkeypatch.setattr(kernel, "patience", math.inf if request.param == "numpy" else 0.0)
    monkeypatch.setattr(routines, "_tiles_computed", Counter())
