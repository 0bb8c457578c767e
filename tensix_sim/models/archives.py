"""The tensors of a checkpoint, from one safetensors file or several, read one at a time."""

import json
import math
import os
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import msgspec
import numpy as np

from tensix_sim.base.diagnostics import Location, bad_input, shown
from tensix_sim.models.hub import INDEX, WEIGHTS, reading
from tensix_sim.run.tensors import Array

FP8_TYPES = {"F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2}
FLOAT_TYPES = {
    "F64": np.float64,
    "F32": np.float32,
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    **FP8_TYPES,
}
_LENGTH_BYTES = 8  # a file starts with the length of its header


class Entry(NamedTuple):
    file: Path
    offset: int
    type: str
    shape: tuple[int, ...]

    def read(self) -> Array:
        with reading(self.file):
            values = np.fromfile(self.file, FLOAT_TYPES[self.type], math.prod(self.shape), offset=self.offset)
            return values.astype(np.float32, copy=False).reshape(self.shape)


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def entries(folder: Path) -> dict[str, Entry]:
    return {key: entry for file in _files(folder) for key, entry in _entries_of(file).items()}


def _files(folder: Path) -> list[Path]:
    if not (index := folder / INDEX).exists():
        return sorted(folder.glob("model*.safetensors")) or [folder / WEIGHTS]
    with reading(index):
        names = set(
            msgspec.json.decode(index.read_text(encoding="utf-8-sig"), type=_Index).weight_map.values()
        )
    for name in names:
        if os.path.isabs(name) or os.pardir in Path(name).parts:
            message = f"it names {shown(name)}, which is outside the model's folder"
            raise bad_input("bad-model", message, "save or fetch the model again", Location(str(index)))
    return [folder / name for name in sorted(names)]


def _entries_of(file: Path) -> dict[str, Entry]:
    """The library checks the file. It cannot give numpy an fp8 tensor, so the offsets are read here."""
    from safetensors import safe_open

    with reading(file, "save or fetch the model again, with safetensors weights"):
        safe_open(file, framework="numpy")
        with open(file, "rb") as opened:
            header = json.loads(opened.read(int.from_bytes(opened.read(_LENGTH_BYTES), "little")))
            start = opened.tell()
    return {
        key: Entry(
            file, start + header[key]["data_offsets"][0], header[key]["dtype"], tuple(header[key]["shape"])
        )
        for key in header
        if key != "__metadata__"
    }
