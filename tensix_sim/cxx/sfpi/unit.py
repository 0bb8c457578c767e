"""The vector unit, with nodes of a graph in place of data: its registers, its lane conditions and Dst."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from tensix_sim.cxx.sfpi.addressing import Addressing
from tensix_sim.cxx.sfpi.graph import EVERY_LANE, Graph, Mask
from tensix_sim.cxx.sfpi.ops import (
    DIALECTS,
    FIRST_TEMPORARY,
    FLOAT_MINUS_ONE,
    MINUS_ONE,
    SPARE,
    TWICE_THE_LANE,
    Op,
    Source,
    Unsupported,
    signed,
)
from tensix_sim.cxx.sfpi.state import Held, State

_BF16, _FP32, _INT32, _UINT16, _SIGNED = 2, 3, 4, 6, 12  # formats of loads and stores
_UPPER, _LOWER, _LOWER_ONLY, _UPPER_ONLY = 7, 9, 14, 15
_PROGRAMMABLE = range(11, 15)
_FREE_REGISTERS, _DEEPEST_CONDITION = 8, 8
_SWAPS_INDICES, _SWAPS_BACKWARDS = 0x4, 0x100  # bits of the lanes' settings
_ROWS_WITH_THE_MINIMUM = {2: 0b0011, 3: 0b0101, 4: 0b1001, 5: 1, 6: 2, 7: 4, 8: 8}  # by a swap's mode


class Misuse(Exception):
    """Code that the chip, or the vendor's compiler, would not take either."""


