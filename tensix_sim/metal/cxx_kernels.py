"""The host's description of a C++ kernel, and the arguments that it gives one."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from tensix_sim.base.diagnostics import Location, bad_input, suggest
from tensix_sim.base.files import PathLike, require_readable
from tensix_sim.chip import Chip
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.launch import Core, Launch, Semaphore
from tensix_sim.machine.placement import Placement
from tensix_sim.machine.tensor import Tensor
from tensix_sim.metal.recorder import THREADS_OF, Kind
from tensix_sim.metal.symbol import as_int
from tensix_sim.numerics import ARCHITECTURES, ceil_div

__all__ = ["accessor_args", "worker_core"]

MAX_ARGUMENTS = 4096
GUARD_BYTES = 1 << 20
"""Left free after each tensor in DRAM, so that the address of a page past its end is still known as that."""
_SHARDED, _IN_DRAM = 1, 2
_WIDEST_ALIGNMENT = 64
_MOST_CORES = 64 * 64
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w., ]*\))?")


@dataclass(frozen=True)
class ChipWords:
    """Stands in an argument list for what depends on the chip, which is not known until the program runs."""

    on: Callable[[Chip], Sequence[int]]

    def __repr__(self) -> str:
        return "<an argument that depends on the chip>"


Argument: TypeAlias = int | Tensor | Buffer | Semaphore | ChipWords
Arguments: TypeAlias = Sequence[Argument]


@dataclass(frozen=True, eq=False)
class CxxKernel:
    kind: Kind
    path: str
    compile_args: Arguments
    runtime_args: Arguments | Callable[[Core], Arguments]
    common_args: Arguments
    named_args: Mapping[str, Argument]
    defines: Mapping[str, str]
    include: tuple[str, ...]
    cores: tuple[Core, ...]
    noc: int
    declared: Location


def described(
    kind: Kind,
    path: PathLike,
    compile_args: Arguments,
    runtime_args: Arguments | Callable[[Core], Arguments],
    common_args: Arguments,
    named_args: Mapping[str, Argument],
    defines: Mapping[str, object],
    include: PathLike | Sequence[PathLike],
    cores: Iterable[tuple[int, int] | Core] | Callable[[Core], bool] | None,
    noc: int | None,
    grid: tuple[int, int],
    declared: Location,
) -> CxxKernel:
    """The arguments of `Program.kernel`, checked as far as they can be without a chip."""
    if not isinstance(kind, str) or kind not in THREADS_OF:
        raise bad_input(
            "bad-argument", f"there is no kind of kernel {kind!r}", suggest(str(kind), THREADS_OF)
        )
    if noc not in (None, 0, 1):
        raise bad_input("bad-argument", f"the NoCs are 0 and 1, not {noc!r}")
    for what, names in (("named_args", named_args), ("defines", defines)):
        if not isinstance(names, Mapping) or not all(isinstance(name, str) for name in names):
            raise bad_input("bad-argument", f"{what} must be a dictionary whose keys are names")
    if wrong := [name for name in defines if not _MACRO.fullmatch(name)]:
        raise bad_input("bad-argument", f"{wrong[0]!r} in defines is not the name of a macro")
    start = os.path.dirname(declared.file) if os.path.isfile(declared.file) else ""
    folders = [include] if isinstance(include, str | os.PathLike) else include
    source, *paths = (os.path.normpath(os.path.join(start, each)) for each in (path, *folders))
    require_readable(source)
    if wrong := [folder for folder in paths if not os.path.isdir(folder)]:
        raise bad_input(
            "missing-file", f"include names '{wrong[0]}', which is not a folder", "check the path"
        )
    return CxxKernel(
        kind,
        os.path.abspath(source),
        _listed(compile_args, "compile_args"),
        runtime_args if callable(runtime_args) else _listed(runtime_args, "runtime_args"),
        _listed(common_args, "common_args"),
        dict(named_args),
        {name: str(int(value) if isinstance(value, bool) else value) for name, value in defines.items()},
        tuple(map(os.path.abspath, paths)),
        _chosen(cores, grid),
        int(kind == "writer") if noc is None else noc,
        declared,
    )


def _listed(arguments: Any, what: str) -> list[Any]:
    if isinstance(arguments, str | bytes | Mapping) or not isinstance(arguments, Iterable):
        raise bad_input(
            "bad-argument", f"{what} must be a list, not {getattr(arguments, 'name', arguments)!r}"
        )
    listed = list(islice(arguments, MAX_ARGUMENTS + 1))
    if len(listed) > MAX_ARGUMENTS:
        raise bad_input("limit", f"{what} is past the limit of {MAX_ARGUMENTS:,} arguments")
    return listed


def _chosen(cores: Any, grid: tuple[int, int]) -> tuple[Core, ...]:
    width, height = grid
    if width * height > _MOST_CORES:
        raise bad_input("grid-too-large", f"no chip has {width}x{height} cores", "use a smaller grid")
    every = {(x, y): Core(x, y, y * width + x) for y in range(height) for x in range(width)}
    if cores is None or callable(cores):
        return tuple(filter(cores, every.values()))
    places = [(each.x, each.y) if isinstance(each, Core) else each for each in _listed(cores, "cores")]
    for place in places:
        if not isinstance(place, tuple | list) or tuple(place) not in every:
            fix = "give (x, y) pairs, or a function of the core that says whether it takes part"
            raise bad_input(
                "bad-argument", f"{place!r} in cores is not a core of the {width}x{height} grid", fix
            )
    return tuple(dict.fromkeys(every[x, y] for x, y in places))


def noc_coordinates(chip: Chip, x: int, y: int) -> tuple[int, int]:
    """Those that Metalium gives a logical core. They are the same whichever rows or columns are fused off."""
    width, height = chip.grid
    if not (0 <= x < width and 0 <= y < height):
        raise bad_input("no-such-core", f"{chip.name} has {width}x{height} cores, and none at ({x}, {y})")
    if first := ARCHITECTURES[chip.arch].first_translated_worker:
        return first + x, first + y
    return chip["grid.worker_columns"][x], chip["grid.worker_rows"][y]


def worker_core(x: int, y: int) -> tuple[ChipWords, ChipWords]:
    """The NoC coordinates of core (x, y), for a C++ kernel's arguments: `[*tt.worker_core(0, 0)]`."""
    place = as_int(x, "a core's x"), as_int(y, "a core's y")
    return (
        ChipWords(lambda chip: noc_coordinates(chip, *place)[:1]),
        ChipWords(lambda chip: noc_coordinates(chip, *place)[1:]),
    )


