"""The result of tuning, for the terminal."""

import shlex

from rich.console import Console

from tensix_sim.studies.tune import Tuning
from tensix_sim.views.terminal import plain, print_expected_errors, print_notes, table
from tensix_sim.views.words import figure


def print_tuning(out: Console, tuning: Tuning) -> None:
    bound = tuning.max_error
    found = "the fastest schedule" if bound is None else "the front of speed against accuracy"
    out.print(plain(f"{tuning.program}: {found}, from {tuning.runs:,} runs", "bold"))
    searched = tuning.front[0].settings if tuning.front else {}
    made = table(
        *(name.replace("_", "-") for name in searched), "cycles", "rel. RMS", "<", left=len(searched)
    )
    for setting in tuning.front:
        remark = (
            "best" if setting is tuning.best else "over the bound" * ((setting.error or 0) > (bound or 0))
        )
        cells = (*setting.settings.values(), f"{setting.cycles:,}", figure(setting.error, ".2e"), remark)
        made.add_row(*map(plain, cells), style="bold" if setting is tuning.best else None)
    out.print(made)
    if best := tuning.best:
        print_expected_errors(out, [best.expected_error])
        print_notes(out, best.cautions)
        if bound is None and "k_block" in searched:
            print_notes(out, ["The k-block changes the rounding, which --timing-only does not measure."])
        fastest = "Fastest" if bound is None else f"Fastest within {bound:g}"
        speedup = tuning.untuned_cycles / best.cycles
        out.print(plain(f"\n{fastest}: {best.cycles:,} cycles, {speedup:.2f}x the untuned speed"))
        out.print(plain(shlex.join(best.flags), "bold"), soft_wrap=True)
