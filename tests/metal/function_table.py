"""The table in docs/functions.md. Run this module to write it anew."""

from inspect import signature
from pathlib import Path

from tensix_sim import metal as tt
from tensix_sim.numerics import ROUTINES, SfpuLibrary, SfpuMode

PAGE = Path(__file__).resolve().parents[2] / "docs" / "functions.md"
HEAD = "| Call | Stores | Init, if not its own | Bits |\n|---|---|---|---|\n"
MODES = [
    SfpuMode("wormhole", wide, SfpuLibrary.CURRENT, approx)
    for wide in (False, True)
    for approx in (False, True)
]


def table():
    rows = {}
    for routine in ROUTINES.values():
        parameters = signature(getattr(tt, routine.call)).parameters.values()
        shown = ", ".join(
            str(each.replace(annotation=each.empty))
            for each in parameters
            if each.kind != each.KEYWORD_ONLY and each.name != "vector_mode"
        )
        exact = [routine.bit_exact(mode) for mode in MODES]
        bits = "" if all(exact) else "Partly stand-in" if any(exact) else "Stand-in"
        init = f"`{routine.init}`" if routine.init else ""
        rows.setdefault(
            routine.call, f"| `{routine.call}({shown})` | `{routine.meaning}` | {init} | {bits} |\n"
        )
    return HEAD + "".join(rows.values())


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(HEAD)[0] + table(), encoding="utf-8")
