"""What runs a model's operations on real values: the simulated chip, or the instruction set's reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from tensix_sim import isa
from tensix_sim.base.diagnostics import Diagnostic, TensixError
from tensix_sim.models.operations import Operation
from tensix_sim.models.settings import Settings
from tensix_sim.run.simulator import Simulator
from tensix_sim.run.tensors import Array


class Runner(Protocol):
    settings: Settings

    def run(self, operation: Operation, **inputs: Array) -> Array: ...


@contextmanager
def naming(operation: Operation) -> Iterator[None]:
    """Says in which of the model's operations an error arose."""
    try:
        yield
    except TensixError as error:
        error.diagnostics[:] = [
            replace(found, message=f"in the operation '{operation.name}': {found.message}")
            for found in error.diagnostics
        ]
        raise


@dataclass
class Cost:
    """What all runs of one operation took."""

    runs: int = 0
    cycles: int = 0
    ns: float = 0.0


class Device:
    """The simulated chip. It keeps each operation's cost, and the warnings and notes of all runs."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.costs: dict[str, Cost] = {}
        self._warnings: dict[tuple[str, str | None, int | None], Diagnostic] = {}
        self._compiled: dict[str, tuple[Operation, Simulator]] = {}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """One for each kind and line, counted over all runs."""
        return list(self._warnings.values())

    def run(self, operation: Operation, **inputs: Array) -> Array:
        """The operation's output. It is compiled again only when its sizes change."""
        name = operation.name
        with naming(operation):
            if name not in self._compiled or self._compiled[name][0] != operation:
                options = operation.options(self.settings)
                self._compiled[name] = operation, Simulator(operation.program(), compare=False, **options)
            result = self._compiled[name][1].run(inputs)
        cost = self.costs.setdefault(name, Cost())
        cost.runs += 1
        cost.cycles += result.cycles
        cost.ns += result.ns
        for found in result.diagnostics:
            key = (found.code, found.file, found.line)
            earlier = self._warnings[key].count if key in self._warnings else 0
            self._warnings[key] = replace(found, count=earlier + found.count)
        return result.outputs["y"]


class Reference:
    """The same programs in float32, by the reference interpreter: a device's errors are against this."""

    def __init__(self) -> None:
        self.settings = Settings(weights="fp32", precision="fp32")

    def run(self, operation: Operation, **inputs: Array) -> Array:
        return isa.evaluate(isa.bind(operation.program()), inputs)["y"]
