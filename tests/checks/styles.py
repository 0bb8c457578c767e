"""Legal multi-core kernels, each of which synchronises in a different way. All copy `x` to `y`."""

from textwrap import dedent, indent

_HEAD = """\
from tensix_sim import metal as tt

def build(n=6, width=2, height=2):
    p, cores = tt.Program((width, height)), width * height
    x = p.input("x", "bf16", (32 * cores, 32 * n))
    y = p.output("y", "bf16", (32 * cores, 32 * n))
    own, cb = p.circular_buffer("own", "bf16", 2), p.circular_buffer("cb", "bf16", 2)
    slots = p.circular_buffer("slots", "bf16", cores).address
    full, free = p.semaphore("full"), p.semaphore("free")

    def on(index, address):
        return tt.get_noc_addr(index % cores % width, index % cores // width, address)

    def everyone(address):
        return tt.get_noc_multicast_addr(0, 0, width - 1, height - 1, address)

    def load(index, i, page):
        tt.noc_async_read_page(index % cores * n + i, x, page)
        tt.noc_async_read_barrier()

    def save(index, i, page):
        tt.noc_async_write_page(index % cores * n + i, y, page)
        tt.noc_async_write_barrier()

"""

_DRAIN = """
        @p.writer
        def writer(core):
            for o in tt.loop(n):
                cb.wait_front(1)
                save(core.index, o, cb.get_read_ptr())
                cb.pop_front(1)
"""

