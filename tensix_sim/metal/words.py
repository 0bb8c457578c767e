"""A RISC-V core's own loads and stores in L1."""

import numpy as np

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.expr import variable
from tensix_sim.machine.instructions import PACK, Load, Store
from tensix_sim.machine.launch import Semaphore
from tensix_sim.metal.recorder import any_kernel
from tensix_sim.metal.symbol import Index, Symbol
from tensix_sim.numerics import Format


def l1_read(address: Index | Semaphore, format: str = "uint32") -> Symbol:
    """A symbol for the integer at `address` when the thread gets here.

    It goes wherever a loop's counter does, and may be a `tt.loop`'s count. In the compute kernel, each of
    the three threads reads for itself.
    """
    recorder, dtype = any_kernel("l1_read"), _integer_type(format)
    where, slot = recorder.expr(_address(address), "the L1 address"), recorder.new_variable(0)
    recorder.loaded.add(slot)
    recorder.emit(Load("l1_read", where, dtype.itemsize, slot, signed=dtype.kind == "i"))
    return Symbol(variable(slot))


def l1_write(address: Index | Semaphore, value: Index, format: str = "uint32") -> None:
    """Store an integer at `address`. In the compute kernel, the pack thread does it."""
    recorder, size = any_kernel("l1_write"), _integer_type(format).itemsize
    where, word = recorder.expr(_address(address), "the L1 address"), recorder.expr(value, "the value")
    recorder.emit(
        Store("l1_write", where, size, word), PACK if recorder.kind == "compute" else recorder.threads[0]
    )


def _address(address: Index | Semaphore) -> Index:
    return address.address if isinstance(address, Semaphore) else address


def _integer_type(name: str) -> np.dtype[np.integer]:
    fmt = Format.parse(name)
    if not fmt.is_integer:
        fix = "read its bits as one of " + ", ".join(each for each in Format if each.is_integer)
        raise bad_input("bad-argument", f"a RISC-V core loads and stores integers, not {fmt}", fix)
    return fmt.dtype
