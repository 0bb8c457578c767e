"""Reading and driving the viewer's page."""

import re

import pytest

SIZES = [(1280, 720), (1920, 1080)]
at_both_sizes = pytest.mark.parametrize("size", SIZES, ids=lambda size: f"{size[0]}x{size[1]}")


def cycle(page):
    return int(page.input_value("#cycle"))


def go_to(page, time):
    page.fill("#cycle", str(time))
    page.locator("#cycle").blur()


def in_view(page):
    return [int(text.replace(",", "")) for text in re.findall(r"[\d,]+", page.inner_text("#range"))]


def middle_of(page, trace, event):
    """Where an event of the open core is drawn, from the canvas's corner."""
    time = (trace.events.start[event] + trace.events.end[event]) / 2
    script = "([time, thread]) => ({x: timeline.painter.x(time), y: timeline.threadLanes[thread].top + 5})"
    return page.evaluate(script, [time, trace.events.thread[event]])
