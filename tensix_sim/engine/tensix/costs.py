"""The cost of an instruction, as a sum of named chip parameters."""

from collections import Counter
from typing import NamedTuple

from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import constant
from tensix_sim.machine.launch import Launch


class Price(NamedTuple):
    cycles: int
    unit: str  # the one that accounts for most of them
    terms: ins.Terms


def unit_of(key: str) -> str:
    """The unit that a parameter belongs to: `sfpu` for `sfpu_approx.exp`."""
    return key.partition(".")[0].partition("_")[0]


class Costs:
    def __init__(self, launch: Launch) -> None:
        self._chip = launch.chip
        self._tariffs = [
            ins.Tariff(launch.chip, launch.settings, thread) for thread in range(len(ins.THREADS))
        ]
        self._prices: dict[ins.Terms, Price] = {}
        self.accumulating_pack = self._priced((self._tariffs[ins.PACK].term("pack.accumulate"),)).cycles
        self.pack_drain = self._priced((self._tariffs[ins.PACK].term("pack.drain"),)).cycles

    def price(self, instr: ins.Instr, thread: int) -> Price:
        return self._priced(instr.cost(self._tariffs[thread]))

    def head_start(self, unpack: ins.Unpack) -> int:
        """How long before the end of a block's unpacking the FPU may start on it without running dry."""
        products, fpu = unpack.operation.tiles, ins.Fpu(unpack.call, unpack.operation, constant(0), unpack)
        shorter = min(self.price(unpack, ins.UNPACK).cycles, self.price(fpu, ins.MATH).cycles)
        return shorter * (products - 1) // products

    def _priced(self, terms: ins.Terms) -> Price:
        if terms not in self._prices:
            scaled = tuple((key, cycles / self._speed(unit_of(key))) for key, cycles in terms)
            units: Counter[str] = Counter()
            for key, cycles in scaled:
                units[unit_of(key)] += cycles  # type: ignore[assignment]
            unit = units.most_common(1)[0][0] if units else "risc"
            self._prices[terms] = Price(round(sum(units.values())), unit, scaled)
        return self._prices[terms]

    def _speed(self, unit: str) -> float:
        return 1.0 if unit == "risc" else float(self._chip[f"speed.{unit}"])
