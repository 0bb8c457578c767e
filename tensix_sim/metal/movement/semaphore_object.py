"""The semaphore calls as methods, as newer kernels spell them."""

from typing import Any

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine import launch
from tensix_sim.metal.movement import semaphores
from tensix_sim.metal.movement.addresses import get_noc_addr, get_noc_multicast_addr
from tensix_sim.metal.movement.objects import Noc, NocOptions
from tensix_sim.metal.symbol import Index

__all__ = ["Semaphore"]


def _number(noc: Noc) -> int:
    if not isinstance(noc, Noc):
        raise bad_input("bad-argument", f"expected a Noc, not {noc!r}", "give tt.noc or tt.Noc(1) first")
    return noc.get_noc_id()


class Semaphore(launch.Semaphore):
    """A 32-bit word at the same L1 address on every core. Make it with `Program.semaphore`."""

    def set(self, value: Index) -> None:
        """The same as `noc_semaphore_set`."""
        semaphores.noc_semaphore_set(self, value)

    def wait(self, value: Index) -> None:
        """The same as `noc_semaphore_wait`."""
        semaphores.noc_semaphore_wait(self, value)

    def wait_min(self, value: Index) -> None:
        """The same as `noc_semaphore_wait_min`."""
        semaphores.noc_semaphore_wait_min(self, value)

    def up(self, *arguments: Any) -> None:
        """`up(noc, x, y, value)` is `noc_semaphore_inc`. `up(value)` adds locally, not atomically."""
        match arguments:
            case (value,):
                semaphores.store("up", self, value, adds=True)
            case (noc, x, y, value, *vc) if len(vc) < 2:
                semaphores.noc_semaphore_inc(get_noc_addr(x, y, self), value, _number(noc), *vc)
            case _:
                raise bad_input("bad-argument", "up takes (value), or (noc, noc_x, noc_y, value)")

    def down(self, value: Index) -> None:
        """Block until it is at least `value`, then subtract that, but not atomically."""
        self.wait_min(value)
        semaphores.store("down", self, -value, adds=True)

    def relay_unicast(self, noc: Noc, dst_sem: "Semaphore", noc_x: Index, noc_y: Index) -> None:
        """Start to copy it to `dst_sem` on another core."""
        semaphores.noc_semaphore_set_remote(self, get_noc_addr(noc_x, noc_y, dst_sem), _number(noc))

    def set_multicast(
        self,
        noc: Noc,
        noc_x_start: Index,
        noc_y_start: Index,
        noc_x_end: Index,
        noc_y_end: Index,
        num_dests: Index,
        linked: bool = False,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to copy it to a rectangle of cores."""
        self.relay_multicast(
            noc, self, noc_x_start, noc_y_start, noc_x_end, noc_y_end, num_dests, linked, opts=opts
        )

    def relay_multicast(
        self,
        noc: Noc,
        dst_sem: "Semaphore",
        noc_x_start: Index,
        noc_y_start: Index,
        noc_x_end: Index,
        noc_y_end: Index,
        num_dests: Index,
        linked: bool = False,
        *,
        opts: NocOptions = NocOptions.DEFAULT,
    ) -> None:
        """Start to copy it to `dst_sem` on a rectangle of cores. `MCAST_INCL_SRC` includes the sender."""
        target = get_noc_multicast_addr(noc_x_start, noc_y_start, noc_x_end, noc_y_end, dst_sem)
        if NocOptions.MCAST_INCL_SRC in opts:
            semaphores.noc_semaphore_set_multicast_loopback_src(self, target, num_dests, linked, _number(noc))
        else:
            semaphores.noc_semaphore_set_multicast(self, target, num_dests, linked, _number(noc))

    def inc_multicast(
        self,
        noc: Noc,
        noc_x_start: Index,
        noc_y_start: Index,
        noc_x_end: Index,
        noc_y_end: Index,
        value: Index,
        num_dests: Index,
    ) -> None:
        """The same as `noc_semaphore_inc_multicast`."""
        target = get_noc_multicast_addr(noc_x_start, noc_y_start, noc_x_end, noc_y_end, self)
        semaphores.noc_semaphore_inc_multicast(target, value, num_dests, _number(noc))
