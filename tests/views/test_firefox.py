"""The viewer's core in Firefox, which Playwright drives only in its own build: so through Marionette."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tensix_sim import simulate
from tensix_sim.views.html import render_html
from tests.studies.helpers import wait_until
from tests.views import runs

PREFERENCES = """
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.captive-portal-service.enabled", false);
"""
HOME, END, RIGHT, DOWN, ENTER = "\ue011", "\ue010", "\ue014", "\ue015", "\ue007"


class Page:
    def __init__(self, driver, path):
        self.driver, self._path = driver, path

    def show(self, trace):
        self._path.write_text(render_html(trace), encoding="utf-8")
        self.driver.navigate(self._path.as_uri())
        self.evaluate("addEventListener('error', ({ message }) => (document.title = message))")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click_at(self, selector):
        """With the pointer, as Marionette's own click cannot find a shape in a drawing."""
        pointer = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        pointer.click(element=self.find(selector)).perform()

    def press(self, *keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()

    @property
    def cycle(self):
        return int(self.find("#cycle").get_property("value"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette", reason="needs marionette-driver")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on PATH")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_until(lambda: port.exists() and port.read_text())
            driver = marionette.Marionette(port=int(port.read_text()))
            driver.start_session()
            driver.set_window_rect(width=1280, height=806)  # a page of about 720
            yield Page(driver, profile / "page.html")
            driver.delete_session()
        finally:
            process.terminate()


@pytest.fixture
def page(firefox):
    yield firefox
    assert firefox.driver.title.endswith("tensix-sim")  # a script's error would have replaced it


def test_it_draws_steps_and_plays(page):
    page.show(runs.one_tile())
    pixels = "document.querySelector('#timeline').getContext('2d').getImageData(130, 20, 600, 150).data"
    colours = f"new Set(new Uint32Array({pixels}.buffer)).size"
    assert page.evaluate(colours) > 10 and "12%" in page.find("#totals").text
    page.press(HOME, RIGHT)
    assert page.cycle == 300 and page.find("#store-in .cell").text == "x0"
    page.find("#step-forward").click()
    assert page.cycle == 350
    page.press(" ")
    assert page.find("#play").text == "Pause"
    page.press(" ", END)
    assert page.cycle == 800 and "1 sent" in page.find("#store-to").text


def test_a_wait_leads_to_its_cause_and_a_tile_to_its_values(page):
    page.show(runs.relu())
    page.press(HOME, "s", "e")
    assert re.search(r"Waits for operands in Src.*Ended by.*copy_tile", page.find("#selection").text, re.S)
    page.find("#store-in .cell.ready").send_keys(ENTER)
    shown = page.evaluate("[...document.querySelectorAll('#tile td')].map((cell) => Number(cell.title))")
    assert np.array_equal(np.reshape(shown, (32, 32)), runs.X[:, :32])
    page.press(DOWN)
    assert page.find("#tile-element").text == f"Row 1, column 0: {runs.X[1, 0]:g}"


def test_a_grid_deadlock_opens_at_the_fault_and_the_map_opens_another_core(page):
    page.show(runs.grid_deadlock())
    assert page.find("#core-title").text == "Inside core 2,1" and "deadlock" in page.find("#findings").text
    page.find("[data-tab=chip]:enabled").click()
    page.click_at("#chip .core rect")
    assert page.find("#core-title").text == "Inside core 0,0"


def test_the_page_fits_the_window_with_its_pages_named(page):
    page.show(simulate("rmsnorm", defines={"rows": 32}, timing_only=True, trace=True).trace)
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert page.evaluate(
        "[...document.querySelectorAll('#stores .cell')].every((cell) => cell.offsetWidth >= 24)"
    )


def test_markup_stays_text(page, tmp_path):
    page.show(simulate(runs.write_marked_up_kernel(tmp_path), defines={"tiles": 2}, trace=True).trace)
    assert runs.MARKUP in page.find("#source").get_property("textContent")
    assert page.evaluate("[document.images.length, window.hit ?? null]") == [0, None]
