"""A program around a test's compute kernel: it reads each input whole, and writes each output whole."""

from tensix_sim import KernelFault, simulate
from tensix_sim import metal as tt


def pipeline(compute, inputs, outputs, *, direct=(), prelude=None, chip="wormhole", **settings):
    """`inputs` maps names to (format, array), and `outputs` to (format, shape). "rows" makes one row-major.

    `compute` takes the buffers in that order. It gives the findings, and the result if it could run.
    """
    p, moved = tt.Program(**settings), {}
    for name, (fmt, data, *rows) in {**inputs, **outputs}.items():
        declare, shape = (p.input, data.shape) if name in inputs else (p.output, data)
        tensor = declare(name, fmt, shape, layout="row_major" if rows else "tile")
        size = {"page_size": tensor.page_bytes} if rows == ["row pages"] else {}
        pages = tensor.pages if size or not rows else -(-shape[0] // 32) * -(-shape[1] // 32)
        moved[name] = tensor, p.circular_buffer(name, fmt, pages, unpack_to_dest=name in direct, **size)
    sources, sinks = ([moved[name] for name in names] for names in (inputs, outputs))
    made = [p.circular_buffer("made", "bf16", 1)] if prelude else []

    @p.reader
    def reader(core):
        if prelude:
            prelude(*made)
        for tensor, cb in sources:
            cb.reserve_back(cb.pages)
            for page in tt.loop(tensor.pages):
                tt.noc_async_read_page(page, tensor, cb.get_write_ptr() + page * tensor.page_bytes)
            tt.noc_async_read_barrier()
            cb.push_back(cb.pages)

    @p.compute
    def kernel(core):
        operands = [cb for _, cb in sources] + made
        tt.compute_kernel_hw_startup(operands[0], operands[-1], sinks[0][1])
        for cb in operands:
            cb.wait_front(cb.pages)
        for _, cb in sinks:
            cb.reserve_back(cb.pages)
        compute(*operands, *(cb for _, cb in sinks))
        for _, cb in sinks:
            cb.push_back(cb.pages)

    @p.writer
    def writer(core):
        for tensor, cb in sinks:
            cb.wait_front(cb.pages)
            for page in tt.loop(tensor.pages):
                tt.noc_async_write_page(page, tensor, cb.get_read_ptr() + page * tensor.page_bytes)
            tt.noc_async_write_barrier()
            cb.pop_front(cb.pages)

    try:
        result = simulate(p, {name: each[1] for name, each in inputs.items()}, chip=chip, keep_going=True)
    except KernelFault as fault:
        return fault.diagnostics, None
    return result.diagnostics, result


def clean(*args, **settings):
    """The only output of a pipeline that has no finding, or all of them if there are several."""
    findings, result = pipeline(*args, **settings)
    assert findings == []
    outputs = list(result.outputs.values())
    return outputs[0] if len(outputs) == 1 else outputs


def found(*args, **settings):
    return [(each.severity, each.code) for each in pipeline(*args, **settings)[0]]


def section(work, *packs):
    """Run `work` in one Dst section, and pack each (slot, buffer)."""
    tt.acquire_dst()
    work()
    for slot, cb in packs:
        tt.pack_reconfig_data_format(cb)
        tt.pack_tile(slot, cb)
    tt.release_dst()


def load(cb, index=0, slot=0):
    tt.reconfig_data_format_srca(cb)
    tt.copy_init(cb)
    tt.copy_tile(cb, index, slot)
