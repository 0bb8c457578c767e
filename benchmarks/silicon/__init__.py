"""Rebuilds kernels that were timed on real cards, simulates them, and compares."""
