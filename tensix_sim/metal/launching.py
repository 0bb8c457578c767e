"""From programs to launches: each kernel is recorded for each core, and each tensor is given its place."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.chip import Chip
from tensix_sim.machine.instructions import THREADS
from tensix_sim.machine.launch import Core, CoreStreams, Launch
from tensix_sim.machine.placement import Placement, aligned
from tensix_sim.machine.stream import Stream
from tensix_sim.metal.cxx_kernels import GUARD_BYTES
from tensix_sim.metal.program import BUFFER_ALIGNMENT, Kernel, Program
from tensix_sim.metal.recorder import MAX_CALLS_PER_PROGRAM, Recorder

# Below it, kernels may use a bank's addresses as they like.
_FIRST_DRAM_TENSOR = 0x1000_0000


def prepare(program: Program, chip: Chip, **settings: Any) -> Launch:
    """Record `program` for `chip`, with `settings` in place of its own."""
    return prepare_all([program], chip, **settings)[0]


def prepare_all(programs: Iterable[Program], chip: Chip, **settings: Any) -> list[Launch]:
    """Launches that run one after another. A tensor in DRAM keeps its place through them all."""
    programs = list(programs)
    dram, launches = _Dram(chip, GUARD_BYTES * any(program._cxx_kernels for program in programs)), []
    for program in programs:
        require_grid(program.grid, chip, program._declared)
        for tensor in program.tensors:
            require_grid(tensor.grid, chip, tensor._declared)
        launches.append(
            Launch(
                program.name,
                chip,
                program.grid,
                msgspec.structs.replace(program.settings, **settings),
                recorded_streams(program),
                tuple(program.buffers),
                tuple(program.semaphores),
                _placements(program, chip, dram),
                program._declared,
            )
        )
    return launches


def require_grid(grid: tuple[int, int], chip: Chip, at: Location | None = None) -> None:
    if grid[0] > chip.grid[0] or grid[1] > chip.grid[1]:
        raise bad_input(
            "grid-too-large",
            f"a {grid[0]}x{grid[1]} grid does not fit the {chip.grid[0]}x{chip.grid[1]} cores of {chip.name}",
            "use a smaller grid, or --grid full",
            at,
        )


class _Dram:
    def __init__(self, chip: Chip, gap: int) -> None:
        self._alignment, self._gap, self._free = chip["dram.alignment"], gap, _FIRST_DRAM_TENSOR
        self._addresses: dict[tuple[str, int], int] = {}

    def address(self, placement: Placement) -> int:
        key = placement.tensor.name, placement.size
        if key not in self._addresses:
            self._addresses[key] = aligned(self._free, self._alignment)
            self._free = self._addresses[key] + placement.size + self._gap
        return self._addresses[key]


def _placements(program: Program, chip: Chip, dram: _Dram) -> dict[str, Placement]:
    """A tensor in L1 lies under its buffers, or else after all of them."""
    placements, l1_free = {}, program._l1_free
    for tensor in program.tensors:
        placement = Placement.of(tensor, chip)
        if tensor.in_dram:
            address = dram.address(placement)
        elif tensor in program._l1_addresses:
            address = program._l1_addresses[tensor]
        else:
            address, l1_free = l1_free, aligned(l1_free + placement.size, BUFFER_ALIGNMENT)
        placements[tensor.name] = replace(placement, address=address)
    return placements


def recorded_streams(program: Program) -> CoreStreams:
    """Call each kernel once per core or group. A program is recorded only once, however often it runs."""
    kernels = program._kernels
    if kernels.recorded is None:
        width, height = program.grid
        cores: CoreStreams = {}
        calls_left = MAX_CALLS_PER_PROGRAM
        of_group: dict[Hashable, dict[int, Stream]] = {}
        for index in range(width * height):
            core = Core(index % width, index // width, index)
            streams = dict.fromkeys(range(len(THREADS)), Stream())
            for kind, (kernel, noc, group) in kernels.functions.items():
                own = of_group.setdefault(group(core), {}) if group else {}
                if not own:
                    recorder = Recorder(program, kind, noc, calls_left)
                    own |= recorder.record(_called_on(core, kernel))
                    calls_left -= recorder.calls
                streams |= own
            if any(streams.values()):
                # Cores mostly compute alike, and simulating them is faster if they share one stream.
                before = next(reversed(cores.values()), streams.values())
                pairs = zip(streams.values(), before, strict=True)
                cores[core] = tuple(old if old is new or old.same_as(new) else new for new, old in pairs)
        kernels.recorded = cores
    return kernels.recorded


def _called_on(core: Core, kernel: Kernel) -> Callable[[], None]:
    """The call of `kernel`, which must take the core and do its work when it is called."""
    if inspect.isfunction(kernel):
        code = kernel.__code__
        takes_core = code.co_argcount or code.co_flags & inspect.CO_VARARGS
        if not takes_core or inspect.isgeneratorfunction(kernel) or inspect.iscoroutinefunction(kernel):
            message = f"kernel '{code.co_name}' must be a plain function of the core, with no yield or async"
            at = Location(code.co_filename, code.co_firstlineno)
            raise bad_input("bad-argument", message, f"write `def {code.co_name}(core):`", at)
    return partial(kernel, core)
