"""A chip is data: named parameters with their sources, and the floor plan that follows from them."""

from tensix_sim.chip.files import load_chip, preset_names
from tensix_sim.chip.floorplan import FloorPlan, Link, Node
from tensix_sim.chip.parameters import Chip, Parameter, is_speed_up, meaning, parameter_key

__all__ = [
    "Chip",
    "FloorPlan",
    "Link",
    "Node",
    "Parameter",
    "is_speed_up",
    "load_chip",
    "meaning",
    "parameter_key",
    "preset_names",
]
