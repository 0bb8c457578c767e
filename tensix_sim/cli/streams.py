"""Standard streams that cannot end a command: it finishes, saves its files and exits with its own status."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Output(io.TextIOWrapper):
    """Drops what is written once its reader has left, as `| head` does."""

    def write(self, text: str) -> int:
        with self._unless_unread():
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with self._unless_unread():
            super().flush()

    @contextmanager
    def _unless_unread(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())


def harden_standard_streams() -> None:
    """A closed stream leads nowhere, and a character that the terminal lacks is shown as its escape."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            stream = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115 (it lasts as long as the process)
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream = _Output(
                stream.buffer,
                stream.encoding,
                "backslashreplace",
                line_buffering=stream.line_buffering,
                write_through=stream.write_through,
            )
        setattr(sys, name, stream)
