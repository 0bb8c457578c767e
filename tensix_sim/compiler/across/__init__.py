"""Schedules for the statements that read across the rows of a tensor: transpose, colreduce and gather."""
