"""Runs a ttnn script, or a saved run of one."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tensix_sim.base.diagnostics import (
    BadInput,
    Diagnostic,
    Location,
    TensixError,
    bad_input,
    errors_first,
)
from tensix_sim.base.files import PathLike, require_writable
from tensix_sim.chip import Chip, load_chip
from tensix_sim.device.capture import Capture, is_capture, load_capture, save_capture
from tensix_sim.device.cards import Card
from tensix_sim.device.installation import find_ttnn
from tensix_sim.device.player import Player
from tensix_sim.device.result import ScriptResult
from tensix_sim.device.script import Ending, play_script
from tensix_sim.device.steps import Dispatch, Region, Step, blamed
from tensix_sim.run.options import Options, flag

STANDARD_ERROR = 2
_IMPORTS_TTNN = re.compile(rb"^(?:\xef\xbb\xbf)?\s*(?:import (?:[\w. ]+, *)*|from )ttnn\b", re.MULTILINE)
_OPTIONS = ("chip", "overrides", "timing_only", "trace", "keep_going", "lock_step", "skip_ahead", "poison")


def run_ttnn(
    script: PathLike,
    arguments: Sequence[str] = (),
    *,
    python: PathLike | None = None,
    save: PathLike | None = None,
    output: int | None = None,
    **options: Any,
) -> ScriptResult:
    """Run a ttnn script with its `arguments`, or a run that `save` has kept.

    `python` has ttnn, and `output` is a file descriptor to take the script's standard output. `options` are
    `chip`, `overrides`, `timing_only`, `trace` and `keep_going`, as `simulate` takes them.

    What goes wrong once the script has started is in the result's `status` and `diagnostics`.
    """
    if save:
        require_writable(save)
    if is_capture(script):
        if arguments:
            raise bad_input("bad-option", "a saved run takes no arguments", "run its script again with them")
        capture = load_capture(script)
        result = replay(capture, **options)
    else:
        capture, result = _run_script(script, arguments, python, output, options, keep=bool(save))
    if save and result.operations:
        save_capture(capture, save)
    return result


def _run_script(
    script: PathLike,
    arguments: Sequence[str],
    python: PathLike | None,
    output: int | None,
    options: Mapping[str, Any],
    keep: bool,
) -> tuple[Capture, ScriptResult]:
    checked, chip = _checked(options)
    player = Player(_new_capture(script, checked, chip), chip, checked, keep)
    return player.capture, _result(player, play_script(find_ttnn(python), player, arguments, output))


def capture_for_study(program: PathLike, options: Mapping[str, Any]) -> Capture | None:
    """The run of a saved file, or of a script that imports ttnn. None for any other kind of program."""
    if not os.path.isfile(program):
        return None
    if is_capture(program):
        return load_capture(program)
    if Path(program).suffix.lower() != ".py" or not _IMPORTS_TTNN.search(Path(program).read_bytes()):
        return None
    capture, result = _run_script(program, (), None, STANDARD_ERROR, options, keep=True)
    if not result.require_ok().operations:
        raise bad_input("nothing-ran", "the script runs nothing on the device", at=Location(str(program)))
    return capture


def replay(capture: Capture, **options: Any) -> ScriptResult:
    """Simulate a captured run again: on the chip that it ran on, unless `chip` names another."""
    checked, chip = _checked(options_for(capture, options))
    if (card := Card.of(chip)) != capture.card:
        other = "other rows or columns fused off" if str(card) == str(capture.card) else f"a {card}"
        message = f"ttnn chose these programs for a {capture.card}, and this chip has {other}"
        raise bad_input("other-card", message.replace("has a ", "is a "), "run the script again on this chip")
    player, ending = Player(capture, chip, checked, keep=False), Ending([], None)
    for step in capture.steps:
        try:
            player.play(step)
        except TensixError as error:
            assert isinstance(step, Dispatch)
            failure = type(error)(blamed(found, step.call) for found in error.diagnostics)
            ending = Ending([failure], failure)
            break
    return _result(player, ending)


def options_for(capture: Capture, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options, with the capture's chip if they name none."""
    if given.get("chip"):
        return dict(given)
    overrides = {**capture.overrides, **(given.get("overrides") or {})}
    return {**given, "chip": capture.chip, "overrides": overrides}


def capture_ttnn(
    script: PathLike,
    arguments: Sequence[str] = (),
    *,
    python: PathLike | None = None,
    output: int | None = None,
    **options: Any,
) -> Capture:
    """What a script launches, with nothing simulated. It must not use what it reads back, which is zeros."""
    recorder = _Recorder(_new_capture(script, *_checked(options)))
    if error := play_script(find_ttnn(python), recorder, arguments, output).error:
        raise error
    return recorder.capture


class _Recorder:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture

    def play(self, step: Step) -> None:
        self.capture.steps.append(step)

    def read(self, region: Region, address: int, size: int) -> bytes:
        return bytes(size)


def _checked(given: Mapping[str, Any]) -> tuple[Options, Chip]:
    options = Options.of(**given)
    for name in given:
        if name not in _OPTIONS and options.given(name):
            raise bad_input(
                "bad-option", f"{flag(name)} cannot apply to ttnn's programs", "set it in the script"
            )
    return options, load_chip(options.chip, options.overrides)


def _new_capture(script: PathLike, options: Options, chip: Chip) -> Capture:
    is_file = not isinstance(options.chip, Chip) and os.path.isfile(options.chip)
    named = os.path.abspath(str(options.chip)) if is_file else chip.name
    overrides = {key: chip[key] for key in options.overrides}
    return Capture(os.fspath(script), Card.of(chip), named, overrides)


def _result(player: Player, ending: Ending) -> ScriptResult:
    findings = list(player.findings)
    for error in ending.raised:
        if isinstance(error, BadInput) and error is not ending.error:  # the script caught it, and went on
            findings += [replace(found, severity="warning") for found in error.diagnostics]
    if refused := isinstance(ending.error, BadInput):
        findings += ending.error.diagnostics
    counts = Counter[Diagnostic]()
    for found in findings:
        counts[replace(found, count=1)] += found.count
    merged = errors_first(replace(found, count=count) for found, count in counts.items())
    return ScriptResult(player.trace(merged), operations=player.operations, refused=refused)
