"""Puts a program together from unchecked parts. Assembly, JSON and Python all come this way."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from tensix_sim.base.diagnostics import BadInput
from tensix_sim.isa.expressions import NAME, RESERVED, as_number
from tensix_sim.isa.kinds import FUNCTIONS, Function, Number, Rsqrt
from tensix_sim.isa.limits import MAX_DECLARATIONS, MAX_NAME_LENGTH, MAX_PROGRAM_BYTES, MAX_STATEMENTS
from tensix_sim.isa.ops import REGISTERS, STATEMENTS, Operand, Role, Statement, operands
from tensix_sim.isa.problems import Problem, Report, quote, unknown
from tensix_sim.isa.program import DEFAULTS, RowProgram, Tensor
from tensix_sim.numerics import Fidelity, Format

_REGISTER = re.compile(r"([vs])([0-9]{1,3})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+.0-9]")
_BANKS = {Role.VECTOR: "v", Role.SCALAR: "s", Role.REGISTER: "vs"}
RSQRT_FIELDS = ("eps_nano", "over")


class Draft:
    """The parts that were well formed, and the names in the others, whose absence is no further error."""

    def __init__(self, file: str, source: str) -> None:
        self.report = Report(file, source)
        self.numbers: dict[str, dict[str, Number]] = {"dim": {}, "param": {}}
        self.tensors: dict[str, list[Tensor]] = {"input": [], "output": [], "scratch": []}
        self.body: list[Statement] = []
        self.lines: list[int] = []
        self.declared_at: dict[str, int] = {}
        self.excused: set[str] = set()
        self.excused_before: dict[int, list[str]] = {}  # by position in the body
        if len(source) > MAX_PROGRAM_BYTES:
            self.report.stop(f"the program is larger than {MAX_PROGRAM_BYTES:,} bytes", "split it up")

    def add_number(self, kind: str, name: object, value: object, line: int) -> None:
        declared = self._declare("number", name, line)
        if declared.lower() in RESERVED:
            raise Problem("bad-name", f"'{declared}' already has a meaning", "choose another name", declared)
        self.excused.add(declared)
        self.numbers[kind][declared] = as_number(value)

    def add_tensor(self, role: str, tensor: Tensor, line: int) -> None:
        name = self._declare("tensor", tensor.name, line)
        if not isinstance(tensor.shape, tuple) or not 1 <= len(tensor.shape) <= 3:
            fix = "a shape has one to three sizes, as in [rows, cols]"
            raise Problem("bad-shape", f"'{name}' cannot have the shape {quote(tensor.shape)}", fix, "[")
        if role == "output" and (len(tensor.shape) != 2 or tensor.default is not None):
            fix = f"declare it as '.output {name} FORMAT [rows, cols]', or [rows, 1] for a scalar"
            raise Problem("bad-shape", f"output '{name}' must have two dimensions and no default", fix, "[")
        if role == "scratch" and (len(tensor.shape) == 1 or tensor.default is not None):
            fix = f"declare it as '.scratch {name} FORMAT [rows, cols]', or [groups, rows/groups, cols]"
            raise Problem("bad-shape", f"scratch '{name}' must have rows and no default", fix, "[")
        default = None if tensor.default is None else choose("default", tensor.default, DEFAULTS)
        shape = tuple(map(as_number, tensor.shape))
        self.tensors[role].append(Tensor(name, parse_format(tensor.format), shape, default))

    def add_statement(self, variant: type[Statement], given: Mapping[str, object], line: int) -> None:
        if len(self.body) == MAX_STATEMENTS:
            self.report.stop(f"the program has more than {MAX_STATEMENTS:,} statements", "split it up")
        described = {operand.name: operand for operand in operands(variant)}
        required = [name for name, operand in described.items() if operand.required]
        require_fields(variant.__name__, given, required, described)
        kept = {name: raw for name, raw in given.items() if raw is not None or name in required}
        self.body.append(variant(**{name: _operand(described[name], raw) for name, raw in kept.items()}))
        self.lines.append(line)

    def excuse(self, words: Iterable[str]) -> None:
        """Notes the registers and names on a line that could not be read."""
        for word in words:
            self.excused.add(word)
            self.excused_before.setdefault(len(self.body), []).append(word)

    def program(self) -> RowProgram:
        return RowProgram(
            dims=self.numbers["dim"],
            params=self.numbers["param"],
            inputs=self.tensors["input"],
            outputs=self.tensors["output"],
            scratch=self.tensors["scratch"],
            body=self.body,
            file=self.report.file,
            source=self.report.source,
            lines=self.lines,
            declared_at=self.declared_at,
        )

    def _declare(self, space: str, raw: object, line: int) -> str:
        if len(self.declared_at) == MAX_DECLARATIONS:
            self.report.stop(f"the program has more than {MAX_DECLARATIONS} declarations", "split it up")
        name = _name(raw)
        if (earlier := self.declared_at.get(f"{space} {name}")) is not None:
            where = f" on line {earlier}" if earlier else ""
            raise Problem(
                "duplicate-name", f"'{name}' is already declared{where}", "rename one of them", name
            )
        self.declared_at[f"{space} {name}"] = line
        return name


def well_formed(program: RowProgram) -> RowProgram:
    """`program` with every field checked and in its one spelling, since Python lets anything be put there."""
    draft = Draft(program.file, program.source)
    for kind, numbers in (("dim", program.dims), ("param", program.params)):
        for name, value in numbers.items():
            with draft.report.at(line := program.declared_at.get(f"number {name}", 0)):
                draft.add_number(kind, name, value, line)
    for role, tensors in (
        ("input", program.inputs),
        ("output", program.outputs),
        ("scratch", program.scratch),
    ):
        for tensor in tensors:
            with draft.report.at(line := program.declared_at.get(f"tensor {getattr(tensor, 'name', '')}", 0)):
                if not isinstance(tensor, Tensor):
                    raise Problem(
                        "bad-field", f"{quote(tensor)} is not a Tensor", "use isa.Tensor(name, format, shape)"
                    )
                draft.add_tensor(role, tensor, line)
    located = len(program.lines) == len(program.body)
    for index, statement in enumerate(program.body):
        _add_built(draft, statement, index, program.lines[index] if located else 0)
    draft.report.raise_any()
    return draft.program() if located else replace(draft.program(), lines=())


def _add_built(draft: Draft, statement: Statement, index: int, line: int) -> None:
    try:
        if type(statement) not in STATEMENTS:
            raise Problem(
                "bad-field",
                f"{quote(statement)} is not a statement",
                "use an isa.Op, or another of the statements in tensix_sim.isa",
            )
        draft.add_statement(type(statement), vars(statement), line)
    except Problem as problem:
        problem.message = f"body[{index}]: {problem.message}"
        draft.report.add(line, problem)


def require_fields(owner: str, given: object, required: Iterable[str], allowed: Iterable[str]) -> None:
    if not isinstance(given, Mapping):
        raise Problem(
            "bad-field", f"{owner} must be an object, not {quote(given)}", 'write {"field": value, ...}'
        )
    known = list(allowed)
    for name in given:
        if name not in known:
            raise unknown("field", name, known)
    if missing := [name for name in required if name not in given]:
        raise Problem("missing-field", f"{owner} lacks '{missing[0]}'", f"give it {', '.join(missing)}")


def choose(what: str, word: object, choices: Iterable[str]) -> Any:
    """The choice that `word` names, in any case."""
    by_word = {choice.lower(): choice for choice in choices}
    if isinstance(word, str) and word.lower() in by_word:
        return by_word[word.lower()]
    raise unknown(what, word, map(str, by_word.values()))


def parse_format(raw: object) -> Format:
    try:
        return Format.parse(str(raw))
    except BadInput as error:
        finding = error.diagnostics[0]
        raise Problem(finding.code, f"unknown format {quote(raw)}", finding.fix or "", raw) from None


def register_name(raw: object) -> str | None:
    """The one spelling of a register's name, if `raw` is one."""
    match = _REGISTER.fullmatch(raw) if isinstance(raw, str) else None
    return f"{match[1].lower()}{int(match[2])}" if match and int(match[2]) < REGISTERS else None


