import re
import sys
from pathlib import Path

import pytest

from tests.docs.transcripts import BLOCK, GAP, PAGES, ROOT, commands, output_of, squeezed

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_commands_print_what_the_page_quotes(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, everything = page.read_text(encoding="utf-8"), []
    for block in BLOCK.findall(text):
        for command, quoted in commands(block):
            status, printed = output_of(command)
            assert status == 0 or any("error" in line for line in quoted), "\n".join([command, *printed])
            remaining = iter(map(squeezed, printed))
            for line in map(squeezed, quoted):
                assert line in ("", GAP) or line in remaining, "\n".join(
                    [command, f"lacks: {line}", *printed]
                )
            everything += printed
    if page.parent.name == "lessons":  # whose answers are in bold
        for figure in re.findall(r"\*\*(\d[\d,.e%-]*)\*\*", text):
            assert re.search(rf"(?<![\d,.]){re.escape(figure)}(?!\d)", "\n".join(everything)), figure


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []


@each_page
def test_whole_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n((?:import|from) .*?)```", page.read_text(encoding="utf-8"), re.S):
        Path("example.py").write_text(example)
        assert output_of(f"{sys.executable} example.py")[0] == 0, example
