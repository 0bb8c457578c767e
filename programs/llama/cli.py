"""The command line: `python -m programs.llama PROMPT`."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import msgspec
from rich.console import Console
from rich.progress import Progress

from tensix_sim import BadInput, TensixError
from tensix_sim.base.diagnostics import bad_input
from tensix_sim.models import Checkpoint, Device, Settings

from .generate import generate
from .report import SCHEMA, build_report, print_report
from .text import Tokenizer

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_INTERRUPTED = 130
_EXIT_STATUS = {"ok": 0, "fault": 1, "bad_input": 2}
_SETTINGS = {
    "chip": ("wormhole", "a preset or FILE.toml"),
    "grid": ("8x8", "columns x rows of cores, or full"),
    "fidelity": ("HiFi4", "LoFi, HiFi2, HiFi3 or HiFi4"),
    "precision": ("tf32", "bf16, tf32 or fp32"),
    "weights": ("bf16", "the format of the matrices: fp32, bf16, bfp8 or bfp4"),
    "kv": (None, "the format of the key-value cache (default: that of the activations)"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise bad_input("usage", message, "see --help")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    """`--model`, and a flag for each of the `Settings`."""
    model_help = "a folder, or a name on the Hugging Face hub (default: %(default)s)"
    parser.add_argument("--model", default=DEFAULT_MODEL, help=model_help)
    for name, (default, text) in _SETTINGS.items():
        parser.add_argument(
            f"--{name}", default=default, help=text + " (default: %(default)s)" * bool(default)
        )


def settings_of(arguments: argparse.Namespace) -> Settings:
    return Settings(**{name: getattr(arguments, name) for name in _SETTINGS})


def _token_ids(text: str) -> list[int]:
    try:
        return [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError("give whole numbers, as in 1,504,2365") from None


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    description = "Run a language model on the simulated grid."
    parser = _Parser(prog=f"python -m {__package__}", description=description, allow_abbrev=False)
    prompt = parser.add_mutually_exclusive_group(required=True)
    prompt.add_argument("prompt", nargs="?", help="the text to continue; no chat template is applied")
    prompt.add_argument("--ids", type=_token_ids, help="token ids in place of a prompt, as in 1,504,2365")
    parser.add_argument("--tokens", type=int, default=1, help="how many to generate (default: 1)")
    add_model_flags(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, on failure too")
    parsed = parser.parse_args(arguments)
    if parsed.tokens < 1:
        parser.error(f"--tokens cannot be {parsed.tokens}")
    if parsed.prompt == "":
        raise bad_input("bad-prompt", "the prompt is empty", "give some text to continue")
    try:
        (parsed.prompt or "").encode()
    except UnicodeEncodeError:
        raise bad_input("bad-prompt", "the prompt is not valid UTF-8", "convert it to UTF-8") from None
    return parsed


def _run(arguments: argparse.Namespace) -> dict[str, Any]:
    device = Device(settings_of(arguments))  # first, so that a typo is refused before any download
    model = Checkpoint(arguments.model)
    tokenizer = Tokenizer(model.folder) if arguments.ids is None else None
    prompt = tokenizer.encode(arguments.prompt) if tokenizer else arguments.ids
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Simulating", total=arguments.tokens * model.architecture.layers)
        predictions = generate(model, device, prompt, arguments.tokens, partial(bar.advance, task))
    return build_report(arguments.model, prompt, predictions, device, tokenizer)


def main(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    try:
        report = _run(_parse(arguments))
    except TensixError as error:
        status = "bad_input" if isinstance(error, BadInput) else "fault"
        report = {"schema": SCHEMA, "status": status, "diagnostics": error.diagnostics}
    except KeyboardInterrupt:
        return _INTERRUPTED
    if "--json" in arguments:
        print(json.dumps(msgspec.to_builtins(report), indent=1))
    else:
        if report["status"] == "ok":
            print_report(Console(markup=False, emoji=False, highlight=False), report)
        for found in report["diagnostics"]:
            print(found, file=sys.stderr)
    return _EXIT_STATUS[report["status"]]
