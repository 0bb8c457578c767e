"""What the viewer says is true, and its links lead where they say."""

import re

import pytest

from tensix_sim import simulate
from tensix_sim.trace.model import NONE
from tests.cli.command import tensix_sim
from tests.views import runs
from tests.views.page import at_both_sizes, cycle, go_to, middle_of


def open_core(page):
    return page.inner_text("#core-title").removeprefix("Inside core ")


def pointed_line(page):
    return int(page.inner_text("#source .pointed .number"))


@at_both_sizes
def test_a_grid_deadlock_opens_on_the_core_at_fault_and_its_links_lead_to_the_others(show):
    trace = runs.grid_deadlock()
    page, (finding,) = show(trace), trace.diagnostics
    assert "core (2, 1)" in finding.message and (open_core(page), pointed_line(page)) == ("2,1", finding.line)
    page.locator("#findings li", has_text="core (1, 0)").locator("button").first.click()
    assert (open_core(page), cycle(page)) == ("1,0", trace.summary.cycles)
    page.locator("#findings button", has_text="(0, 1)").click()
    assert open_core(page) == "0,1"


def test_a_race_opens_on_the_core_and_line_at_fault(show):
    trace = runs.fault("gather_in_order")
    page, finding = show(trace), trace.diagnostics[0]
    x, y = re.search(r"core \((\d), (\d)\)", finding.message).groups()
    assert page.is_visible("#findings") and pointed_line(page) == finding.line
    assert open_core(page) in re.findall(r"core \((\d,\d)\)", finding.message.replace(", ", ","))
    page.locator("#findings button", has_text=f"({x}, {y})").first.click()
    assert open_core(page) == f"{x},{y}"


@at_both_sizes
def test_a_findings_link_scrolls_back_to_its_line(show):
    page = show(runs.fault("missing_push"))
    for _ in range(2):
        page.evaluate("byId('source').scrollTop = 0")
        page.locator("#findings button").first.click()
        frame, line = (page.locator(each).bounding_box() for each in ("#source", "#source .pointed"))
        assert frame["y"] < line["y"] < frame["y"] + frame["height"] - line["height"]


@at_both_sizes
def test_the_map_names_the_slowest_core_and_the_busiest_links_as_the_json_does(show):
    result = runs.multicast()
    page, report = show(result.trace), result.to_json()
    text, core, link = page.inner_text("#chip"), report["slowest_core"], report["busiest_link"]
    assert "NoC 0's coordinates" in text
    assert f"{tuple(core['node'])}, the program's core {core['x']},{core['y']}" in text
    assert f"{core['active']:,} cycles, {report['imbalance']:.0%} over the mean" in text
    name = f"NoC {link['noc']} {tuple(link['source'])} → {tuple(link['target'])}"
    assert f"Busiest links: {name} {link['busy'] / report['cycles']:.0%};" in text
    assert len(set(page.locator("#chip .core text").all_text_contents())) > 1
    page.locator("#chip summary").press("Enter")
    rows = page.locator("#chip table").first.locator("tbody tr").all_inner_texts()
    assert len(rows) == len(result.summary.links) and rows[0].startswith(f"{name}\t{link['busy']:,}")


@at_both_sizes
def test_a_tile_is_seen_to_leave_dram_and_to_reach_it(show):
    page = show(runs.one_tile())

    def is_over(time, place):
        go_to(page, time)
        tile, box = page.locator(".flying").bounding_box(), page.locator(place).first.bounding_box()
        return box["x"] < tile["x"] + tile["width"] / 2 < box["x"] + box["width"] and tile["y"] > box["y"] - 9

    assert is_over(1, "#store-from") and not is_over(150, "#store-from")
    assert page.locator(".cell.incoming").count() == 1 and "0 read" in page.inner_text("#store-from")
    assert is_over(299, "#store-in .cell") and is_over(601, "#store-out .cell")
    assert not is_over(700, "#store-to") and "0 sent" in page.inner_text("#store-to")
    assert is_over(800, "#store-to") and "1 sent" in page.inner_text("#store-to")


