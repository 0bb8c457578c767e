"""Finds the transfers whose far end something else in the launch uses too, where one of the two writes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tensix_sim.checks.executions import Executions, Numbers
from tensix_sim.checks.ranges import FIRST_CORE, Ranges, core_codes, home_code
from tensix_sim.checks.traffic import Traffic
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.launch import Launch
from tensix_sim.machine.live import Transcript

_ADDRESS_BITS = 40
_MOST_COMPARED = 1 << 22  # transfers to one tensor; past that all of them count as contended


class Use(NamedTuple):
    ranges: Ranges
    users: Numbers | int  # the code of the core that makes each access
    writes: bool
    number: int = -1  # of the thread
    instrs: Sequence[ins.Instr] = ()  # none for a core's use of its own L1


def uses_by_address(executions: Sequence[Executions]) -> Iterator[Use]:
    """The far ends of the transfers for which live threads gave a bank or one core, and an address."""
    for each in executions:
        instr = each.instr
        if not isinstance(instr, ins.Transfer) or (isinstance(instr, ins.Write) and instr.flag):
            continue
        remote, starts = instr.remote, each.of(instr.remote.offset)
        if isinstance(remote, ins.DramBank):
            homes = each.of(remote.bank)
        elif isinstance(remote, ins.CoreRange) and not (isinstance(instr, ins.Write) and instr.num_dests):
            homes = core_codes(each.of(remote.x0), each.of(remote.y0))
        else:
            continue
        ranges = Ranges(homes, starts, starts + each.of(instr.size))
        yield Use(ranges, _users(each), isinstance(instr, ins.Write), each.number, [instr])


def _users(each: Executions) -> Numbers:
    return np.array([home_code((core.x, core.y)) for core in each.cores], np.int64)[each.by]


def own_end(instr: ins.Instr) -> tuple[Expr, Expr, bool] | None:
    """The address and size of its access to its own core's L1, and whether that writes."""
    if isinstance(instr, ins.Transfer):
        return instr.local, instr.size, isinstance(instr, ins.Read)
    if isinstance(instr, ins.StoreTile):
        return instr.local, Expr(instr.format.tile_bytes), True
    if isinstance(instr, ins.Load | ins.Store):
        return instr.address, Expr(instr.size), isinstance(instr, ins.Store)
    return None


def uses_of_own_l1(executions: Sequence[Executions], exact: bool) -> Iterator[Use]:
    """Unless they are `exact`, one range spans all that an instruction touches on a core."""
    for each in executions:
        if end := own_end(each.instr):
            starts, users = each.of(end[0]), _users(each)
            ends = starts + each.of(end[1])
            if not exact:
                firsts = each.firsts()
                starts, ends = np.minimum.reduceat(starts, firsts), np.maximum.reduceat(ends, firsts)
                users = users[firsts]
            yield Use(Ranges(users, starts, ends), users, end[2], each.number, [each.instr] * exact)


def uses_by_page(launch: Launch, traffic: Sequence[Traffic], any_address: bool) -> Iterator[Use | Traffic]:
    """Those of the tensors that may be contended. Traffic that is too much to compare is given as it is."""
    by_tensor: dict[str, list[Traffic]] = defaultdict(list)
    for each in traffic:
        by_tensor[each.tensor.name].append(each)
    with_buffers = {cb.tensor.name for cb in launch.buffers if cb.tensor}
    for name, own in by_tensor.items():
        roles = {(each.writes, each.number if each.writes else -1) for each in own}
        if len(roles) == 1 and name not in with_buffers and not any_address:
            continue  # it is only read, or else the ledger of tiles sees to it
        if sum(each.iterations * len(each.offsets) for each in own) > _MOST_COMPARED:
            yield from own if any(each.writes for each in own) else ()
            continue
        for each in own:
            user = home_code((each.core.x, each.core.y))
            yield from (Use(ranges, user, each.writes, each.number, each.instrs) for ranges in each.ranges())


