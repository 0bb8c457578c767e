"""What a core's firmware does: answer the host's signals, and read the launch that it has been given.

The host keeps its messages, tables and kernels below the L1 that programs may use. That part stays here.
"""

import struct
from collections.abc import Callable

from tensix_sim.base.diagnostics import BadInput, bad_input
from tensix_sim.device.builds import TEXT_BYTES
from tensix_sim.device.cards import Architecture
from tensix_sim.device.steps import CoreSetUp, KernelUse, Ring

GO = 0x80
SEMAPHORE_BYTES = 16
_RING = struct.Struct("<4I")
_PROCESSORS = 5  # brisc, ncrisc, and a compute kernel's three
_KERNELS = 3
_UNUSED = 0xFF

# ttnn 0.81.1's kernel_config_msg_t, as offsets and formats.
_FIELDS = {
    "base": (0, "I"),
    "semaphores": (16, "H"),
    "rings": (24, "H"),
    "arguments": (28, f"{2 * _PROCESSORS}H"),
    "cross_node_buffers": (50, "H"),
    "texts": (52, f"{_PROCESSORS}I"),
    "ring_mask": (96, "Q"),
    "noc_mode": (105, "B"),
    "first_remote_ring": (106, "B"),
    "enables": (112, "I"),
    "reload_table": (116, "I"),
    "prefetcher_pipes": (134, "H"),
}


class Firmware:
    """One core's. `go_signal` is the address at which the host starts it."""

    def __init__(self, arch: Architecture, go_signal: int, size: int) -> None:
        self._arch, self._go_signal = arch, go_signal
        self._memory = bytearray(size)
        self._written: dict[int, int] = {}  # the size of each write since the last launch, by its address

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._memory[address : address + size]).ljust(size, b"\0")

    def write(self, address: int, data: bytes) -> bool:
        """Whether that starts a launch. Every signal reads as done at once."""
        end = address + len(data)
        if end > len(self._memory):
            return False
        self._memory[address:end] = data
        self._written[address] = len(data)
        if not address <= self._go_signal < end:
            return False
        signal, self._memory[self._go_signal] = self._memory[self._go_signal], 0
        if signal != GO:
            self._written.clear()
        return signal == GO

    def bank_tables(self, dram_banks: int, l1_banks: int) -> tuple[tuple[int, ...], ...]:
        """The places of the DRAM banks and of the L1 banks, each for both NoCs; then the offsets of each."""
        tables, address = [], self._arch.bank_tables
        for layout in (f"<{2 * dram_banks}H", f"<{2 * l1_banks}H", f"<{dram_banks}i", f"<{l1_banks}i"):
            tables.append(struct.unpack_from(layout, self._memory, address))
            address += struct.calcsize(layout)
        return tuple(tables)

    def take_launch(self, x: int, y: int, kernel_of: Callable[[str], int]) -> CoreSetUp:
        """`kernel_of` numbers a kernel, given the text that the stand-in compiler made for it."""
        written, self._written = self._written, {}
        field = {
            name: struct.unpack_from("<" + layout, self._memory, self._arch.launch_message + offset)
            for name, (offset, layout) in _FIELDS.items()
        }
        _require_modelled({name: values[0] for name, values in field.items()}, self._arch)
        base = field["base"][0]
        semaphores, rings = base + field["semaphores"][0], base + field["rings"][0]

        def words(offset: int) -> tuple[int, ...]:
            size = written.get(base + offset, 0) if base + offset < semaphores else 0
            return struct.unpack_from(f"<{size // 4}I", self._memory, base + offset)

        own, common = field["arguments"][::2], field["arguments"][1::2]
        kernels = tuple(
            KernelUse(
                kernel_of(self.read(base + field["texts"][processor], TEXT_BYTES).decode().rstrip()),
                words(own[processor]),
                # Offset 0 also stands for none, and is taken once any kernel has arguments of its own.
                words(common[processor]) if common[processor] or not any(own) else (),
            )
            for processor in range(_KERNELS)
            if field["enables"][0] >> processor & 1
        )
        mask = field["ring_mask"][0]
        return CoreSetUp(
            x,
            y,
            kernels,
            tuple(
                Ring(index, *_RING.unpack_from(self._memory, rings + index * _RING.size))
                for index in range(mask.bit_length())
                if mask >> index & 1
            ),
            semaphores,
            {
                number: int.from_bytes(self.read(address, 4), "little")
                for number, address in enumerate(range(semaphores, rings, SEMAPHORE_BYTES))
                if address in written
            },
        )


def _require_modelled(field: dict[str, int], arch: Architecture) -> None:
    used = {
        "remote circular buffers": field["first_remote_ring"] < arch.rings,
        "dataflow buffers that span cores": field["cross_node_buffers"] != _UNUSED,
        "the prefetcher's pipes": field["prefetcher_pipes"] != _UNUSED,
        "kernels that are reloaded as they run": field["reload_table"],
    }
    for what, is_used in used.items():
        if is_used:
            raise not_modelled(what)


def not_modelled(what: str) -> BadInput:
    return bad_input("not-modelled", f"the simulator does not model {what}")
