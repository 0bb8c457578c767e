"""A released import path."""

from tensix_sim.run.default_inputs import default_input
from tensix_sim.run.tensor_files import load_tensor, require_savable, save_tensors, tensor_file
from tensix_sim.run.tensors import as_float32, fit_shape

__all__ = [
    "as_float32",
    "default_input",
    "fit_shape",
    "load_tensor",
    "require_savable",
    "save_tensors",
    "tensor_file",
]
