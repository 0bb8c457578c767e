"""What the traps of the dataflow headers do, where that is more than a call of the Python kernel API."""

from tensix_sim.cxx.handlers import core, noc, printing, signals, words

__all__ = ["core", "noc", "printing", "signals", "words"]
