"""The usual estimate, for comparison: the slowest of arithmetic, DRAM and NoC, each at its peak rate."""

from collections import defaultdict
from math import prod

from benchmarks.silicon.case import Case
from tensix_sim import metal as tt
from tensix_sim.chip import Chip, load_chip
from tensix_sim.engine.tensix.costs import Costs
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.stream import listed
from tensix_sim.metal.launching import prepare

_ELEMENTWISE_CYCLES = 8  # the FPU's peak for a tile, in each fidelity phase


def roofline(case: Case, unit: str) -> float:
    chip = load_chip(case.chip, case.overrides)
    cycles = _bound(case.program, chip) - (_bound(case.warm_up, chip) if case.warm_up else 0)
    return cycles * 1000 / float(chip["clock.mhz"]) if unit == "ns" else cycles


def _bound(program: tt.Program, chip: Chip) -> float:
    launch = prepare(program, chip)
    costs, phases = Costs(launch), launch.settings.fidelity.phases
    load: dict[object, float] = defaultdict(float)
    for core, streams in launch.cores.items():
        for thread in (ins.READER, ins.MATH, ins.WRITER):
            for instr, loops in listed(streams[thread].body):
                times = prod(loop.count for loop in loops)
                if isinstance(instr, ins.Sfpu):
                    load[core] += times * costs.price(instr, thread).cycles
                elif isinstance(instr, ins.Fpu):
                    load[core] += times * _peak_cycles(instr.operation, phases, chip)
                elif isinstance(instr, ins.Transfer):
                    size = times * instr.size.offset
                    load[core, thread] += size / chip["noc.bytes_per_cycle"]
                    _load_banks(
                        load, instr.remote, size / chip["dram.bank_bytes_per_cycle"], chip["dram.banks"]
                    )
    return max(load.values())


def _peak_cycles(operation: ins.Operation, phases: int, chip: Chip) -> float:
    if operation.name == "matmul":
        return float(chip["fpu.matmul_phase"] * phases * operation.rows * operation.cols)
    return _ELEMENTWISE_CYCLES * (phases if operation.name in ("mul", "sum") else 1)


def _load_banks(load: dict[object, float], remote: ins.Remote, cycles: float, banks: int) -> None:
    if isinstance(remote, ins.DramBank) and not remote.bank.terms:
        load[remote.bank.offset] += cycles
    elif isinstance(remote, ins.DramBank) or (
        isinstance(remote, ins.TensorPage) and remote.tensor.memory == "dram"
    ):
        for bank in range(banks):
            load[bank] += cycles / banks
