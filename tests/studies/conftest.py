import socket

import pytest


@pytest.fixture
def deaf_address():
    """A port of the test's own, on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield "tcp://{}:{}".format(*reserved.getsockname())


@pytest.fixture(autouse=True)
def in_a_scratch_folder_with_its_own_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
