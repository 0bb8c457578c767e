"""What a C++ kernel is built from."""

import msgspec

from tensix_sim.metal.recorder import Kind


class Kernel(msgspec.Struct, frozen=True):
    """Everything that a kernel's code depends on, but for the chip and the files that it includes."""

    kind: Kind
    source: str  # a path, or a name in `headers`
    defines: dict[str, str] = {}
    include: tuple[str, ...] = ()  # folders
    headers: dict[str, str] = {}  # the text of generated files, by the name that includes them
    prelude: tuple[str, ...] = ()  # included after the kernel API and before `source`
    compile_args: tuple[int, ...] = ()
    named_args: dict[str, int] = {}
    noc: int = 0
    vendor: str | None = None  # the vendor's installation; by default it is looked for
