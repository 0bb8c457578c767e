"""Our end of the socket to `child/library.c`: the host's reads and writes, and the launcher's messages."""

import socket
import struct
from contextlib import suppress
from typing import Protocol

from tensix_sim.device.cards import Place

_HEADER = struct.Struct("<3BxIQ")
_WRITE, _READ, _TELL, _ASK = range(4)
_ANSWER_BYTES = 1 << 16


class Listener(Protocol):
    def write(self, place: Place, address: int, data: bytes) -> None: ...

    def read(self, place: Place, address: int, size: int) -> bytes: ...

    def hear(self, message: bytes) -> str:
        """Act on a message of the launcher's. Any answer is raised in the script."""


def serve(bus: socket.socket, listener: Listener) -> None:
    """Until the script's process ends, or dies."""
    with bus.makefile("rb", buffering=1 << 20) as incoming, suppress(ConnectionError):
        while len(header := incoming.read(_HEADER.size)) == _HEADER.size:
            kind, x, y, size, address = _HEADER.unpack(header)
            if kind == _READ:
                bus.sendall(listener.read((x, y), address, size))
            elif len(data := incoming.read(size)) < size:
                return
            elif kind == _WRITE:
                listener.write((x, y), address, data)
            else:
                answer = listener.hear(data).encode(errors="replace")[:_ANSWER_BYTES]
                if kind == _ASK:
                    bus.sendall(struct.pack("<I", len(answer)) + answer)
