"""Builds the kernels of one launch, and gives each core its threads."""

import os
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from importlib import import_module

import msgspec

from tensix_sim.chip import Chip
from tensix_sim.cxx.build import Target, Unit, build, unit_of
from tensix_sim.cxx.descriptors import DESCRIPTORS, descriptors
from tensix_sim.cxx.handlers.printing import Printer
from tensix_sim.cxx.image import Image
from tensix_sim.cxx.kernel import Kernel
from tensix_sim.cxx.noc_map import NocMap, Point, packed
from tensix_sim.cxx.places import VARIABLES, Frame
from tensix_sim.cxx.thread import Setting, Thread
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.instructions import Instr
from tensix_sim.machine.launch import Core, Settings
from tensix_sim.machine.live import Listing, Live
from tensix_sim.machine.placement import Placement
from tensix_sim.metal.recorder import THREADS_OF
from tensix_sim.numerics import ARCHITECTURES

Images = dict[int, Image]
"""A kernel's programs, by thread."""


class Loader:
    """`buffers` gives the formats for a kernel that has no `chlkc_descriptors.h` among its headers.

    With `placements`, an address in a tensor is taken as its page, so that findings can name that.
    """

    def __init__(
        self,
        chip: Chip,
        settings: Settings,
        noc_map: NocMap | None = None,
        buffers: Sequence[Buffer] = (),
        placements: Collection[Placement] = (),
    ) -> None:
        in_dram = [each for each in placements if each.tensor.in_dram]
        self._placements = [each for each in placements if not each.tensor.in_dram], in_dram
        self._chip, self._settings, self._buffers = chip, settings, buffers
        self._noc_map = noc_map or NocMap.of(chip)
        self._target = Target(chip.arch, len(self._noc_map.dram_offsets), len(self._noc_map.l1))
        self._images: dict[int, tuple[Kernel, Images]] = {}  # by the kernel's identity
        self._frames: dict[tuple[object, ...], Frame] = {}

    def build(self, kernels: Iterable[Kernel]) -> list[Images]:
        """Compile those that are not cached, side by side."""
        kernels = list(kernels)
        new = {id(kernel): kernel for kernel in kernels if id(kernel) not in self._images}
        units = {
            (key, thread): self.unit(kernel, thread)
            for key, kernel in new.items()
            for thread in THREADS_OF[kernel.kind]
        }
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            images = dict(zip(units, pool.map(build, units.values()), strict=True))
        for key, kernel in new.items():
            self.use(kernel, {thread: images[key, thread] for thread in THREADS_OF[kernel.kind]})
        return [self._images[id(kernel)][1] for kernel in kernels]

    def use(self, kernel: Kernel, images: Images) -> None:
        """Take a kernel's programs from an earlier build, so that it needs no sources and no compiler."""
        self._images[id(kernel)] = kernel, images
        if kernel.kind == "compute":
            import_module("tensix_sim.cxx.sfpi")  # for its handlers

    def threads(
        self,
        kernel: Kernel,
        core: Core,
        buffers: Sequence[Buffer],
        args: Sequence[int] = (),
        common_args: Sequence[int] = (),
        semaphores: int = 0,
        origin: Point = (0, 0),
    ) -> dict[int, "CompiledThread"]:
        """`semaphores` is the address of the first, and `origin` the corner of the kernel's cores."""
        images = self._images[id(kernel)][1] if id(kernel) in self._images else self.build([kernel])[0]
        x, y = self._noc_map.points[core.x, core.y]
        variables = self._bank_tables | {
            "my_x": bytes([x, x]),
            "my_y": bytes([y, y]),
            "my_logical_x_": bytes([core.x]),
            "my_logical_y_": bytes([core.y]),
            "my_relative_x_": bytes([core.x - origin[0]]),
            "my_relative_y_": bytes([core.y - origin[1]]),
            "tensix_sim_first_semaphore": struct.pack("<I", semaphores),
        }
        by_index, shared, threads = {cb.index: cb for cb in buffers}, dict[type, object](), {}
        for role, image in images.items():
            key = id(kernel), role, *buffers
            frame = self._frames.setdefault(key, Frame(image, Listing()))
            surroundings = self._chip, self._settings, self._noc_map, kernel.noc, core
            setting = Setting(
                role, *surroundings, by_index, (args, common_args), variables, self._placements, shared
            )
            threads[role] = CompiledThread(setting, frame)
        return threads

    def unit(self, kernel: Kernel, thread: int) -> Unit:
        if DESCRIPTORS not in kernel.headers:
            text = descriptors(self._buffers, self._settings if kernel.kind == "compute" else None)
            kernel = msgspec.structs.replace(kernel, headers={**kernel.headers, DESCRIPTORS: text})
        return unit_of(kernel, thread, self._target)

    @cached_property
    def _bank_tables(self) -> dict[str, bytes]:
        noc_map, shift = self._noc_map, ARCHITECTURES[self._chip.arch].bank_table_shift
        dram = [packed(point) << shift for points in noc_map.dram for point in points]
        l1 = [packed(point) << shift for point in noc_map.l1] * 2
        return {
            "dram_bank_to_noc_xy": struct.pack(f"<{len(dram)}H", *dram),
            "l1_bank_to_noc_xy": struct.pack(f"<{len(l1)}H", *l1),
            "bank_to_dram_offset": struct.pack(f"<{len(noc_map.dram_offsets)}i", *noc_map.dram_offsets),
            "bank_to_l1_offset": struct.pack(f"<{len(noc_map.l1_offsets)}i", *noc_map.l1_offsets),
        }


class CompiledThread(Live):
    def __init__(self, setting: Setting, frame: Frame) -> None:
        super().__init__(frame.listing, VARIABLES, self._run)
        self.image, self.make = frame.image, partial(Thread, setting, frame)

    def _run(self, variables: list[int], say: Callable[[str], None]) -> Iterator[Instr]:
        thread = self.make(variables, say)
        try:
            yield from thread.run()
        finally:
            thread.state(Printer).flush(thread)


def run_alone(
    kernel: Kernel,
    chip: Chip,
    role: int,
    settings: Settings,
    buffers: Sequence[Buffer] = (),
    args: Sequence[int] = (),
) -> tuple[list[Instr], Thread]:
    """Run one thread with no machine around it. Gives its instructions, and the thread as it ended."""
    loader = Loader(chip, settings, buffers=buffers)
    loader.use(kernel, {role: build(loader.unit(kernel, role))})
    thread = loader.threads(kernel, Core(0, 0, 0), buffers, args)[role].make(
        [0] * VARIABLES, lambda line: None
    )
    return list(thread.run()), thread
