"""Runs small C++ kernels for tests."""

from textwrap import dedent

import pytest

from tensix_sim import KernelFault, simulate
from tensix_sim import metal as tt
from tensix_sim.chip import load_chip
from tensix_sim.cxx import Kernel, Loader
from tensix_sim.machine.instructions import Execute


def saved(folder, text, name="kernel.cpp"):
    path = folder / name
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def marked_line(path):
    """The line that ends in `// here`."""
    (line,) = (n for n, text in enumerate(path.read_text().split("\n"), 1) if text.endswith("// here"))
    return line


def alone(path, args=(), chip="wormhole"):
    """What a reader prints, and the cycles of each stretch of its own work, with no machine around it."""
    chip = load_chip(chip) if isinstance(chip, str) else chip
    loader = Loader(chip, tt.Program().settings)
    (live,) = loader.threads(Kernel("reader", str(path)), tt.Core(0, 0, 0), [], args).values()
    variables, lines = [0] * live.variables, []
    made = live.start(variables, lines.append)
    return lines, [instr.cycles.at(variables) for instr in made if isinstance(instr, Execute)]


def reader_program(path, grid=(1, 1), **keywords):
    """A program with one kernel, and a buffer of index 0."""
    p = tt.Program(grid)
    p.circular_buffer("tiles", "bf16", 2)
    p.kernel("reader", path, **keywords)
    return p


def first_error(program, **options):
    with pytest.raises(KernelFault) as fault:
        simulate(program, **options)
    return fault.value.diagnostics[0]


def said(result):
    """DPRINT's lines, without their cores and threads."""
    return [line.partition(": ")[2] for line in result.printed]
