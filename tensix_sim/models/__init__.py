"""A transformer as row programs: its time from the config alone, and its values from a checkpoint."""

from tensix_sim.models.architecture import Architecture
from tensix_sim.models.checkpoint import Checkpoint
from tensix_sim.models.config import read_config
from tensix_sim.models.device import Device, Reference
from tensix_sim.models.forward import Sequence
from tensix_sim.models.report import ModelReport
from tensix_sim.models.settings import ROLES, Settings
from tensix_sim.models.timing import time_model

__all__ = [
    "ROLES",
    "Architecture",
    "Checkpoint",
    "Device",
    "ModelReport",
    "Reference",
    "Sequence",
    "Settings",
    "read_config",
    "time_model",
]
