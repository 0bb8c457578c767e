"""What the vendor's compiler makes of SFPI operations, as far as bits and cycles depend on it.

It fuses multiplies with adds, folds negations and constants into instructions, expands comparisons, and
copies an operand that an instruction would overwrite. The rules are those of tenstorrent/sfpi-gcc.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from tensix_sim.cxx.sfpi.decode import SCRATCH, looked_up, rounded
from tensix_sim.cxx.sfpi.ops import FLOAT_MINUS_ONE, FLOAT_ONE, NOWHERE, Constant, Dialect, Op, Source, signed
from tensix_sim.cxx.sfpi.unit import Misuse
from tensix_sim.numerics.bits import SIGN

Operation = tuple[str, int, int, int, int]
"""A name, a detail, and three operands: each the position, from 1, of the operation that made it, or 0."""


class Known(IntEnum):
    """What the compiler knows of a number that becomes a vector. These agree with sfpi/vectors.h."""

    NOTHING = 0
    VALUE = 1
    IS_BF16 = 2
    IS_SHORT = 3


# These agree with sfpi/conditions.h. Flipping the lowest bit gives the opposite relation.
_LESS, _AT_LEAST, _EQUAL, _UNEQUAL, _GREATER, _AT_MOST = range(6)
_OF_FLOATS, _OF_MAGNITUDES, _WITH_A_NUMBER = 8, 16, 32

_ACTIONS = ("word", "store", "advance", "set_register", "program", "if", "else", "push", "pop")
_IN_A_REGISTER = (0, FLOAT_ONE, FLOAT_MINUS_ONE, 0x3F56594B)
_IMMEDIATE_SECOND = ("shift", "signed_shift", "set_exponent", "add_to_exponent", "set_fraction", "descale")
_OVERWRITES_FIRST = ("shift",)
_OVERWRITES_SECOND = ("minus", "set_exponent", "copy_exponent", "set_fraction", "copy_sign")
_OVERWRITES_EITHER = ("plus", "xor", "and", "or")
_FREE = ("register", "set_register", "maximum", "opposite")


@dataclass(eq=False, slots=True)
class _Value:
    name: str
    operands: list["_Value"] = field(default_factory=list)
    detail: int = 0
    known: int = Known.NOTHING
    region: int = 0  # a stretch of code in which the enabled lanes stay the same
    mask: int = 0  # the same again once an inner condition has ended
    cycles: int = 1
    register: int = NOWHERE

    def is_number(self, *patterns: int) -> bool:
        return self.name == "number" and self.known == Known.VALUE and self.detail in patterns

    @property
    def is_bf16(self) -> bool:
        exact = self.known == Known.VALUE and not self.detail & 0xFFFF
        return self.name == "number" and (exact or self.known == Known.IS_BF16)


def compiled(operations: Sequence[Operation], dialect: Dialect, older: bool) -> list[Op]:
    """`older` asks for the rules of SFPI 6."""
    values = _needed(_as_values(operations, older))
    _Combiner(values, dialect, older).run()
    return _Emitter(_needed(values), dialect, older).run()


def _as_values(operations: Sequence[Operation], older: bool) -> list[_Value]:
    """An assignment is a merge only where it leaves some lanes of the variable alone."""
    by_position: list[_Value | None] = [None]
    values: list[_Value] = []
    region, masks = 0, [0]
    for name, detail, *positions in operations:
        if name == "number":
            made = _Value(name, [], signed(detail), positions[0], region, masks[-1])
        else:
            given = [by_position[position] for position in positions if position > 0]
            operands = [
                each.operands[0] if each.name == "assign" and each.mask == masks[-1] else each
                for each in given
                if each
            ]
            if name == "assign":
                old = by_position[positions[1]] if positions[1] > 0 else None
                if old and old.name == "assign" and old.mask == masks[-1]:
                    old = old.operands[1]
                if not (old and masks[-1] and positions[0] > 0) or old.mask == masks[-1]:
                    by_position.append(operands[0] if positions[0] > 0 and given[0] else None)
                    continue
                operands = [operands[0], old]
            elif len(operands) < sum(map(bool, positions)):
                raise Misuse("a vector is used before it has a value, or is kept across a compute call")
            made = _Value(name, operands, detail, Known.NOTHING, region, masks[-1])
        if name in ("if", "else", "push", "pop", "compare"):
            region += 1
            if name == "push":
                masks.append(masks[-1])
            elif name == "pop":
                masks.pop()
            elif name != "compare":
                masks[-1] = region
        by_position.append(made)
        values.append(made)
    return values


def _needed(values: list[_Value]) -> list[_Value]:
    used: set[_Value] = set()
    for value in reversed(values):
        if value in used or value.name in _ACTIONS or value.name == "load":
            used.add(value)
            used.update(_sources(value))
    return [value for value in values if value in used]


def _sources(value: _Value) -> Iterator[_Value]:
    """Its operands, and those behind any that the combiner made up."""
    for operand in value.operands:
        yield operand
        if not operand.cycles:
            yield from _sources(operand)


class _Combiner:
    """Rewrites float arithmetic in place. An operand that it makes up is not in the list, and is free."""

    def __init__(self, values: list[_Value], dialect: Dialect, older: bool) -> None:
        self._values, self._dialect, self._older = values, dialect, older
        self._uses = Counter(operand for value in values for operand in value.operands)
        self._last_user = {operand: value for value in values for operand in value.operands}
        self._same: dict[_Value, _Value] = {}

    def run(self) -> None:
        for value in self._values:
            if self._same:
                value.operands = [self._same.get(operand, operand) for operand in value.operands]
            if value.name == "negate":
                self._negation(value)
            elif value.name == "multiply" and not self._older:
                self._product(value)
            elif value.name == "add":
                self._sum(value)

    def _is_absorbable(self, operand: _Value, user: _Value, *names: str) -> bool:
        return operand.name in names and self._uses[operand] == 1 and operand.region == user.region

    def _replace(self, value: _Value, other: _Value) -> None:
        self._same[value] = other
        self._uses[other] += self._uses[value] - 1

    def _negation(self, value: _Value) -> None:
        (x,) = value.operands
        if x.name == "number" and x.known == Known.VALUE:
            value.name, value.operands, value.detail, value.known = "number", [], x.detail ^ SIGN, x.known
        elif x.name == "negate":
            self._replace(value, x.operands[0])
        elif self._dialect.extended and self._is_absorbable(x, value, "multiply", "add", "mad"):
            if self._older and x.name != "multiply":
                return
            flipped = (0,) if x.name == "multiply" else (0, len(x.operands) - 1)
            value.name = x.name
            value.operands = [_negated(each) if at in flipped else each for at, each in enumerate(x.operands)]

    def _product(self, value: _Value) -> None:
        for x, y in (value.operands, value.operands[::-1]):
            if y.is_number(FLOAT_ONE):
                self._replace(value, x)
                return
            if y.is_number(FLOAT_MINUS_ONE):
                value.name, value.operands = "negate", [x]
                return

    def _sum(self, value: _Value) -> None:
        orders = (value.operands, value.operands[::-1])
        for x, y in orders:
            if self._is_absorbable(x, value, "multiply") and not (
                self._is_immediate(x) or self._is_immediate(value)
            ):
                value.name, value.operands = "mad", [*x.operands, y]
                return
        for x, y in orders[::-1]:
            if not self._dialect.extended and self._is_absorbable(x, value, "negate"):
                value.name, value.operands = "mad", [x.operands[0], _number(FLOAT_MINUS_ONE), y]
                return

    def _is_immediate(self, value: _Value) -> bool:
        """SFPI 6 makes an immediate multiply or add before it looks for ones to fuse."""
        user = self._last_user.get(value)
        if not self._older or (user and user.name == "assign"):
            return False
        orders = (value.operands, value.operands[::-1])
        return any(y.is_bf16 and self._last_user.get(x) is value for x, y in orders)


def _number(pattern: int) -> _Value:
    return _Value("number", [], pattern, Known.VALUE, cycles=0)


def _negated(x: _Value) -> _Value:
    return x.operands[0] if x.name == "negate" else _Value("negate", [x], cycles=0)


class _Emitter:
    def __init__(self, values: list[_Value], dialect: Dialect, older: bool) -> None:
        self._values, self._dialect, self._older = values, dialect, older
        self._users: dict[_Value, list[_Value]] = {}
        for value in values:
            for operand in value.operands:
                self._note_use(operand, value)
        self._ops: list[Op] = []
        self._next_register = SCRATCH.stop
        self._depth = 0

    def _note_use(self, operand: _Value, user: _Value) -> None:
        self._users.setdefault(operand, []).append(user)
        if not operand.cycles:
            for inner in operand.operands:
                self._note_use(inner, user)

    def run(self) -> list[Op]:
        for position, value in enumerate(self._values):
            if value.register == NOWHERE:
                self._emit(value, position)
        return self._ops

    def _new_register(self) -> int:
        self._next_register += 1
        return self._next_register

    def _add(self, name: str, *sources: Source, cycles: int = 1, detail: int = 0) -> int:
        result = self._new_register()
        self._ops.append(Op(name, result, sources, cycles, detail))
        return result

    def _add_steps(self, steps: list[Op]) -> int:
        self._ops += [*steps[:-1], steps[-1]._replace(cycles=1)]
        return steps[-1].result

    def _source(self, value: _Value) -> Source:
        if value.name == "number":
            return Constant(value.detail)
        if value.register == NOWHERE:  # made up by the combiner
            value.register = self._add(value.name, *map(self._source, value.operands), cycles=0)
        return value.register

    def _emit(self, value: _Value, position: int) -> None:
        name, detail = value.name, value.detail
        if name == "word":
            self._ops.append(Op(name, detail=detail))
            return
        if name == "number":
            self._ops += [Op("idle")] * self._loads(value)
            return
        sources = list(map(self._source, value.operands))
        self._ops += [Op("idle")] * self._copies(value)
        match name:
            case "add":
                result = self._add("mad", sources[0], Constant(FLOAT_ONE), sources[1])
            case "multiply":
                result = self._add("mad", *sources, Constant(0))
            case "minimum" | "maximum":
                flag = self._add("below", *sources, cycles=self._swap_cycles(value))
                result = self._add("choose", flag, *sources[:: 1 if name == "minimum" else -1], cycles=0)
            case "register":
                result = self._add("move_all", detail, cycles=0)
            case "set_register" | "program":
                result = detail
                self._ops.append(
                    Op("move_all" if name != "program" else name, detail, (*sources,), name == "program")
                )
            case "round":
                result = self._add_steps(
                    rounded(self._new_register(), sources[0], sources[-1], detail & 7, detail >> 3)
                )
            case "look_up":
                mode = None if detail & 16 else detail & 11
                result = self._add_steps(looked_up(self._new_register(), sources[0], mode, detail & 4))
            case "compare":
                result = self._compare(value, *sources)
            case "either":
                neither = self._add(
                    "both", *(self._add("opposite", each, cycles=0) for each in sources), cycles=0
                )
                result = self._add("opposite", neither, cycles=self._logic_cycles(value))
            case "if":
                result = self._add("narrow", *sources, cycles=0)
            case "else":
                result = self._add("otherwise")
            case "push" | "pop":
                result = self._add(name, cycles=self._nesting_cycles(position))
            case _:
                result = self._add(name, *sources, cycles=int(not self._is_free(value)), detail=detail)
        value.register = result

    def _compare(self, value: _Value, x: Source, y: Source) -> int:
        relation, floats = value.detail & 7, value.detail & _OF_FLOATS
        ordered, left, right = relation not in (_EQUAL, _UNEQUAL), *value.operands
        if self._older:
            with_zero = right.is_number(0) and bool(value.detail & _WITH_A_NUMBER)
            difference = x if with_zero else self._difference(x, y, floats)
            flag = self._add("is_negative" if ordered else "is_zero", difference)
            if relation >= _GREATER:
                nonzero = self._add("opposite", self._add("is_zero", difference), cycles=0)
                flag = self._add("both", self._add("opposite", flag, cycles=0), nonzero, cycles=0)
        else:
            if relation >= _GREATER or (not ordered and left.is_number(0)):
                x, y, left, right = y, x, right, left
            if ordered and self._dialect.extended and value.detail & (_OF_FLOATS | _OF_MAGNITUDES):
                flag = self._add("below", x, y)
            elif right.is_number(0):
                sets_flags = (
                    ordered and left.name in ("plus", "minus", "exponent") and left.region == value.region
                )
                flag = self._add("is_negative" if ordered else "is_zero", x, cycles=int(not sets_flags))
            else:
                difference = self._difference(x, y, floats and ordered)
                flag = self._add(
                    "is_negative" if ordered else "is_zero",
                    difference,
                    cycles=int(bool(floats) or not ordered),
                )
        return self._add("opposite", flag, cycles=0) if relation & 1 else flag

    def _difference(self, x: Source, y: Source, of_floats: object) -> int:
        return self._add("mad", y, Constant(FLOAT_MINUS_ONE), x) if of_floats else self._add("minus", x, y)

    # Cycles

    def _is_free(self, value: _Value) -> bool:
        if value.name == "assign":  # the instruction that makes the new value writes it in place
            new = value.operands[0]
            in_place = new.region == value.region and self._users[new][-1] is value
            return in_place and not (new.name == "register" or new.is_number(*_IN_A_REGISTER))
        if value.name == "negate" and self._dialect.extended:
            return all(user.name in ("add", "multiply", "mad") for user in self._users[value])
        return value.name in (*_FREE, "both")

    def _loads(self, number: _Value) -> int:
        if number.is_number(*_IN_A_REGISTER) or all(
            self._takes_as_immediate(user, number) for user in self._users[number]
        ):
            return 0
        if number.known != Known.VALUE:
            return 2 if number.known == Known.NOTHING else 1
        pattern = number.detail
        fits_fp16 = not pattern & 0x1FFF and 113 <= pattern >> 23 & 255 <= 142
        return 1 if number.is_bf16 or fits_fp16 or -0x8000 <= pattern <= 0xFFFF else 2

    def _takes_as_immediate(self, user: _Value, number: _Value) -> bool:
        if number.name != "number":
            return False
        if user.name in ("add", "multiply"):
            return number.is_bf16
        small = number.known == Known.VALUE and -2048 <= number.detail < 2048
        if user.name in ("plus", "minus") or (user.name == "compare" and not user.detail & _OF_FLOATS):
            return small and (user.name == "plus" or number is user.operands[1])
        if user.name == "copy_sign":
            return number.is_number(0, SIGN) and number is user.operands[1]
        return (
            user.name in (*_IMMEDIATE_SECOND, "exponent", "fraction", "round") and number is user.operands[-1]
        )

    def _survives(self, operand: _Value, user: _Value) -> bool:
        """Whether an operand is still wanted after an instruction, which then cannot overwrite it."""
        if operand.name == "register" or operand.is_number(*_IN_A_REGISTER):
            return True
        users = self._users[operand]
        return users[-1] is not user and not (
            users[-1].name == "assign" and users[-1].operands == [user, operand]
        )

    def _copies(self, value: _Value) -> int:
        name, operands = value.name, value.operands
        if len(operands) != 2 or (name in ("assign", "maximum") and not self._swap_cycles(value)):
            return 0
        first, second = (self._survives(operand, value) for operand in operands)
        immediate = [self._takes_as_immediate(value, operand) for operand in operands]
        if name in ("minimum", "maximum"):
            twin = self._twin(value)
            return sum(
                self._survives(each, twin or value)
                and not each.is_number(*_IN_A_REGISTER)
                and each.name != "register"
                for each in operands
            )
        if name in ("add", "multiply"):
            return (
                any(immediate)
                and (second if immediate[0] else first)
                and not operands[immediate[1]].is_number(*_IN_A_REGISTER)
            )
        if name in _OVERWRITES_FIRST:
            return first and not (self._dialect.extended and immediate[1])
        if any(immediate) or (self._dialect.extended and name in ("and", "or")):
            return 0
        return (name in _OVERWRITES_SECOND and second) or (name in _OVERWRITES_EITHER and first and second)

    def _twin(self, value: _Value) -> _Value | None:
        """One swap gives both a minimum and a maximum."""
        users = self._users.get(value.operands[0], ())
        twins = (each for each in users if {each.name, value.name} == {"minimum", "maximum"})
        return next((each for each in twins if each.operands == value.operands), None)

    def _swap_cycles(self, value: _Value) -> int:
        return 0 if value.name == "assign" or (value.name == "maximum" and self._twin(value)) else 2

    def _logic_cycles(self, value: _Value) -> int:
        """An `or` is the complement of an `and`. On the right of another, the lanes must be saved for it."""
        (user, *_) = self._users[value]
        return 6 if user.name == "both" and user.operands[1] is value else int(user.name != "either")

    def _nesting_cycles(self, position: int) -> int:
        """The outermost push is left out, and so is an inner pair that ends just before the next one does."""
        if self._values[position].name == "push":
            self._depth += 1
            return int(self._depth > 1)
        self._depth -= 1
        return 1
