"""The typed, versioned record of a run, which every view reads."""