def first_ready_tile(page, trace, core, buffer):
    """Opens the dialog on the first page of a buffer that the core unpacks."""
    events = trace.events
    unpack = next(event for event in runs.find(trace, "unpack", "Unpack") if events.core[event] == core)
    page.evaluate("openCore", core)
    go_to(page, events.start[unpack])
    page.locator(f'#store-in .cell.ready[title^="{buffer}["]').first.click()
    return page.inner_text("#tile-about")


def test_the_dialog_has_a_tiles_values_or_the_true_reason(show):
    trace = runs.relu()
    page = show(trace)
    assert (
        "for its digits" in first_ready_tile(page, trace, 0, "in")
        and page.locator("#tile td").count() == 1024
    )
    trace = runs.fault("missing_push")
    assert "for its digits" in first_ready_tile(show(trace), trace, 0, "in")
    trace = runs.multicast().trace
    assert "another core sent it" in first_ready_tile(show(trace), trace, 5, "a")
    trace = simulate("relu_stream", defines={"tiles": 1}, trace=True, timing_only=True).trace
    assert "computed no values" in first_ready_tile(show(trace), trace, 0, "in")


@at_both_sizes
def test_a_wait_that_a_matmul_block_ends_leads_to_that_cycle_of_the_block(show):
    trace = runs.multicast().trace
    page, events = show(trace), trace.events
    early = [e for e, cause in enumerate(events.cause) if cause != NONE and events.end[cause] > events.end[e]]
    stall = max(early, key=lambda event: events.end[event] - events.start[event])
    page.evaluate("openCore", events.core[stall])
    page.click("#timeline", position=middle_of(page, trace, stall))
    into = events.end[stall] - events.start[events.cause[stall]]
    assert cycle(page) == events.end[stall] - 1
    assert f"at cycle {events.end[stall]:,}, {into:,} cycles into it" in page.inner_text("#selection")


def test_a_line_that_runs_only_in_a_left_out_part_says_so(show):
    page = show(runs.relu(), max_events=12)
    page.locator("#source tr", has_text="noc_async_write_barrier").click()
    assert "only in a part that is left out" in page.inner_text("#remark")
    page.keyboard.press("Home")
    assert not page.is_visible("#remark")


def test_shares_are_rounded_as_in_the_terminal(show):
    page, shares = show(runs.one_tile()), [count / 800 for count in range(801)]
    assert page.evaluate("shares => shares.map(percent)", shares) == [f"{share:.0%}" for share in shares]
    assert (
        page.locator("#totals tr", has_text=re.compile("^Packer")).locator("td").nth(1).inner_text() == "12%"
    )


@pytest.mark.parametrize("flag", ["--html x.html", "--trace x.json", "--device-csv x.csv", "--timeline"])
def test_a_view_of_a_reference_run_is_refused_by_its_own_flag(flag):
    refused = tensix_sim(f"run exp --reference {flag}")
    assert refused.status == 2 and f"{flag.split()[0]} cannot apply with --reference" in refused.err


def test_the_source_follows_a_thread_into_each_file_of_a_cxx_program(show, tmp_path):
    trace = simulate(runs.write_cxx_program(tmp_path), trace=True).trace
    page = show(trace)
    for kind, text in (("Write", "write_page"), ("Sfpu", "relu_tile(0)")):
        page.evaluate(
            "(kind) => visit(events.core.findIndex((_, e) => instructionOf(e).kind === kind))", kind
        )
        frame, line = (page.locator(each).bounding_box() for each in ("#source", "#source .pointed"))
        assert text in page.inner_text("#source .pointed")
        assert frame["y"] < line["y"] < frame["y"] + frame["height"] - line["height"]
    assert page.evaluate("state.core.zones[2].map((zone) => zone[2])") == ["work"] * 4
