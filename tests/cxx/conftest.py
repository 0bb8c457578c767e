import pytest

from tensix_sim.cxx import build
from tensix_sim.cxx.vendor import find_vendor


@pytest.fixture
def no_vendor(monkeypatch):
    """Builds as if nothing of the vendor's were installed."""
    monkeypatch.setattr(build, "find_vendor", lambda: None)


@pytest.fixture(scope="session")
def vendor():
    return find_vendor() or pytest.skip("needs the ttnn wheel: see `make ttnn`")
