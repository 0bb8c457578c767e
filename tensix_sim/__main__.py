"""The start of the `tensix-sim` process. Loading takes longer than a small run, so it is kept cheap."""

import gc
import os


def main() -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # numpy's idle threads would spin
    gc.disable()
    from tensix_sim import cli

    gc.freeze()  # modules last as long as the process, so the collector need never look at them
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
