"""The start of the `tensix-sim` process. Loading takes longer than a small run, so it is kept cheap."""

import gc
import os
import signal
import sys

_SIGNALLED = 128  # a shell reports this plus the number of the signal that ended a command


class _Stop:
    """Ends the command on Ctrl-C, `kill` or a hang-up: at once while it loads, and later by unwinding it."""

    def __init__(self) -> None:
        self.loaded, self.status = False, 0
        for number in signal.Signals:
            if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    def _handle(self, number: int, frame: object) -> None:
        self.status = _SIGNALLED + number
        if not self.loaded:
            os._exit(self.status)
        raise KeyboardInterrupt


def main() -> None:
    stop = _Stop()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # numpy's idle threads would spin
    gc.disable()
    from tensix_sim import cli

    gc.freeze()  # modules last as long as the process, so the collector need never look at them
    gc.enable()
    try:
        stop.loaded = True
        cli.main()
    finally:
        stop.loaded = False
        if stop.status:  # whatever a library has made of the interruption
            sys.exit(stop.status)


if __name__ == "__main__":
    main()
