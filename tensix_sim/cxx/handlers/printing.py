"""DPRINT: values are handed over one at a time, and a line is said when it ends."""

import re
import struct
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensix_sim.cxx import accesses
from tensix_sim.cxx.calls import direct, live
from tensix_sim.cxx.thread import Thread
from tensix_sim.machine.instructions import Instr
from tensix_sim.numerics import FACE, TILE, from_bytes, host_decode

MAX_LINE = 4096
_FIELD = re.compile(r"\{\{|\}\}|\{(\d*)(?::([^{}]*))?\}")
_LONG_NUMBER = re.compile(r"\d{4}")


@dataclass
class Printer:
    values: list[Any] = field(default_factory=list)
    line: str = ""
    manner: dict[str, int] = field(
        default_factory=lambda: {"base": ord("d"), "notation": ord("g"), "width": 0, "precision": 6}
    )

    def write(self, thread: Thread, text: str) -> None:
        *ended, self.line = (self.line + text).split("\n")
        for line in ended:
            thread.say(line)
        if len(self.line) > MAX_LINE:
            self.flush(thread)

    def flush(self, thread: Thread) -> None:
        if self.line:
            self.write(thread, "\n")


@direct
def print_number(thread: Thread, letter: int, low: int, high: int) -> None:
    """`letter` is the number's type, as `struct` names it."""
    value = struct.unpack_from(f"<{chr(letter)}", struct.pack("<II", low, high))[0]
    shown = value.decode("latin-1") if isinstance(value, bytes) else value
    thread.state(Printer).values.append(np.float32(value) if chr(letter) == "f" else shown)


@direct
def print_text(thread: Thread, text: str) -> None:
    thread.state(Printer).values.append(text)


@live
def print_tile(thread: Thread, index: int, address: int, *settings: int) -> Generator[Instr, None, None]:
    """The tile is loaded word by word, so that printing one that is not there yet is found."""
    top, bottom, down, left, right, across, ends_rows, untilizes = settings
    fmt, words = thread.buffer(index).format, []
    for offset in range(0, fmt.tile_bytes, 4):
        words.append((yield from accesses.load(thread, address + offset, 4)))
    tile = host_decode(from_bytes(np.array(words, "<u4").view(np.uint8), fmt), fmt).reshape(TILE, TILE)
    if not untilizes:
        tile = tile.reshape(2, FACE, 2, FACE).swapaxes(1, 2).reshape(TILE, TILE)
    rows = (" ".join(map(str, row)) for row in tile[top : bottom : down or 1, left : right : across or 1])
    thread.state(Printer).values.append(("\n" if ends_rows else " ").join(rows))


@direct
def print_format(thread: Thread, text: str) -> None:
    printer = thread.state(Printer)
    values, printer.values = printer.values, []
    in_turn = iter(range(len(text)))

    def filled(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        return _formatted(values[int(found[1]) if found[1] else next(in_turn)], found[2] or "")

    try:
        printer.write(thread, _FIELD.sub(filled, text))
    except (IndexError, ValueError):
        message = f"the format {text!r} does not fit the values given, of which there are {len(values)}"
        raise thread.fault("bad-argument", message, "give a value of the right type for each {}") from None


@direct
def print_manner(thread: Thread, setting: str, value: int) -> None:
    thread.state(Printer).manner[setting] = min(value, 999)


@direct
def print_streamed(thread: Thread) -> None:
    printer = thread.state(Printer)
    value, manner = printer.values.pop(), printer.manner
    if isinstance(value, str):
        return printer.write(thread, value)
    digits = (
        chr(manner["base"]) if isinstance(value, int) else f".{manner['precision']}{chr(manner['notation'])}"
    )
    printer.write(thread, format(value, f"{manner['width'] or ''}{digits}"))


def _formatted(value: Any, style: str) -> str:
    if _LONG_NUMBER.search(style):
        raise ValueError(style)
    if style:
        return format(value, style)
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else str(value).removesuffix(".0")
