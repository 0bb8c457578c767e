"""A matmul's named schedules, and the launch that each of them makes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Link, Signals
from tensix_sim.compiler.matmul import sharing
from tensix_sim.compiler.matmul.compute import MatmulCompute
from tensix_sim.compiler.matmul.movement import Mover
from tensix_sim.compiler.matmul.plan import plan_matmul
from tensix_sim.compiler.matmul.product import Product, epilogue_of
from tensix_sim.compiler.matmul.sharing import Sharing
from tensix_sim.compiler.plan import declare_buffers
from tensix_sim.compiler.stage import Declined, NamedSchedule, Stage, Work


class _MatmulStage:
    def __init__(self, product: Product, dealt: Sharing, reason: str) -> None:
        self._plan = plan = plan_matmul(product, dealt)
        self.values, self.reason = list(dict.fromkeys([product.value, plan.product.result])), reason
        self.bytes, self.block, self.depth = plan.bytes, plan.block, plan.depth

    def notes(self) -> Iterator[str]:
        return self._plan.notes()

    def launches(self) -> list[tt.Program]:
        plan, value, target = self._plan, self._plan.product.value, self._plan.target
        shares = plan.sharing.shares
        name = f"matmul of line {value.line}"
        program = target.new_launch(name, value.format, 1, value.fidelity, plan.sharing.grid)
        tensors = {role: home.declare(program, target.schedule.grid) for role, home in plan.homes.items()}
        cb = dict(zip(plan.buffers, declare_buffers(program, plan.buffers.values()), strict=True))
        signals = {role: Signals.of(program, role) for role in plan.feeds}

        def move(roles: list[str], noc: int, core: tt.Core) -> None:
            if share := shares.get(here := (core.x, core.y)):
                shared = [role for role in roles if role in plan.feeds]
                links = {role: Link(plan.feeds[role][here], signals[role], here, noc) for role in shared}
                with tt.source(target.file, value.line):
                    Mover(plan, share, cb, tensors, links).record(roles)

        def extent(core: tt.Core) -> tuple[int, ...]:
            return tuple(map(len, shares.get((core.x, core.y), ())))

        @program.compute(group=extent)
        def compute(core: tt.Core) -> None:
            if share := shares.get((core.x, core.y)):
                with tt.source(target.file, value.line):
                    MatmulCompute(plan, cb, share).record()

        # Shared rows go by the writer, on its own NoC, so that their handshakes never hold the weights up.
        apart = "left" in plan.feeds
        program.reader(partial(move, ["right"] if apart else ["left", "right"], 0))
        program.writer(partial(move, ["left", "out"] if apart else ["out"], 1))
        return [program]


def _from_banks(work: Work) -> Stage | Declined:
    product, banks = Product(work, epilogue_of(work)), work.target.chip["dram.banks"]
    if product.right.memory != "dram_sharded":
        return Declined()
    if product.rows > 1 or product.groups > 1:
        return Declined("with over 32 rows, or with groups, a core for each bank is too few")
    if product.transpose:
        return Declined("a bank holds only part of K when the weights are transposed")
    if work.target.cores < min(banks, product.columns):
        return Declined(f"it takes a core for each of the {banks} DRAM banks: give a larger --grid")
    dealt = sharing.by_banks(product)
    reason = (
        f"one row of tiles meets each weight once, so {len(dealt.shares)} cores beside the banks stream them"
    )
    return _MatmulStage(product, dealt, reason)


class _Way(NamedTuple):
    deal: Callable[[Product], Sharing | None]
    meaning: str


_WAYS = {
    "matmul-2d": _Way(sharing.in_two_dimensions, "rows are multicast along the grid and weights down it"),
    "matmul-columns": _Way(sharing.by_columns, "each core takes some columns, and the rows are multicast"),
    "matmul-rows": _Way(sharing.by_rows, "each core takes some rows, and the weights are multicast"),
    "matmul-groups": _Way(sharing.by_groups, "each core reads its own groups' operands"),
    "matmul-one-core": _Way(sharing.on_one_core, "there is no second core, or no work for one"),
}
_WORTH_OF_A_SHARD = 1.5  # a way may load its busiest core this much more for each tensor that stays put


def _if_lightest(name: str, work: Work) -> Stage | Declined:
    product = Product(work, epilogue_of(work))
    ways = {other: dealt for other, way in _WAYS.items() if (dealt := way.deal(product))}

    def cost(other: str) -> float:
        dealt = ways[other]
        staying = dealt.holds(product.out, product) + dealt.holds(
            product.left.home, product, range(product.k_tiles)
        )
        return dealt.load / _WORTH_OF_A_SHARD**staying

    if name != min(ways, key=cost):
        return Declined()
    loads = ", ".join(f"{dealt.load:,} by {other}" for other, dealt in ways.items() if len(dealt.shares) > 1)
    compared = f" (tiles on the busiest core for each step of K: {loads})" if loads else ""
    return _MatmulStage(product, ways[name], _WAYS[name].meaning + compared)


MATMUL_SCHEDULES = (
    NamedSchedule("matmul-dram-sharded", _from_banks),
    *(NamedSchedule(name, partial(_if_lightest, name)) for name in _WAYS),
)
