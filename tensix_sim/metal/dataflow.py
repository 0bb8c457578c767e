"""All of the reader's and writer's calls, which `movement` defines."""

# ruff: noqa: F403

from tensix_sim.metal.movement import addresses, objects, semaphore_object, semaphores, stateful, transfers
from tensix_sim.metal.movement.addresses import *
from tensix_sim.metal.movement.objects import *
from tensix_sim.metal.movement.semaphore_object import *
from tensix_sim.metal.movement.semaphores import *
from tensix_sim.metal.movement.stateful import *
from tensix_sim.metal.movement.transfers import *

__all__: list[str] = []
__all__ += addresses.__all__
__all__ += objects.__all__
__all__ += semaphore_object.__all__
__all__ += semaphores.__all__
__all__ += stateful.__all__
__all__ += transfers.__all__
