"""The viewer by keyboard, on small and large screens, and out of a real notebook kernel."""

import os
from pathlib import Path

import pytest

from tensix_sim import simulate
from tests.views import runs
from tests.views.page import at_both_sizes, cycle, go_to

CLIPPED = (
    "nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.textContent)"
)
EMPTY_SHARE = """frame => {
    const parts = [...frame.querySelectorAll("td, .cells, .tensor")];
    const bottom = Math.max(...parts.map((node) => node.getBoundingClientRect().bottom));
    return (frame.getBoundingClientRect().bottom - bottom) / frame.clientHeight;
}"""


@pytest.mark.parametrize("pressed", ["#step-forward", "#tabs [data-tab=selection]", "#source .ran >> nth=0"])
def test_space_plays_after_a_click(show, pressed):
    page = show(runs.relu())
    page.select_option("#speed", "25")
    page.click(pressed)
    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Pause"
    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Play"


def test_space_plays_after_a_dialog_but_presses_a_button_that_the_keyboard_reached(show):
    page = show(runs.relu())
    page.click("#show-help")
    page.click("#help .close")
    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Pause" and not page.is_visible("#help")
    page.keyboard.press("Space")
    page.focus("#to-end")
    page.keyboard.press("Space")
    assert (cycle(page), page.inner_text("#play")) == (runs.relu().summary.cycles, "Play")


@at_both_sizes
@pytest.mark.parametrize("focused", ["#source", "#source .ran >> nth=0"])
def test_the_keyboard_scrolls_long_source_lines(show, focused):
    page = show(runs.multicast().trace)
    before = cycle(page)
    page.press(focused, "ArrowRight")
    page.wait_for_function("() => byId('source').scrollLeft > 0")
    assert cycle(page) == before


def test_the_keyboard_reads_every_digit_of_a_tile(show):
    third = runs.X / 3
    trace = simulate("relu_stream", {"x": third}, defines={"tiles": 4}, trace=True).trace
    page = show(trace)
    go_to(page, trace.events.start[runs.find(trace, "unpack", "Unpack")[0]])
    page.locator("#store-in .cell.ready").first.press("Enter")
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert (
        third[1, 3] == pytest.approx(31 / 3)
        and page.inner_text("#tile-element") == "Row 1, column 3: 10.3125"
    )
    page.press("#all-digits", "Space")
    assert page.inner_text("#tile .chosen") == "10.3125"


@pytest.fixture(scope="module")
def rmsnorm():
    return simulate("rmsnorm", defines={"rows": 64}, timing_only=True, trace=True).trace


def test_on_a_small_screen_pages_keep_their_names_and_the_busy_one_is_in_view(show, rmsnorm):
    page = show(rmsnorm, size=(1280, 720))
    for unpack in runs.find(rmsnorm, "unpack", "Unpack")[5:200:60]:
        go_to(page, rmsnorm.events.start[unpack] + 1)
        sizes = page.locator("#stores .cell").evaluate_all(
            "all => all.map(c => [c.offsetWidth, c.offsetHeight, parseInt(getComputedStyle(c).fontSize)])"
        )
        assert all(width >= 24 and height >= 15 and lettering >= 10 for width, height, lettering in sizes)
    assert page.locator(".store > div").evaluate_all(
        "boxes => boxes.every((b) => b.scrollHeight <= b.clientHeight)"
    )
    last = next(event for event in runs.find(rmsnorm, "unpack", "Unpack") if rmsnorm.events.page[event] == 63)
    go_to(page, rmsnorm.events.start[last] + 1)
    cell = page.locator('#store-in .cell[title^="x[63]"]')
    ring = cell.locator("..").bounding_box()
    assert cell.inner_text() == "x63" and 0 <= cell.bounding_box()["y"] - ring["y"] < ring["height"]


def test_on_a_large_screen_no_panel_is_half_empty(show, rmsnorm):
    page = show(rmsnorm, size=(1920, 1080))
    for panel in ("#source-panel", "#side-panel", "#store-from", "#store-in", "#store-src", "#store-dst"):
        assert page.locator(panel).evaluate(EMPTY_SHARE) < 0.35, panel


def test_on_a_large_screen_a_small_program_fills_the_timeline_too(show):
    page = show(runs.one_tile(), size=(1920, 1080))
    lowest = page.evaluate("timeline.threadLanes.at(-1).top + timeline.threadLanes.at(-1).height")
    assert lowest > 0.75 * page.locator("#timeline").bounding_box()["height"]
    assert page.locator("#store-in").evaluate(EMPTY_SHARE) < 0.35


@at_both_sizes
def test_the_dram_box_clips_nothing(show):
    trace = simulate("relu_stream", defines={"tiles": 1200}, timing_only=True, trace=True).trace
    page = show(trace, max_events=100)
    assert "1,200 tiles" in page.inner_text("#store-from")
    assert page.locator(".tensor, .tensor *").evaluate_all(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_a_real_kernels_output_holds_a_working_viewer(show, tmp_path, monkeypatch):
    pytest.importorskip("ipykernel", reason="needs ipykernel, from the dev extra")
    from jupyter_client import KernelManager

    monkeypatch.chdir(tmp_path)  # the sockets are files here, whose full paths may be too long
    manager = KernelManager(kernel_name="python3", transport="ipc", ip="kernel")
    root = Path(__file__).resolve().parents[2]
    manager.start_kernel(env={**os.environ, "PYTHONPATH": str(root), "IPYTHONDIR": str(tmp_path)})
    client, shown = manager.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(120)
        for cell in (
            "from tensix_sim import *; simulate('relu_stream', chip='toy', defines={'tiles': 1}, trace=True)",
            "sweep('relu_stream', {'D.tiles': [1, 2]}, workers=0)",
        ):
            client.execute_interactive(cell, timeout=120, output_hook=shown.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert [message["content"] for message in shown if message["msg_type"] in ("error", "stream")] == []
    outputs = [each["content"]["data"]["text/html"] for each in shown if each["msg_type"] == "execute_result"]
    page = show('<meta charset="utf-8">' + "".join(outputs), size=(1000, 900))
    assert "800 cycles" in page.inner_text("body") and "fastest" in page.inner_text("body")
    viewer = page.frame_locator("iframe")
    viewer.locator("#to-end").click()
    assert (
        viewer.locator("#cycle").input_value() == "800"
        and "1 sent" in viewer.locator("#store-to").inner_text()
    )
