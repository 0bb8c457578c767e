"""The host side of a launch: its settings, tensors, buffers, semaphores and three kernels."""

import inspect
import math
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, overload

import msgspec

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.machine.instructions import THREADS
from tensix_sim.machine.stream import Stream
from tensix_sim.machine.tensor import Tensor, parse_memory, shard_owner
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.recorder import MAX_CALLS_PER_PROGRAM, Kind, Recorder
from tensix_sim.metal.symbol import as_int
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary

MAX_TENSOR_TILES = 2**26
MAX_DECLARED = 1024  # tensors, and likewise buffers, of one program
MAX_SEMAPHORES = 16
# Addresses only name pages and semaphores; how much L1 is free is the chip's `l1.reserved_bytes`.
_FIRST_SEMAPHORE = 0x8000
_FIRST_BUFFER = 0x19000


@dataclass(frozen=True)
class Core:
    """The core that a kernel is running on, in the program's grid. `index` counts along rows."""

    x: int
    y: int
    index: int


@dataclass(frozen=True, eq=False)
class Semaphore:
    """A 32-bit word at the same L1 address on every core. Make it with `Program.semaphore`."""

    name: str
    address: int
    initial: int


class Settings(msgspec.Struct, frozen=True):
    """The compute configuration of a launch."""

    fidelity: Fidelity
    fp32_dest: bool
    approx: bool
    full_sync: bool
    bfp8_pack_precise: bool
    sfpu_library: SfpuLibrary

    def dst_slots(self, dst_tiles: int) -> int:
        """The tiles in one Dst section, on a chip whose Dst holds `dst_tiles` 16-bit tiles."""
        return dst_tiles // (2 if self.fp32_dest else 1) // (1 if self.full_sync else 2)


Kernel = Callable[[Core], None]
Grouping = Callable[[Core], Hashable]
CoreStreams = dict[Core, tuple[Stream, ...]]
"""The five streams of each core that has anything to do."""


class _Function(NamedTuple):
    kernel: Kernel
    noc: int
    group: Grouping | None


@dataclass
class _Kernels:
    functions: dict[Kind, _Function] = field(default_factory=dict)
    recorded: CoreStreams | None = None