def accessor_args(tensor: Tensor) -> list[int | ChipWords]:
    """The compile-time arguments that a C++ kernel's `TensorAccessorArgs` reads for `tensor`."""
    if not isinstance(tensor, Tensor):
        raise bad_input(
            "bad-argument", f"accessor_args takes a tensor, not {getattr(tensor, 'name', tensor)!r}"
        )
    is_aligned = tensor.page_bytes % _WIDEST_ALIGNMENT == 0
    size = tensor.page_bytes if is_aligned else ChipWords(lambda chip: [Placement.of(tensor, chip).stride])
    if tensor.memory == "dram_sharded":
        return [_SHARDED | _IN_DRAM, size, ChipWords(lambda chip: _distribution(tensor, chip))]
    if not tensor.shard:
        return [_IN_DRAM * tensor.in_dram, size]
    shapes = _shapes(tensor.page_grid, tensor.shard)

    def coordinates(word: int) -> ChipWords:
        return ChipWords(lambda chip: [_distribution(tensor, chip)[len(shapes) + word]])

    return [_SHARDED, size, *shapes, *map(coordinates, range(ceil_div(shapes[1], 2)))]


def _shapes(pages: tuple[int, int], shard: tuple[int, int]) -> list[int]:
    """The rank, the number of shards, and both shapes in pages."""
    return [2, ceil_div(pages[0], shard[0]) * ceil_div(pages[1], shard[1]), *pages, *shard]


def _distribution(tensor: Tensor, chip: Chip) -> list[int]:
    """The shapes, then each shard's bank or core in 16 bits."""
    placement = Placement.of(tensor, chip)
    assert placement.shard
    (rows, cols), (height, width) = placement.page_grid, placement.shard
    firsts = (row * cols + col for row in range(0, rows, height) for col in range(0, cols, width))
    homes = (placement.homes[placement.locate(page)[0]] for page in firsts)
    points = [(home, 0) if isinstance(home, int) else noc_coordinates(chip, *home) for home in homes]
    halves = [*(x << 8 | y for x, y in points), 0]
    pairs = zip(halves[::2], halves[1::2], strict=False)
    return _shapes(placement.page_grid, placement.shard) + [low | high << 16 for low, high in pairs]


def as_words(arguments: Any, launch: Launch, what: str) -> list[int]:
    """An argument list as the 32-bit words that the kernel gets."""
    words: list[int] = []
    for argument in _listed(arguments, what):
        words += (
            argument.on(launch.chip) if isinstance(argument, ChipWords) else [_word(argument, launch, what)]
        )
    return words


def _word(argument: Any, launch: Launch, what: str) -> int:
    if isinstance(argument, Tensor | Buffer | Semaphore):
        if argument not in (*launch.tensors, *launch.buffers, *launch.semaphores):
            raise bad_input("bad-argument", f"'{argument.name}' in {what} belongs to another program")
        if isinstance(argument, Semaphore):
            return list(launch.semaphores).index(argument)
        return argument.index if isinstance(argument, Buffer) else launch.address_of(argument)
    if isinstance(argument, list | tuple):
        fix = "unpack it: [*tt.accessor_args(x), *tt.worker_core(0, 0)]"
        raise bad_input("bad-argument", f"{what} holds a list inside the list", fix)
    number = as_int(argument, f"each of {what}")
    if not -(1 << 31) <= number < 1 << 32:
        raise bad_input("bad-argument", f"{number} in {what} does not fit 32 bits")
    return number & 0xFFFFFFFF
