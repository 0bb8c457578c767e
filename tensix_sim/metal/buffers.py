"""Circular buffers and the calls that hand their pages from one thread to another."""

from tensix_sim.base.diagnostics import bad_input
from tensix_sim.machine.buffers import Buffer
from tensix_sim.machine.expr import Expr
from tensix_sim.machine.instructions import PACK, UNPACK, BufferOp, Pop, Push, Reserve, TakePointer, Wait
from tensix_sim.metal.recorder import Recorder, any_kernel, movement_kernel
from tensix_sim.metal.symbol import Index, Symbol, pointer
from tensix_sim.numerics import Format


class CircularBuffer(Buffer):
    """A ring of pages, at the same L1 address on every core. Make it with `Program`."""

    __slots__ = ()

    def get_cb_id(self) -> "CircularBuffer":
        """What the plain calls take. In Python that is the buffer itself."""
        return self

    def get_dataformat(self) -> Format:
        """The format of its pages."""
        return self.format

    def reserve_back(self, pages: Index) -> None:
        """The same as `cb_reserve_back`."""
        cb_reserve_back(self, pages)

    def push_back(self, pages: Index) -> None:
        """The same as `cb_push_back`."""
        cb_push_back(self, pages)

    def wait_front(self, pages: Index) -> None:
        """The same as `cb_wait_front`."""
        cb_wait_front(self, pages)

    def pop_front(self, pages: Index) -> None:
        """The same as `cb_pop_front`."""
        cb_pop_front(self, pages)

    def get_write_ptr(self) -> Index:
        """The same as `get_write_ptr`."""
        return get_write_ptr(self)

    def get_read_ptr(self) -> Index:
        """The same as `get_read_ptr`."""
        return get_read_ptr(self)

    def get_tile_size(self) -> int:
        """The same as `get_tile_size`."""
        return self.page_bytes


def own_buffer(recorder: Recorder, cb: object) -> Buffer:
    """`cb`, checked to be a buffer of the program that is being recorded."""
    if not isinstance(cb, Buffer) or cb not in recorder.program.buffers:
        raise bad_input(
            "bad-argument",
            f"expected one of this program's circular buffers, not {getattr(cb, 'name', cb)!r}",
            "pass what p.circular_buffer(...) returned, and check the order of arguments",
        )
    return cb


def _buffer_op(kind: type[BufferOp], call: str, cb: CircularBuffer, pages: Index) -> None:
    recorder = any_kernel(call)
    count = recorder.expr(pages, "the number of pages")
    if not count.terms and count.offset < 0:
        raise bad_input("bad-argument", f"{call} cannot take {count.offset} pages")
    producing = kind in (Reserve, Push)
    thread = (PACK if producing else UNPACK) if recorder.kind == "compute" else recorder.threads[0]
    recorder.emit(kind(call, own_buffer(recorder, cb), count), thread)
    if kind in (Push, Pop):
        page = recorder.pointer_pages.get((cb.number, producing), 0)
        moved = None if page is None or len(recorder.scopes) > 1 else (page + count.offset) % cb.pages
        recorder.pointer_pages[cb.number, producing] = None if count.terms else moved


def cb_reserve_back(cb: CircularBuffer, pages: Index) -> None:
    """Block until `pages` pages are free. It moves no pointer, so reservations do not add up."""
    _buffer_op(Reserve, "cb_reserve_back", cb, pages)


def cb_push_back(cb: CircularBuffer, pages: Index) -> None:
    """Publish `pages` pages and move the write pointer past them."""
    _buffer_op(Push, "cb_push_back", cb, pages)


def cb_wait_front(cb: CircularBuffer, pages: Index) -> None:
    """Block until `pages` pages are published, counted from the front: waits do not add up."""
    _buffer_op(Wait, "cb_wait_front", cb, pages)


def cb_pop_front(cb: CircularBuffer, pages: Index) -> None:
    """Free `pages` pages and move the read pointer past them."""
    _buffer_op(Pop, "cb_pop_front", cb, pages)


def _pointer(call: str, cb: CircularBuffer, write: bool) -> Index:
    recorder = movement_kernel(call)
    page = recorder.pointer_pages.get((own_buffer(recorder, cb).number, write), 0)
    if page is not None and len(recorder.scopes) == 1:
        return pointer(cb, cb.address + page * cb.page_bytes)
    slot = recorder.new_variable(cb.address)
    recorder.emit(TakePointer(call, cb, write, slot))
    return Symbol(Expr(0, ((slot, 1),), within=cb))


def get_write_ptr(cb: CircularBuffer) -> Index:
    """The L1 byte address of the page that this kernel fills next."""
    return _pointer("get_write_ptr", cb, write=True)


def get_read_ptr(cb: CircularBuffer) -> Index:
    """The L1 byte address of the page at the front, for this kernel."""
    return _pointer("get_read_ptr", cb, write=False)


def get_tile_size(cb: CircularBuffer) -> int:
    """The bytes in one page of `cb`."""
    if not isinstance(cb, CircularBuffer):
        raise bad_input("bad-argument", f"expected a circular buffer, not {getattr(cb, 'name', cb)!r}")
    return cb.page_bytes
