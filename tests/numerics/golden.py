"""Loads golden vectors: outputs of the vendor's simulator, one case for each entry of a `manifest.json`."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensix_sim.numerics import Fidelity, Format

BUNDLED = Path(__file__).resolve().parents[1] / "golden"


@dataclass(frozen=True)
class Case:
    """One operation on one chip. Arrays are logical matrices of float32, read when asked for."""

    folder: Path
    entry: dict

    def __getattr__(self, field):
        """The manifest's fields: name, family, op, arch, fp32_dest, options and so on."""
        try:
            return self.__dict__["entry"][field]
        except KeyError:
            raise AttributeError(field) from None

    def __str__(self):
        return f"{self.name}-{self.arch}"

    @property
    def fidelity(self):
        return Fidelity.parse(self.entry["fidelity"] or "HiFi4")

    @property
    def output_format(self):
        return Format.parse(self.entry["output_format"])

    def format(self, name):
        """The format of the input of that name."""
        return Format.parse(self.input_formats[name])

    def array(self, name):
        with np.load(self.folder / self.file) as arrays:
            return arrays[name]

    @property
    def expected(self):
        return self.array(self.output)

    @property
    def expected_bytes(self):
        """The output's tiles as they lie in L1, one to a row; only block formats have them."""
        key = self.entry.get("output_l1_bytes")
        return self.array(key).reshape(-1, self.output_format.tile_bytes) if key else None


def cases(folder=BUNDLED):
    entries = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    return [Case(folder, entry) for entry in entries]


def assert_same_bits(actual, expected, label=""):
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32), str(label), strict=True)
