"""C++ kernels: our headers, the build, and the RISC-V cores that run them."""

from tensix_sim.cxx.kernel import Kernel
from tensix_sim.cxx.loader import Loader, run_alone
from tensix_sim.cxx.noc_map import NocMap

__all__ = ["Kernel", "Loader", "NocMap", "run_alone"]
