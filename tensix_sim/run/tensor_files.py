"""Tensors in `.npy`, `.npz` and `.safetensors` files."""

import lzma
import math
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from tokenize import TokenError
from typing import IO, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from tensix_sim.base.diagnostics import BadInput, Location, bad_input, suggest
from tensix_sim.base.files import PathLike, locked, replacing, require_readable, require_writable
from tensix_sim.isa.sizes import show_shape
from tensix_sim.run.tensors import RESAVE, Array, as_array, as_float32, require_numbers, require_size

_UNNAMED = "arr_0"  # numpy's key for an array that was given none
_SPEC = re.compile(r"(.*?\.(npy|npz|safetensors))(?::(.*))?", re.IGNORECASE | re.DOTALL)
_DAMAGE = (
    OSError,
    ValueError,
    TypeError,
    EOFError,
    SyntaxError,
    TokenError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    OverflowError,
)


class _Spec(NamedTuple):
    """Where a tensor is: `FILE.npy`, `FILE.npz:KEY` or `FILE.safetensors:KEY`."""

    path: str
    kind: str
    key: str | None

    @classmethod
    def parse(cls, spec: PathLike) -> "_Spec":
        match = _SPEC.fullmatch(text := os.fspath(spec))
        if not match or (match[2].lower() == "npy" and match[3] is not None):
            fix = "use FILE.npy, FILE.npz:KEY or FILE.safetensors:KEY"
            raise bad_input("bad-tensor-file", f"'{text}' does not name a tensor file", fix)
        # In `x=~/x.npy`, not every shell expands the tilde.
        return cls(os.path.expanduser(match[1]), match[2].lower(), match[3] or None)

    def error(self, message: str, fix: str) -> BadInput:
        return bad_input("bad-tensor-file", message, fix, Location(self.path))

    def choose(self, keys: Sequence[str]) -> str:
        if self.key is None and len(keys) == 1:
            return keys[0]
        if self.key is None:
            raise self.error(f"it holds {len(keys)} tensors, so it needs a ':KEY'", suggest("", keys))
        if self.key not in keys:
            raise self.error(f"it has no tensor '{self.key}'", suggest(self.key, keys))
        return self.key

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns what the libraries raise on a damaged file into an error that names it."""
        from safetensors import SafetensorError

        try:
            yield
        except (*_DAMAGE, SafetensorError) as error:
            message = f"cannot read it as a .{self.kind} file: {str(error)[:200]}"
            raise self.error(
                message, "it may be truncated or of another kind; save or fetch it again"
            ) from None


def tensor_file(spec: PathLike) -> str:
    """The file in `spec`, without the key."""
    return _Spec.parse(spec).path


def load_tensor(spec: PathLike) -> Array:
    """The tensor at `spec`, as C-order float32."""
    return as_float32(open_tensor(spec), os.fspath(spec))


def open_tensor(spec: PathLike) -> Array:
    """The tensor at `spec`, in the file's own type. The key may be left out if the file has just one tensor.

    A `.npy` file is mapped, and read only as it is used.
    """
    source = _Spec.parse(spec)
    require_readable(source.path)
    with source.reading():
        if source.kind == "safetensors":
            array = _read_safetensor(source)
        elif source.kind == "npz":
            array = _read_member(source)
        else:
            with open(source.path, "rb") as file:
                _check_header(source, file, os.path.getsize(source.path))
            array = np.load(source.path, mmap_mode="r")
    return as_array(array, os.fspath(spec))


def _read_member(source: _Spec) -> NDArray[Any]:
    with zipfile.ZipFile(source.path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        member = members[source.choose(list(members))]
        with archive.open(member) as file:
            _check_header(source, file, member.file_size)
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)


def _check_header(source: _Spec, file: IO[bytes], size: int) -> None:
    """Nothing is allocated for a file that will be refused."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise source.error("it holds pickled Python objects, which are never loaded", RESAVE)
    require_numbers(source.path, dtype, shape)
    needed, present = math.prod(shape) * dtype.itemsize, size - file.tell()
    if present < needed:
        message = f"it is truncated: shape {show_shape(shape)} needs {needed:,} bytes, but it has {present:,}"
        raise source.error(message, "save or fetch it again")


def _read_safetensor(source: _Spec) -> NDArray[Any]:
    with _open_safetensors(source) as archive:
        key = source.choose(archive.keys())
        require_size(f"{source.path}:{key}", tuple(archive.get_slice(key).get_shape()))
        return _safetensor(source, archive, key)