class Program:
    """One launch: the same three kernels on every core of a `grid` of (columns, rows)."""

    def __init__(
        self,
        grid: tuple[int, int] = (1, 1),
        *,
        fidelity: str = "HiFi4",
        fp32_dest: bool = False,
        approx: bool = False,
        full_sync: bool = False,
        bfp8_pack_precise: bool = False,
        sfpu_library: str = "current",
        name: str = "",
    ) -> None:
        self.name = name
        self.grid = _pair(grid, "the grid")
        self.settings = Settings(
            Fidelity.parse(fidelity),
            bool(fp32_dest),
            bool(approx),
            bool(full_sync),
            bool(bfp8_pack_precise),
            SfpuLibrary.parse(sfpu_library),
        )
        self.tensors: list[Tensor] = []
        self.buffers: list[CircularBuffer] = []
        self.semaphores: list[Semaphore] = []
        self._kernels = _Kernels()
        self._declared = _caller(2)

    def input(
        self,
        name: str,
        format: str,
        shape: Sequence[int],
        *,
        memory: str = "dram",
        shard: tuple[int, int] | None = None,
        grid: tuple[int, int] | None = None,
        default: Any = None,
    ) -> Tensor:
        """A tensor that the user gives, or that an earlier launch wrote under the same name.

        `memory` is `dram` or `l1` (interleaved), or `height_sharded`, `width_sharded` or `block_sharded`
        over `grid` (by default the program's), evenly or in shards of `shard` = (rows, columns) tiles.
        `default` is an array, or one of the assembly's `default=` names; without it the data is normal.
        """
        return self._tensor("input", name, format, shape, memory, shard, grid, default)

    def output(
        self,
        name: str,
        format: str,
        shape: Sequence[int],
        *,
        memory: str = "dram",
        shard: tuple[int, int] | None = None,
        grid: tuple[int, int] | None = None,
    ) -> Tensor:
        """A tensor that the run gives back. Every tile of it must be written."""
        return self._tensor("output", name, format, shape, memory, shard, grid)

    def scratch(
        self,
        name: str,
        format: str,
        shape: Sequence[int],
        *,
        memory: str = "dram",
        shard: tuple[int, int] | None = None,
        grid: tuple[int, int] | None = None,
    ) -> Tensor:
        """A temporary, which later launches reach by declaring the same name."""
        return self._tensor("scratch", name, format, shape, memory, shard, grid)

    def circular_buffer(
        self,
        name: str,
        format: str,
        pages: int,
        *,
        unpack_to_dest: bool = False,
        tensor: Tensor | None = None,
    ) -> CircularBuffer:
        """A ring of `pages` tiles in each core's L1.

        With `unpack_to_dest`, `copy_tile` brings all 32 bits of fp32 to Dst. With `tensor`, the buffer is
        that sharded tensor's memory: it takes no further L1, and its pages are the core's shard.
        """
        _require_new(name, "buffer", self.buffers)
        page_format = Format.parse(format)
        pages = _positive(pages, f"the pages of buffer '{name}'")
        if tensor and not (
            tensor.shard and tensor.format is page_format and pages <= math.prod(tensor.shard)
        ):
            raise bad_input(
                "bad-argument",
                f"buffer '{name}' cannot lie on tensor '{tensor.name}'",
                "the tensor must be sharded, in the buffer's format, with at least as many tiles a core",
            )
        address = _FIRST_BUFFER + sum(cb.pages * cb.page_bytes for cb in self.buffers)
        cb = CircularBuffer(
            name,
            page_format,
            pages,
            page_format.tile_bytes,
            len(self.buffers),
            address,
            bool(unpack_to_dest),
            tensor,
            _caller(2),
        )
        self.buffers.append(cb)
        return cb

    def semaphore(self, name: str, initial: int = 0) -> Semaphore:
        """A semaphore on every core, which starts at `initial`."""
        _require_new(name, "semaphore", self.semaphores)
        if len(self.semaphores) == MAX_SEMAPHORES:
            raise bad_input("bad-argument", f"a program has at most {MAX_SEMAPHORES} semaphores")
        address = _FIRST_SEMAPHORE + 16 * len(self.semaphores)
        self.semaphores.append(Semaphore(name, address, as_int(initial, "a semaphore's value")))
        return self.semaphores[-1]

    @overload
    def reader(self, kernel: Kernel, *, noc: int = 0) -> Kernel: ...
    @overload
    def reader(self, *, noc: int = 0) -> Callable[[Kernel], Kernel]: ...
    def reader(self, kernel: Kernel | None = None, *, noc: int = 0) -> Callable[..., Any]:
        """Decorates the reader (NCRISC). It uses NoC 0 unless told otherwise: `@p.reader(noc=1)`."""
        return self._add("reader", noc, kernel) if kernel else partial(self._add, "reader", noc)

    @overload
    def writer(self, kernel: Kernel, *, noc: int = 1) -> Kernel: ...
    @overload
    def writer(self, *, noc: int = 1) -> Callable[[Kernel], Kernel]: ...
    def writer(self, kernel: Kernel | None = None, *, noc: int = 1) -> Callable[..., Any]:
        """Decorates the writer (BRISC). It uses NoC 1 unless told otherwise: `@p.writer(noc=0)`."""
        return self._add("writer", noc, kernel) if kernel else partial(self._add, "writer", noc)

    @overload
    def compute(self, kernel: Kernel, *, group: Grouping | None = None) -> Kernel: ...
    @overload
    def compute(self, *, group: Grouping | None = None) -> Callable[[Kernel], Kernel]: ...
    def compute(self, kernel: Kernel | None = None, *, group: Grouping | None = None) -> Callable[..., Any]:
        """Decorates the compute kernel, whose calls are shared out to the unpack, math and pack threads.

        Cores with the same `group(core)` are a core group: all run what is recorded for the first of them.
        """
        if not (group is None or callable(group)):
            raise bad_input("bad-argument", f"group must be a function of the core, not {group!r}")
        add = partial(self._add, "compute", 0, group=group)
        return add if kernel is None else add(kernel)

    def _add(self, kind: Kind, noc: int, kernel: Kernel, group: Grouping | None = None) -> Kernel:
        if kind in self._kernels.functions:
            raise bad_input("bad-argument", f"the program already has a {kind} kernel")
        if not callable(kernel):
            raise bad_input("bad-argument", f"p.{kind} decorates a function, not {kernel!r}")
        self._kernels = _Kernels({**self._kernels.functions, kind: _Function(kernel, noc, group)})
        return kernel

    def _tensor(
        self,
        role: Literal["input", "output", "scratch"],
        name: str,
        format: str,
        shape: Sequence[int],
        memory: str,
        shard: tuple[int, int] | None,
        grid: tuple[int, int] | None,
        default: Any = None,
    ) -> Tensor:
        _require_new(name, "tensor", self.tensors)
        given = shape if isinstance(shape, Sequence) else (shape,)
        sizes = tuple(_positive(size, f"each size of tensor '{name}'") for size in given)
        if not sizes:
            raise bad_input("bad-size", f"tensor '{name}' needs at least one dimension")
        cores = _pair(grid, "the grid") if grid else self.grid
        shard = _pair(shard, "the shard") if shard else None
        tensor = Tensor(
            name, Format.parse(format), sizes, role, parse_memory(memory), cores, default, shard, _caller(3)
        )
        if tensor.tiles > MAX_TENSOR_TILES:
            raise bad_input(
                "tensor-limit", f"tensor '{name}' of shape {sizes} is past the limit of 2^26 tiles"
            )
        if shard and not _shards_fit(tensor):
            raise bad_input(
                "bad-argument",
                f"tensor '{name}' in {tensor.memory} memory does not fit a {cores[0]}x{cores[1]} grid "
                f"in shards of {shard[0]}x{shard[1]} tiles",
                "leave `shard` out to have it split evenly",
            )
        self.tensors.append(tensor)
        return tensor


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
            if any(stream.body for stream in streams.values()):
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


