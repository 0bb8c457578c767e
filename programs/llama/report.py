"""What a run prints: one object, and its form for the terminal."""

from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table

from tensix_sim.models import Device, Settings
from tensix_sim.models.settings import DEFAULT

from .generate import Prediction, relative_error
from .text import Tokenizer

SCHEMA = 1
ON_HOST = "tokenising, and the order of the rows between operations"
_NAMES = {
    "qkv": "q, k and v",
    "out": "attention output",
    "head": "logits",
    **dict.fromkeys(("query rotation", "key rotation"), "rotation"),
    **dict.fromkeys(("gate", "up", "gating"), "gate and up"),
}


def build_report(
    model: str,
    prompt: list[int],
    predictions: list[Prediction],
    device: Device,
    tokenizer: Tokenizer | None,
) -> dict[str, Any]:
    """Costs are summed over all tokens. Texts are `None` without a tokenizer."""

    def text(*tokens: int) -> str | None:
        return tokenizer.decode(list(tokens)) if tokenizer else None

    return {
        "schema": SCHEMA,
        "status": "ok",
        "model": model,
        "settings": _settings(device.settings),
        "prompt_ids": prompt,
        "text": text(*(each.token for each in predictions)),
        "tokens": [
            {
                "id": each.token,
                "text": text(each.token),
                "float32_id": each.float32_token,
                "float32_text": text(each.float32_token),
                "logits_error": relative_error(each.logits, each.float32_logits),
                "layers": [asdict(error) for error in each.layers],
            }
            for each in predictions
        ],
        "cycles": sum(cost.cycles for cost in device.costs.values()),
        "ns": sum(cost.ns for cost in device.costs.values()),
        "operations": _costs(device),
        "untimed_on_host": ON_HOST,
        "diagnostics": device.diagnostics,
    }


def _costs(device: Device) -> dict[str, dict[str, float]]:
    costs: dict[str, dict[str, float]] = {}
    names = _NAMES | ({} if "gate" in device.costs else {"up": "up"})
    for name, cost in device.costs.items():
        total = costs.setdefault(names.get(name, name), {"runs": cost.runs, "cycles": 0, "ns": 0.0})
        total["cycles"] += cost.cycles
        total["ns"] += cost.ns
    return costs


def _settings(settings: Settings) -> dict[str, str]:
    return {
        "chip": settings.chip.name,
        "grid": "{}x{}".format(*settings.grid),
        "fidelity": settings.fidelity[DEFAULT],
        "precision": settings.precision,
        "weights": settings.weights[DEFAULT],
        "kv": settings.kv,
    }


def print_report(out: Console, report: dict[str, Any]) -> None:
    settings = "{chip}, grid {grid}, {precision}, {fidelity}, {weights} weights, {kv} cache".format(
        **report["settings"]
    )
    out.print(
        f"{report['model']!r}: {len(report['prompt_ids'])} tokens of prompt", style="bold", soft_wrap=True
    )
    out.print(settings, style="dim")
    if report["text"] is not None:
        out.print(f"\nContinuation: {report['text']!r}", soft_wrap=True)
    out.print("", _tokens(report), "", _operations(report), sep="")
    out.print(f"Not timed, on the host: {ON_HOST}.")
    out.print("\nRelative RMS error against float32, for the first new token:", _layers(report))


def _table(title: str, *headers: str) -> Table:
    table = Table(title, box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right")
    return table


def _error(value: float | None) -> str:
    return "-" if value is None else f"{value:.2e}"


def _token(number: int, text: str | None) -> str:
    return str(number) if text is None else f"{number} {text!r}"


def _tokens(report: dict[str, Any]) -> Table:
    table = _table("next token", "float32 chooses", "error of the logits")
    for token in report["tokens"]:
        agrees = token["id"] == token["float32_id"]
        table.add_row(
            _token(token["id"], token["text"]),
            "the same" if agrees else _token(token["float32_id"], token["float32_text"]),
            _error(token["logits_error"]),
        )
    return table


def _operations(report: dict[str, Any]) -> Table:
    table = _table("operation", "runs", "cycles", "device ms", "share")
    total = {"runs": "", "cycles": report["cycles"], "ns": report["ns"]}
    for name, cost in (report["operations"] | {"total": total}).items():
        share = cost["cycles"] / report["cycles"]
        table.add_row(
            name, str(cost["runs"]), f"{cost['cycles']:,}", f"{cost['ns'] / 1e6:.3f}", f"{share:.0%}"
        )
    return table


def _layers(report: dict[str, Any]) -> Table:
    table = _table("layer", "added", "so far", "so far, last position")
    for number, errors in enumerate(report["tokens"][0]["layers"]):
        table.add_row(str(number), *map(_error, errors.values()))
    return table
