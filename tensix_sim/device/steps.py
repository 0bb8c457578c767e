"""What a script made the card do, as data: writes to its memory, and launches."""

from msgspec import Struct, structs

from tensix_sim.base.diagnostics import Diagnostic, Related


class Operand(Struct, frozen=True):
    """A tensor on the device, in ttnn's words."""

    shape: tuple[int, ...]
    dtype: str
    layout: str
    memory: str
    address: int


class Call(Struct, frozen=True):
    """The outermost ttnn call, and the user's line that made it. Only its last launch knows `outputs`."""

    name: str
    file: str
    line: int
    inputs: tuple[Operand, ...] = ()
    outputs: tuple[Operand, ...] = ()
    signpost: str | None = None  # the script's latest


class Region(Struct, frozen=True, array_like=True):
    """A DRAM bank, or with no `bank` the L1 of the logical core (x, y)."""

    bank: int | None = None
    x: int = 0
    y: int = 0


class Write(Struct, frozen=True, array_like=True, tag="write"):
    region: Region
    address: int
    data: bytes


class Ring(Struct, frozen=True, array_like=True):
    """An entry in a core's table of circular buffers."""

    index: int
    address: int
    size: int
    pages: int
    page_bytes: int


class KernelUse(Struct, frozen=True, array_like=True):
    kernel: int  # into the run's kernels
    args: tuple[int, ...]
    common_args: tuple[int, ...]


class CoreSetUp(Struct, frozen=True, array_like=True):
    """`semaphores` has the first value of each, by its number."""

    x: int
    y: int
    kernels: tuple[KernelUse, ...]
    rings: tuple[Ring, ...]
    semaphore_base: int
    semaphores: dict[int, int]


class Dispatch(Struct, frozen=True, array_like=True, tag="launch"):
    call: Call
    cores: tuple[CoreSetUp, ...]

    @property
    def kernels(self) -> list[int]:
        return sorted({use.kernel for core in self.cores for use in core.kernels})


Step = Write | Dispatch


def blamed(found: Diagnostic, call: Call) -> Diagnostic:
    """A finding, with the call that it arose in."""
    if found.file is None:
        return structs.replace(
            found, message=f"{call.name}: {found.message}", file=call.file, line=call.line or None
        )
    launched = Related(f"launched by {call.name}", call.file, call.line or None)
    return structs.replace(found, related=(*found.related, launched))
