import platform
import sys

import pytest

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.device.installation import VERSION, find_ttnn

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="ttnn needs x86-64 Linux"
)


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    """Makes our own Python find a package called ttnn."""

    def install(version):
        (tmp_path / "ttnn").mkdir()
        (tmp_path / "ttnn/__init__.py").touch()
        (tmp_path / f"ttnn-{version}.dist-info").mkdir()
        (tmp_path / f"ttnn-{version}.dist-info/METADATA").write_text(f"Name: ttnn\nVersion: {version}\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


def test_the_flag_comes_before_the_variable_and_that_before_our_own_python(pretend, tmp_path, monkeypatch):
    pretend(VERSION)
    monkeypatch.setenv("TENSIX_SIM_TTNN_PYTHON", "/no/such/python")
    assert find_ttnn(sys.executable).package == tmp_path / "ttnn"
    with pytest.raises(BadInput, match=r"(?s)no Python at '/no/such/python'.*make ttnn"):
        find_ttnn()
    monkeypatch.delenv("TENSIX_SIM_TTNN_PYTHON")
    assert find_ttnn().python == sys.executable


def test_another_version_is_named(pretend):
    pretend("0.63.0")
    with pytest.raises(BadInput, match=f"has ttnn 0.63.0, and only {VERSION} is supported"):
        find_ttnn(sys.executable)


def test_a_program_with_no_ttnn_is_named():
    with pytest.raises(BadInput, match="'true' has no ttnn"):
        find_ttnn("true")


def test_another_platform_is_named(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(BadInput, match=r"(?s)only on x86-64 Linux, and this is arm64.*--save"):
        find_ttnn()
