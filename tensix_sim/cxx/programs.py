"""Adds a `Program`'s C++ kernels to its launch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from tensix_sim.base.diagnostics import BadInput, Location, bad_input
from tensix_sim.cxx.kernel import Kernel
from tensix_sim.cxx.loader import Loader
from tensix_sim.machine.instructions import THREADS
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.stream import Stream
from tensix_sim.metal.cxx_kernels import CxxKernel, as_words


def with_kernels(launch: Launch, described: Sequence[CxxKernel]) -> Launch:
    loader = Loader(launch.chip, launch.settings, None, launch.buffers, launch.placements.values())
    kernels = [kernel_of(each, launch) for each in described]
    loader.build(kernels)
    cores = {core: list(streams) for core, streams in launch.cores.items()}
    semaphores = launch.semaphores[0].address if launch.semaphores else 0
    for each, kernel in zip(described, kernels, strict=True):
        origin = min(core.x for core in each.cores), min(core.y for core in each.cores)
        with _blaming(each.declared):
            common = as_words(each.common_args, launch, "common_args")
        for core in each.cores:
            given = each.runtime_args(core) if callable(each.runtime_args) else each.runtime_args
            with _blaming(each.declared):
                args = as_words(given, launch, "runtime_args")
            streams = cores.setdefault(core, [Stream()] * len(THREADS))
            for thread, live in loader.threads(
                kernel, core, launch.buffers, args, common, semaphores, origin
            ).items():
                streams[thread] = live
    in_order = {core: tuple(cores[core]) for core in sorted(cores, key=lambda core: core.index)}
    return replace(launch, cores=in_order, strict=True)


def kernel_of(described: CxxKernel, launch: Launch) -> Kernel:
    with _blaming(described.declared):
        compile_args = tuple(as_words(described.compile_args, launch, "compile_args"))
        values = as_words(list(described.named_args.values()), launch, "named_args")
        if len(values) != len(described.named_args):
            raise bad_input("bad-argument", "each of named_args must be one number")
    return Kernel(
        described.kind,
        described.path,
        dict(described.defines),
        described.include,
        compile_args=compile_args,
        named_args=dict(zip(described.named_args, values, strict=True)),
        noc=described.noc,
    )


@contextmanager
def _blaming(at: Location) -> Iterator[None]:
    """Arguments are looked at long after `p.kernel(...)` took them, but a mistake in them is on its line."""
    try:
        yield
    except BadInput as error:
        raise BadInput(
            msgspec.structs.replace(found, file=at.file, line=at.line) for found in error.diagnostics
        ) from None
