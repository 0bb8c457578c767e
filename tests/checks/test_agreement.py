"""On random kernels, sound and broken, the checks and the engine agree on which can hang."""

import random
from collections import Counter, defaultdict
from functools import partial

from tensix_sim import check
from tensix_sim import metal as tt
from tests.checks.mutation import outputs_in_time_order
from tests.metal.kit import TIMINGS

CERTAIN = {"deadlock", "cb-too-small"}
POSSIBLE = {"race", "semaphore-overshoot", "pop-unwaited"}
THREADS = [(core, kind) for core in range(2) for kind in ("reader", "writer")]


def sound_steps(rng):
    """Each thread's share of one sequence of hand-overs, which is an order in which all can finish."""
    steps, signalled = defaultdict(list), Counter()
    for _ in range(rng.randint(3, 10)):
        giver, taker = rng.sample(THREADS, 2)
        if giver[0] == taker[0] and rng.random() < 0.7:
            cb, pages = giver[1], 1 + (giver[1] == "writer")
            steps[giver] += [("reserve", cb, pages), ("push", cb, pages)]
            steps[taker] += [("wait", cb, pages), ("pop", cb, pages)]
        else:
            flag = THREADS.index(giver) * 2 + (taker[1] == "writer")
            signalled[taker[0], flag] += 1
            steps[giver].append(("signal", (taker[0], flag), 1))
            steps[taker].append(("at_least", flag, signalled[taker[0], flag]))
    return steps


def break_one(steps, rng):
    own = rng.choice([each for each in steps.values() if each])
    place = rng.randrange(len(own))
    call, subject, count = step = own.pop(place)
    change = rng.choice(["delete", "move", "more", "equal"])
    if change == "move":
        own.insert(rng.randint(0, len(own)), step)
    elif change != "delete":
        is_equal = change == "equal" and call == "at_least"
        own.insert(place, ("equal", subject, count) if is_equal else (call, subject, count + 1))


def program_of(steps):
    p = tt.Program((2, 1))
    cbs = {kind: p.circular_buffer(kind, "bf16", 2) for kind in ("reader", "writer")}
    flags = [p.semaphore(f"flag{number}") for number in range(8)]
    calls = {
        "reserve": lambda cb, pages: tt.cb_reserve_back(cbs[cb], pages),
        "push": lambda cb, pages: tt.cb_push_back(cbs[cb], pages),
        "wait": lambda cb, pages: tt.cb_wait_front(cbs[cb], pages),
        "pop": lambda cb, pages: tt.cb_pop_front(cbs[cb], pages),
        "signal": lambda to, by: tt.noc_semaphore_inc(tt.get_noc_addr(to[0], 0, flags[to[1]]), by),
        "at_least": lambda flag, value: tt.noc_semaphore_wait_min(flags[flag], value),
        "equal": lambda flag, value: tt.noc_semaphore_wait(flags[flag], value),
    }

    def kernel(kind, core):
        for call, *arguments in steps[core.x, kind]:
            calls[call](*arguments)
        tt.noc_async_atomic_barrier()

    p.reader(partial(kernel, "reader"))
    p.writer(partial(kernel, "writer"))
    return p


def test_a_kernel_hangs_in_the_engine_just_if_the_checks_say_that_it_can():
    seen = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        steps, is_broken = sound_steps(rng), seed % 5 > 0
        for _ in range(is_broken * rng.randint(1, 2)):
            break_one(steps, rng)
        program = program_of(steps)
        codes = {found.code for found in check(program)}
        hangs = [outputs_in_time_order(program, chip) is None for chip in ({}, TIMINGS[1], TIMINGS[2])]
        assert is_broken or not (codes or any(hangs)), seed
        if not codes & POSSIBLE:
            assert set(hangs) == {bool(codes & CERTAIN)}, (seed, codes)
        seen[bool(codes & POSSIBLE), any(hangs)] += 1
    assert min(seen[False, True], seen[False, False]) > 25
