"""How much of an installation's SFPU code runs, and how close its bits and its cycles are."""
