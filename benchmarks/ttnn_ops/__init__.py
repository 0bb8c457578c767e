"""Runs ttnn's operations in the simulator, and compares each with NumPy."""
