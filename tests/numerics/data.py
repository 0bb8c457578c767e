"""Random tiles for the arithmetic's tests."""

import numpy as np

from tensix_sim.numerics import TILE, Format, quantize


def normal(seed, tiles=1):
    values = np.random.default_rng(seed).standard_normal((tiles, TILE, TILE), np.float32)
    return quantize(values, Format.BF16)


def full(value):
    return np.full((1, TILE, TILE), value, np.float32)


def awkward(seed, fraction_bits, centres):
    """One tile for each centre exponent, rich in ties, carries, zeros, denormals, infinities and NaNs."""
    rng = np.random.default_rng(seed)
    shape = (len(centres), TILE, TILE)
    spread = rng.integers(-14, 15, shape) // rng.choice([1, 14], shape)
    exponent = np.clip(np.reshape(centres, (-1, 1, 1)) + spread, 0, 255)
    exponent = np.where(rng.random(shape) < 0.01, rng.choice([0, 0, 0, 1, 254, 255], shape), exponent)
    random = rng.integers(0, 1 << 23, shape)
    kinds = [random, random, 0, (1 << 23) - 1, 1 << rng.integers(0, 23, shape), random & -(1 << 19)]
    fraction = np.choose(rng.integers(0, len(kinds), shape), kinds) & -(1 << 23 - fraction_bits)
    tiles = (rng.integers(0, 2, shape) << 31 | exponent << 23 | fraction).astype(np.uint32).view(np.float32)
    tiles.flags.writeable = False  # so that any test fails if a function changes its argument
    return tiles


def patterns(array):
    return array.view(np.uint32).tolist()
