"""Measurements of the simulator: against real silicon, and of its own speed."""
