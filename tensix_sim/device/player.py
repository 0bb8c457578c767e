"""Plays a script's steps on the simulated chip."""

from pathlib import Path

from tensix_sim.base.diagnostics import KernelFault, has_error
from tensix_sim.chip import Chip
from tensix_sim.device.capture import Capture
from tensix_sim.device.launches import make_launch
from tensix_sim.device.result import Operation
from tensix_sim.device.steps import Dispatch, Region, Step, Write, blamed
from tensix_sim.run.options import Options
from tensix_sim.run.session import Session


class Player:
    """With `keep`, the steps that it plays are added to the capture."""

    def __init__(self, capture: Capture, chip: Chip, options: Options, keep: bool) -> None:
        self.capture = capture
        self.operations: list[Operation] = []
        self.session = Session(chip, options)
        self._chip, self._options, self._keep = chip, options, keep
