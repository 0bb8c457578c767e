"""How the cores that share a row send each other tiles: to those that go on with them, or to all."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tensix_sim import metal as tt
from tensix_sim.compiler.feeds import Link, Signals, multicast
from tensix_sim.compiler.placement import Cuts, Share, common

_FEWEST_FOR_A_MULTICAST = 4  # senders that the root tells it has room


class Channel(NamedTuple):
    """Tiles that lie as `origin` in the buffer `sent` go to `landing`, where they lie as `target`."""

    sent: tt.CircularBuffer
    landing: tt.CircularBuffer
    origin: Cuts
    target: Cuts
    is_broadcast: bool
    signals: Signals
    one: tt.Semaphore  # it holds 1, to be copied


@dataclass(frozen=True)
class Exchange:
    """One core's part in a channel, for one row. The reader opens and receives, and the writer sends."""

    channel: Channel
    share: Share

    @cached_property
    def _senders(self) -> list[int]:
        own = self.channel.target[self.share.rank]
        return [rank for rank, cut in enumerate(self.channel.origin) if common(cut, own)]

    @cached_property
    def _link(self) -> Link:
        team, here = list(self.share.team), self.share.team[self.share.rank]
        return Link(multicast(team)[here], self.channel.signals, here, 0)

    def open(self) -> None:
        """Makes room, and says so at once: the senders need not wait while this core reads its inputs."""
        channel, team = self.channel, self.share.team
        if channel.is_broadcast or not self._senders:
            return
        tt.cb_reserve_back(channel.landing, channel.landing.pages)
        if len(self._senders) == len(team) >= _FEWEST_FOR_A_MULTICAST and not any(channel.target[1:]):
            self._link.tell(channel.one, channel.signals.ready)
            tt.noc_semaphore_inc(tt.get_noc_addr(*team[0], channel.signals.ready), 1)
            return
        for rank in self._senders:
            tt.noc_semaphore_inc(tt.get_noc_addr(*team[rank], channel.signals.ready), 1)

    def receive(self) -> None:
        channel = self.channel
        if channel.is_broadcast:
            self._broadcast()
        elif self._senders:
            tt.noc_semaphore_wait(channel.signals.landed, len(self._senders))
            tt.noc_semaphore_set(channel.signals.landed, 0)
            tt.cb_push_back(channel.landing, channel.landing.pages)

    def _broadcast(self) -> None:
        sent, landing, link = self.channel.sent, self.channel.landing, self._link
        tt.cb_reserve_back(landing, landing.pages)
        if self.share.rank:
            link.receive()
        else:
            link.open()
            tt.cb_wait_front(sent, sent.pages)
            address, size = tt.get_write_ptr(landing), sent.pages * sent.page_bytes
            tt.noc_async_read(tt.get_noc_addr(*link.here, tt.get_read_ptr(sent)), address, size)
            tt.noc_async_read_barrier()
            tt.cb_pop_front(sent, sent.pages)
            link.send([(address, size)])
        tt.cb_push_back(landing, landing.pages)

    def send(self) -> None:
        channel, own = self.channel, self.channel.origin[self.share.rank]
        if channel.is_broadcast or not own:
            return
        sent, size = channel.sent, channel.sent.page_bytes
        receivers = [
            (core, cut) for core, cut in zip(self.share.team, channel.target, strict=True) if common(cut, own)
        ]
        tt.cb_wait_front(sent, sent.pages)
        tt.noc_semaphore_wait(channel.signals.ready, len(receivers))
        tt.noc_semaphore_set(channel.signals.ready, 0)
        for core, cut in receivers:
            tiles = common(cut, own)
            there = tt.get_noc_addr(*core, channel.landing.address + (tiles.start - cut.start) * size)
            tt.noc_async_write(
                tt.get_read_ptr(sent) + (tiles.start - own.start) * size, there, len(tiles) * size
            )
        tt.noc_async_writes_flushed()
        for core, _ in receivers:
            tt.noc_semaphore_inc(tt.get_noc_addr(*core, channel.signals.landed), 1)
        tt.cb_pop_front(sent, sent.pages)
