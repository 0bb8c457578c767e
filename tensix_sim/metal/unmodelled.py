"""Metalium calls that the simulator leaves out, and says so."""

from collections.abc import Callable, Sequence

from tensix_sim.base.diagnostics import bad_input, suggest


def missing_call(name: str, offered: Sequence[str]) -> Callable[..., None]:
    """A stand-in that refuses, if `name` is a Metalium call that the simulator leaves out."""
    if name.startswith(("get_arg_", "get_compile_time_arg", "get_common_arg")):
        fix = "use a Python variable, an argument of build(), or the kernel's `core`"
    elif name.startswith(("TensorAccessor", "InterleavedAddrGen", "get_semaphore")):
        fix = "pass the tensor or semaphore that the Program made, as it is"
    elif name.startswith(("topk_", "tilize_", "untilize_", "pack_untilize_", "fast_tilize_")):
        fix = "tensors are tiled on the host; top-k, tilize and untilize have no model"
    else:
        raise AttributeError(
            f"the kernel API has no '{name}' (misspelt, or not modelled): {suggest(name, offered)}"
        )

    def refuse(*_: object, **__: object) -> None:
        raise bad_input("not-modelled", f"{name} is not modelled by this simulator", fix)

    return refuse
