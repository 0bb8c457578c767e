"""Programs and statements as assembly text."""

from collections.abc import Iterator
from typing import Any

from tensix_sim.isa.draft import RSQRT_FIELDS, well_formed
from tensix_sim.isa.expressions import from_nanos
from tensix_sim.isa.kinds import FUNCTIONS, Function, Rsqrt
from tensix_sim.isa.ops import STATEMENTS, Operand, Role, Statement, operands
from tensix_sim.isa.program import RowProgram, Tensor
from tensix_sim.isa.sizes import show_shape

_MNEMONIC_WIDTH = 19


def positional(variant: Any) -> list[Operand]:
    """The operands that assembly gives by position: the destination, then the rest."""
    listed = [o for o in operands(variant) if o.role is not Role.KIND and not o.is_option]
    return sorted(listed, key=lambda operand: operand.name != "d")


def _mnemonic(variant: type[Statement], kind: Any = None) -> str:
    return variant.__name__.lower() + ("" if kind is None else f".{getattr(kind, 'name', kind).lower()}")


def _spellings() -> Iterator[tuple[str, tuple[type[Statement], dict[str, Any]]]]:
    for variant in STATEMENTS:
        selector = operands(variant)[0]
        if selector.role is not Role.KIND:
            yield _mnemonic(variant), (variant, {})
            continue
        for kind in FUNCTIONS if selector.type is Function else selector.type:
            yield _mnemonic(variant, kind), (variant, {selector.name: kind})


MNEMONICS = dict(_spellings())
"""Each mnemonic's class of statement, and the field that its suffix sets."""


def _parts(statement: Statement) -> tuple[str, str]:
    described = operands(type(statement))
    kind = getattr(statement, described[0].name) if described[0].role is Role.KIND else None
    words = [str(_shown(statement, operand)) for operand in positional(type(statement))]
    options = {operand.name: _shown(statement, operand) for operand in described if operand.is_option}
    if isinstance(kind, Rsqrt):
        options |= {
            name: getattr(kind, name) for name in RSQRT_FIELDS if getattr(kind, name) != getattr(Rsqrt, name)
        }
    if kind == "Softmax" and options["eps_nano"] == 0:
        del options["eps_nano"]
    words += [
        _option(name, value) for name, value in options.items() if value is not None and value is not False
    ]
    return _mnemonic(type(statement), kind), ", ".join(words)


def _shown(statement: Statement, operand: Operand) -> Any:
    return operand.register(statement) or getattr(statement, operand.name)


def _option(name: str, value: Any) -> str:
    if name == "eps_nano" and (eps := from_nanos(value)):
        return f"eps={eps}"
    return f"{name}={'true' if value is True else value}"


def format_statement(statement: Statement) -> str:
    """One line of assembly."""
    return " ".join(_parts(statement))


def _declaration(directive: str, tensor: Tensor) -> str:
    default = f" default={tensor.default}" if tensor.default else ""
    return f"{directive:7} {tensor.name} {tensor.format} {show_shape(tensor.shape)}{default}"


def to_tasm(program: RowProgram) -> str:
    """Assembly text that assembles to an equal program."""
    program = well_formed(program)
    lines = [
        *(f".dim    {name} = {value}" for name, value in program.dims.items()),
        *(f".param  {name} = {value}" for name, value in program.params.items()),
        *(_declaration(".input", tensor) for tensor in program.inputs),
        *(_declaration(".output", tensor) for tensor in program.outputs),
        *(_declaration(".scratch", tensor) for tensor in program.scratch),
        "",
        *(f"{mnemonic:{_MNEMONIC_WIDTH}} {rest}" for mnemonic, rest in map(_parts, program.body)),
    ]
    return "\n".join(lines) + "\n"
