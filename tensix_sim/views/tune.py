"""The result of tuning, for the terminal."""

import shlex

from rich.console import Console

from tensix_sim.studies.tune import Tuning
from tensix_sim.views.terminal import plain, table


def print_tuning(out: Console, tuning: Tuning) -> None:
    out.print(
        plain(f"{tuning.program}: the front of speed against accuracy, from {tuning.runs:,} runs", "bold")
    )
    searched = tuning.front[0].settings if tuning.front else {}
    made = table(*searched, "cycles", "rel. RMS", "<", left=len(searched))
    for setting in tuning.front:
        remark = "best" if setting is tuning.best else "over the bound" * (setting.error > tuning.max_error)
        cells = (*setting.settings.values(), f"{setting.cycles:,}", f"{setting.error:.2e}", remark)
        made.add_row(*map(plain, cells), style="bold" if setting is tuning.best else None)
    out.print(made)
    if best := tuning.best:
        speedup = tuning.untuned_cycles / best.cycles
        summary = (
            f"\nFastest within {tuning.max_error:g}: {best.cycles:,} cycles, {speedup:.2f}x the untuned speed"
        )
        out.print(plain(summary))
        out.print(plain(shlex.join(best.flags), "bold"), soft_wrap=True)
