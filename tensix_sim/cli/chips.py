"""`tensix-sim chips`."""

import math
from typing import Annotated, Any

import typer

from tensix_sim.chip import Chip, load_chip, meaning, preset_names
from tensix_sim.cli.shared import Answer, AsJson, Pairs, option, pairs
from tensix_sim.views.terminal import console, plain


def chips(
    name: Annotated[
        str | None, typer.Argument(help="A preset or a .toml file; by default, every preset.")
    ] = None,
    overrides: Annotated[Pairs, option("--set", metavar="KEY=VALUE", help="Override a parameter.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a chip's parameters, each with its value, unit, grade and source."""
    changes = pairs("--set", overrides, "KEY=VALUE")
    loaded = [load_chip(each, changes) for each in ([name] if name else preset_names())]
    if as_json:
        raise Answer({"chips": {chip.name: _parameters(chip) for chip in loaded}})
    out = console()
    for chip in loaded:
        out.print(plain(f"{chip.name}: parameter, value, unit, grade, meaning and source", "bold"))
        for key, entry in _parameters(chip).items():
            # Not a table, which would fold its columns on a narrow terminal and spoil searching.
            columns = f"{key:<28}{entry['value']!s:>10}  {entry['unit']:<15}{entry['grade']:<12}"
            out.print(
                plain(columns) + plain(f"{entry['meaning']} [{entry['source']}]", "dim"), soft_wrap=True
            )
        out.print()


def _parameters(chip: Chip) -> dict[str, dict[str, Any]]:
    return {
        key: {
            "value": "inf" if parameter.value == math.inf else parameter.value,
            "unit": meaning(key).unit,
            "grade": parameter.grade,
            "source": parameter.source,
            "meaning": meaning(key).about,
        }
        for key, parameter in chip.parameters.items()
    }
