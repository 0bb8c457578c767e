"""Recorded instructions as text."""

from collections.abc import Iterator

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.live import Live
from tensix_sim.machine.stream import Block, Loop, Stream, listed

Names = dict[int, str] | list[int]
"""A name for each variable, or else its value."""

_COUNTERS = "ijklmn"


def variable_names(stream: Stream) -> dict[int, str]:
    """Loop counters are named by their depth, and pointers after their buffers."""
    names = {}
    # A live source uses its few variables for everything in turn.
    for instr, loops in () if isinstance(stream, Live) else listed(stream.body):
        for depth, loop in enumerate(loops):
            names[loop.slot] = _COUNTERS[depth] if depth < len(_COUNTERS) else f"i{depth}"
        if isinstance(instr, ins.TakePointer):
            names[instr.slot] = f"{instr.cb.name}.{'write' if instr.write else 'read'}_ptr"
        elif isinstance(instr, ins.Load):
            names[instr.slot] = f"word{instr.slot}"
    return dict.fromkeys(range(stream.variables), "_") | names


def folded(stream: Stream) -> Iterator[tuple[int, str, ins.Site]]:
    """The stream's listing with its loops folded: each line's depth, text and source."""
    names = variable_names(stream)

    def lines(block: Block, depth: int) -> Iterator[tuple[int, str, ins.Site]]:
        for item in block:
            if isinstance(item, Loop):
                count = item.count_read.render(names) if item.count_read else item.count
                yield depth, f"for {names[item.slot]} in loop({count}):", item.site
                yield from lines(item.body, depth + 1)
            else:
                yield from ((depth, instruction_text(instr, names), instr.site) for instr in item)

    return lines(stream.body, 0)


def instruction_text(instr: ins.Instr, names: Names) -> str:
    if isinstance(instr, ins.Zone):
        return f"zone {'begins' if instr.begins else 'ends'}: {instr.name}"
    operands = [_text(operand, names) for operand in instr.shown() if operand is not None]
    return f"{instr.call}({', '.join(operands)})"


def _text(operand: object, names: Names) -> str:
    match operand:
        case Expr():
            return operand.render(names) if isinstance(names, dict) else str(operand.at(names))
        case (str(place), index):
            return f"{place}[{_text(index, names)}]"
        case ins.Operand():
            more = f" x{len(operand.offsets)}" if len(operand.offsets) > 1 else ""
            return _text((operand.cb.name, operand.first), names) + more
        case ins.TensorPage():
            return _text((operand.tensor.name, operand.page), names)
        case ins.DramBank():
            return _text(("bank", operand.bank), names)
        case ins.CoreRange():
            corners = [
                f"({_text(x, names)}, {_text(y, names)})"
                for x, y in ((operand.x0, operand.y0), (operand.x1, operand.y1))
            ]
            return "core " + "-".join(dict.fromkeys(corners))
        case float():
            return f"{operand:g}"
    return str(operand)
