"""Tile values on their way through a core."""