def _name(raw: object) -> str:
    if isinstance(raw, str) and NAME.fullmatch(raw) and len(raw) <= MAX_NAME_LENGTH:
        return raw
    fix = f"a name is up to {MAX_NAME_LENGTH} letters, digits and underscores, and starts with no digit"
    raise Problem("bad-name", f"{quote(raw)} is not a name", fix, raw)


def _operand(operand: Operand, raw: object) -> Any:
    match operand.role:
        case Role.TENSOR:
            return _name(raw)
        case Role.NUMBER:
            return as_number(raw)
        case Role.KIND:
            return _function(raw) if operand.type is Function else choose(operand.name, raw, operand.type)
        case Role.FIDELITY:
            return choose("fidelity", raw, Fidelity)
        case Role.FLAG:
            if not isinstance(raw, bool):
                raise Problem(
                    "bad-field", f"{operand.name} cannot be {quote(raw)}", "write true or false", raw
                )
            return raw
    return _register(operand.role, raw)


def _register(role: Role, raw: object) -> int | str:
    banks = _BANKS[role]
    numbered = isinstance(raw, Integral) and not isinstance(raw, bool) and role is not Role.REGISTER
    name = register_name(banks + quote(int(raw)) if numbered else raw)  # type: ignore[call-overload]
    if name is None or name[0] not in banks:
        wanted = "register" if role is Role.REGISTER else f"{role.name.lower()} register"
        fix = "use " + " or ".join(f"{bank}0 to {bank}{REGISTERS - 1}" for bank in banks)
        if role is Role.SCALAR and isinstance(raw, str) and _LITERAL.match(raw):
            fix += "; 'const sN, NUMBER' puts a number in one"
        elif name is None and isinstance(raw, str) and NAME.fullmatch(raw) and not _REGISTER.fullmatch(raw):
            fix += "; a tensor must be loaded into one, and the destination comes first"
        raise Problem("bad-register", f"expected a {wanted}, found {quote(raw)}", fix, raw)
    return name if role is Role.REGISTER else int(name[1:])


def _function(raw: object) -> Function:
    """From a `Function`, its name, or `{"Rsqrt": {...}}`."""
    by_name = {function.name: function for function in FUNCTIONS}
    if isinstance(raw, Rsqrt):
        raw = {raw.name: {field: getattr(raw, field) for field in RSQRT_FIELDS}}
    if not isinstance(raw, dict):
        return by_name[choose("function", raw.name if isinstance(raw, Function) else raw, by_name)]
    require_fields("a function with fields", raw, ["Rsqrt"], ["Rsqrt"])
    require_fields("Rsqrt", raw["Rsqrt"], [], RSQRT_FIELDS)
    return Rsqrt(**{field: as_number(value) for field, value in raw["Rsqrt"].items()})
