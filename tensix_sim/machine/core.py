"""One Tensix core, untimed: what its five threads share, and what each keeps to itself.

The engine adds time to these two classes, and the checks add what each thread can know.
"""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any, Generic

from mypy_extensions import mypyc_attr

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.rings import SRC_BANKS, Mailbox, Ring, Token
from tensix_sim.numerics import Format, ceil_div

if TYPE_CHECKING:
    from tensix_sim.machine.values.units import DataPath


@mypyc_attr(allow_interpreted_subclasses=True)
class CoreState(Generic[Token]):
    def __init__(self, launch: Launch, place: tuple[int, int], token: Token) -> None:
        """`token` comes with the pages that are free from the start."""
        self.launch, self.place = launch, place
        self.rings = [Ring(cb.pages, token) for cb in launch.buffers]
        self.src = Ring(SRC_BANKS, token)  # a bank of SrcA and the same bank of SrcB change hands together
        self.dst = Ring(launch.dst_sections, token)
        # By sender and receiver.
        self.mailboxes: dict[tuple[int, int], Mailbox[Token]] = defaultdict(lambda: Mailbox(token))


@mypyc_attr(allow_interpreted_subclasses=True)
class ThreadState:
    """Each RISC-V core keeps its own copy of every buffer's pointers, and sets up its own unit."""

    def __init__(
        self, core: CoreState[Any], number: int, variables: list[int], data: DataPath | None = None
    ) -> None:
        self.core, self.number, self.variables = core, number, variables
        self.data = data  # None where values are not followed
        # By buffer, in pages from its start; `packed` counts from the write pointer.
        self.write_page, self.read_page, self.packed = [[0] * len(core.rings) for _ in range(3)]
        self.dst_base = 0  # the first slot of the Dst section that it has, or will have next
        self.formats: dict[str, tuple[Format, ins.Instr]] = {}  # of src_a, src_b and pack, and who set each
        self.startup_formats: list[Format] | None = []  # None between a start-up and its formats
        self.inits: dict[str, ins.Init] = {}  # by unit
        self.pack_modes: dict[str, ins.PackMode] = {}
        self.accumulating = False  # the packer adds to what L1 holds
        self.decoded: dict[Any, Any] = {}  # what instructions do under this set-up
        self._decoded_by_set_up: dict[tuple[object, ...], dict[Any, Any]] = {}

    def set_up_changed(self) -> None:
        """A kernel goes back and forth between a few set-ups, so what was decoded under each is kept."""
        formats = tuple([(unit, by.index) for unit, (_, by) in self.formats.items()])
        modes = tuple([mode.index for mode in self.pack_modes.values()])
        key = formats, modes, tuple(self.startup_formats or ())
        self.decoded = self._decoded_by_set_up.setdefault(key, {})

    def pointers(self, write: bool) -> list[int]:
        return self.write_page if write else self.read_page

    def push(self, cb: int, pages: int, token: object) -> None:
        back = self.core.rings[cb].back
        back.hand_over(pages, token)
        self.write_page[cb] = (self.write_page[cb] + pages) % back.pages
        self.packed[cb] = 0

    def pop(self, cb: int, pages: int, token: object) -> None:
        front = self.core.rings[cb].front
        front.hand_over(pages, token)
        self.read_page[cb] = (self.read_page[cb] + pages) % front.pages

    def hand_over_dst(self, token: object) -> None:
        """The math thread's commit or the packer's release. Either goes on to the other section."""
        core = self.core
        end = core.dst.back if self.number == ins.MATH else core.dst.front
        end.hand_over(1, token)
        self.dst_base = end.used % end.pages * core.launch.dst_slots

    def unpacked_page(self, operand: ins.Operand) -> int:
        """The unpacker counts on from the read pointer, and does not wrap at the buffer's end."""
        return self.read_page[operand.cb.number] + operand.first.at(self.variables)

    def format(self, unit: str) -> Format | None:
        return self.formats[unit][0] if unit in self.formats else None

    def pack_mode(self, setting: str) -> Any:
        return self.pack_modes[setting].value if setting in self.pack_modes else None

    def pages_at(self, address: int, size: int) -> dict[str, int]:
        """The buffer and pages of a range of this core's L1, for the trace."""
        cb = self.core.launch.buffer_at(address, self.core.place)
        if cb is None:
            return {}
        page = (address - cb.address) // cb.page_bytes
        return {"buffer": cb.number, "page": page, "count": ceil_div(size, cb.page_bytes)}
