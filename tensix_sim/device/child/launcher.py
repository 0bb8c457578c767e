"""Runs a script under ttnn's Python, and tells the simulator which call each launch belongs to.

It runs where nothing of ours is installed, so it imports only ttnn and the standard library.
"""

from __future__ import annotations

import ctypes
import functools
import json
import os
import re
import runpy
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from typing import Any

_ANSWER_BYTES = 1 << 16
_SET_PARENT_DEATH_SIGNAL = 1
_TENSOR_METHODS = ("to", "cpu", "reshape", "item", "to_list", "to_numpy", "to_torch", "__repr__")
_SUB_DEVICE_METHODS = ("create_sub_device_manager", "load_sub_device_manager")

_library = ctypes.CDLL(os.environ["TT_METAL_SIMULATOR"])
_calling = threading.RLock()
_depth = 0


class SimulationError(RuntimeError):
    """An operation could not be simulated, or its kernels are at fault."""


def tell(kind: str, **fields: Any) -> None:
    text = json.dumps({"kind": kind, **fields}).encode()
    _library.tensix_sim_say(text, len(text), None)


def ask(kind: str, **fields: Any) -> None:
    """Wait for the simulator to catch up, and raise whatever it objects to."""
    text = json.dumps({"kind": kind, **fields}).encode()
    answer = ctypes.create_string_buffer(_ANSWER_BYTES)
    if size := _library.tensix_sim_say(text, len(text), answer):
        raise SimulationError(answer.raw[:size].decode(errors="replace"))


def is_the_users(file: str) -> bool:
    package = os.path.dirname(sys.modules["ttnn"].__file__ or "") + os.sep
    return not (file.startswith((package, "<frozen")) or file in (__file__, runpy.__file__))


def users_line(frames: Iterable[tuple[Any, int]]) -> dict[str, Any]:
    """The first of the frames that is not ttnn's or ours."""
    for frame, line in frames:
        if is_the_users(frame.f_code.co_filename):
            return {"file": frame.f_code.co_filename, "line": line}
    return {"file": sys.argv[0], "line": 0}


def here() -> dict[str, Any]:
    return users_line(traceback.walk_stack(sys._getframe()))


def tensors_in(ttnn: Any, values: Iterable[Any]) -> list[dict[str, Any]]:
    """Those on the device, described."""
    found = []
    for value in values:
        if isinstance(value, list | tuple):
            found += tensors_in(ttnn, value) if value and isinstance(value[0], ttnn.Tensor) else []
        elif isinstance(value, ttnn.Tensor) and ttnn.is_tensor_storage_on_device(value):
            found += [described(value)] if value.is_allocated() else []
    return found


def described(tensor: Any) -> dict[str, Any]:
    memory = tensor.memory_config()
    return {
        "shape": list(tensor.shape),
        "dtype": tensor.dtype.name,
        "layout": tensor.layout.name,
        "memory": f"{memory.buffer_type.name}_{memory.memory_layout.name}",
        "address": tensor.buffer_address(),
    }


def announced(ttnn: Any, function: Callable[..., Any], name: str | None = None) -> Callable[..., Any]:
    """`function`, telling the simulator when an outermost call begins and ends.

    With no `name` it is the `__call__` of an operation, which knows its own.
    """

    def call(*arguments: Any, **keywords: Any) -> Any:
        global _depth
        with _calling:
            if _depth:
                return function(*arguments, **keywords)
            _depth, result = 1, None
            try:
                operands = [*arguments, *keywords.values()]
                called = name or arguments[0].python_fully_qualified_name
                tell("begin", name=called, inputs=tensors_in(ttnn, operands), **here())
                result = function(*arguments, **keywords)
                return result
            finally:
                try:
                    ask("end", outputs=tensors_in(ttnn, [result]))
                finally:
                    _depth = 0

    return functools.wraps(function)(call)


def refused(what: str) -> Callable[..., None]:
    return lambda *_, **__: ask("refuse", what=what, **here())


