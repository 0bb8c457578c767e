"""What a program became: its buffers, and each thread's instructions beside the lines they came from."""

from rich.console import Console

from tensix_sim.base.diagnostics import Location
from tensix_sim.machine.instructions import THREADS
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.listing import folded
from tensix_sim.machine.stream import Stream
from tensix_sim.run.plan import Plan
from tensix_sim.views.terminal import plain, table

_LISTING_WIDTH = 62


def print_lowering(out: Console, plan: Plan, core: tuple[int, int]) -> None:
    for spec in plan.bound.reductions if plan.bound else ():
        fields = spec.to_json()
        kind = fields.pop("kind")
        out.print(
            plain(
                f"Recognised {kind}: " + ", ".join(f"{key}={value}" for key, value in fields.items() if value)
            )
        )
    for remark in plan.remarks:
        out.print(plain(f"Note: {remark}"))
    sources = {file: text.split("\n") for file, text in plan.sources.items()}
    for number, launch in enumerate(plan.launches, 1):
        out.print(plain(f"\nLaunch {number} of {len(plan.launches)}: {_heading(launch)}", "bold"))
        _print_buffers(out, launch)
        streams = next((each for place, each in launch.cores.items() if (place.x, place.y) == core), ())
        for name, stream in zip(THREADS, streams, strict=False):
            out.print(plain(f"\n{name} of core {core}: executes {stream.executed:,} instructions", "bold"))
            _print_stream(out, stream, sources)
        if not streams:
            out.print(f"\nCore {core} has no work in this launch.")


def _heading(launch: Launch) -> str:
    settings = launch.settings
    cores = f"{len(launch.cores)} of {launch.grid[0]}x{launch.grid[1]} cores"
    bits = 32 if settings.fp32_dest else 16
    return f"{cores}, {settings.fidelity}, {launch.dst_slots} Dst slots of {bits} bits"


def _print_buffers(out: Console, launch: Launch) -> None:
    buffers = table("buffer", "format", "pages", "L1 bytes", left=2)
    for cb in launch.buffers:
        size = f"in '{cb.tensor.name}'" if cb.tensor else f"{cb.pages * cb.page_bytes:,}"
        buffers.add_row(plain(cb.name), cb.format, str(cb.pages), plain(size))
    out.print(buffers)
    out.print(f"L1: {launch.l1_bytes:,} of {launch.chip.l1_free:,} bytes")


def _print_stream(out: Console, stream: Stream, sources: dict[str, list[str]]) -> None:
    shown: Location | None = None
    for depth, text, site in folded(stream):
        row, at = plain(("  " * (depth + 1) + text).ljust(_LISTING_WIDTH)), site[0]
        lines = sources.get(at.file, [])
        source = " ".join(lines[at.line - 1].split()) if at != shown and 0 < at.line <= len(lines) else ""
        out.print(row + plain(f" {at.line:>4}  {source}".rstrip(), "dim"), soft_wrap=True)
        shown = at
