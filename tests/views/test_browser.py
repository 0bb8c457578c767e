"""The viewer in headless Chromium. The `show` fixture fails on any console message or network request."""

import re

import numpy as np

from tensix_sim import simulate
from tensix_sim.analysis.replay import CoreReplay, events_by_core
from tensix_sim.trace.model import NONE
from tests.views import runs
from tests.views.page import cycle, go_to, in_view, middle_of


def test_it_steps_both_ways_and_plays(show):
    trace = runs.relu()
    page, moments = show(trace), CoreReplay(trace, 0, events_by_core(trace)[0]).moments
    visited = []
    for key in ["Home", *["ArrowRight"] * 4, "ArrowLeft", "End"]:
        page.keyboard.press(key)
        visited.append(cycle(page))
    assert visited == [*moments[:5], moments[3], trace.summary.cycles]
    page.click("#step-back")
    assert cycle(page) == moments[-2]
    page.select_option("#speed", "100000")
    page.click("#play")
    page.locator("#play", has_text="Play").wait_for()
    assert cycle(page) == trace.summary.cycles


def test_the_diagram_agrees_with_the_replay_in_every_launch(show):
    trace = runs.attention()
    page, replay = show(trace), CoreReplay(trace, 0, events_by_core(trace)[0])
    for launch, stores in zip(trace.summary.launches, replay.stores, strict=True):
        for time in (launch.start + launch.cycles * share // 4 for share in (1, 2, 3)):
            go_to(page, time)
            drawn = page.locator("#stores .cell").evaluate_all("cells => cells.map((cell) => cell.title)")
            assert sorted(drawn) == sorted(
                f"{store.name}[{number}]: {state}" + (f", {tile.label}" if tile else "")
                for store in stores
                for number, (state, tile) in enumerate(store.cells(time))
            )
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_it_zooms_from_the_whole_run_to_one_instruction(show):
    trace = runs.relu()
    page = show(trace)
    assert in_view(page) == [0, trace.summary.cycles]
    for _ in range(10):
        page.keyboard.press("+")
    start, end = in_view(page)
    assert start <= cycle(page) <= end <= start + 10
    page.click("#zoom-fit")
    page.hover("#timeline")
    page.mouse.wheel(0, -300)
    page.locator("#range", has_not_text="cycles 0 to").wait_for()
    assert in_view(page)[1] < trace.summary.cycles


def test_clicking_a_stall_leads_to_the_event_that_ended_it(show):
    trace = runs.relu()
    page, stall = show(trace), runs.find(trace, "unpack", "Wait", stalled=True)[0]
    cause = trace.events.cause[stall]
    page.click("#timeline", position=middle_of(page, trace, stall))
    assert re.search(
        r"Waits for tiles in buffer 'in'.*Ended by.*cb_push_back", page.inner_text("#selection"), re.S
    )
    assert trace.events.start[cause] <= cycle(page) < trace.events.end[cause]
    assert page.inner_text("#source .pointed .number") == str(runs.line_of(trace, cause))
    assert "Hands over pages of 'in'" in page.locator(".unit").first.inner_text()


def test_the_keyboard_follows_a_wait_that_an_instant_instruction_ended(show):
    options = {"defines": {"tiles": 2}, "overrides": {"risc.buffer_call": 0}}
    page = show(simulate("relu_stream", trace=True, timing_only=True, **options).trace)
    for key in ("Home", "ArrowUp", "s", "e"):
        page.keyboard.press(key)
    assert re.search(r"Ended by.*cb_push_back.*0 cycles", page.inner_text("#selection"), re.S)


def test_a_source_line_shows_its_cycles_and_leads_to_a_tile_and_its_values(show):
    trace = runs.relu()
    page, pack = show(trace), runs.find(trace, "pack", "Pack")[0]
    page.keyboard.press("Home")
    row = page.locator("#source tr", has_text="tt.pack_tile")
    work = sum(line.busy for line in trace.summary.lines if line.line == runs.line_of(trace, pack))
    assert row.locator(".work").inner_text() == f"{work:,}"
    row.press("Enter")
    assert cycle(page) == trace.events.start[pack] and row.locator(".marks").inner_text() == "P"
    page.click("#store-dst .cell.ready.holding")
    shown = page.locator("#tile td").evaluate_all("cells => cells.map((cell) => Number(cell.title))")
    assert np.array_equal(np.reshape(shown, (32, 32)), runs.X[:, :32].clip(0))


def test_a_core_opens_from_the_map_and_a_wait_leads_to_another_core(show):
    trace = runs.grid()
    page, events = show(trace), trace.events
    stall = max(
        (e for e, cause in enumerate(events.cause) if cause != NONE and events.core[cause] != events.core[e]),
        key=lambda event: events.end[event] - events.start[event],
    )
    waiter, signaller = (trace.summary.cores[events.core[event]] for event in (stall, events.cause[stall]))
    assert page.locator("#chip line").count() == 2 * len(trace.summary.links)
    page.locator("#chip .core").nth(events.core[stall]).click()
    assert page.inner_text("#core-title") == f"Inside core {waiter.x},{waiter.y}"
    page.click("#timeline", position=middle_of(page, trace, stall))
    assert page.inner_text("#core-title") == f"Inside core {signaller.x},{signaller.y}"


def test_a_deadlock_opens_at_the_hang_with_its_chain_of_waits(show):
    trace = runs.deadlock()
    page, (finding,) = show(trace), trace.diagnostics
    assert cycle(page) == trace.summary.cycles
    assert page.locator(".unit", has_text="Waits for ever").count() == len(trace.hung) == 2
    assert page.locator("#findings li").all_inner_texts() == [
        f"line {link.line}: {link.message}" for link in (finding, *finding.related)
    ]


def test_past_its_limit_it_says_what_it_left_out(show):
    trace = runs.grid()
    assert not show(trace).is_visible("#left-out")
    page = show(trace, max_events=len(trace.events) - 1)
    assert "1 of the 4 cores" in page.inner_text("#left-out")
    assert page.locator("#chip .absent").count() == 1
    page = show(runs.relu(), max_events=40)
    page.keyboard.press("End")
    assert f"everything after cycle {cycle(page):,}." in page.inner_text("#left-out")
    page = show(runs.deadlock(), max_events=4)
    assert "everything before" in page.inner_text("#left-out") and page.locator(".unit.hung").count() == 2


def test_the_theme_switches(show):
    page, background = show(runs.relu()), "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.keyboard.press("t")
    assert page.evaluate(background) != light


def test_markup_stays_text_on_the_page_and_in_a_notebook(show, tmp_path):
    path = runs.write_marked_up_kernel(tmp_path)
    result = simulate(path, defines={"tiles": 2}, trace=True)
    page = show(result.trace)
    assert page.inner_text("h1") == path.stem
    for panel in ("#source", "#store-in", "#totals"):
        assert runs.MARKUP in page.inner_text(panel)
    assert page.evaluate("state.core.zones[2][0][2]") == runs.MARKUP
    assert page.locator("img").count() == 0 and page.evaluate("window.hit") is None

    page = show(f'<meta charset="utf-8">{result._repr_html_()}')
    assert page.get_attribute("iframe", "sandbox") == "allow-scripts"
    assert runs.MARKUP in page.frame_locator("iframe").locator("#store-in").inner_text()
    assert page.locator("img").count() == 0


def test_a_thread_that_is_done_with_one_launch_has_finished(show):
    trace = runs.attention()
    page, (first, second, *_) = show(trace), trace.summary.launches
    for time, words in ((first.cycles - 1, "Finished"), (second.start, "Not started yet")):
        go_to(page, time)
        assert page.get_by_text(words, exact=True).count() == 5