_BODIES = {
    # A barrier of all with all, on a count that only grows.
    "barrier": """
        def barrier(number):
            for other in tt.loop(cores):
                tt.noc_semaphore_inc(on(other, full), 1)
            tt.noc_semaphore_wait_min(full, cores * number)

        @p.reader
        def reader(core):
            for i in tt.loop(n):
                load(core.index + 1, i, own.address)
                tt.noc_async_write(own.address, on(core.index + 1, slots), 2048)
                tt.noc_async_write_barrier()
                barrier(2 * i + 1)
                save(core.index, i, slots)
                barrier(2 * i + 2)
            tt.noc_async_atomic_barrier()
    """,
    # A gather, and a flag that lets the next one begin.
    "gather and flag": """
        @p.reader
        def reader(core):
            for i in tt.loop(n):
                load(core.index, i, own.address)
                tt.noc_async_write(own.address, on(0, slots + 2048 * core.index), 2048)
                tt.noc_async_writes_flushed()
                tt.noc_semaphore_inc(on(0, full), 1)
                if core.index == 0:
                    tt.noc_semaphore_wait_min(full, cores)
                    tt.noc_semaphore_set(full, 0)
                    for k in tt.loop(cores):
                        save(k, i, slots + 2048 * k)
                    tt.noc_semaphore_set(free, 1)
                    tt.noc_semaphore_set_multicast(free, everyone(free), cores - 1)
                else:
                    tt.noc_semaphore_wait(free, 1)
                    tt.noc_semaphore_set(free, 0)
            tt.noc_async_write_barrier()
    """,
    # A gather that the reader and the writer both wait for.
    "gather for two": """
        def save_share(i, share):
            tt.noc_semaphore_wait_min(full, (cores - 1) * (i + 1))
            for k in share:
                save(k, i, slots + 2048 * k)
            for other in tt.loop(cores - 1):
                tt.noc_semaphore_inc(on(other + 1, free), 1)

        @p.reader
        def reader(core):
            for i in tt.loop(n):
                load(core.index, i, own.address)
                if core.index:
                    tt.noc_semaphore_wait_min(free, 2 * i)
                    tt.noc_async_write(own.address, on(0, slots + 2048 * core.index), 2048)
                    tt.noc_async_write_barrier()
                    tt.noc_semaphore_inc(on(0, full), 1)
                else:
                    save(0, i, own.address)
                    save_share(i, range(1, cores, 2))
            tt.noc_async_atomic_barrier()

        @p.writer
        def writer(core):
            for o in tt.loop(0 if core.index else n):
                save_share(o, range(2, cores, 2))
            tt.noc_async_atomic_barrier()
    """,
    # A ring whose semaphores count up and down.
    "up and down": """
        def down(core, semaphore):
            tt.noc_semaphore_wait_min(semaphore, 1)
            tt.noc_semaphore_inc(on(core.index, semaphore), -1)
            tt.noc_async_atomic_barrier()

        @p.reader
        def reader(core):
            tt.noc_semaphore_inc(on(core.index, free), 2)
            for i in tt.loop(n):
                load(core.index + 1, i, own.address)
                down(core, free)
                tt.noc_async_write(own.address, on(core.index + 1, slots + i % 2 * 2048), 2048)
                tt.noc_async_write_barrier()
                tt.noc_semaphore_inc(on(core.index + 1, full), 1)
            tt.noc_async_atomic_barrier()

        @p.writer
        def writer(core):
            for o in tt.loop(n):
                down(core, full)
                save(core.index, o, slots + o % 2 * 2048)
                tt.noc_semaphore_inc(on(core.index - 1, free), 1)
            tt.noc_async_atomic_barrier()
    """,
    # A page that is popped once its receiver has answered.
    "answered": """
        @p.reader
        def reader(core):
            for i in tt.loop(n):
                own.reserve_back(1)
                load(core.index + 1, i, own.get_write_ptr())
                own.push_back(1)
                tt.noc_semaphore_wait(full, 1)
                tt.noc_semaphore_set(full, 0)
                save(core.index, i, slots)
                tt.noc_semaphore_inc(on(core.index - 1, free), 1)
            tt.noc_async_atomic_barrier()

        @p.writer
        def writer(core):
            for o in tt.loop(n):
                own.wait_front(1)
                tt.noc_async_write(own.get_read_ptr(), on(core.index + 1, slots), 2048)
                tt.noc_semaphore_set_remote(one, on(core.index + 1, full))
                tt.noc_semaphore_wait(free, o + 1)
                own.pop_front(1)
            tt.noc_async_write_barrier()

        one = p.semaphore("one", 1)
    """,
    # A sender that takes turns, and multicasts to itself too.
    "turns": """
        @p.reader
        def reader(core):
            tt.noc_semaphore_set(valid, 1)
            for i in tt.loop(n):
                for sender in range(cores):
                    cb.reserve_back(1)
                    tt.noc_semaphore_set(full, 0)
                    tt.noc_semaphore_inc(on(sender, free), 1)
                    if sender == core.index:
                        load(sender + 1, i, own.address)
                        tt.noc_semaphore_wait(free, cores)
                        tt.noc_semaphore_set(free, 0)
                        there = everyone(cb.get_write_ptr())
                        tt.noc_async_write_multicast_loopback_src(own.address, there, 2048, cores)
                        tt.noc_semaphore_set_multicast_loopback_src(valid, everyone(full), cores)
                    tt.noc_semaphore_wait(full, 1)
                    cb.push_back(1)
            tt.noc_async_write_barrier()

        @p.writer
        def writer(core):
            for o in tt.loop(n):
                for sender in tt.loop(cores):
                    cb.wait_front(1)
                    tt.noc_async_write(cb.get_read_ptr(), on(core.index, slots + 2048 * sender), 2048)
                    tt.noc_async_write_barrier()
                    cb.pop_front(1)
                save(core.index, o, slots + (core.index - 1) % cores * 2048)

        valid = p.semaphore("valid")
    """,
    # A neighbour that fetches a page and then frees it.
    "fetched": """
        @p.reader
        def reader(core):
            for i in tt.loop(n):
                own.reserve_back(1)
                page = own.get_write_ptr()
                load(core.index - 1, i, page)
                own.push_back(1)
                own.wait_front(1)
                tt.noc_semaphore_inc(on(core.index - 1, full), 1)
                tt.noc_semaphore_wait_min(full, i + 1)
                cb.reserve_back(1)
                tt.noc_async_read(on(core.index + 1, page), cb.get_write_ptr(), 2048)
                tt.noc_async_read_barrier()
                cb.push_back(1)
                tt.noc_semaphore_inc(on(core.index + 1, free), 1)
                tt.noc_semaphore_wait_min(free, i + 1)
                own.pop_front(1)
            tt.noc_async_atomic_barrier()
    """
    + _DRAIN,
    # Half a page from each neighbour.
    "halves": """
        @p.reader
        def reader(core):
            for i in tt.loop(n):
                cb.reserve_back(1)
                for side in (-1, 1):
                    tt.noc_semaphore_inc(on(core.index + side, free), 1)
                tt.noc_semaphore_wait_min(free, 2 * (i + 1))
                for side, half in ((-1, 0), (1, 1024)):
                    load(core.index + side, i, own.address)
                    there = on(core.index + side, cb.get_write_ptr() + half)
                    tt.noc_async_write(own.address + half, there, 1024)
                    tt.noc_async_writes_flushed()
                    tt.noc_semaphore_inc(on(core.index + side, full), 1)
                tt.noc_semaphore_wait_min(full, 2 * (i + 1))
                cb.push_back(1)
            tt.noc_async_full_barrier()
    """
    + _DRAIN,
    # Credits that the consumer returns after each pop.
    "credits": """
        @p.reader
        def reader(core):
            for i in tt.loop(n):
                load(core.index + 1, i, own.address)
                tt.noc_semaphore_wait_min(credits, i + 1)
                tt.noc_async_write(own.address, on(core.index + 1, cb.get_write_ptr()), 2048)
                tt.noc_async_write_barrier()
                tt.noc_semaphore_inc(on(core.index + 1, full), 1)
                cb.reserve_back(1)
                tt.noc_semaphore_wait_min(full, i + 1)
                cb.push_back(1)
            tt.noc_async_atomic_barrier()

        @p.writer
        def writer(core):
            for o in tt.loop(n):
                cb.wait_front(1)
                save(core.index, o, cb.get_read_ptr())
                cb.pop_front(1)
                tt.noc_semaphore_inc(on(core.index - 1, credits), 1)
            tt.noc_async_atomic_barrier()

        credits = p.semaphore("credits", 2)
    """,
}

STYLES = {
    name: _HEAD + indent(dedent(body).strip("\n"), " " * 4) + "\n\n    return p\n"
    for name, body in _BODIES.items()
}
