"""Tiles of 16x32, which are whole tiles in Src and Dst, with their rows there twice over."""

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.memory import Space
from tensix_sim.machine.values.handles import Evaluator, Tile, gather
from tensix_sim.numerics import Format, to_bytes


def require_modelled(instr: ins.Unpack | ins.Pack, rows: ins.Rows | None) -> None:
    """The second copy of the rows must not meet the first."""
    mixes = False
    if isinstance(instr, ins.Unpack) and instr.src_a and instr.src_a.cb.half:  # a matmul's right operand
        name, dim = instr.operation.name, instr.operation.dim
        mixes = name in ("transpose", "matmul") or (name == "sum" and dim != "row")
    if rows or mixes:
        message = f"{instr.call} on tiles of 16x32 is not modelled"
        raise bad_input("not-modelled", message, "use tiles of 32x32", instr.site[0])


def load(l1: Space, evaluator: Evaluator, address: int, fmt: Format) -> Tile:
    return evaluator.decode(l1.read(address, fmt.tile_bytes // 2) * 2, fmt)


def store(l1: Space, evaluator: Evaluator, address: int, tile: Tile) -> None:
    assert tile.format
    evaluator.flush()
    data = tile.raw or to_bytes(gather([tile]), tile.format).tobytes()
    l1.write(address, data[: len(data) // 2])
