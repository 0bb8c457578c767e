"""SFPU code in C++: its operations are collected as the thread runs, compiled, and followed to a graph."""

from tensix_sim.cxx.handlers import compute, tensix_semaphores
from tensix_sim.cxx.sfpi import collect

__all__ = ["collect", "compute", "tensix_semaphores"]
