import textwrap

import pytest

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.device.installation import find_ttnn

PROLOGUE = """\
import sys
import numpy as np
import ttnn
device = ttnn.open_device(device_id=0)
put = lambda array: ttnn.Tensor(np.float32(array), ttnn.bfloat16, layout=ttnn.TILE_LAYOUT).to(device)
get = lambda tensor: ttnn.to_dtype(tensor.cpu(), ttnn.float32).to(ttnn.ROW_MAJOR_LAYOUT).to_numpy()
values = np.arange(64 * 64).reshape(64, 64) % 61
x = put(values)
"""


@pytest.fixture(scope="session")
def ttnn():
    try:
        return find_ttnn()
    except BadInput as error:
        pytest.skip(f"needs ttnn, which `make ttnn` sets up: {error.diagnostics[0].message}")


@pytest.fixture
def script(ttnn, tmp_path, monkeypatch):
    """Writes a script whose own lines start at line 9, with a device open and a tensor `x` on it."""
    monkeypatch.chdir(tmp_path)

    def write(body, name="script.py"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(PROLOGUE + textwrap.dedent(body).lstrip("\n"))
        return path

    return write
