"""What the traps of the dataflow headers do, where that is more than a call of the Python kernel API."""

from tensix_sim.cxx.handlers import core, printing

__all__ = ["core", "printing"]
