"""Turns what the host does to the card, and what the launcher says of the script, into steps."""

from collections.abc import Callable
from typing import Literal, Protocol

import msgspec
from msgspec import Struct

from tensix_sim.base.diagnostics import Location, TensixError, bad_input
from tensix_sim.cxx import Kernel, NocMap
from tensix_sim.device.capture import Capture
from tensix_sim.device.cards import Place
from tensix_sim.device.firmware import Firmware, not_modelled
from tensix_sim.device.steps import Call, Dispatch, Operand, Region, Step, Write, blamed

_ETHERNET_L1 = 1 << 19
_REGISTERS = 0xFF000000  # from here up, a core's addresses are not L1


class _Message(Struct, tag_field="kind", tag=lambda name: name[1:].lower(), kw_only=True):
    file: str = ""
    line: int = 0


class _Begin(_Message):
    name: str
    inputs: tuple[Operand, ...]


class _End(_Message):
    outputs: tuple[Operand, ...]


class _Trace(_Message):
    action: Literal["begin", "end", "execute", "release"]
    number: int


class _Signpost(_Message):
    name: str


class _Refuse(_Message):
    what: str


class _Exception(_Message):
    message: str
    ours: bool


_MESSAGES = msgspec.json.Decoder(_Begin | _End | _Trace | _Signpost | _Refuse | _Exception)


class Device(Protocol):
    """What the steps are played on."""

    capture: Capture

    def play(self, step: Step) -> None: ...

    def read(self, region: Region, address: int, size: int) -> bytes: ...


