"""What a run is held to: the simulator's limits before it, and the user's targets after it."""

from tensix_sim.analysis.accuracy import Accuracy
from tensix_sim.base.diagnostics import Diagnostic, bad_input
from tensix_sim.numerics import Format
from tensix_sim.run.options import Options
from tensix_sim.run.plan import Plan
from tensix_sim.run.result import Result
from tensix_sim.run.tensors import require_values_fit

MAX_INSTRUCTIONS = 10**12
MAX_INSTRUCTIONS_WITH_VALUES = 10**9
MAX_INSTRUCTIONS_TRACED = 2_000_000
_FAR, _FAR_WITH_BFP4 = 0.1, 0.5  # relative RMS errors; LoFi gives 0.03, and one pack to bfp4 about 0.2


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


def far_from_reference(result: Result, plan: Plan, options: Options) -> list[Diagnostic]:
    """Without `--tolerance`, a warning for each output with more error than rounding accounts for."""
    has_cause = result.status == "fault" or any(found.code == "non-finite" for found in result.diagnostics)
    if options.tolerance is not None or has_cause:
        return []
    is_coarse = any(cb.format is Format.BFP4 for launch in plan.launches for cb in launch.buffers)
    fix = "check the kernel against its reference; if the cause is rounding, `tensix-sim precision` finds it"
    return [
        Diagnostic(
            "warning",
            "far-from-reference",
            f"{_error_of(name, accuracy)}: it is far from its reference",
            fix=fix,
        )
        for name, accuracy in result.accuracy.items()
        if not accuracy.within(_FAR_WITH_BFP4 if is_coarse else _FAR)
    ]


def _error_of(name: str, accuracy: Accuracy) -> str:
    undefined = "undefined (an infinity, a NaN or an all-zero reference)"
    return f"the relative RMS error of '{name}' is " + (
        undefined if accuracy.rel_rms is None else f"{accuracy.rel_rms:.3g}"
    )


def missed_targets(result: Result, options: Options) -> list[Diagnostic]:
    misses = []
    if options.max_cycles is not None and result.cycles > options.max_cycles:
        message = f"the run takes {result.cycles:,} cycles, over the limit of {options.max_cycles:,}"
        misses.append(
            Diagnostic("error", "max-cycles", message, fix="`tensix-sim explain` shows what would help")
        )
    for name, accuracy in result.accuracy.items():
        if options.tolerance is not None and not accuracy.within(options.tolerance):
            message = f"{_error_of(name, accuracy)}; the tolerance is {options.tolerance:g}"
            misses.append(
                Diagnostic("error", "tolerance", message, fix="`tensix-sim precision` names the worst line")
            )
    return misses
