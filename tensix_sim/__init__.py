"""A bit-exact, cycle-approximate simulator of the Tensix core."""
