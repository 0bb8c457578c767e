"""The timed simulation. Read `processes.py` first: it is the five threads, as the hardware runs them."""
