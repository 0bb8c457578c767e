"""The places in a kernel that make instructions. Cores that run the same kernel share them."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import PurePath

from tensix_sim.base.diagnostics import Location
from tensix_sim.cxx.image import Image
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import Execute, Instr, Site
from tensix_sim.machine.live import Listing

CYCLES, ANSWER, FIRST_OPERAND = range(3)
"""The thread's variables."""
VARIABLES = FIRST_OPERAND + 12


class Frame(dict[int, "Place"]):
    """A function as reached through one chain of calls: its places, by their addresses."""

    def __init__(self, image: Image, listing: Listing, caller: "Place | None" = None) -> None:
        self.image, self.listing, self.caller = image, listing, caller

    def __missing__(self, address: int) -> "Place":
        place = self[address] = Place(self, address)
        return place


class Place:
    def __init__(self, frame: Frame, address: int) -> None:
        self._frame, self.address = frame, address
        self.templates: dict[Hashable, tuple[Instr, ...]] = {}

    @cached_property
    def callee(self) -> Frame:
        return Frame(self._frame.image, self._frame.listing, self)

    @cached_property
    def execute(self) -> Instr:
        """The core's own work that leads up to this place."""
        return self.listed(Execute("riscv", variable(CYCLES)))

    @cached_property
    def site(self) -> Site:
        """The author's lines: without the vendor's helpers, or in the vendor's kernel without its API."""
        image, lines = self._frame.image, list[Location]()
        place: Place | None = self
        while place:
            lines += image.lines(place.address)
            place = place._frame.caller
        for hidden in (image.vendor, f"{image.vendor}/tt_metal") if image.vendor else ():
            if own := [line for line in lines if not PurePath(line.file).is_relative_to(hidden)]:
                lines = own
                break
        return tuple(dict.fromkeys(lines)) or (Location(image.source),)

    @cached_property
    def called(self) -> str:
        """The name of the API's function that the author called, or nothing."""
        caller = self._frame.caller
        return self._frame.image.called.get(self.address) or (caller.called if caller else "")

    def listed(self, instr: Instr) -> Instr:
        instr.site = self.site
        return self._frame.listing.add(instr)
