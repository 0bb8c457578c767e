"""The forward pass as row programs on the simulated grid. The host only slices and reshapes between them."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from tensix_sim import Diagnostic, Result, Simulator, isa

from .checkpoint import Array, Layer
from .config import Config
from .float32 import join_heads, rope_tables, split_heads

_MATRICES = ("w", "gate", "up")  # the inputs that take the weight format
_FIXED = ("mask", "token")  # the tensors that keep their declared format
_EPS_DIGITS = 9  # an epsilon is a whole number of nanos, but a config may have passed through float32


@dataclass(frozen=True)
class Settings:
    chip: str = "wormhole"
    grid: str = "8x8"
    fidelity: str = "HiFi4"
    precision: str = "tf32"
    weights: str = "bf16"

    @property
    def activations(self) -> str:
        """The format of everything that is not a weight matrix."""
        return "bf16" if self.precision == "bf16" else "fp32"


@dataclass
class Cost:
    """What all runs of one operation took."""

    runs: int = 0
    cycles: int = 0
    ns: float = 0.0


class Device:
    """Runs the model's operations, and keeps their costs and warnings."""

    def __init__(self, config: Config, settings: Settings) -> None:
        self.costs: dict[str, Cost] = {}
        self._config = config
        self._settings = settings
        self._warnings: dict[tuple[str, str | None, int | None], Diagnostic] = {}
        self._compiled: dict[str, tuple[dict[str, tuple[int, ...]], Simulator]] = {}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """One for each kind and line, counted over all runs."""
        return list(self._warnings.values())

    def layer(self, x: Array, weights: Layer) -> Array:
        mixed = self._attention(self._norm("norm", x, weights.attention_norm), weights)
        x = self._run("attention output", "project_add", x=mixed, w=weights.o, residual=x)
        normed = self._norm("norm", x, weights.ffn_norm)
        gated = self._run("gate and up", "gate", x=normed, gate=weights.gate, up=weights.up)
        return self._run("down", "project_add", x=gated, w=weights.down, residual=x)

    def logits(self, last: Array, gain: Array, head: Array) -> Array:
        return self._run("logits", "project", x=self._norm("final norm", last, gain), w=head)

    def choose(self, logits: Array) -> int:
        return int(self._run("argmax", "choose", x=logits).item())

    def _attention(self, x: Array, weights: Layer) -> Array:
        config = self._config
        projected = self._run("q, k and v", "project", x=x, w=np.vstack([weights.q, weights.k, weights.v]))
        turning, v = np.split(split_heads(projected, config), [config.heads + config.kv_heads])
        cos, sin = rope_tables(config, len(x))
        turned = self._run("rotation", "rotate", x=turning, cos=cos, sin=sin).reshape(turning.shape)
        q, k = np.split(turned, [config.heads])
        return join_heads(self._run("attention", "attend", q=q, k=k, v=v).reshape(q.shape))

    def _norm(self, operation: str, x: Array, gain: Array) -> Array:
        return self._run(operation, "norm", x=x, gain=gain)

    def _run(self, operation: str, program: str, **inputs: Array) -> Array:
        """The program's one output. It is compiled again only when the context has grown."""
        shapes = {name: array.shape for name, array in inputs.items()}
        if operation not in self._compiled or self._compiled[operation][0] != shapes:
            self._compiled[operation] = shapes, self._compile(program, shapes)
        result = self._compiled[operation][1].run(inputs)
        self._account(operation, result)
        (output,) = result.outputs.values()
        return output

    def _compile(self, name: str, shapes: dict[str, tuple[int, ...]]) -> Simulator:
        settings = self._settings
        program = isa.load_program(Path(__file__).with_name(f"{name}.tasm"))
        formats = {
            tensor.name: settings.weights if tensor.name in _MATRICES else settings.activations
            for tensor in (*program.inputs, *program.outputs)
            if tensor.name not in _FIXED
        }
        return Simulator(
            program,
            shapes,
            defines={"eps": round(self._config.rms_norm_eps, _EPS_DIGITS)}
            if "eps" in program.params
            else None,
            formats=formats,
            chip=settings.chip,
            grid=settings.grid,
            fidelity=settings.fidelity,
            precision=settings.precision,
            compare=False,
        )

    def _account(self, operation: str, result: Result) -> None:
        cost = self.costs.setdefault(operation, Cost())
        cost.runs += 1
        cost.cycles += result.cycles
        cost.ns += result.ns
        for found in result.diagnostics:
            key = (found.code, found.file, found.line)
            earlier = self._warnings[key].count if key in self._warnings else 0
            self._warnings[key] = msgspec.structs.replace(found, count=earlier + found.count)
