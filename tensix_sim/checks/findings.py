"""The catalogue of protocol findings, and the collector that keeps each once per line, with a count."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from tensix_sim.base.diagnostics import Diagnostic, Related, Severity
from tensix_sim.machine.instructions import Site

FIXES = {
    "deadlock": "make the counts agree: every page that is waited for must be pushed, and then popped",
    "cb-too-small": "give the buffer more pages, or work in smaller blocks",
    "two-producers": "give each producer a buffer of its own",
    "two-consumers": "give each consumer a buffer of its own, and push the tile to both",
    "dst-order": "each section goes tile_regs_acquire, _commit, _wait, _release, once each",
    "multicast-count": "num_dests must equal the number of cores that receive",
    "multicast-corners": "name the low corner first on NoC 0, and the high corner first on NoC 1",
    "open-link": "close the link at once, with a multicast to the same rectangle that is not linked",
    "shared-noc": "give the reader one NoC and the writer the other",
    "semaphore-overshoot": "use noc_semaphore_wait_min, or hold the senders back until the wait is over",
    "page-unread": "waits do not add up: wait for the running total and read at an offset, or pop in between",
    "read-unwaited": "first wait for at least index + 1 pages; tile indices count from the front",
    "pop-unwaited": "wait for the pages before popping them",
    "read-unwritten": "write it first, or check the address, the index and the count",
    "read-stale": "write the page before pushing it",
    "write-unreserved": "reserve the pages first, and write only those",
    "push-unreserved": "reserve at least as many pages as are pushed",
    "pack-in-place": "nothing orders later unpacks after this pack; pack to another buffer if they need it",
    "remote-unreserved": "have the receiver reserve and then signal, and the sender wait for that signal",
    "buffer-overlap": "read a page before writing the buffer that lies on it, or keep the two apart",
    "cb-wrap": "make the blocks of each lap add up to the buffer's size, padding the last one if need be",
    "read-in-flight": "call noc_async_read_barrier() first",
    "write-in-flight": "call noc_async_writes_flushed() or noc_async_write_barrier() first",
    "exit-in-flight": "end the kernel with the barrier for this kind of transfer, on the same NoC",
    "race": "order the two with a barrier followed by a push or a semaphore",
    "dst-overflow": "use fewer slots in one section",
    "dst-unwritten": "Dst keeps nothing across a release: write the slot in this section, or fix its number",
    "dst-accumulates": "use a slot that is still clear; mul_reuse_dest_tiles multiplies what one holds",
    "dst-discarded": "pack before the release; to go on accumulating, keep the one section open",
    "ignored-argument": "the chip ignores it too; give the value that it uses",
    "missing-startup": "begin the compute kernel with compute_kernel_hw_startup(cb_a, cb_b, cb_out)",
    "startup-order": "start up first; later use the operation's own init and reconfig_data_format",
    "wrong-init": "run an operation's init again after any other init for the same unit",
    "format-mismatch": "give the buffer the tensor's format",
    "data-type": "convert it with typecast_tile, or use the call or the buffer for that type",
    "dst-only-buffer": "use copy_tile, or give the FPU a second buffer without unpack_to_dest",
    "reduce-mask": "call reduce_uninit() when the reduction is over",
    "misaligned": "round both addresses to the alignment, or offset both by the same number of bytes",
    "bad-address": "start from get_write_ptr or get_read_ptr, and stay inside the buffer",
    "bad-count": "check the arithmetic that gives it",
    "no-such-core": "coordinates are those of core.x and core.y",
    "page-out-of-range": "tiles are numbered row by row, from 0",
    "tile-unwritten": "check the writer's tile numbers, and how the work is split over the cores",
    "tile-two-writers": "give each core its own tiles, as split_work_to_cores does",
    "l1-overflow": "use fewer pages or a smaller format, or stream the data in blocks",
    "too-many-buffers": "reuse a buffer once it is empty, or split the work into several launches",
}

Key = tuple[str, Site, Severity]


class Findings:
    def __init__(self) -> None:
        self._first: dict[Key, Diagnostic] = {}
        self.counts: Counter[Key] = Counter()
        self._fallbacks: set[Key] = set()

    def add(
        self,
        code: str,
        site: Site,
        message: str,
        *,
        related: Iterable[tuple[Site | None, str]] = (),
        severity: Severity = "error",
        fix: str | None = None,
        count: int = 1,
        fallback: bool = False,
    ) -> None:
        """A `fallback` is dropped if the same code is reported at a line that tells more."""
        key = (code, site, severity)
        self.counts[key] += count
        if key not in self._first:
            others = [Related("called from here", caller.file, caller.line) for caller in site[1:]]
            others += [Related(text, at[0].file, at[0].line) if at else Related(text) for at, text in related]
            self._first[key] = Diagnostic(
                severity, code, message, site[0].file, site[0].line, fix or FIXES[code], related=tuple(others)
            )
            if fallback:
                self._fallbacks.add(key)

    def has(self, code: str) -> bool:
        return any(key[0] == code for key in self._first)

    def diagnostics(self) -> list[Diagnostic]:
        """Errors first, in the order in which they arose.

        A semaphore that overshoots goes before them all: the walk meets the races that it causes first.
        """
        told = {key[0] for key in self._first.keys() - self._fallbacks}
        kept = [
            msgspec.structs.replace(found, count=self.counts[key])
            for key, found in self._first.items()
            if not (key in self._fallbacks and key[0] in told)
        ]
        return sorted(
            kept, key=lambda found: (found.severity != "error", found.code != "semaphore-overshoot")
        )


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
