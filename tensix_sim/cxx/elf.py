"""Reads a linked kernel: its code and data, the notes on its traps, and its source lines."""

import io
import os
import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from elftools.elf.elffile import ELFFile

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.cxx.image import Image, Operand, Trap
from tensix_sim.cxx.messages import is_ours
from tensix_sim.cxx.riscv.decode import REGISTER_NUMBERS

MAX_SECTION_BYTES = 4 << 20
_Entry = TypeVar("_Entry")
_LEAVING = (0x67, 0x6F, 0x73)  # the opcodes of jalr, jal and ecall
_NOTE = re.compile(rb"(....)([^\0]*)\0", re.DOTALL)


def load_image(contents: bytes, source: str, generated: Path, vendor: str | None) -> Image:
    """Inline assembly can put anything in a file that links, so a damaged one is the kernel's fault."""
    try:
        return _image(ELFFile(io.BytesIO(contents)), source, generated, vendor)
    except Exception as error:  # the ELF library raises whatever its parsing runs into
        message = f"the compiled kernel cannot be read ({type(error).__name__}: {error!s:.100})"
        raise bad_input("compile-error", message, "check its inline assembly", Location(source)) from error


def first_uses(contents: bytes, source: str, generated: Path, vendor: str | None) -> dict[str, Location]:
    """The first line whose code uses each symbol, in a file that has kept its relocations."""
    image, elf = load_image(contents, source, generated, vendor), ELFFile(io.BytesIO(contents))
    symbols: Any = elf.get_section_by_name(".symtab")
    relocations: Any = elf.get_section_by_name(".rela.text")
    uses: dict[str, Location] = {}
    for use in relocations.iter_relocations() if relocations else ():
        if lines := image.lines(use["r_offset"]):
            uses.setdefault(symbols.get_symbol(use["r_info_sym"]).name, lines[0])
    return uses


def _image(elf: Any, source: str, generated: Path, vendor: str | None) -> Image:
    code_address, code = _section(elf, ".text")
    data_address, data = _section(elf, ".data")
    functions, variables = {}, {}
    for symbol in elf.get_section_by_name(".symtab").iter_symbols():
        start, end = symbol["st_value"], symbol["st_value"] + symbol["st_size"]
        if symbol["st_info"]["type"] == "STT_OBJECT":
            variables[symbol.name] = start
        elif symbol["st_info"]["type"] == "STT_FUNC" and code_address <= start < end <= code_address + len(
            code
        ):
            functions[start] = end
    notes = _section(elf, ".tensix_sim_calls")[1] if elf.get_section_by_name(".tensix_sim_calls") else b""
    traps = {struct.unpack("<I", at)[0]: _trap(text.decode()) for at, text in _NOTE.findall(notes)}
    numbers: dict[tuple[Location, ...], int] = {}
    lines = _Lines(
        elf.get_dwarf_info(relocate_dwarf_sections=False), code_address, len(code) // 4, generated, vendor
    )
    stack_of = [numbers.setdefault(stack, len(numbers)) for stack in lines.stacks()]
    called = {at: name for at, name in enumerate(lines.called) if name and code[4 * at] & 0x7F in _LEAVING}
    called = {code_address + 4 * at: name for at, name in called.items()}
    program = elf["e_entry"], code_address, code, data_address, data
    return Image(source, *program, functions, variables, traps, list(numbers), stack_of, vendor, called)


def _section(elf: Any, name: str) -> tuple[int, bytes]:
    section = elf.get_section_by_name(name)
    if section.data_size > MAX_SECTION_BYTES:
        raise ValueError(f"{name} is past the limit of {MAX_SECTION_BYTES:,} bytes")
    return section["sh_addr"], section.data()


def _trap(note: str) -> Trap:
    name, result, *operands = note.split()
    return Trap(name, REGISTER_NUMBERS[result], tuple(map(_operand, operands)))


def _operand(text: str) -> Operand:
    return (False, REGISTER_NUMBERS[text]) if text in REGISTER_NUMBERS else (True, int(text) & 0xFFFFFFFF)


def _name(inlined: Any) -> str:
    name = inlined.get_DIE_from_attribute("DW_AT_abstract_origin").attributes.get("DW_AT_name")
    return name.value.decode(errors="replace").partition("<")[0] if name else ""


class _Lines:
    """DWARF gives an instruction its innermost line, and each inlined call the line that it was made from."""

    def __init__(self, dwarf: Any, start: int, count: int, generated: Path, vendor: str | None) -> None:
        self._dwarf, self._start, self._count, self._generated = dwarf, start, count, generated
        self._own: list[tuple[Location, ...]] = [()] * count
        self._callers: list[tuple[Location, ...]] = [()] * count
        self._files: list[str | None] = []
        self._api = vendor and os.path.join(vendor, "tt_metal", "")
        self.called = [""] * count

    def stacks(self) -> Iterator[tuple[Location, ...]]:
        for unit in self._dwarf.iter_CUs():
            self._read_table(self._dwarf.line_program_for_CU(unit))
            self._read_inlined(unit)
        return (own + callers for own, callers in zip(self._own, self._callers, strict=True))

    def _read_table(self, table: Any) -> None:
        folders = [b"/", *table["include_directory"]]
        paths = (os.path.join(b"/", folders[entry.dir_index], entry.name) for entry in table["file_entry"])
        files = (os.path.normpath(os.fsdecode(path)) for path in paths)
        self._files = [None, *(None if is_ours(file, self._generated) else file for file in files)]
        rows = [entry.state for entry in table.get_entries() if entry.state]
        here: tuple[Location, ...] = ()
        for row, following in pairwise(rows):
            if not row.end_sequence:
                # Line 0 is code that the optimiser made of several lines: the one before is the best guess.
                here = self._place(row.file, row.line) if row.line else here
                self._fill(self._own, row.address, following.address, here)

    def _read_inlined(self, unit: Any) -> None:
        base = unit.get_top_DIE().attributes["DW_AT_low_pc"].value
        open_calls: list[tuple[Location, ...]] = [()]
        for entry in unit.iter_DIEs():
            if entry.is_null():
                open_calls.pop()
                continue
            callers, fields = open_calls[-1], entry.attributes
            if "DW_AT_call_line" in fields and entry.tag == "DW_TAG_inlined_subroutine":
                place = self._place(fields["DW_AT_call_file"].value, fields["DW_AT_call_line"].value)
                callers = place + callers
                is_authors = place and not (self._api and place[0].file.startswith(self._api))
                name = _name(entry) if is_authors else ""
                for low, high in self._ranges(fields, base) if place else ():
                    if name:
                        self._fill(self.called, low, high, name)
                    self._fill(self._callers, low, high, callers)
            if entry.has_children:
                open_calls.append(callers)

    def _ranges(self, fields: Any, base: int) -> Iterator[tuple[int, int]]:
        if "DW_AT_ranges" not in fields:
            low = fields["DW_AT_low_pc"].value
            yield low, low + fields["DW_AT_high_pc"].value
            return
        for entry in self._dwarf.range_lists().get_range_list_at_offset(fields["DW_AT_ranges"].value):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                yield base + entry.begin_offset, base + entry.end_offset

    def _place(self, file: int, line: int) -> tuple[Location, ...]:
        path = self._files[file]
        return (Location(path, line),) if path and line else ()

    def _fill(self, table: list[_Entry], low: int, high: int, entry: _Entry) -> None:
        first, last = (low - self._start) // 4, (high - self._start) // 4
        if 0 <= first < last <= self._count:  # else it is of a function that the linker dropped
            table[first:last] = [entry] * (last - first)
