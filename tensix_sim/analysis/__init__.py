"""What a run means: stall tables, the critical path and accuracy measures."""