def _open_safetensors(source: _Spec) -> Any:
    import ml_dtypes  # noqa: F401  (teaches numpy the name "bfloat16")
    from safetensors import safe_open

    return safe_open(source.path, framework="numpy")


def _safetensor(source: _Spec, archive: Any, key: str) -> NDArray[Any]:
    try:
        return np.asarray(archive.get_tensor(key))
    except (TypeError, AttributeError):
        message = f"'{key}' has type {archive.get_slice(key).get_dtype()}, which numpy cannot hold"
        raise source.error(message, "convert it to bfloat16 or float32") from None


def require_savable(specs: Iterable[PathLike], kept: Iterable[PathLike] = ()) -> None:
    """Refuses, before a run, the places that `save_tensors` would refuse after it, and those in `kept`."""
    sources = [_Spec.parse(spec) for spec in kept]
    for path, targets in _by_file(specs).items():
        first = next(iter(targets))
        require_writable(first.path)
        if not _has_content(path):
            continue
        present = _keys(first)
        for source in (source for source in sources if os.path.realpath(source.path) == path):
            if any(target.key == source.choose(present) for target in targets):
                message = "an output would replace this tensor, which the run reads"
                raise source.error(message, "give the output a file or a key of its own")


def _keys(source: _Spec) -> list[str]:
    if source.kind == "npy":
        return [_UNNAMED]
    with source.reading():
        if source.kind == "npz":
            with zipfile.ZipFile(source.path) as archive:
                return [name.removesuffix(".npy") for name in archive.namelist()]
        with _open_safetensors(source) as tensors:
            return list(tensors.keys())


def _by_file(specs: Iterable[PathLike]) -> dict[str, dict[_Spec, PathLike]]:
    files: dict[str, dict[_Spec, PathLike]] = {}
    for spec in specs:
        target = _Spec.parse(spec)
        path = os.path.realpath(target.path) if "\0" not in target.path else target.path
        target = target._replace(key=target.key or _UNNAMED)
        if any(other.key == target.key for other in files.setdefault(path, {})):
            raise target.error(
                "two tensors would be saved to the same place", "give each its own file or key"
            )
        files[path][target] = spec
    return files


def _has_content(path: str) -> bool:
    return os.path.exists(path) and os.path.getsize(path) > 0


def save_tensors(arrays: Mapping[Any, ArrayLike]) -> None:
    """Saves each array at its spec. An archive keeps its other tensors; a missing key is `arr_0`.

    No file is replaced until all have been written. Runs that save to one archive at once take turns.
    """
    require_savable(arrays)
    files = _by_file(arrays)
    with ExitStack() as written:
        for path in sorted(files):  # in one order, so that two runs never wait for each other
            written.enter_context(locked(path))
        for targets in files.values():
            first = next(iter(targets))
            keyed = {str(target.key): _saved(arrays[spec], str(spec)) for target, spec in targets.items()}
            file = written.enter_context(replacing(first.path))
            if first.kind == "npz":
                _write_npz(first, file, keyed)
            elif first.kind == "safetensors":
                _write_safetensors(first, file, keyed)
            else:
                np.save(file, keyed[str(first.key)])
            file.flush()


def _saved(array_like: ArrayLike, name: str) -> Array:
    """Integers keep their type, and all else is float32."""
    array = as_array(array_like, name)
    return np.asarray(array, order="C") if array.dtype.kind in "iu" else as_float32(array, name)


def _write_npz(target: _Spec, file: BinaryIO, keyed: Mapping[str, Array]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        if _has_content(target.path):
            with target.reading(), zipfile.ZipFile(target.path) as old:
                for member in old.infolist():
                    if member.filename.removesuffix(".npy") not in keyed:
                        with (
                            old.open(member) as kept,
                            archive.open(copy(member), "w", force_zip64=True) as again,
                        ):
                            shutil.copyfileobj(kept, again)
        for key, array in keyed.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                npy.write_array(entry, array)


def _write_safetensors(target: _Spec, file: BinaryIO, keyed: Mapping[str, Array]) -> None:
    from safetensors.numpy import save

    kept, metadata = {}, None
    if _has_content(target.path):
        with target.reading(), _open_safetensors(target) as old:
            kept = {key: _safetensor(target, old, key) for key in set(old.keys()) - set(keyed)}
            metadata = old.metadata()
    file.write(save({**kept, **keyed}, metadata))
