"""The host side of a launch: its settings, tensors, buffers, semaphores and three kernels."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, overload

from tensix_sim.base.diagnostics import Location, bad_input, suggest
from tensix_sim.base.files import PathLike
from tensix_sim.machine.launch import Core, CoreStreams, Settings
from tensix_sim.machine.placement import L1_ALIGNMENT, aligned
from tensix_sim.machine.tensor import LAYOUTS, Tensor, parse_memory, shard_owner
from tensix_sim.metal.buffers import CircularBuffer
from tensix_sim.metal.cxx_kernels import Argument, Arguments, CxxKernel, described
from tensix_sim.metal.movement.semaphore_object import Semaphore
from tensix_sim.metal.recorder import Kind
from tensix_sim.metal.symbol import as_int
from tensix_sim.numerics import Fidelity, Format, SfpuLibrary

MAX_TENSOR_TILES = 2**26
MAX_DECLARED = 1024  # tensors, and likewise buffers, of one program
MAX_SEMAPHORES = 16
MAX_BUFFER_INDEX = 63
BUFFER_ALIGNMENT = 64  # enough for a read from DRAM on every chip
# A kernel is recorded before its chip is known. How much L1 is free is the chip's `l1.reserved_bytes`.
_FIRST_SEMAPHORE = 0x8000
_FIRST_BUFFER = 0x19000


Kernel = Callable[[Core], None]
Grouping = Callable[[Core], Hashable]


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
        self._cxx_kernels: list[CxxKernel] = []
        self._l1_free = _FIRST_BUFFER
        self._l1_addresses: dict[Tensor, int] = {}  # of the shards that buffers lie on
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
        layout: str = "tile",
        default: Any = None,
    ) -> Tensor:
        """A tensor that the user gives, or that an earlier launch wrote under the same name.

        `memory` is `dram` or `l1` (interleaved), or `height_sharded`, `width_sharded` or `block_sharded`
        over `grid` (by default the program's), evenly or in shards of `shard` = (rows, columns) tiles.
        `dram_sharded` deals its columns out over the DRAM banks. With `layout="row_major"` a page is a row.
        `default` is an array, or one of the assembly's `default=` names; without it the data is normal.
        """
        return self._tensor("input", name, format, shape, memory, shard, grid, layout, default)

    def output(
        self,
        name: str,
        format: str,
        shape: Sequence[int],
        *,
        memory: str = "dram",
        shard: tuple[int, int] | None = None,
        grid: tuple[int, int] | None = None,
        layout: str = "tile",
    ) -> Tensor:
        """A tensor that the run gives back. Every tile of it must be written."""
        return self._tensor("output", name, format, shape, memory, shard, grid, layout)

    def scratch(
        self,
        name: str,
        format: str,
        shape: Sequence[int],
        *,
        memory: str = "dram",
        shard: tuple[int, int] | None = None,
        grid: tuple[int, int] | None = None,
        layout: str = "tile",
    ) -> Tensor:
        """A temporary, which later launches reach by declaring the same name."""
        return self._tensor("scratch", name, format, shape, memory, shard, grid, layout)

    def circular_buffer(
        self,
        name: str,
        format: str,
        pages: int,
        *,
        unpack_to_dest: bool = False,
        tensor: Tensor | None = None,
        page_size: int | None = None,
        index: int | None = None,
    ) -> CircularBuffer:
        """A ring of `pages` tiles, or pages of `page_size` bytes, in each core's L1.

        `index` is the number that C++ kernels know it by; by default it is the lowest that is free.
        With `unpack_to_dest`, `copy_tile` brings all 32 bits of fp32 to Dst. With `tensor`, the buffer is
        that sharded tensor's memory: it takes no further L1, and its pages are the core's shard.
        """
        _require_new(name, "buffer", self.buffers)
        page_format = Format.parse(format)
        pages = _positive(pages, f"the pages of buffer '{name}'")
        if page_size is not None:
            page_bytes = _positive(page_size, f"the page size of buffer '{name}'")
        else:
            page_bytes = _stride(tensor) if isinstance(tensor, Tensor) else page_format.tile_bytes
        if tensor is not None and not (
            tensor in self.tensors
            and tensor.format is page_format
            and pages * page_bytes <= _shard_bytes(tensor)
        ):
            raise bad_input(
                "bad-argument",
                f"buffer '{name}' cannot lie on tensor '{getattr(tensor, 'name', tensor)}'",
                "the tensor must be this program's, sharded, in the buffer's format, with at least as many "
                "tiles a core",
            )
        cb = CircularBuffer(
            name,
            page_format,
            pages,
            page_bytes,
            self._buffer_index(name, index),
            self._shard_address(tensor) if tensor else self._allocate(pages * page_bytes),
            bool(unpack_to_dest),
            tensor,
            _caller(2),
            number=len(self.buffers),
        )
        self.buffers.append(cb)
        return cb

    def _buffer_index(self, name: str, index: int | None) -> int:
        taken = {cb.index: cb.name for cb in self.buffers}
        if index is None:
            return min(set(range(len(taken) + 1)) - taken.keys())
        index = as_int(index, f"the index of buffer '{name}'")
        if not 0 <= index <= MAX_BUFFER_INDEX:
            raise bad_input("bad-argument", f"a buffer's index is from 0 to {MAX_BUFFER_INDEX}, not {index}")
        if index in taken:
            fix = "give each buffer its own index, or declare those that have one first"
            raise bad_input("bad-argument", f"buffer '{taken[index]}' has the index {index} already", fix)
        return index

    def _allocate(self, size: int) -> int:
        address, self._l1_free = self._l1_free, aligned(self._l1_free + size, BUFFER_ALIGNMENT)
        return address

    def _shard_address(self, tensor: Tensor) -> int:
        if tensor not in self._l1_addresses:
            self._l1_addresses[tensor] = self._allocate(_shard_bytes(tensor))
        return self._l1_addresses[tensor]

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

    def kernel(
        self,
        kind: Kind,
        path: PathLike,
        *,
        compile_args: Arguments = (),
        runtime_args: Arguments | Callable[[Core], Arguments] = (),
        common_args: Arguments = (),
        named_args: Mapping[str, Argument] | None = None,
        defines: Mapping[str, object] | None = None,
        include: PathLike | Sequence[PathLike] = (),
        cores: Iterable[tuple[int, int] | Core] | Callable[[Core], bool] | None = None,
        noc: int | None = None,
    ) -> None:
        """A `reader`, `compute` or `writer` kernel in C++. Relative paths start at the calling file.

        In arguments, a tensor stands for its address, a buffer for its index and a semaphore for its id.
        `cores` lists (x, y) pairs or is a test of the core, so that two kernels of one kind can share a grid.
        """
        arguments = compile_args, runtime_args, common_args, named_args or {}
        new = described(kind, path, *arguments, defines or {}, include, cores, noc, self.grid, _caller(2))
        others = (each for each in self._cxx_kernels if each.kind == kind)
        if kind in self._kernels.functions or any(set(new.cores) & set(each.cores) for each in others):
            fix = "give C++ kernels of one kind different cores, with cores="
            raise bad_input("bad-argument", f"the program already has a {kind} kernel", fix)
        if new.cores:
            self._cxx_kernels.append(new)

    def _add(self, kind: Kind, noc: int, kernel: Kernel, group: Grouping | None = None) -> Kernel:
        if kind in self._kernels.functions or any(each.kind == kind for each in self._cxx_kernels):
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
        layout: str,
        default: Any = None,
    ) -> Tensor:
        _require_new(name, "tensor", self.tensors)
        given = shape if isinstance(shape, Sequence) else (shape,)
        sizes = tuple(_positive(size, f"each size of tensor '{name}'") for size in given)
        if not sizes:
            raise bad_input("bad-size", f"tensor '{name}' needs at least one dimension")
        cores = _pair(grid, "the grid") if grid else self.grid
        shard = _pair(shard, "the shard") if shard else None
        if layout not in LAYOUTS:
            raise bad_input("bad-argument", f"unknown layout '{layout}'", suggest(str(layout), LAYOUTS))
        place = parse_memory(memory)
        if layout == "row_major" and place not in ("dram", "l1", "height_sharded"):
            fix = "use dram, l1 or height_sharded"
            raise bad_input("bad-argument", f"the rows of tensor '{name}' cannot be {place}", fix)
        tensor = Tensor(
            name, Format.parse(format), sizes, role, place, cores, default, shard, _caller(3), layout
        )
        if tensor.pages * tensor.page_bytes > MAX_TENSOR_TILES * tensor.format.tile_bytes:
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


def _stride(tensor: Tensor) -> int:
    return aligned(tensor.page_bytes, L1_ALIGNMENT)


def _shard_bytes(tensor: Tensor) -> int:
    return math.prod(tensor.shard) * _stride(tensor) if tensor.shard else 0


def _shards_fit(tensor: Tensor) -> bool:
    if not tensor.shard:
        return False
    x, y = shard_owner(tensor, tensor.pages - 1)
    spans = {
        "height_sharded": tensor.shard[1] >= tensor.page_grid[1],
        "width_sharded": tensor.shard[0] >= tensor.page_grid[0],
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
