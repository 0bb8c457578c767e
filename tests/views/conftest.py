import shutil

import pytest

from tensix_sim.views.html import render_html
from tests.views.page import SIZES

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the viewer's tests need playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the viewer's tests need a browser: put chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=_FLAGS)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def size():
    return SIZES[0]


@pytest.fixture
def show(tab, tmp_path, size):
    """Opens a trace's viewer, or other HTML. Any console message, error or request fails the test."""
    path, trouble = tmp_path / "page.html", []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error.stack),
        "request": lambda request: request.url == path.as_uri() or trouble.append(request.url),
    }

    def opened(content, size=size, **options):
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        html = content if isinstance(content, str) else render_html(content, **options)
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield opened
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert trouble == []
