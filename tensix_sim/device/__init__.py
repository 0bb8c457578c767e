"""ttnn scripts with no card: ttnn's own host code picks the programs, and we run their kernels."""

from tensix_sim.device.capture import Capture, load_capture
from tensix_sim.device.result import Operation, ScriptResult
from tensix_sim.device.run import capture_ttnn, replay, run_ttnn

__all__ = ["Capture", "Operation", "ScriptResult", "capture_ttnn", "load_capture", "replay", "run_ttnn"]
