"""`time_model`: a model's speed from its config. Each distinct operation is simulated once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from tensix_sim.analysis.roofline import roofline
from tensix_sim.base.diagnostics import Diagnostic, bad_input, shown
from tensix_sim.models.architecture import Architecture
from tensix_sim.models.config import AnyConfig, read_config
from tensix_sim.models.device import naming
from tensix_sim.models.operations import Operation, stored_bytes
from tensix_sim.models.passes import Pass
from tensix_sim.models.report import DramUse, ModelReport, OperationTime, PassTime
from tensix_sim.models.settings import Settings
from tensix_sim.run.result import Result
from tensix_sim.run.simulator import simulate

DEFAULT_TOKENS = 128
MAX_BATCH = 1024
MAX_TOKENS = 1 << 20
_BUSY_ENOUGH = 0.5  # below this share of a run, the busiest resource is not what limits it
_LEFT_OUT = "Only the device is timed: the host's work, and any wait for it between launches, is left out."


class Workload(NamedTuple):
    """A checked request: what `time_model` will simulate."""

    model: Architecture
    settings: Settings
    passes: dict[str, Pass]

    @classmethod
    def of(
        cls,
        config: AnyConfig,
        batch: int = 1,
        context: int | None = None,
        prefill: int | None = None,
        **options: Any,
    ) -> "Workload":
        users = _count("batch", batch, 1, MAX_BATCH)
        cached = None if context is None else _count("context", context, 0, MAX_TOKENS)
        prompt = None if prefill is None else _count("prefill", prefill, 1, MAX_TOKENS)
        settings, model = Settings(**options), read_config(config)
        if model.is_encoder:
            return cls(model, settings, {"prefill": Pass(users, prompt or cached or DEFAULT_TOKENS, 0)})
        passes = {"decode": Pass(users, 1, (prompt or DEFAULT_TOKENS) if cached is None else cached)}
        return cls(
            model, settings, passes | ({"prefill": Pass(users, prompt, cached or 0)} if prompt else {})
        )


def _count(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        fix = f"give a whole number from {low} to {high:,}"
        raise bad_input("bad-option", f"--{name} cannot be {shown(value)}", fix)
    return int(value)


def time_model(
    config: AnyConfig, *, progress: Callable[[float], None] | None = None, **options: Any
) -> ModelReport:
    """How fast the model in `config` is: a `config.json`, its folder, a name on the hub, or its contents.

    `options` are the flags of `tensix-sim model`: `batch`, `context`, `prefill`, and those of `Settings`.
    Raises `BadInput`.
    """
    model, settings, passes = Workload.of(config, **options)
    runs = {name: each.operations(model, settings) for name, each in passes.items()}
    distinct = list({operation: None for counts in runs.values() for operation in counts})
    results, alike = {}, dict[object, Result]()
    for operation in distinct:
        if (key := (operation.source, operation.memory)) not in alike:
            with naming(operation):
                alike[key] = simulate(operation.program(), timing_only=True, **operation.options(settings))
        results[operation] = alike[key]
        if progress:
            progress(len(results) / len(distinct))
    times = {name: _pass_time(passes[name], runs[name], results, settings) for name in passes}
    users = next(iter(passes.values())).users
    positions = max(each.cached + each.tokens for each in passes.values())
    dram = _dram_use(model, settings, users, positions, distinct)
    # The model's own warning about DRAM stands for those of its operations.
    found = [
        each for result in alike.values() for each in result.diagnostics if not each.code.startswith("dram")
    ]
    main = runs.get("prefill") or runs["decode"]
    slowest = results[max(main, key=lambda operation: main[operation] * results[operation].cycles)]
    return ModelReport(
        model=model.name,
        model_type=model.model_type,
        parameters=_parameters(model),
        layers=model.layers,
        batch=users,
        decode=times.get("decode"),
        prefill=times.get("prefill"),
        dram=dram,
        config=settings.to_json(),
        expected_error=slowest.expected_error,
        diagnostics=[*_warnings(model, dram, positions), *found],
        notes=[_LEFT_OUT, *_notes(model, passes), *_notes_of_all(list(results.values()))],
    )


def _pass_time(
    timed: Pass, runs: Counter[Operation], results: Mapping[Operation, Result], settings: Settings
) -> PassTime:
    gap = round(settings.chip["launch.gap"])
    total = sum(count * (results[operation].cycles + gap) for operation, count in runs.items())
    ns_a_cycle = 1000 / settings.chip["clock.mhz"]
    rows = []
    for operation, count in runs.items():
        summary = results[operation].summary
        cycles, roof = summary.cycles + gap, roofline(summary)
        rows.append(
            OperationTime(
                name=operation.name,
                runs=count,
                cycles=count * cycles,
                ns=count * cycles * ns_a_cycle,
                ns_each=cycles * ns_a_cycle,
                share=count * cycles / total,
                limit=roof.limit if roof.cycles >= _BUSY_ENOUGH * cycles else "latency",
                limit_share=roof.cycles / cycles,
                bottleneck=summary.bottleneck,
                dram_bytes=count * roof.dram_bytes,
                cores=sum(bool(core.busy["math"]) for core in summary.cores),
                l1_bytes=summary.l1_bytes,
                skipped_cycles=count * summary.skipped_cycles,
                program=operation.source,
                memory=dict(operation.memory),
            )
        )
    return PassTime(timed.tokens, timed.cached, total, total * ns_a_cycle, rows)


def _copies(model: Architecture, role: str) -> int:
    return 1 if role == "head" else model.layers


def _parameters(model: Architecture) -> int:
    """Of the matrices and tables; norms and biases are a rounding error beside them."""
    matrices = {
        role: shape for role, shape in model.matrices().items() if not (role == "head" and model.tied)
    }
    tables = sum(model.tables().values()) * model.width
    return tables + sum(math.prod(shape) * _copies(model, role) for role, shape in matrices.items())


def _dram_use(
    model: Architecture, settings: Settings, users: int, positions: int, operations: list[Operation]
) -> DramUse:
    """A tied head is a copy, since it has another layout than the table."""
    weights = sum(stored_bytes(settings.activations, rows, model.width) for rows in model.tables().values())
    for role, shape in model.matrices().items():
        weights += _copies(model, role) * stored_bytes(settings.weights[role], *shape)
    cache = sum(
        stored_bytes(settings.kv, 2 * layers * users * model.kv_heads, keys, model.head_size)
        for keys, layers in model.layers_by_keys(positions).items()
        if not model.is_encoder
    )
    return DramUse(weights, cache, max(each.dram_bytes for each in operations), int(settings.chip.dram_bytes))


def _warnings(model: Architecture, dram: DramUse, positions: int) -> Iterator[Diagnostic]:
    if not dram.fits:
        message = f"the model needs {dram.total / 2**30:,.1f} GiB of DRAM, but the chip has "
        message += f"{dram.capacity / 2**30:,.1f}; it is timed as if it fitted"
        fix = "use smaller formats for --weights and --kv, or a smaller --batch or --context"
        yield Diagnostic("warning", "dram-overflow", message, fix=fix)
    if positions > model.positions:
        message = f"the model was made for {model.positions:,} positions, and this run has {positions:,}"
        yield Diagnostic("warning", "context-length", message, fix="use a smaller --context or --prefill")


def _notes_of_all(results: list[Result]) -> list[str]:
    """What every operation's run says is about the chip, and so holds for the model."""
    return [note for note in results[0].trace.notes if all(note in other.trace.notes for other in results)]


def _notes(model: Architecture, passes: Mapping[str, Pass]) -> Iterator[str]:
    prefill = passes.get("prefill")
    if model.is_encoder:
        yield "An encoder has no cache: this is one pass to the last hidden states, with no task's head."
    if prefill and model.window and prefill.cached + prefill.tokens > model.window:
        yield f"Past the sliding window, a prefill's attention is timed over the last {model.window:,} keys."
