import numpy as np

from tensix_sim import isa, simulate
from tensix_sim.chip import load_chip
from tensix_sim.compiler import Schedule, compile_program
from tensix_sim.metal.launching import recorded_streams
from tensix_sim.numerics import Format, quantize
from tensix_sim.run.bundled import bundled_programs

ROW_PROGRAMS = {name: path for name, path in bundled_programs().items() if path.suffix == ".tasm"}


def one_to_one(body, rows, cols, out_cols=None, formats=("bf16", "bf16")):
    """A program from x, which is in v0, to y. `body` separates its lines with `|`."""
    declarations = [
        f".dim cols = {cols}",
        f".input x {formats[0]} [{rows}, cols]",
        f".output y {formats[1]} [{rows}, {out_cols or cols}]",
    ]
    return isa.assemble("\n".join([*declarations, "load v0, x", *body.split("|")]), "test.tasm")


def normal(*shape, mean=0.0):
    """Seeded data that bf16 holds exactly."""
    return quantize(np.random.default_rng(0).normal(mean, 1, shape).astype(np.float32), Format.BF16)


def run(program, inputs=None, **options):
    """A run with poisoned padding, which must have no finding."""
    result = simulate(program, inputs or {}, poison_padding=not options.get("timing_only"), **options)
    assert [str(finding) for finding in result.diagnostics] == []
    return result


def compiled(program, defines=None, overrides=None, **schedule):
    program = isa.load_program(ROW_PROGRAMS[program]) if isinstance(program, str) else program
    chip = load_chip("wormhole", overrides or {})
    return compile_program(isa.bind(program, defines), chip, Schedule(**schedule))


def streams(launch):
    return [stream for core in recorded_streams(launch).values() for stream in core]


def recorded(result):
    """The instructions recorded for the core that has most, summed over the launches."""
    return sum(
        max(sum(len(stream.instructions) for stream in core) for core in recorded_streams(launch).values())
        for launch in result.launches
    )


def executed(result, call):
    """How often all cores make a call."""

    def count(block):
        return sum(
            sum(instr.call == call for instr in item)
            if isinstance(item, tuple)
            else item.count * count(item.body)
            for item in block
        )

    return sum(count(stream.body) for launch in result.launches for stream in streams(launch))
