"""Programs as JSON, with enums tagged as Rust's serde tags them."""

import json
import math
import re
from collections import Counter, defaultdict
from typing import Any

from tensix_sim.isa.checker import finish
from tensix_sim.isa.draft import RSQRT_FIELDS, Draft, require_fields, well_formed
from tensix_sim.isa.kinds import Function, Rsqrt
from tensix_sim.isa.ops import STATEMENTS, Statement
from tensix_sim.isa.problems import Problem, quote, split_lines, unknown
from tensix_sim.isa.program import RowProgram, Tensor

SCHEMA = 1
_SECTIONS: dict[str, type] = {
    "dims": dict,
    "params": dict,
    "inputs": list,
    "outputs": list,
    "scratch": list,
    "body": list,
}
_TENSOR_FIELDS = ("name", "format", "shape")
_VARIANTS = {variant.__name__: variant for variant in STATEMENTS}
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{},:]|[^\s\[\]{},:]+')


def to_json(program: RowProgram) -> str:
    """JSON text that reads back as an equal program, with one statement to a line."""
    program = well_formed(program)
    entries = {
        "inputs": [_tensor_entry(tensor) for tensor in program.inputs],
        "outputs": [_tensor_entry(tensor) for tensor in program.outputs],
        "scratch": [_tensor_entry(tensor) for tensor in program.scratch],
        "body": [_statement_entry(statement) for statement in program.body],
    }
    if not program.scratch:
        del entries["scratch"]
    heading = {"schema": SCHEMA, "dims": dict(program.dims), "params": dict(program.params)}
    parts = [f' "{key}": {json.dumps(_plain(value))}' for key, value in heading.items()]
    for key, items in entries.items():
        parts.append(f' "{key}": [' + ",".join(f"\n  {json.dumps(_plain(item))}" for item in items) + "\n ]")
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _tensor_entry(tensor: Tensor) -> dict[str, Any]:
    return {field: value for field, value in vars(tensor).items() if value is not None}


def _statement_entry(statement: Statement) -> dict[str, Any]:
    """An unset fidelity is left out, so that a release without the field can read the file."""
    given = {field: value for field, value in vars(statement).items() if (field, value) != ("fidelity", None)}
    return {type(statement).__name__: given}


def _plain(value: Any) -> Any:
    match value:
        case Rsqrt():
            return {value.name: {field: _plain(getattr(value, field)) for field in RSQRT_FIELDS}}
        case Function():
            return value.name
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case float() if math.isinf(value):
            return str(value)
    return value


def from_json(text: str, file: str = "<json>") -> RowProgram:
    """The program in `text`. Raises `BadInput` with all of its errors."""
    draft = Draft(file, text.removeprefix("\ufeff"))
    document = _document(draft)
    lines = _entry_lines(draft.report.source)
    for section in _SECTIONS:
        entries = document.get(section, ())
        for entry, line in zip(
            entries.items() if isinstance(entries, dict) else entries, lines[section], strict=True
        ):
            try:
                _add_entry(draft, section, entry, line)
            except Problem as problem:
                draft.report.add(line, problem)
                draft.excuse(_defined_by(entry))
    return finish(draft)


def _document(draft: Draft) -> dict[str, Any]:
    """The top level, with each section of the right type."""
    document: Any = None
    try:
        document = json.loads(draft.report.source, object_pairs_hook=_without_repeats)
        if isinstance(document, dict) and "model_type" in document:
            raise Problem(
                "bad-file", "this is a model's config, not a program", "time it with `tensix-sim model`"
            )
        _require_sections(document)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 40].split()
        fix = "look for a missing or extra comma, quote or bracket"
        draft.report.add(error.lineno, Problem("syntax", f"not valid JSON: {error.msg}", fix, *rest[:1]))
    except (RecursionError, ValueError):
        draft.report.stop(
            "the JSON is nested too deeply, or has a number too long", "check that it is a row program"
        )
    except Problem as problem:
        draft.report.add(0, problem)
    draft.report.raise_any()
    return dict(document)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Problem(
            "duplicate-name", f"the key {quote(key)} appears twice in one object", "keep one of them"
        )
    return result


def _require_sections(document: Any) -> None:
    schema = document.get("schema", SCHEMA) if isinstance(document, dict) else SCHEMA
    if type(schema) is not int or schema != SCHEMA:
        message = f"the program has schema {quote(schema)}, but this release reads schema {SCHEMA}"
        raise Problem(
            "unknown-schema", message, f"upgrade tensix-sim, or write the program in schema {SCHEMA}"
        )
    require_fields("a program", document, ["schema", "outputs", "body"], ["schema", *_SECTIONS])
    for section, kind in _SECTIONS.items():
        if not isinstance(document.get(section, kind()), kind):
            raise Problem(
                "bad-field",
                f"'{section}' cannot be {quote(document[section])}",
                f"write it as {kind()}, with its entries inside",
            )


def _entry_lines(text: str) -> dict[str, list[int]]:
    """The line on which each entry of each section starts, in valid JSON."""
    starts: dict[str, list[int]] = defaultdict(list)
    depth, section, previous = 0, "", ""
    for line, written in enumerate(split_lines(text), 1):
        for token in _TOKEN.findall(written):
            if depth == 1 and token == ":":
                section = json.loads(previous)
            depth -= token in ("]", "}")
            if depth == 2 and previous in ("[", "{", ",") and token not in ("]", "}"):
                starts[section].append(line)
            depth += token in ("[", "{")
            previous = token
    return starts


def _add_entry(draft: Draft, section: str, entry: Any, line: int) -> None:
    kind = section.removesuffix("s")
    if kind in draft.numbers:
        draft.add_number(kind, entry[0], entry[1], line)
    elif kind in draft.tensors:
        require_fields(
            "a scratch tensor" if kind == "scratch" else f"an {kind}",
            entry,
            _TENSOR_FIELDS,
            [*_TENSOR_FIELDS, "default"],
        )
        draft.add_tensor(kind, Tensor(**entry), line)
    elif isinstance(entry, dict) and len(entry) == 1:
        [(tag, fields)] = entry.items()
        if tag not in _VARIANTS:
            raise unknown("statement", tag, _VARIANTS)
        draft.add_statement(_VARIANTS[tag], fields, line)
    else:
        fix = 'a statement is an object with one key, as in {"Sum": {"a": 0, "d": 0}}'
        raise Problem("syntax", f"{quote(entry)} is not a statement", fix)


def _defined_by(entry: Any) -> list[str]:
    """The names and registers that a faulty entry seems meant to define."""
    if not isinstance(entry, dict):
        return []
    fields = next((value for value in entry.values() if isinstance(value, dict)), entry)
    targets = [str(fields[key]) for key in ("name", "tensor", "d") if isinstance(fields.get(key), str | int)]
    return [bank + target for target in targets for bank in ("", "v", "s")]
