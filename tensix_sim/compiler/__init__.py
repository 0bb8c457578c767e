"""Compiles a bound row program to reader, compute and writer kernels, using only the public kernel API.

`lowering` makes values of the steps; `fusion` chooses those that stay in Dst; each other one gets a pass
(`passes`); `plan` gathers passes into launches that fit in L1; `row_launch` and `matmul` write kernels.
"""

from tensix_sim.compiler.driver import Compiled, compile_program
from tensix_sim.compiler.schedule import Precision, Schedule

__all__ = ["Compiled", "Precision", "Schedule", "compile_program"]
