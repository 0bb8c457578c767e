"""Rows of measured operations, as the ttnn calls that were timed. This runs under ttnn's Python."""
