"""What the host checks before a launch: that the buffers fit."""

from tensix_sim.base.diagnostics import Location
from tensix_sim.checks.findings import Findings
from tensix_sim.machine.launch import Launch

_MOST_LISTED = 8  # in the message itself; all of them follow, each with its line


def check_resources(launch: Launch, findings: Findings) -> bool:
    """Whether the launch can start."""
    chip, buffers = launch.chip, launch.buffers
    declared = {f"buffer '{cb.name}'": cb._declared for cb in buffers}
    declared |= {f"tensor '{tensor.name}'": tensor._declared for tensor in launch.tensors}

    def site(at: Location | None) -> tuple[Location]:
        return (at or launch.declared,)

    if len(buffers) > chip["l1.buffers"]:
        message = f"the program has {len(buffers)} circular buffers, but {chip.name} has {chip['l1.buffers']}"
        findings.add("too-many-buffers", site(buffers[chip["l1.buffers"]]._declared), message)
    if launch.l1_bytes > chip.l1_free:
        need, total = launch.l1_bytes, chip["l1.bytes"]
        message = (
            f"the buffers need {need:,} B of L1, which is {need - chip.l1_free:,} B too much: "
            f"{chip.l1_free:,} B of its {total:,} B are free"
        )
        if need > total:
            message += f" (they exceed even the whole of it by {need - total:,} B)"
        largest_first = sorted(launch.l1_use, key=lambda use: -use[1])
        message += "; " + ", ".join(f"{name} {size:,} B" for name, size in largest_first[:_MOST_LISTED])
        related = [(site(declared[name]), f"{name} takes {size:,} B") for name, size in largest_first]
        findings.add("l1-overflow", related[0][0], message, related=related)
    return not (findings.has("too-many-buffers") or findings.has("l1-overflow"))
