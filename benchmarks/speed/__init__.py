"""How fast the simulator runs, and in how much memory."""
