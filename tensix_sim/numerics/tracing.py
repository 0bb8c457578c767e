"""A stand-in for a numpy array that writes down, as LLVM instructions, whatever is done to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_ELEMENT_TYPES: dict[type, str] = {np.int32: "i32", np.float32: "float"}
_BITWISE = {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
# Division rounds toward zero where numpy's rounds down: routines divide only positive numbers.
_ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul", "floor_divide": "sdiv"}
_EXTREMES = {"maximum": "smax", "minimum": "smin"}
_COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "slt",
    "less_equal": "sle",
    "greater": "sgt",
    "greater_equal": "sge",
}


class Listing:
    """Straight-line LLVM code over vectors of `width` lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self._names: dict[str, str] = {}

    def vector_of(self, element: str) -> str:
        return f"<{self.width} x {element}>"

    def define(self, instruction: str) -> str:
        """The name of an instruction's result. A repeated instruction is written once."""
        if instruction not in self._names:
            self._names[instruction] = f"%v{len(self._names)}"
            self.lines.append(f"{self._names[instruction]} = {instruction}")
        return self._names[instruction]

    def emit(self, instruction: str, element: str = "i32") -> "Traced":
        return Traced(self, self.define(instruction), element)

    def splat(self, scalar: str) -> "Traced":
        """The i32 of that name in every lane."""
        vector = self.vector_of("i32")
        first = self.emit(f"insertelement {vector} poison, i32 {scalar}, i32 0")
        return self.emit(f"shufflevector {first}, {vector} poison, {vector} zeroinitializer")

    def intrinsic(self, name: str, result: str, *arguments: "Traced") -> str:
        function = f"{result} @llvm.{name}.v{self.width}i32"
        self.declarations.add(f"declare {function}({', '.join(x.type for x in arguments)})")
        return self.define(f"call {function}({', '.join(map(str, arguments))})")

    def lift(self, value: Any, element: str = "i32") -> "Traced":
        """A constant or a traced value as a vector of that element type. Flags widen to 0 and 1."""
        if not isinstance(value, Traced):
            return Traced(self, f"<{', '.join([f'{element} {int(value)}'] * self.width)}>", element)
        if value.element == element:
            return value
        return self.emit(f"zext {value} to {self.vector_of(element)}", element)


class Traced(NDArrayOperatorsMixin):
    """A vector of int32, bool or float32 lanes, with as much of numpy's interface as lane routines use."""

    def __init__(self, listing: Listing, name: str, element: str) -> None:
        self.listing = listing
        self.name = name
        self.element = element
        self.type = listing.vector_of(element)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a lane routine cannot branch on its data: use np.where")

    def view(self, dtype: type) -> "Traced":
        element = _ELEMENT_TYPES[dtype]
        return self.listing.emit(f"bitcast {self} to {self.listing.vector_of(element)}", element)

    def astype(self, dtype: type) -> "Traced":
        if dtype is np.int32:
            return self.listing.lift(self)
        return self.listing.emit(f"sitofp {self} to {self.listing.vector_of('float')}", "float")

    def max(self, axis: int, keepdims: bool) -> "Traced":
        """The largest lane. Only for operands whose rows are one vector long, such as the rows of a face."""
        return self.listing.splat(self.listing.intrinsic("vector.reduce.smax", "i32", self))

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, kwargs: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        condition, chosen, other = map(self.listing.lift, args, ("i1", "i32", "i32"))
        return self.listing.emit(f"select {condition}, {chosen}, {other}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        # `out` is ignored, so `x += y` rebinds x and leaves the old value as it was.
        operation = ufunc.__name__
        if self.element == "float":
            return self.listing.emit(f"f{_ARITHMETIC[operation]} {inputs[0]}, {inputs[1].name}", "float")
        if operation == "invert":
            return self ^ (True if self.element == "i1" else -1)
        if operation == "absolute":
            return _binary("maximum", self, 0 - self)
        element = "i1" if operation in _BITWISE and all(map(_is_flag, inputs)) else "i32"
        return _binary(operation, *(self.listing.lift(value, element) for value in inputs))


def _is_flag(value: Any) -> bool:
    return value.element == "i1" if isinstance(value, Traced) else np.asarray(value).dtype == np.bool_


def _binary(operation: str, a: Traced, b: Traced) -> Any:
    listing = a.listing
    if operation in _COMPARISONS:
        return listing.emit(f"icmp {_COMPARISONS[operation]} {a}, {b.name}", "i1")
    if operation in _EXTREMES:
        return Traced(listing, listing.intrinsic(_EXTREMES[operation], a.type, a, b), "i32")
    # LLVM leaves a shift by 32 or more undefined, where numpy moves every bit out.
    if operation == "right_shift":
        return listing.emit(f"ashr {a}, {listing.intrinsic('umin', a.type, b, listing.lift(31))}")
    if operation == "left_shift":
        in_range = listing.emit(f"icmp ult {b}, {listing.lift(32).name}", "i1")
        return listing.emit(f"select {in_range}, {listing.emit(f'shl {a}, {b.name}')}, {listing.lift(0)}")
    return listing.emit(f"{(_BITWISE | _ARITHMETIC)[operation]} {a}, {b.name}", a.element)