def replace(ttnn: Any, name: str, function: Callable[..., Any]) -> None:
    """Under every name by which ttnn's modules know it."""
    old = getattr(ttnn, name)
    for module in [each for known, each in sys.modules.items() if known.partition(".")[0] == "ttnn"]:
        if vars(module).get(name) is old:
            setattr(module, name, function)


def stand_in_for_traces(ttnn: Any) -> None:
    """ttnn's own traces need the dispatch firmware, so the simulator records and replays launches."""
    numbers = iter(range(1 << 32))

    def begin_trace_capture(mesh_device: Any, *, cq_id: Any = None) -> Any:
        ask("trace", action="begin", number=(number := next(numbers)), **here())
        return ttnn.MeshTraceId(number)

    def acting(action: str) -> Callable[..., None]:
        def act(mesh_device: Any, trace_id: Any, *, cq_id: Any = None, blocking: bool = True) -> None:
            ask("trace", action=action, number=int(trace_id), **here())

        return act

    replace(ttnn, "begin_trace_capture", begin_trace_capture)
    replace(ttnn, "end_trace_capture", acting("end"))
    replace(ttnn, "execute_trace", acting("execute"))
    replace(ttnn, "release_trace", acting("release"))


def signpost(source: str, color: int = 0) -> None:
    """In place of the profiler's message, through which `tracy.signpost` names a part of a script."""
    if named := re.match(r"`TT_SIGNPOST: ([^`\n]*)", source):
        tell("signpost", name=named[1])


def refuse_what_is_not_modelled(ttnn: Any) -> None:
    open_mesh = ttnn.open_mesh_device

    @functools.wraps(open_mesh)
    def open_mesh_device(mesh_shape: Any = None, *arguments: Any, **keywords: Any) -> Any:
        if mesh_shape is not None and (chips := ttnn.MeshShape(mesh_shape).mesh_size()) > 1:
            refused(f"a mesh of {chips} chips")()
        return open_mesh(mesh_shape, *arguments, **keywords)

    replace(ttnn, "open_mesh_device", open_mesh_device)
    for method in _SUB_DEVICE_METHODS:
        setattr(ttnn.MeshDevice, method, refused("sub-devices"))


def prepare_ttnn() -> None:
    import ttnn

    for operation in (ttnn.decorators.FastOperation, ttnn.decorators.Operation):
        operation.__call__ = announced(ttnn, operation.__call__)
    for method in _TENSOR_METHODS:
        setattr(ttnn.Tensor, method, announced(ttnn, getattr(ttnn.Tensor, method), f"ttnn.Tensor.{method}"))
    replace(ttnn, "tracy_message", signpost)
    stand_in_for_traces(ttnn)
    refuse_what_is_not_modelled(ttnn)


def report(error: BaseException) -> None:
    """Python's usual traceback, less our own frames, and the same for the simulator's report."""
    frames = list(traceback.walk_tb(error.__traceback__))
    place = users_line(reversed(frames))
    if isinstance(error, SyntaxError) and error.filename:
        place = {"file": error.filename, "line": error.lineno or 0}
    if not isinstance(error, SimulationError | SystemExit):
        shown = traceback.TracebackException.from_exception(error)
        shown.stack[:] = [frame for frame in shown.stack if is_the_users(frame.filename)]
        print("".join(shown.format()), end="", file=sys.stderr)
    message = f"{type(error).__name__}: {error}"
    ask("exception", message=message, ours=isinstance(error, SimulationError), **place)


def main() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    # Programs that the script starts must neither load our library nor keep the simulator waiting.
    os.environ["LD_PRELOAD"] = os.environ["LD_PRELOAD"].partition(":")[2]
    os.set_inheritable(int(os.environ["TENSIX_SIM_SOCKET"]), False)
    del sys.argv[0]
    del sys.path[0]
    prepare_ttnn()
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise
        ask("end", outputs=[])
    except KeyboardInterrupt:
        os._exit(130)
    except BaseException as error:
        report(error)


if __name__ == "__main__":
    main()
