"""What a count proves, against every set of signals that could have made it."""

import inspect
import random
from itertools import product

import numpy as np
import pytest

from tensix_sim.checks.arrivals import Arrivals
from tensix_sim.checks.state import Thread

pytestmark = pytest.mark.skipif(
    not inspect.isfunction(Thread.learn), reason="compiled modules take no stand-in for a thread"
)


class Party:
    learn, has_learnt = Thread.learn, Thread.has_learnt

    def __init__(self, number):
        self.id, self.clock, self.signals = number, np.zeros(4, np.int64), []


def test_a_waiter_learns_just_what_every_order_of_arrival_gives():
    rng = random.Random(0)
    for _ in range(300):
        *senders, waiter = map(Party, range(4))
        arrivals, clocks, total = Arrivals(), [None], 0
        for epoch in range(1, rng.randint(2, 12)):
            sender, amount = rng.choice(senders), rng.choice([1, 1, 2])
            sender.learn(rng.choice([None, *clocks[-2:]]))
            sender.clock[sender.id] = epoch
            clocks.append(sender.clock.copy())
            sender.signals.append((amount, clocks[-1]))
            arrivals.add(sender, amount, clocks[-1])
            total += amount
        wanted = rng.randint(1, total)
        arrivals.teach(waiter, spare=total - wanted)
        prefixes = ([each.signals[:count] for count in range(len(each.signals) + 1)] for each in senders)
        arrived = ([signal for prefix in choice for signal in prefix] for choice in product(*prefixes))
        enough = [signals for signals in arrived if sum(amount for amount, _ in signals) >= wanted]
        known = [np.max([clock for _, clock in signals], axis=0) for signals in enough]
        np.testing.assert_array_equal(waiter.clock, np.min(known, axis=0))
