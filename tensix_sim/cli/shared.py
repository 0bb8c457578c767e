"""The flags that every command which simulates has in common, and how a command reports."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import msgspec
import typer

from tensix_sim.base.diagnostics import Diagnostic, bad_input
from tensix_sim.run.result import SCHEMA

Program = Annotated[
    str,
    typer.Argument(
        metavar="PROGRAM",
        help="A .tasm, .json or .py file (which is run as code), or a bundled program's name.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, on failure too.")]
TimingOnly = Annotated[bool, typer.Option("--timing-only", help="Skip the values.")]
NoSkip = Annotated[bool, typer.Option("--no-skip", help="Never skip ahead in a steady state.")]
Pairs = list[str] | None


@dataclass
class Setup:
    """`inputs` and `options` go straight to `simulate`; `options` holds only what the user gave."""

    inputs: dict[str, str]
    options: dict[str, Any]


def option(*names: str, help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False)


def pairs(flag: str, items: Iterable[str] | None, form: str = "NAME=VALUE") -> dict[str, str]:
    split = [item.partition("=") for item in items or ()]
    for name, equals, value in split:
        if not (name.strip() and value.strip()):
            raise bad_input(
                "bad-option", f"{flag} cannot be '{name}{equals}{value}'", f"write it as {flag} {form}"
            )
    return {name.strip(): value.strip() for name, _, value in split}


def _setup(
    inputs: Annotated[
        Pairs,
        option(
            "-i",
            "--input",
            metavar="NAME=FILE",
            panel="Data",
            help="FILE.npy, FILE.npz:KEY or FILE.safetensors:KEY.",
        ),
    ] = None,
    defines: Annotated[
        Pairs,
        option(
            "-D",
            "--define",
            metavar="NAME=VALUE",
            panel="Data",
            help="A .dim or .param, or an argument of build().",
        ),
    ] = None,
    formats: Annotated[
        Pairs,
        option(
            "--format",
            metavar="NAME=FORMAT",
            panel="Data",
            help="Such as fp32, bf16, bfp8 or int32, in place of the declared one.",
        ),
    ] = None,
    memory: Annotated[
        Pairs,
        option(
            "--memory",
            metavar="NAME=PLACE",
            panel="Data",
            help="dram, l1, or height_, width_, block_ or dram_sharded.",
        ),
    ] = None,
    seed: Annotated[
        int | None, option("--seed", panel="Data", help="Seeds the inputs that are left out.")
    ] = None,
    chip: Annotated[
        str | None,
        option(
            "--chip",
            panel="Chip",
            help="wormhole (default), blackhole, a card such as n150, toy or FILE.toml.",
        ),
    ] = None,
    overrides: Annotated[
        Pairs,
        option("--set", metavar="KEY=VALUE", panel="Chip", help="Override a parameter; `chips` lists them."),
    ] = None,
    grid: Annotated[
        str | None, option("--grid", panel="Chip", help="Columns x rows of cores, as in 8x8, or full.")
    ] = None,
    precision: Annotated[
        str | None, option("--precision", panel="Arithmetic", help="bf16, tf32 or fp32.")
    ] = None,
    fidelity: Annotated[
        Pairs,
        option(
            "--fidelity",
            metavar="LEVEL",
            panel="Arithmetic",
            help="LoFi, HiFi2, HiFi3 or HiFi4 (default). For a model, also ROLE=LEVEL.",
        ),
    ] = None,
    approx: Annotated[
        bool, option("--approx", panel="Arithmetic", help="Use the SFPU's approximate functions.")
    ] = False,
    sfpu_library: Annotated[
        str | None,
        option("--sfpu-library", panel="Arithmetic", help="current (default), ttnn-0.63 or installed."),
    ] = None,
    block: Annotated[
        int | None, option("--block", panel="Schedule", help="Tiles per transfer and buffer handshake.")
    ] = None,
    depth: Annotated[
        int | None, option("--depth", panel="Schedule", help="Blocks per streaming buffer.")
    ] = None,
    k_block: Annotated[
        int | None,
        option("--k-block", panel="Schedule", help="Tiles of a matmul's K that are summed in Dst."),
    ] = None,
    full_sync: Annotated[
        bool, option("--full-sync", panel="Schedule", help="One Dst section: math and pack take turns.")
    ] = False,
    no_fuse: Annotated[
        bool, option("--no-fuse", panel="Schedule", help="Pack after every instruction.")
    ] = False,
) -> Setup:
    options = {
        "defines": pairs("-D", defines) or None,
        "formats": pairs("--format", formats, "NAME=FORMAT") or None,
        "memory": pairs("--memory", memory, "NAME=PLACE") or None,
        "overrides": pairs("--set", overrides, "KEY=VALUE") or None,
        "seed": seed,
        "chip": chip,
        "grid": grid,
        "precision": precision,
        "fidelity": fidelity[-1] if fidelity and "=" not in "".join(fidelity) else fidelity or None,
        "approx": approx or None,
        "sfpu_library": sfpu_library,
        "block": block,
        "depth": depth,
        "k_block": k_block,
        "full_sync": full_sync or None,
        "fuse": False if no_fuse else None,
    }
    return Setup(
        pairs("-i", inputs, "NAME=FILE"),
        {name: value for name, value in options.items() if value is not None},
    )


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the shared flags in place of its first parameter, which receives them as a `Setup`."""
    shared = inspect.signature(_setup).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        setup = _setup(**{name: arguments.pop(name) for name in shared})
        # Under --json, whatever a kernel file prints must stay out of the one object.
        with redirect_stdout(sys.stderr if arguments.get("as_json") else sys.stdout):
            command(setup, **arguments)

    parameters = [*own, *shared.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


class Answer(Exception):
    """Raised to end a command under --json: `main` prints the object, and exits as its status says."""

    def __init__(self, report: dict[str, Any]) -> None:
        self.report: dict[str, Any] = {"schema": SCHEMA, "status": "ok", "diagnostics": [], **report}

    def __str__(self) -> str:
        return json.dumps(msgspec.to_builtins(self.report), indent=1, allow_nan=False)


def failure(status: str, diagnostics: list[Diagnostic]) -> Answer:
    empty = dict.fromkeys(("chip", "cycles", "ns", "bottleneck", "threads"))
    return Answer({"status": status, **empty, "outputs": {}, "reductions": [], "diagnostics": diagnostics})


EXIT_STATUS = {"ok": 0, "fault": 1, "bad_input": 2}
