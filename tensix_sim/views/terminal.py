"""What all terminal views share: a console on which users' text stays text, tables, and findings."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tensix_sim.analysis.expected_error import ExpectedError
from tensix_sim.base.diagnostics import Diagnostic
from tensix_sim.views.words import printable, with_short_paths

_PIPE_WIDTH = 160
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}


def console(stderr: bool = False) -> Console:
    """It reads no markup: style text with `Text`."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty() and "COLUMNS" not in os.environ
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=_PIPE_WIDTH if piped else None
    )


def plain(text: object, style: str = "") -> Text:
    return Text(printable(with_short_paths(str(text))), style)


def table(*headers: str, left: int = 1) -> Table:
    """A table with no rules, whose columns after the first `left` are numbers. A header "<x" is text."""
    made = Table(box=None, pad_edge=False, header_style="bold")
    for number, header in enumerate(headers):
        is_text = number < left or header.startswith("<")
        made.add_column(header.lstrip("<"), justify="left" if is_text else "right", overflow="fold")
    return made


def settings_line(config: Mapping[str, Any]) -> str:
    """The settings in force, in one line."""
    parts = [config["chip"], "1 core" if config["grid"] == [1, 1] else "{}x{} cores".format(*config["grid"])]
    parts += [
        config.get("precision") or ("32-bit Dst" if config["fp32_dest"] else "16-bit Dst"),
        config["fidelity"],
    ]
    parts += [
        f"{key.replace('_', '-')} {config[key]}" for key in ("block", "depth", "k_block") if config.get(key)
    ]
    parts += ["full sync" if config["full_sync"] else "half sync", f"SFPU {config['sfpu_library']}"]
    parts += ["approx"] * config["approx"] + ["no fusion"] * (not config.get("fuse", True))
    parts += [f"{name} in {memory}" for name, memory in config.get("memory", {}).items()]
    return ", ".join(parts + [f"{key}={value}" for key, value in config["overrides"].items()])


def print_notes(out: Console, notes: Iterable[str]) -> None:
    for note in notes:
        out.print(plain(f"Note: {note}", "dim"))


def print_expected_errors(out: Console, errors: Iterable[ExpectedError | None]) -> None:
    for error in dict.fromkeys(filter(None, errors)):
        out.print(plain(error, "dim"), soft_wrap=True)


def print_diagnostics(out: Console, diagnostics: Iterable[Diagnostic]) -> None:
    for found in diagnostics:
        text = plain(found)
        text.highlight_words([f"{found.severity}[{found.code}]"], _SEVERITY_STYLES[found.severity])
        text.highlight_regex(r"(?m)^  fix:", "green")
        out.print(text, soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Any]:
    """Gives a function to call with the share done, or None off a terminal. Short runs never show the bar."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import Progress

    bar = Progress(console=console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(title, total=1.0)

    def report(done: float) -> None:
        bar.update(task, completed=done)
        if (bar.tasks[0].elapsed or 0) > 0.5:
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
