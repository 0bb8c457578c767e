"""The arrays that a run takes: their types, their shapes and the limit on their size."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.isa.sizes import Shape, flattened, show_shape
from tensix_sim.numerics import Format

Array = NDArray[Any]

MAX_VALUE_ELEMENTS = 1 << 30
"""How many elements all the tensors of a run may have together, if the run holds their values."""

RESAVE = "save an array of real numbers, for example with np.save(path, array.astype('float32'))"


def _is_saved_bfloat16(dtype: np.dtype[Any]) -> bool:
    """`np.save` records bfloat16 as two bytes of no type."""
    return dtype == np.dtype("V2") and dtype.type is np.void


def require_numbers(name: str, dtype: np.dtype[Any], shape: Shape) -> None:
    if not (
        _is_saved_bfloat16(dtype)
        or (dtype.kind not in "cO" and np.can_cast(dtype, np.longdouble, "same_kind"))
    ):
        raise bad_input("bad-tensor", f"'{name}' holds {dtype}, not real numbers", RESAVE)
    require_size(name, shape)


def require_size(name: str, shape: Shape) -> None:
    if any(size < 1 for size in shape):
        raise bad_input(
            "bad-tensor",
            f"'{name}' is empty: its shape is {show_shape(shape)}",
            "give it at least one element",
        )
    require_values_fit({name: shape})


def require_values_fit(shapes: Mapping[str, Sequence[int]]) -> None:
    """Refuses tensors, by name, that are too large together for a run that holds their values."""
    total = sum(map(math.prod, shapes.values()))
    if total > MAX_VALUE_ELEMENTS:
        name = max(shapes, key=lambda name: math.prod(shapes[name]))
        message = (
            f"'{name}' is {show_shape(shapes[name])}, which makes {total:,} elements in all; "
            f"the limit for a run with values is {MAX_VALUE_ELEMENTS:,}"
        )
        raise bad_input("limit", message, "use smaller tensors, or --timing-only with sizes given by -D")


def as_array(array_like: ArrayLike, name: str) -> Array:
    """Any array of real numbers, in its own type."""
    try:
        array = np.asarray(array_like)
    except (ValueError, TypeError, RuntimeError) as error:
        raise bad_input("bad-tensor", f"'{name}' is not an array: {error}", "give a numpy array") from None
    require_numbers(name, array.dtype, array.shape)
    if _is_saved_bfloat16(array.dtype):
        import ml_dtypes

        array = array.view(ml_dtypes.bfloat16)
    return array


def as_float32(array_like: ArrayLike, name: str) -> Array:
    """Any array of real numbers as C-order float32; a copy only if one is needed."""
    with np.errstate(all="ignore"):
        return np.asarray(as_array(array_like, name), np.float32, order="C")


def for_format(name: str, array: Array, fmt: Format) -> Array:
    """The array as a run holds a tensor of that format. Floats are converted later, a few tiles at a time."""
    if not fmt.is_integer:
        return np.asarray(array, order="C")
    with np.errstate(invalid="ignore"):
        whole = np.asarray(array, fmt.dtype, order="C")
    if whole.dtype != array.dtype and (lost := whole != array).any():
        limits = np.iinfo(fmt.dtype)
        message = f"'{name}' is {fmt}, which cannot hold the {array[lost][0]} in its array"
        raise bad_input("bad-tensor", message, f"give whole numbers from {limits.min:,} to {limits.max:,}")
    return whole


def fit_shape(name: str, array: Array, declared_shape: Sequence[int]) -> Array:
    """`array` in its declared shape: leading dimensions become rows, and a flat array fills `[rows, 1]`."""
    declared = tuple(declared_shape)
    if flattened(array.shape, declared) != declared:
        message = f"'{name}' is declared {show_shape(declared)}, but its array is {show_shape(array.shape)}"
        raise bad_input("shape-mismatch", message, f"give an array of shape {show_shape(declared)}")
    return array.reshape(declared)
