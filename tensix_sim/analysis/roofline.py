"""The fewest cycles in which a run's work could be done, if nothing ever waited."""

from msgspec import Struct

from tensix_sim.trace.model import THREADS, Summary


class Roofline(Struct):
    """`roofs` has the cycles that each resource needs by itself, and `limit` names the largest."""

    cycles: int
    limit: str
    roofs: dict[str, int]
    dram_bytes: int


def roofline(summary: Summary) -> Roofline:
    """DRAM counts with all its banks at full rate; the NoC and each thread, by the busiest of their kind."""
    link = summary.busiest_link
    roofs = {
        "dram": sum(bank.busy for bank in summary.banks) // len(summary.banks),
        "noc": link.busy if link else 0,
        **{thread: max(core.busy[thread] for core in summary.cores) for thread in THREADS},
    }
    limit = max(roofs, key=roofs.__getitem__)
    return Roofline(roofs[limit], limit, roofs, sum(bank.bytes for bank in summary.banks))
