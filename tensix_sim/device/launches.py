"""Turns a dispatch into a launch: its buffers, its settings, and each core's threads."""

import linecache
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensix_sim.base.diagnostics import Location
from tensix_sim.chip import Chip
from tensix_sim.cxx import Kernel, Loader
from tensix_sim.device.builds import descriptors_of
from tensix_sim.device.capture import Capture
from tensix_sim.device.firmware import SEMAPHORE_BYTES, not_modelled
from tensix_sim.device.steps import CoreSetUp, Dispatch, Ring
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.launch import Core, CoreStreams, Launch, Semaphore, Settings
from tensix_sim.machine.stream import Stream
from tensix_sim.numerics import FACE, TILE, Fidelity, Format, SfpuLibrary
from tensix_sim.trace.model import THREADS

_FIDELITIES = {0: Fidelity.LOFI, 2: Fidelity.HIFI2, 3: Fidelity.HIFI3, 4: Fidelity.HIFI4}
_RAW_FORMATS = {0xF0: Format.UINT8, 0xF1: Format.UINT16, 0xF2: Format.UINT32, 0xFF: Format.UINT8}
_LARGEST_ALIGNMENT = 64


class _Described(NamedTuple):
    """A ring, with what the kernels of its core were told of it."""

    ring: Ring
    format: Format
    unpack_to_dest: bool
    half: bool


def make_launch(capture: Capture, dispatch: Dispatch, chip: Chip) -> Launch:
    used = {number: capture.kernels[number] for number in dispatch.kernels}
    settings = _settings([kernel for kernel in used.values() if kernel.kind == "compute"])
    buffers = _buffers(capture, dispatch)
    loader = Loader(chip, settings, capture.noc_map)
    if unbuilt := [number for number in used if number not in capture.images]:
        for number, images in zip(unbuilt, loader.build(used[number] for number in unbuilt), strict=True):
            capture.images[number] = images
            files = {line.file for image in images.values() for stack in image.stacks for line in stack}
            for file in files - capture.sources.keys():
                capture.sources[file] = used[number].headers.get(file) or "".join(linecache.getlines(file))
    for number, kernel in used.items():
        loader.use(kernel, capture.images[number])

    grid = capture.card.grid  # tensors in L1 also lie on cores that run no kernel
    cores: CoreStreams = {}
    idle = Stream()
    for each in dispatch.cores:
        core = Core(each.x, each.y, each.y * grid[0] + each.x)
        own = [buffer for buffer in buffers if buffer.is_on((each.x, each.y))]
        threads: dict[int, Stream] = {}
        for use in each.kernels:
            threads |= loader.threads(
                used[use.kernel], core, own, use.args, use.common_args, each.semaphore_base
            )
        cores[core] = tuple(threads.get(thread, idle) for thread in range(len(THREADS)))
    return Launch(
        name=dispatch.call.name,
        chip=chip,
        grid=grid,
        settings=settings,
        cores=cores,
        buffers=buffers,
        semaphores=_semaphores(dispatch.cores),
        declared=Location(dispatch.call.file, dispatch.call.line),
        strict=True,
        dynamic_noc=any(kernel.defines.get("NOC_MODE", "0") != "0" for kernel in used.values()),
    )


def _settings(computing: Sequence[Kernel]) -> Settings:
    found = {
        Settings(
            fidelity=_FIDELITIES[told.fidelity],
            fp32_dest=told.fp32_dest,
            approx=told.approx,
            full_sync=told.full_sync,
            # The packer rounds to the block format only once if it is handed a wider one.
            bfp8_pack_precise=any(
                stored == Format.BFP8.code != packed
                for stored, packed in zip(told.formats, told.packed_formats, strict=True)
            ),
            sfpu_library=SfpuLibrary.CURRENT,
        )
        for told in map(descriptors_of, computing)
    }
    if len(found) > 1:
        raise not_modelled("compute kernels with different settings in one launch")
    return found.pop() if found else Settings(Fidelity.HIFI4, False, False, False, False, SfpuLibrary.CURRENT)


def _buffers(capture: Capture, dispatch: Dispatch) -> list[Buffer]:
    alike = defaultdict(list)
    for core in dispatch.cores:
        alike[tuple(use.kernel for use in core.kernels), core.rings].append((core.x, core.y))
    places: dict[_Described, list[tuple[int, int]]] = defaultdict(list)
    names: dict[int, str] = {}
    for (kernels, rings), cores in alike.items():
        for number in kernels:
            names = descriptors_of(capture.kernels[number]).names | names
        for ring in rings:
            if kernels and ring.pages:
                places[_described(ring, capture.kernels[kernels[-1]])] += cores
    own_end = _end_of_own_memory([each.ring for each in places], capture.card.architecture.free_l1)
    return [
        Buffer(
            name=names.get(ring.index, f"c_{ring.index}"),
            format=fmt,
            pages=ring.pages,
            page_bytes=ring.page_bytes,
            index=ring.index,
            address=ring.address,
            unpack_to_dest=unpack_to_dest,
            _declared=Location(dispatch.call.file, dispatch.call.line),
            number=number,
            cores=None if len(cores) == len(dispatch.cores) else frozenset(cores),
            borrowed=ring.address >= own_end,
            half=half,
        )
        for number, ((ring, fmt, unpack_to_dest, half), cores) in enumerate(places.items())
    ]


def _described(ring: Ring, kernel: Kernel) -> _Described:
    """`kernel` is the core's compute kernel, if it has one."""
    told = descriptors_of(kernel)
    code, shape = told.formats[ring.index], told.tile_shapes[ring.index]
    fmt = _RAW_FORMATS.get(code) or Format.of_code(code)
    half = shape == (FACE, TILE) and not fmt.is_block
    if kernel.kind == "compute" and shape != (TILE, TILE) and not half:
        raise not_modelled("computing on {} tiles of {}x{}".format(fmt, *shape))
    return _Described(ring, fmt, fmt is Format.FP32 and told.unpacked_formats[ring.index] == code, half)


def _end_of_own_memory(rings: Sequence[Ring], start: int) -> int:
    """A program's buffers lie end to end from the bottom of L1. Any above them are laid on tensors."""
    end = start
    for ring in sorted(rings, key=lambda ring: ring.address):
        if ring.address < end + _LARGEST_ALIGNMENT:
            end = max(end, ring.address + ring.size)
    return end


def _semaphores(cores: Sequence[CoreSetUp]) -> list[Semaphore]:
    first_values = {
        (number, core.semaphore_base): value for core in cores for number, value in core.semaphores.items()
    }
    return [
        Semaphore(f"semaphore {number}", base + number * SEMAPHORE_BYTES, value)
        for (number, base), value in sorted(first_values.items())
    ]
