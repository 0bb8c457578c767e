"""Assembly text to a program."""

import re
from typing import Any

from tensix_sim.isa.checker import finish
from tensix_sim.isa.draft import RSQRT_FIELDS, Draft, choose
from tensix_sim.isa.expressions import NAME, as_number, to_nanos
from tensix_sim.isa.hints import mnemonic_hint
from tensix_sim.isa.kinds import Rsqrt
from tensix_sim.isa.ops import Role, operands
from tensix_sim.isa.printer import MNEMONICS, positional
from tensix_sim.isa.problems import COMMENT, Problem, quote, split_lines
from tensix_sim.isa.program import RowProgram, Tensor

_DIRECTIVES = (".dim", ".param", ".input", ".output", ".scratch")
_TENSOR = re.compile(r"([^ \[]+) ([^ \[]+) ?\[([^\[\]]*)\](?: ?,? ?default ?= ?(\S+))?", re.IGNORECASE)
_FLAGS = {"true": True, "false": False}
_PLACEHOLDERS = {
    Role.VECTOR: "vN",
    Role.SCALAR: "sN",
    Role.REGISTER: "REGISTER",
    Role.TENSOR: "TENSOR",
    Role.NUMBER: "NUMBER",
}


def assemble(text: str, file: str = "<text>") -> RowProgram:
    """The program in `text`. Raises `BadInput` with all of its errors."""
    draft = Draft(file, text.removeprefix("\ufeff"))
    for line, written in enumerate(split_lines(draft.report.source), 1):
        head, _, rest = " ".join(COMMENT.split(written, maxsplit=1)[0].split()).partition(" ")
        try:
            if head.startswith("."):
                _directive(draft, head, rest, line)
            elif head:
                _instruction(draft, head, rest, line)
        except Problem as problem:
            draft.report.add(line, problem)
            draft.excuse(NAME.findall(rest)[:1])
    return finish(draft)


def _directive(draft: Draft, head: str, rest: str, line: int) -> None:
    kind = choose("directive", head, _DIRECTIVES).removeprefix(".")
    if kind in draft.numbers:
        name, equals, value = rest.partition("=")
        if not equals:
            raise Problem(
                "syntax", f".{kind} needs a name and a default value", f"write '.{kind} NAME = VALUE'", rest
            )
        return draft.add_number(kind, name.strip(), value, line)
    if not (match := _TENSOR.fullmatch(rest)):
        fix = f"write '.{kind} NAME FORMAT [rows, cols]'" + (
            ", then default=KIND if wanted" if kind == "input" else ""
        )
        raise Problem("syntax", f".{kind} needs a name, a format and a shape", fix, rest)
    name, spelling, shape, default = match.groups()
    draft.add_tensor(kind, Tensor(name, spelling, shape.split(","), default), line)


def _instruction(draft: Draft, head: str, rest: str, line: int) -> None:
    mnemonic = head.lower()
    if mnemonic not in MNEMONICS:
        raise Problem("unknown-mnemonic", f"unknown mnemonic {quote(head)}", mnemonic_hint(mnemonic), head)
    variant, selected = MNEMONICS[mnemonic]
    words = [word.strip() for word in rest.split(",")] if rest else []
    given = _positional(mnemonic, [word for word in words if "=" not in word])
    is_rsqrt = isinstance(selected.get("f"), Rsqrt)
    options = _options(mnemonic, [word for word in words if "=" in word])
    draft.add_statement(
        variant, given | ({"f": {"Rsqrt": options}} if is_rsqrt else selected | options), line
    )


def _positional(mnemonic: str, words: list[str]) -> dict[str, Any]:
    variant = MNEMONICS[mnemonic][0]
    wanted = positional(variant)
    if len(words) != len(wanted):
        usage = [_PLACEHOLDERS[operand.role] for operand in wanted]
        usage += [f"{o.name}=NUMBER" for o in operands(variant) if o.is_option and o.required]
        message = f"{mnemonic} takes {len(wanted)} operands, but has {len(words)}"
        fix = f"write '{mnemonic} {', '.join(usage)}'"
        if any(" " in word for word in words):
            fix += ", with commas between the operands"
        elif len(words) > len(wanted) and (options := _option_names(mnemonic)):
            fix += f"; options go by name, as in {options[0]}=VALUE"
        raise Problem("operand-count", message, fix)
    return {operand.name: word for operand, word in zip(wanted, words, strict=True)}


def _option_names(mnemonic: str) -> list[str]:
    variant, selected = MNEMONICS[mnemonic]
    is_rsqrt = isinstance(selected.get("f"), Rsqrt)
    names = list(RSQRT_FIELDS) if is_rsqrt else [o.name for o in operands(variant) if o.is_option]
    return ["eps"] * ("eps_nano" in names) + names


def _options(mnemonic: str, words: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    allowed = _option_names(mnemonic)
    for word in words:
        spelt, _, text = (part.strip() for part in word.partition("="))
        if not allowed:
            raise Problem("unknown-option", f"{mnemonic} takes no options", f"remove {quote(word)}", word)
        name = choose("option", spelt, allowed)
        value: Any = _FLAGS.get(text.lower(), text)
        if name == "eps":
            name, value = "eps_nano", to_nanos(as_number(text))
        if name in options:
            raise Problem("duplicate-option", f"{name} is given twice", "keep one of them", spelt)
        options[name] = value
    return options