def _shards_fit(tensor: Tensor) -> bool:
    if not tensor.shard:
        return False
    x, y = shard_owner(tensor, tensor.tiles - 1)
    spans = {
        "height_sharded": tensor.shard[1] >= tensor.tile_cols,
        "width_sharded": tensor.shard[0] >= tensor.tile_rows,
    }
    return spans.get(tensor.memory, True) and x < tensor.grid[0] and y < tensor.grid[1]


def _caller(depth: int) -> Location:
    frame = sys._getframe(depth)
    return Location(frame.f_code.co_filename, frame.f_lineno)


def _positive(value: int, what: str) -> int:
    number = as_int(value, what)
    if number < 1:
        raise bad_input("bad-size", f"{what} must be at least 1, not {number}")
    return number


def _pair(value: Sequence[int], what: str) -> tuple[int, int]:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise bad_input("bad-argument", f"{what} must be a pair of sizes such as (8, 8), not {value!r}")
    return _positive(value[0], f"each size of {what}"), _positive(value[1], f"each size of {what}")


def _require_new(name: str, kind: str, existing: Sequence[Tensor | CircularBuffer | Semaphore]) -> None:
    if not isinstance(name, str) or not name:
        raise bad_input("bad-argument", f"a {kind}'s name must be a string, not {name!r}")
    if len(existing) == MAX_DECLARED:
        raise bad_input("recording-limit", f"a program declares at most {MAX_DECLARED:,} {kind}s")
    if any(item.name == name for item in existing):
        raise bad_input("bad-argument", f"there is already a {kind} named '{name}'", "choose another name")