def uses_of_buffers(launch: Launch, words: Sequence[int]) -> Iterator[Use]:
    written = _written_buffers(launch)
    extents = [(cb, cb.address, cb.size, cb in written) for cb in launch.buffers]
    for cb, address, size, writes in [*extents, *((None, word, 4, True) for word in words)]:
        places = [(core.x, core.y) for core in launch.cores]
        homes = np.array([home_code(place) for place in places if not cb or cb.is_on(place)], np.int64)
        yield Use(Ranges(homes, homes * 0 + address, homes * 0 + address + size), homes, writes)


def _written_buffers(launch: Launch) -> set[Buffer]:
    """Those on a tensor count only if they are packed into, or a recorded kernel may move data there."""
    written = {cb for cb in launch.buffers if not (cb.tensor or cb.borrowed)}
    listings = {id(stream.instructions): stream for stream in launch.streams}
    for stream in listings.values() if len(written) < len(launch.buffers) else ():
        for instr in stream.instructions:
            if isinstance(instr, ins.Pack):
                written.add(instr.cb)
            elif isinstance(instr, ins.Write) and isinstance(instr.remote, ins.CoreRange):
                written.update(
                    _buffers_at(
                        launch, instr.remote.offset, isinstance(stream, Transcript) and not instr.num_dests
                    )
                )
            elif (end := own_end(instr)) and end[2]:
                written.update(_buffers_at(launch, end[0], isinstance(stream, Transcript)))
    return written


def _buffers_at(launch: Launch, address: Expr, is_listed_exactly: bool) -> Sequence[Buffer]:
    if is_listed_exactly:
        return ()
    if address.within:
        return [address.within]
    return launch.buffers if address.terms else launch.buffers_at(address.offset)


def contended(uses: Sequence[Use], has_ledger: bool) -> tuple[list[Use], list[list[int]]]:
    """The uses that contend, and pairs of cores that meet in them.

    Ranges that overlap, directly or through others, form a cluster. It is contended if it is written,
    and also read, or used by its owner, or written by both kinds of kernel. Two cores' writes to one tile
    are left to the ledger, if there is one.
    """
    counts = [len(use.ranges.starts) for use in uses]
    if not any(use.writes for use in uses) or not sum(counts):
        return [], []
    homes, starts, ends = (np.concatenate([use.ranges[column] for use in uses]) for column in range(3))
    limit = (1 << _ADDRESS_BITS) - 1
    starts, ends = ((homes << _ADDRESS_BITS) + np.clip(each, 0, limit) for each in (starts, ends))
    order = np.argsort(starts)
    begins = np.concatenate([[True], starts[order][1:] >= np.maximum.accumulate(ends[order])[:-1]])
    firsts, cluster = np.flatnonzero(begins), begins.cumsum() - 1
    which = np.repeat(np.arange(len(uses)), counts)[order]
    users = np.concatenate(
        [np.broadcast_to(use.users, count) for use, count in zip(uses, counts, strict=True)]
    )[order]

    def any_that(flags: list[bool]) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
        return np.logical_or.reduceat(np.array(flags)[which], firsts)

    mixed = any_that([not (use.writes and use.instrs) for use in uses])
    mixed |= any_that([use.number == ins.READER for use in uses]) & any_that(
        [use.number == ins.WRITER for use in uses]
    )
    if not has_ledger:
        mixed |= np.minimum.reduceat(users, firsts) != np.maximum.reduceat(users, firsts)
    hit = (mixed & any_that([use.writes for use in uses]) & any_that([bool(use.instrs) for use in uses]))[
        cluster
    ]
    return [uses[each] for each in np.unique(which[hit])], _distinct(users[hit], users[firsts][cluster[hit]])


def ends_in_l1(use: Use) -> list[list[int]]:
    """Each user with each core whose L1 it reaches."""
    homes = use.ranges.homes
    return _distinct(np.broadcast_to(use.users, homes.shape)[homes >= FIRST_CORE], homes[homes >= FIRST_CORE])


def _distinct(ones: Numbers, others: Numbers) -> list[list[int]]:
    pairs: list[list[int]] = np.stack(np.divmod(np.unique(ones << 32 | others), 1 << 32), axis=1).tolist()
    return pairs
