"""The README's claims repeat figures whose method is in the docs, and may not drift from them."""

import re

import pytest

from tensix_sim.analysis.expected_error import recorded
from tests.docs.transcripts import ROOT

LINK = re.compile(r"\]\((docs/[^)#]+)[^)]*\)")
FIGURE = re.compile(r"(?<![\w.,-])\d+(?:[,.x]\d+)*")  # not the digits of a name, such as SmolLM2-135M


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def claims():
    section = read("README.md").partition("## How good it is\n")[2].partition("\n## ")[0]
    return {
        title: " ".join(text.split())
        for title, text in re.findall(r"^- \*\*(.+?):\*\*(.*?)(?=^\S|\Z)", section, re.M | re.S)
    }


def unsupported(claim):
    """Its figures that stand on none of the pages that it links to."""
    on_pages = {figure for page in LINK.findall(claim) for figure in FIGURE.findall(read(page))}
    return [figure for figure in FIGURE.findall(LINK.sub("]", claim)) if figure not in on_pages]


def percent(share):
    return f"{100 * share:.1f}"


@pytest.mark.parametrize("title", claims())
def test_each_figure_stands_on_a_page_that_its_claim_links_to(title):
    claim = claims()[title]
    assert LINK.search(claim), "link to the page that gives the method"
    assert unsupported(claim) == []


def test_a_figure_that_the_page_lacks_is_noticed():
    claim = "Llama-77B has [250,000 events](docs/viewer.md#limits), or 250,001 or 50,00."
    assert unsupported(claim) == ["250,001", "50,00"]


def test_the_cycles_lead_with_the_families_that_were_never_fitted():
    unfitted = [family.error for family in recorded() if not family.error.fitted]
    medians = sorted(error.median for error in unfitted)
    opening = set(re.findall(r"([\d.]+)%", re.split(r"[.;] ", claims()["Cycles"])[0]))
    assert {percent(medians[0]), percent(medians[-1])} <= opening
    assert opening <= {percent(share) for error in unfitted for share in (error.median, error.p90)}


@pytest.mark.parametrize("error", [family.error for family in recorded()], ids=lambda error: error.family)
def test_the_error_that_a_run_quotes_is_in_the_docs(error):
    rows = [
        line
        for page in (ROOT / "docs").glob("*.md")
        for line in read(page).splitlines()
        if line.startswith(f"| `{error.family}`")
    ]
    assert any(f"{percent(error.median)} / {percent(error.p90)}" in row for row in rows)
