"""What a count of signals proves, when those of different senders may arrive in any order."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tensix_sim.checks.state import Thread, VectorClock

SIGNALS_REMEMBERED = 1024
"""How far a sender may run ahead of a wait. Older signals count as one, which can only hide a race."""
_LOOKAHEAD = 8


class Arrivals:
    """The additions to a semaphore that one waiter is not yet sure of."""

    def __init__(self) -> None:
        self._signals: dict[Thread, deque[tuple[int, VectorClock]]] = defaultdict(deque)  # amount and clock
        self._totals: Counter[Thread] = Counter()

    def add(self, sender: Thread, amount: int, clock: VectorClock) -> None:
        signals = self._signals[sender]
        signals.append((amount, clock))
        self._totals[sender] += amount
        if len(signals) > SIGNALS_REMEMBERED:
            oldest, _ = signals.popleft()
            signals[0] = oldest + signals[0][0], signals[0][1]

    def teach(self, waiter: Thread, spare: int) -> None:
        """Its wait is over, though any signals that add up to `spare` may be yet to come."""
        for sender, signals in self._signals.items():
            while self._totals[sender] > spare:
                waiter.learn(signals[0][1])
                self._drop(sender)
        while self._totals.total() > spare:
            waiter.learn(self._certain(spare))
            if not self._drop_known(waiter):
                break

    def _certain(self, spare: int) -> VectorClock:
        """Each thread's latest epoch that is known to too many signals for all of them to be late."""
        amounts, clocks = [], []
        for sender, signals in self._signals.items():
            if first := list(islice(signals, _LOOKAHEAD)):
                own = [amount for amount, _ in first[:-1]]
                amounts += [*own, self._totals[sender] - sum(own)]  # the last stands for all later ones
                clocks += [clock for _, clock in first]
        epochs = np.array(clocks)
        latest_first = np.argsort(-epochs, axis=0)
        rank = np.argmax(np.array(amounts)[latest_first].cumsum(axis=0) > spare, axis=0)
        threads = np.arange(epochs.shape[1])
        certain: VectorClock = epochs[latest_first[rank, threads], threads]
        return certain

    def _drop_known(self, waiter: Thread) -> bool:
        """Forget the signals that have nothing left to tell, and say whether there were any."""
        before = self._totals.total()
        for sender, signals in self._signals.items():
            while signals and waiter.has_learnt(signals[0][1]):
                self._drop(sender)
        return self._totals.total() < before

    def _drop(self, sender: Thread) -> None:
        self._totals[sender] -= self._signals[sender].popleft()[0]
