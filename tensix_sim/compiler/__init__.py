"""Compiles a bound row program to reader, compute and writer kernels, using only the public kernel API.

`lowering` makes values of the steps; `fusion` chooses those that stay in Dst; each other one gets a pass
(`passes`) or a launch of its own. `driver` then offers the work to the named schedules in `catalog`, through
the interface in `stage`, and the schedule that takes it writes the kernels.
"""

from tensix_sim.compiler.driver import Compiled, compile_program
from tensix_sim.compiler.schedule import Precision, Schedule

__all__ = ["Compiled", "Precision", "Schedule", "compile_program"]
