"""The steps that move bytes: reads, writes, increments, loads and stores."""

from tensix_sim.checks import semaphores
from tensix_sim.checks.addresses import touch_l1, touch_memory
from tensix_sim.checks.noc_order import follow_writes, on_its_way, open_read, open_write
from tensix_sim.checks.noc_rules import is_sound, keep_link, reached
from tensix_sim.checks.state import Act, Thread, WatchedCore
from tensix_sim.machine import instructions as ins
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.placement import Home


def _far_ends(thread: Thread, instr: ins.Transfer, offset: int) -> tuple[list[Home], int]:
    """The banks or cores that it reaches, and the address there."""
    remote, variables = instr.remote, thread.variables
    if isinstance(remote, ins.CoreRange):
        return list(reached(thread, instr, remote)), offset
    if isinstance(remote, ins.DramBank):
        return [remote.bank.at(variables)], offset
    placement, page = thread.group.launch.placements[remote.tensor.name], remote.page.at(variables)
    if not 0 <= page < remote.tensor.pages:  # which the ledger of tiles reports
        return [], 0
    home, address = placement.locate(page)
    return [placement.homes[home]], address + offset


def _touch(act: Act, instr: ins.Transfer, home: Home, address: int, size: int) -> None:
    writes = type(instr) is ins.Write
    if isinstance(home, int):
        touch_memory(act, home, address, size, writes)
    else:
        where = instr.remote.offset if type(instr.remote) is ins.CoreRange else None
        touch_l1(act.thread.group.core(home), act, where, address, size, writes)


def _overwrite(thread: Thread, act: Act, where: Expr, address: int, size: int) -> None:
    touch_l1(thread.tensix, act, where, address, size, writes=True)
    for word in thread.group.sharing.words_in(address, size):
        semaphores.fill(thread, act.instr, thread.tensix.word(word))


def read(thread: Thread, instr: ins.Read) -> bool:
    variables = thread.variables
    local, size, offset = (
        instr.local.at(variables),
        instr.size.at(variables),
        instr.remote.offset.at(variables),
    )
    if is_sound(thread, instr, local, offset, size):
        if thread.ports[instr.noc].linked:
            keep_link(thread, instr)
        act = open_read(thread, instr)
        if id(instr) in thread.group.sharing.followed:
            homes, address = _far_ends(thread, instr, offset)
            for home in homes:
                _touch(act, instr, home, address, size)
        _overwrite(thread, act, instr.local, local, size)
    return False


def write(thread: Thread, instr: ins.Write) -> bool:
    variables = thread.variables
    local, size, offset = (
        instr.local.at(variables),
        instr.size.at(variables),
        instr.remote.offset.at(variables),
    )
    if not is_sound(thread, instr, local, offset, size):
        return False
    source = open_write(thread, instr)
    if instr.flag:
        _send_flag(thread, instr, source, local, offset)
    else:
        touch_l1(thread.tensix, source, instr.local, local, size, writes=False)
        if id(instr) in thread.group.sharing.followed:
            _send_data(thread, instr, source, local, offset, size)
    if instr.linked or thread.ports[instr.noc].linked:
        keep_link(thread, instr)
    return False


def _send_data(thread: Thread, instr: ins.Write, source: Act, local: int, offset: int, size: int) -> None:
    group = thread.group
    homes, address = _far_ends(thread, instr, offset)
    if address == local:  # a copy onto itself changes nothing
        homes = [home for home in homes if home != thread.core.place]
    for home in homes:
        _touch(on_its_way(source, instr, None if isinstance(home, int) else home), instr, home, address, size)
    places = [home for home in homes if not isinstance(home, int)]
    if places and (words := group.sharing.words_in(address, size)):
        follow_writes(thread, instr, places)
        for word in words:
            for place in places:
                semaphores.fill(thread, instr, group.core(place).word(word))


def _signalled(thread: Thread, instr: ins.Write | ins.SemaphoreInc) -> list[WatchedCore]:
    assert isinstance(instr.remote, ins.CoreRange)
    places = reached(thread, instr, instr.remote)
    follow_writes(thread, instr, places)
    return [thread.group.core(place) for place in places]


def _send_flag(thread: Thread, instr: ins.Write, source: Act, local: int, address: int) -> None:
    if instr.value:
        value = instr.value.at(thread.variables)
    else:
        word = thread.tensix.word(local)
        word.sent = [
            *(act for act in word.sent if act.batch is not source.batch and act.thread.may_be_sending(act)),
            source,
        ]
        value = word.history[-1].value
    for core in _signalled(thread, instr):
        if core is not thread.tensix or address != local:
            semaphores.change(thread, instr, core.word(address), value, sets=True)


def increment(thread: Thread, instr: ins.SemaphoreInc) -> bool:
    port, variables = thread.ports[instr.noc], thread.variables
    if port.linked:
        keep_link(thread, instr)
    for core in _signalled(thread, instr):
        word = core.word(instr.remote.offset.at(variables))
        semaphores.change(thread, instr, word, instr.amount.at(variables), sets=False)
        if not instr.posted:
            port.increments[word] = word.history[-1]
    return False


def store_tile(thread: Thread, instr: ins.StoreTile) -> bool:
    _overwrite(
        thread, thread.act(instr), instr.local, instr.local.at(thread.variables), instr.format.tile_bytes
    )
    return False


def _own_access(thread: Thread, instr: ins.Instr) -> Act:
    """A line's loads, or its stores, are one act until the thread next hands something on."""
    key = id(instr.site) + (type(instr) is ins.Store)
    act = thread.own_access.get(key)
    if act is None or act.epoch != thread.epoch:
        act = thread.own_access[key] = thread.act(instr)
    return act


def load(thread: Thread, instr: ins.Load) -> bool:
    address = instr.address.at(thread.variables)
    thread.variables[instr.slot] = thread.cursor.answer
    if id(instr) in thread.group.sharing.followed and (words := thread.group.sharing.words_in(address, 1)):
        return semaphores.load(thread, instr, thread.tensix.word(words[0]))
    touch_l1(thread.tensix, _own_access(thread, instr), instr.address, address, instr.size, writes=False)
    return False


def store(thread: Thread, instr: ins.Store) -> bool:
    address = instr.address.at(thread.variables)
    if id(instr) in thread.group.sharing.followed and (words := thread.group.sharing.words_in(address, 1)):
        semaphores.store(thread, instr, thread.tensix.word(words[0]))
    else:
        touch_l1(thread.tensix, _own_access(thread, instr), instr.address, address, instr.size, writes=True)
    return False
