"""Presets and users' chip files."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input, shown, suggest
from tensix_sim.base.files import read_text
from tensix_sim.chip.floorplan import require_consistent
from tensix_sim.chip.layout import laid_out
from tensix_sim.chip.parameters import Chip, Parameter

SCHEMA = 1
MAX_FILE_BYTES = 1 << 20
_MAX_DOTS = 256  # in a line; the time that TOML takes to parse grows with the square of a key's parts
_KEY_FORM = "a parameter has a table and a name, as in l1.bytes"
_FOLDER = Path(__file__).parent


def preset_names() -> list[str]:
    return sorted((path.stem for path in _FOLDER.glob("*.toml") if path.stem != "parameters"), reverse=True)


def load_chip(
    chip: str | os.PathLike[str] | Chip = "wormhole", overrides: Mapping[str, Any] | None = None
) -> Chip:
    """A preset by name or a `.toml` file, with `overrides` applied."""
    if not isinstance(chip, Chip):
        is_file = str(chip).lower().endswith(".toml")
        chip = _derived(Path(chip), _document(Path(chip))) if is_file else _preset(str(chip).lower())
    if overrides:
        chip = _changed(chip, {key: Parameter(value, "set", "override") for key, value in overrides.items()})
    require_consistent(chip)
    return chip


def _changed(chip: Chip, changes: Mapping[str, Parameter], at: Location | None = None) -> Chip:
    return laid_out(chip.with_parameters(changes, at), changes.keys())


@cache
def _preset(name: str, at: Location | None = None) -> Chip:
    if name not in preset_names():
        fix = f"{suggest(name, preset_names())} (or name a .toml file)"
        raise bad_input("unknown-chip", f"there is no chip '{name}'", fix, at)
    path = _FOLDER / f"{name}.toml"
    document = _document(path)
    if "base" in document:
        return _derived(path, document)
    return Chip(name, document.pop("arch"), dict(_parameters(document, path)))


def _document(path: Path) -> dict[str, Any]:
    at = Location(str(path))
    text = read_text(path, MAX_FILE_BYTES)
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _MAX_DOTS and not line.lstrip().startswith("#"):
            message = f"the line has more than {_MAX_DOTS} dots"
            raise bad_input("bad-chip-file", message, _KEY_FORM, Location(str(path), number))
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise bad_input("bad-chip-file", f"this is not valid TOML: {error}", at=at) from None
    except ValueError:
        raise bad_input("bad-chip-file", "a number has thousands of digits", "shorten it", at) from None
    if not document:
        raise bad_input("bad-chip-file", "the chip file is empty", 'start it with base = "wormhole"', at)
    if (schema := document.pop("schema", SCHEMA)) != SCHEMA:
        fix = f"this release reads schema {SCHEMA}; upgrade tensix-sim"
        raise bad_input("bad-chip-file", f"the chip file has schema {shown(schema)}", fix, at)
    return document


def _derived(path: Path, document: dict[str, Any]) -> Chip:
    # Every file has a base, so that it still loads when a later release adds a parameter.
    at = Location(str(path))
    arch = document.pop("arch", "wormhole")
    base, name = document.pop("base", arch), document.pop("name", path.stem)
    for key, value in (("base", base), ("name", name)):
        if isinstance(value, dict | list) or (isinstance(value, int) and value.bit_length() > 64):
            raise bad_input("bad-chip-file", f"{key} cannot be {shown(value)}", "give a name in quotes", at)
    changed = _changed(_preset(str(base).lower(), at), dict(_parameters(document, path)), at)
    return replace(changed, name=str(name))


def _parameters(table: dict[str, Any], path: Path, prefix: str = "") -> Iterator[tuple[str, Parameter]]:
    for name, entry in table.items():
        if not isinstance(entry, dict):
            yield prefix + name, Parameter(entry, "set", path.name)
        elif "value" not in entry:
            if prefix.count(".") > 1:
                message = f"the tables under {prefix}{name} are nested too deeply"
                raise bad_input("bad-chip-file", message, _KEY_FORM, Location(str(path)))
            yield from _parameters(entry, path, f"{prefix}{name}.")
        else:
            try:
                yield prefix + name, msgspec.convert(entry, Parameter)
            except msgspec.ValidationError as error:
                fix = "a parameter is a value, or { value = ..., grade = ..., source = ... }"
                raise bad_input(
                    "bad-chip-file", f"{prefix}{name}: {error}", fix, Location(str(path))
                ) from None
