"""Runs a script under ttnn, on a device of ours."""

import signal
from collections.abc import Sequence
from typing import NamedTuple

from tensix_sim.base.diagnostics import Location, TensixError, bad_input
from tensix_sim.cxx import Kernel
from tensix_sim.device import bus, stage
from tensix_sim.device.builds import read_build
from tensix_sim.device.host import Device, Host
from tensix_sim.device.installation import Installation

_INTERRUPTED = (130, -signal.SIGINT)


class Ending(NamedTuple):
    """Every error that the script was given, and the one that it ended on: one of those, or its own."""

    raised: list[TensixError]
    error: TensixError | None


def play_script(ttnn: Installation, device: Device, arguments: Sequence[str], output: int | None) -> Ending:
    """The script and the card are those of the device's capture. `output` is as for `stage.start`."""
    script = device.capture.script
    with stage.start(ttnn, device.capture.card, [script, *arguments], output) as child:

        def kernel_of(build: str) -> Kernel:
            return read_build(child.folder / "builds" / build, child.folder / "root", ttnn.package)

        host = Host(device, kernel_of)
        bus.serve(child.bus, host)
        status = child.process.wait()
    if status in _INTERRUPTED:
        raise KeyboardInterrupt
    if status and not host.ending:
        how = f"died of {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        return Ending(host.raised, bad_input("script-failed", f"ttnn's Python {how}", at=Location(script)))
    return Ending(host.raised, host.ending)
