"""What a run is held to: the simulator's limits before it, and the user's targets after it."""

from tensix_sim.base.diagnostics import Diagnostic, bad_input
from tensix_sim.run.options import Options
from tensix_sim.run.plan import Plan
from tensix_sim.run.result import Result
from tensix_sim.run.tensors import require_values_fit

MAX_INSTRUCTIONS = 10**12
MAX_INSTRUCTIONS_WITH_VALUES = 10**9
MAX_INSTRUCTIONS_TRACED = 2_000_000


def require_runnable(plan: Plan, options: Options, expects: bool) -> None:
    """Refuse what cannot apply or is too large, before anything is allocated."""
    if options.reference and not plan.reference:
        raise bad_input(
            "bad-option", "--reference cannot apply", "define reference(inputs) in the kernel file"
        )
    if options.tolerance is not None and not (expects or (plan.reference and options.compare)):
        raise bad_input("bad-option", "--tolerance has nothing to compare with", "add --expect NAME=FILE")
    if not options.timing_only:
        tensors = {tensor.name: tensor.shape for launch in plan.launches for tensor in launch.tensors}
        require_values_fit(
            {name: each.shape for name, each in (plan.inputs | plan.outputs).items()} | tensors
        )
    executed = sum(launch.executed for launch in plan.launches)
    for applies, limit, kind, fix in (
        (options.trace, MAX_INSTRUCTIONS_TRACED, "with events", "trace a smaller size"),
        (not options.timing_only, MAX_INSTRUCTIONS_WITH_VALUES, "with values", "use --timing-only"),
        (True, MAX_INSTRUCTIONS, "of any kind", "simulate a smaller size"),
    ):
        if applies and executed > limit:
            message = (
                f"the program executes {executed:,} instructions; the limit for a run {kind} is {limit:,}"
            )
            raise bad_input("run-limit", message, fix)


def missed_targets(result: Result, options: Options) -> list[Diagnostic]:
    misses = []
    if options.max_cycles is not None and result.cycles > options.max_cycles:
        message = f"the run takes {result.cycles:,} cycles, over the limit of {options.max_cycles:,}"
        misses.append(
            Diagnostic("error", "max-cycles", message, fix="`tensix-sim explain` shows what would help")
        )
    for name, accuracy in result.accuracy.items():
        if options.tolerance is not None and not accuracy.within(options.tolerance):
            error = (
                "undefined (an infinity, a NaN or an all-zero reference)"
                if accuracy.rel_rms is None
                else f"{accuracy.rel_rms:.3g}"
            )
            message = f"the relative RMS error of '{name}' is {error}; the tolerance is {options.tolerance:g}"
            misses.append(
                Diagnostic("error", "tolerance", message, fix="`tensix-sim precision` names the worst line")
            )
    return misses