class Unit:
    def __init__(self, state: State, arch: str, wide: bool) -> None:
        self.graph, self.dialect, self._wide = Graph(arch), DIALECTS[arch], wide
        self.settings = defaultdict[str | int, int](int, state.settings)
        self.addressing = Addressing(self.settings, self.dialect)
        self._found, self._registers = dict(state.registers), dict[int, int]()
        self.stored = defaultdict[int, dict[int, int]](dict)  # by slot and vector
        self.relied_on: set[str | None] = set()  # the calls whose constants it read; None for nobody's
        self.mask, self._conditional = EVERY_LANE, True
        self._outer: list[Mask] = []
        # While a load macro is at work, changes wait here for the end of their cycle.
        self.postponed: list[Callable[[], None]] | None = None

    def execute(self, op: Op) -> None:
        action = _ACTIONS.get(op.name)
        if action:
            action(self, op)
        else:
            self.write(op.result, self.graph.apply(op.name, *map(self.read, op.sources)))

    def left(self, by: str) -> tuple[dict[int, Held], dict[int, dict[int, int]]]:
        """What the registers hold at the end, and as outputs those that depend on data."""
        if self.mask or self._outer:
            raise Unsupported("leaving lanes disabled at the end of SFPU code")
        held, outputs = dict(self._found), {}
        for number, node in self._registers.items():
            if number < FIRST_TEMPORARY:
                held[number] = Held(self.graph.values.get(node), by)
                if node not in self.graph.values:
                    outputs[-1 - number] = {0: node}
        return held, outputs

    # Registers

    def whole(self, source: Source) -> int:
        graph = self.graph
        if isinstance(source, tuple):
            return graph.constant(source.value)
        if source in self._registers:
            return self._registers[source]
        if source >= FIRST_TEMPORARY:
            raise Misuse("a vector is used before it has a value, or is kept across a compute call")
        if source == TWICE_THE_LANE:
            return graph.apply("plus", graph.apply("lane"), graph.apply("lane"))
        held = self._found.get(source)
        if source in _PROGRAMMABLE:
            self.relied_on.add(held.by if held else None)
        value = held.value if held else 0
        return graph.input(-1 - source, 0) if value is None else graph.constant(value)

    def read(self, source: Source) -> int:
        node = self.whole(source)
        return self.graph.seen_under(self.mask, node) if self.mask else node

    def write(self, register: int, node: int, mask: Mask | None = None) -> None:
        if register >= FIRST_TEMPORARY:
            self._registers[register] = node
        elif register < _FREE_REGISTERS or register == SPARE:
            self._change(partial(self._merge, register, node, self.mask if mask is None else mask))

    def _merge(self, register: int, node: int, mask: Mask) -> None:
        self._registers[register] = self.graph.merged(mask, node, self.whole(register)) if mask else node

    def _change(self, change: Callable[[], None]) -> None:
        if self.postponed is None:
            change()
        else:
            self.postponed.append(change)

    def _move(self, op: Op) -> None:
        self.write(op.result, self.read(op.sources[0]))

    def _move_all(self, op: Op) -> None:
        self.write(op.result, self.whole(op.sources[0]), EVERY_LANE)

    def _assign(self, op: Op) -> None:
        new, old = op.sources
        self.write(op.result, self.graph.merged(self.mask, self.read(new), self.whole(old)))

    def _is_named(self, register: int) -> int:
        """The lanes whose register 7 holds this register's number."""
        graph = self.graph
        number = graph.apply("and", self.read(7), graph.constant(15))
        return graph.apply("is_zero", graph.apply("xor", number, graph.constant(register)))

    def _indirect(self, op: Op) -> None:
        node = self.graph.constant(0)
        for register in range(_FREE_REGISTERS + 3):  # with the fixed constants
            if register in self._registers or self._found.get(register, Held(None)).value is not None:
                node = self.graph.apply("choose", self._is_named(register), self.read(register), node)
        self.write(op.result, node)

    def _to_indirect(self, op: Op) -> None:
        for register, lanes in [(number, self._is_named(number)) for number in range(_FREE_REGISTERS)]:
            if self.graph.values.get(lanes) != 0:
                self.write(register, self.read(op.sources[0]), self.graph.narrowed(self.mask, lanes))

    def _set_half(self, op: Op) -> None:
        """Loading both halves leaves nothing of the old value."""
        graph = self.graph
        old, half = map(self.read, op.sources)
        name, arguments = graph.nodes[old]
        rest = graph.nodes[arguments[0]] if name == "or" and arguments[1] in graph.values else None
        if rest and rest.name == "and" and graph.values.get(rest.arguments[1]) == ~op.detail:
            old = arguments[1]
        self.write(op.result, graph.apply("or", graph.apply("and", old, graph.constant(op.detail)), half))

    def _transpose(self, op: Op) -> None:
        for first in (0, 4):
            four = [self.whole(first + offset) for offset in range(4)]
            for row in range(4):
                self.write(first + row, self.graph.apply("transposed", *four, self.graph.constant(row)))

    def _swap(self, op: Op) -> None:
        graph, (c, b), mode = self.graph, op.sources, op.detail
        assert isinstance(c, int) and isinstance(b, int)
        swaps = graph.apply("below", self.read(c), self.read(b)) if mode else graph.constant(-1)
        if mode in _ROWS_WITH_THE_MINIMUM:
            in_order = graph.apply(
                "in_rows", graph.apply("lane"), graph.constant(_ROWS_WITH_THE_MINIMUM[mode])
            )
            swaps = graph.agree(swaps, in_order)
        if mode and (mode >= 9) != bool(self.settings["lanes"] & _SWAPS_BACKWARDS):
            swaps = graph.opposite(swaps)
        pairs = [(c, b, op.result)]
        if self.settings["lanes"] & _SWAPS_INDICES:
            pairs.append((4 + c % 4, 4 + b % 4, 4 + op.result % 4))
        for first, second, target in pairs:
            x, y = self.read(first), self.read(second)
            self.write(first, graph.apply("choose", swaps, y, x))
            if target != first:  # a load macro can make them one, and ttnn's exp clamps that way
                self.write(target, graph.apply("choose", swaps, x, y))

    def _program(self, op: Op) -> None:
        self._registers[op.result] = self.graph.apply("first_row", self.whole(op.sources[0]))

    def _configure(self, op: Op) -> None:
        immediate, target, mode = op.detail >> 8 & 0xFFFF, op.detail >> 4 & 15, op.detail & 15
        if mode & 8 or self.mask:
            raise Unsupported("SFPCONFIG for some lanes only")
        if target in _PROGRAMMABLE and not mode & 1:
            self._program(Op("program", target, (0,)))
            return
        value = immediate if mode & 1 and target >= 4 else self.graph.values.get(self.whole(0))
        if target == MINUS_ONE:
            self._registers[target] = self.graph.constant(FLOAT_MINUS_ONE)
        elif target in _PROGRAMMABLE or value is None:
            raise Unsupported("SFPCONFIG with default constants, or with settings that depend on data,")
        else:
            name = "lanes" if target == 15 else f"macro {target}"
            old, combines = self.settings[name], mode >> 1 & 3 if target >= 8 else 0
            self.settings[name] = (value, old | value, old & value, old ^ value)[combines] & 0xFFFFFFFF
            if self.settings["lanes"] & ~(_SWAPS_INDICES | _SWAPS_BACKWARDS):
                raise Unsupported(f"the lane setting {self.settings['lanes']:#x}")

    # Lane conditions

    def _set_mask(self, mask: Mask) -> None:
        if self._conditional:
            self._change(partial(setattr, self, "mask", mask))

    def _narrow(self, op: Op) -> None:
        condition = self.whole(op.sources[0])
        self._set_mask(
            self.graph.narrowed(self.mask, self.graph.opposite(condition) if op.detail else condition)
        )

    def _push(self, op: Op) -> None:
        self._outer.append(self.mask)
        if len(self._outer) > _DEEPEST_CONDITION + 1:  # the compiler does without the outermost
            raise Misuse(f"lane conditions are nested more than {_DEEPEST_CONDITION} deep")

    def _pop(self, op: Op) -> None:
        if not self._outer:
            raise Misuse("SFPPOPC has no SFPPUSHC before it")
        self._set_mask(self._outer.pop())

    def _otherwise(self, op: Op) -> None:
        graph, outer = self.graph, self._outer[-1] if self._outer else EVERY_LANE
        self._set_mask(graph.narrowed(outer, graph.opposite(graph.all_of(self.mask - outer))))

    def _enable(self, op: Op) -> None:
        immediate, mode = op.detail >> 12, op.detail & 15
        self._set_mask(EVERY_LANE)
        self._conditional = bool(immediate & 1) if mode & 2 else self._conditional ^ bool(mode & 1)
        if mode & 8 and not immediate & 2:
            self._set_mask(frozenset([self.graph.constant(0)]))

    # Dst

    def _format(self, word: int, *known: int) -> int:
        mode = word >> 16 & 15 or (_FP32 if self._wide else _BF16)
        if mode not in (_BF16, _FP32, _INT32, _UINT16, _SIGNED, _LOWER_ONLY, _UPPER_ONLY, *known):
            raise Unsupported(f"an SFPU load or store in format {mode}")
        return _INT32 if mode == _SIGNED and not self.dialect.converts_integers else mode

    def _in_dst(self, slot: int, vector: int) -> int:
        if slot in self.stored and vector in self.stored[slot]:
            return self.stored[slot][vector]
        return self.graph.input(slot, vector)

    def _load(self, op: Op) -> None:
        self.load(op.result, op.detail, *self.addressing.access(op.detail))

    def load(self, register: int, word: int, slot: int, vector: int) -> None:
        graph, mode = self.graph, self._format(word)
        node = graph.seen_under(self.mask, self._in_dst(slot, vector))
        if mode == _SIGNED:
            node = graph.apply("to_twos_complement", node)
        elif mode == _BF16 and self._wide:
            node = graph.apply("and", node, graph.constant(-0x10000))
        elif mode in (_UINT16, _LOWER_ONLY, _UPPER_ONLY):
            node = graph.apply("halfword", node)
            if mode != _UINT16:
                kept, shift = (0xFFFF, 16) if mode == _UPPER_ONLY else (-0x10000, 0)
                other = graph.apply("and", self.read(register), graph.constant(kept))
                node = graph.apply("or", other, graph.apply("shift", node, graph.constant(shift)))
        self.write(register, node)

    def _store(self, op: Op) -> None:
        self.store(op.sources[0], op.detail, *self.addressing.access(op.detail))

    def store(self, source: Source, word: int, slot: int, vector: int) -> None:
        graph, mode, node = self.graph, self._format(word, _UPPER, _LOWER), self.read(source)
        if mode in (_UPPER, _UPPER_ONLY):
            node = graph.apply("shift", node, graph.constant(-16))
        elif mode in (_UINT16, _LOWER, _LOWER_ONLY):
            node = graph.as_dst_halfword(node)
        elif mode != _INT32:
            name = {_BF16: "stored_bf16", _FP32: "stored_fp32", _SIGNED: "to_sign_magnitude"}[mode]
            node = graph.apply(name, node)
        self.stored[slot][vector] = graph.merged(self.mask, node, self._in_dst(slot, vector))

    def _set(self, op: Op) -> None:
        self.settings[op.detail >> 16 & 0xFF] = op.detail & 0xFFFF


_ACTIONS: dict[str, Callable[[Unit, Op], None]] = {
    "move": Unit._move,
    "move_all": Unit._move_all,
    "assign": Unit._assign,
    "indirect": Unit._indirect,
    "to_indirect": Unit._to_indirect,
    "set_half": Unit._set_half,
    "transpose": Unit._transpose,
    "swap": Unit._swap,
    "program": Unit._program,
    "configure": Unit._configure,
    "narrow": Unit._narrow,
    "push": Unit._push,
    "pop": Unit._pop,
    "otherwise": Unit._otherwise,
    "enable": Unit._enable,
    "load": Unit._load,
    "store": Unit._store,
    "set": Unit._set,
    "set_counter": lambda unit, op: unit.addressing.set_counter(op.detail),
    "step_counter": lambda unit, op: unit.addressing.step_counter(op.detail),
    "advance": lambda unit, op: unit.addressing.advance(signed(op.detail)),
    "both": lambda unit, op: unit.write(op.result, unit.graph.both(*map(unit.whole, op.sources))),
    "opposite": lambda unit, op: unit.write(op.result, unit.graph.opposite(unit.whole(op.sources[0]))),
    "idle": lambda unit, op: None,
}