class Host:
    """`raised` is every error that the script was given, and `ending` the one that it ended on, if any."""

    def __init__(self, device: Device, read_build: Callable[[str], Kernel]) -> None:
        self.raised: list[TensixError] = []
        self.ending: TensixError | None = None
        self._device, self._read_build = device, read_build
        self._card = device.capture.card
        self._arch = self._card.architecture
        self._logical = {
            (column, row): (x, y)
            for x, column in enumerate(self._arch.worker_columns)
            for y, row in enumerate(self._arch.worker_rows)
        }
        self._firmware: dict[Place, Firmware] = {}
        self._registers: dict[tuple[Place, int], bytes] = {}
        self._banks: dict[tuple[int, int], int] = {}  # by channel, and by offset in banks
        self._kernels: dict[str, int] = {}
        self._started: list[Place] = []
        self._call = self._no_call = Call("ttnn", device.capture.script, 0)
        self._signpost: str | None = None
        self._failure: TensixError | None = None
        self._traces: dict[int, list[Dispatch]] = {}
        self._recording: list[Dispatch] | None = None

    def write(self, place: Place, address: int, data: bytes) -> None:
        if located := self._locate(place, address):
            self._launch()
            if self._recording is not None:
                self._fail(_bad_trace("a tensor cannot be written while a trace is being captured"))
            self._device.play(Write(*located, data))
        elif address >= _REGISTERS:
            self._registers[place, address] = data
        elif self._firmware_at(place).write(address, data):
            self._started.append(place)

    def read(self, place: Place, address: int, size: int) -> bytes:
        self._launch()  # nothing marks a launch's last core, but the host's next read waits for them all
        if located := self._locate(place, address):
            if self._recording is not None:
                self._fail(_bad_trace("a tensor cannot be read while a trace is being captured"))
            return self._device.read(*located, size).ljust(size, b"\0")
        if address >= _REGISTERS:
            return self._registers.get((place, address), b"")[:size].ljust(size, b"\0")
        return self._firmware_at(place).read(address, size)

    def hear(self, message: bytes) -> str:
        said = _MESSAGES.decode(message)
        if isinstance(said, _End):
            self._call = msgspec.structs.replace(self._call, outputs=said.outputs)
        self._launch()
        match said:
            case _Begin():
                self._call = Call(said.name, said.file, said.line, said.inputs, signpost=self._signpost)
                return ""
            case _Signpost():
                self._signpost = said.name
                return ""
            case _Trace():
                self._call = Call(f"ttnn.{_TRACE_CALLS[said.action]}", said.file, said.line)
                self._attempt(lambda: self._trace(said.action, said.number))
            case _Refuse():
                self._call = Call("ttnn", said.file, said.line)
                self._fail(not_modelled(said.what))
            case _Exception():
                at = Location(said.file, said.line)
                ours = said.ours and self.raised
                self.ending = self.raised[-1] if ours else bad_input("script-failed", said.message, at=at)
        failure, self._failure, self._call = self._failure, None, self._no_call
        return str(failure or "")

    def _locate(self, place: Place, address: int) -> tuple[Region, int] | None:
        """The memory that a program could see at that address, if it is such."""
        if place in self._logical:
            x, y = self._logical[place]
            inside = x < self._card.grid[0] and y < self._card.grid[1]
            return (
                (Region(None, x, y), address)
                if inside and self._arch.free_l1 <= address < _REGISTERS
                else None
            )
        if place not in self._arch.dram_channels or not self._read_bank_tables():
            return None
        part, offset = divmod(address, self._arch.bank_bytes)
        bank = self._banks.get((self._arch.dram_channels[place], part))
        return None if bank is None else (Region(bank), offset)

    def _firmware_at(self, place: Place) -> Firmware:
        if place not in self._firmware:
            arch = self._arch
            self._firmware[place] = (
                Firmware(arch, arch.go_signal, arch.free_l1)
                if place in self._logical
                else Firmware(arch, arch.ethernet_go_signal, _ETHERNET_L1)
            )
        return self._firmware[place]

    def _read_bank_tables(self) -> bool:
        """Whether the host has written them yet."""
        if self._banks:
            return True
        arch, (columns, rows), banks = self._arch, self._card.grid, self._card.dram_banks
        first = self._firmware_at((arch.worker_columns[0], arch.worker_rows[0]))
        dram, l1, dram_offsets, l1_offsets = first.bank_tables(banks, columns * rows)
        if not any(l1):
            return False
        dram_places, l1_places = (
            tuple(divmod(entry >> arch.place_shift, 64)[::-1] for entry in table) for table in (dram, l1)
        )
        endpoints = {arch.dram_channels[place]: place for place in reversed(dram_places[:banks])}
        for bank, offset in enumerate(dram_offsets):
            self._banks[arch.dram_channels[dram_places[bank]], offset // arch.bank_bytes] = bank
        self._device.capture.noc_map = NocMap(
            workers={place: (x, y) for place, (x, y) in self._logical.items() if x < columns and y < rows},
            dram=(dram_places[:banks], dram_places[banks:]),
            dram_offsets=dram_offsets,
            l1=l1_places[: columns * rows],
            l1_offsets=l1_offsets,
            dram_aliases={
                place: endpoints[channel]
                for place, channel in arch.dram_channels.items()
                if channel in endpoints
            },
        )
        return True

    def _launch(self) -> None:
        """Run the cores that have been started, unless the call has already failed."""
        if started := self._started:
            self._started = []
            self._attempt(lambda: self._dispatch(started))

    def _dispatch(self, started: list[Place]) -> None:
        if any(place not in self._logical for place in started):
            raise not_modelled("kernels on Ethernet or DRAM cores")
        self._read_bank_tables()
        cores = (self._firmware[at].take_launch(*self._logical[at], self._kernel_of) for at in started)
        dispatch = Dispatch(self._call, tuple(sorted(cores, key=lambda core: (core.y, core.x))))
        if self._recording is not None:
            self._recording.append(dispatch)
        elif not self._failure:
            self._device.play(dispatch)

    def _kernel_of(self, build: str) -> int:
        if build not in self._kernels:
            kernel = self._read_build(build)
            self._kernels[build] = len(self._device.capture.kernels)
            self._device.capture.kernels.append(kernel)
        return self._kernels[build]

    def _trace(self, action: str, number: int) -> None:
        if self._recording is not None and action != "end":
            raise _bad_trace("another trace is still being captured")
        if action == "begin":
            self._recording = self._traces[number] = []
        elif number not in self._traces:
            raise _bad_trace(f"there is no trace {number}: it was never captured, or has been released")
        elif action == "end":
            self._recording = None
        elif action == "release":
            del self._traces[number]
        else:
            for dispatch in self._traces[number]:
                self._call = dispatch.call
                self._device.play(dispatch)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except TensixError as error:
            self._fail(error)

    def _fail(self, error: TensixError) -> None:
        """Keep a call's first error, to raise it when the call returns."""
        if not self._failure:
            self._failure = type(error)(blamed(found, self._call) for found in error.diagnostics)
            self.raised.append(self._failure)


_TRACE_CALLS = {
    "begin": "begin_trace_capture",
    "end": "end_trace_capture",
    "execute": "execute_trace",
    "release": "release_trace",
}


def _bad_trace(message: str) -> TensixError:
    return bad_input("bad-trace", message)
