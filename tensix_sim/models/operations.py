"""The row programs of a transformer. Each operation is one program, whose output is `y`.

A layer is cut where Tenstorrent's ttnn ports cut it, so that each operation matches a row of a profile.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from tensix_sim import isa
from tensix_sim.models.architecture import Architecture
from tensix_sim.models.settings import Settings
from tensix_sim.numerics import TILE, Format, ceil_div

_L1_SHARE = 1 / 8  # the most of the cores' L1 that one activation takes; an operation has up to three
_FEWEST_BANK_TILES = 8  # a narrower shard makes reads so short that interleaved weights are faster


@dataclass(frozen=True)
class Operation:
    name: str
    source: str
    memory: tuple[tuple[str, str], ...]
    dram_bytes: int = field(compare=False)  # of the activations that are too large for L1

    @property
    def file(self) -> str:
        return f"{self.name.replace(' ', '_')}.tasm"

    def program(self) -> isa.RowProgram:
        return isa.assemble(self.source, self.file)

    def options(self, settings: Settings) -> dict[str, Any]:
        return settings.run_options | {"memory": dict(self.memory)}


def cache_rows(cached: int, tokens: int) -> int | None:
    """The rows of a head's cache that are read and written back to add tokens; None if none is read."""
    is_partial = cached and (cached % TILE or tokens % TILE)
    return TILE * ceil_div(cached % TILE + tokens, TILE) if is_partial else None


def stored_bytes(fmt: Format, *shape: int) -> int:
    """In whole tiles."""
    *groups, rows, columns = shape
    return math.prod(groups) * ceil_div(rows, TILE) * ceil_div(columns, TILE) * fmt.tile_bytes


class _Draft:
    """The text of one operation, and where its tensors lie."""

    def __init__(self, name: str, about: str, rows: int, settings: Settings) -> None:
        self._name, self._rows, self._settings = name, rows, settings
        self._declarations, self._body = [f"; {about}"], [""]
        self._memory: dict[str, str] = {}
        self._dram_bytes = 0

    def add(self, *lines: str) -> None:
        self._body += lines

    def constant(self, name: str, *shape: int, fmt: Format | None = None, default: str = "") -> None:
        declared = f".input  {name} {fmt or self._settings.activations} {list(shape)}"
        self._declarations.append(declared + (default and f" default={default}"))

    def load(self, register: str, name: str, length: int) -> None:
        self.constant(name, self._rows, length)
        self._place(name, length, self._settings.activations)
        self.add(f"load {register}, {name}")

    def load_constant(
        self, register: str, name: str, *shape: int, default: str = "", fmt: Format | None = None
    ) -> None:
        self.constant(name, *shape, fmt=fmt, default=default)
        self.add(f"load {register}, {name}")

    def gather(self, register: str, name: str, length: int) -> None:
        """Each row takes the row of `name` that the input `order` gives."""
        self.constant(name, self._rows, length)
        self.load_constant("s0", "order", self._rows, 1, fmt=Format.UINT32)
        self.add(f"gather {register}, {name}, s0")

    def weights(self, name: str, *shape: int, fmt: Format) -> None:
        """One row of tiles reads each weight once, so a bank with enough columns feeds cores of its own."""
        self.constant(name, *shape, fmt=fmt, default="weight")
        if self._rows <= TILE and shape[-1] >= _FEWEST_BANK_TILES * TILE * self._settings.chip["dram.banks"]:
            self._memory[name] = "dram_sharded"

    def finish(
        self, register: str, length: int, fmt: Format | None = None, in_dram: bool = False
    ) -> Operation:
        fmt = fmt or self._settings.activations
        self._declarations.append(f".output y {fmt} {[self._rows, length]}")
        if not in_dram:
            self._place("y", length, fmt)
        source = "\n".join([*self._declarations, *self._body, f"store y, {register}", ""])
        return Operation(self._name, source, tuple(self._memory.items()), self._dram_bytes)

    def _place(self, name: str, length: int, fmt: Format) -> None:
        size, chip = stored_bytes(fmt, self._rows, length), self._settings.chip
        if size <= _L1_SHARE * chip.l1_free * math.prod(chip.grid):
            self._memory[name] = "l1"
        else:
            self._dram_bytes += size


@dataclass(frozen=True)
class Operations:
    """A model's operations on `rows` tokens at once."""

    model: Architecture
    settings: Settings
    rows: int

    def _draft(self, name: str, about: str, heads: int = 1) -> _Draft:
        return _Draft(name, about, heads * self.rows, self.settings)

    def embedding(self) -> Operation:
        draft = self._draft("embedding", "Each token's row of every embedding table, summed")
        for number, (name, rows) in enumerate(self.model.tables().items()):
            draft.constant(f"{name}_table", rows, self.model.width)
            draft.load_constant("s0", name, self.rows, 1, fmt=Format.UINT32)
            draft.add(f"gather v{number}, {name}_table, s0", *[f"vec.add v0, v0, v{number}"] * bool(number))
        return draft.finish("v0", self.model.width)

    def norm(self, name: str = "norm") -> Operation:
        return self._norm(self._draft(name, "The norm of each token"), self.model.width)

    def head_norm(self, name: str, heads: int) -> Operation:
        return self._norm(self._draft(name, "The norm of each head", heads), self.model.head_size)

    def _norm(self, draft: _Draft, length: int) -> Operation:
        draft.load("v0", "x", length)
        draft.load_constant("v1", "gain", length, default="ones")
        if self.model.is_llama_like:
            draft.add(f"rowreduce.rmsnorm v0, v0, weight=v1, eps={self.model.eps:.7g}")
        else:
            draft.load_constant("v2", "bias", length, default="zeros")
            draft.add(f"rowreduce.layernorm v0, v0, weight=v1, bias=v2, eps={self.model.eps:.7g}")
        return draft.finish("v0", length)

    def linear(self, role: str) -> Operation:
        """Without a gate, `up` ends on the activation."""
        model, draft = self.model, self._draft(role, "A linear layer")
        depth, width = model.matrices()[role]
        draft.load("v0", "x", depth)
        draft.weights("w", depth, width, fmt=self.settings.weights[role])
        draft.add(f"matmul.put v0, v0, w, fidelity={self.settings.fidelity[role]}")
        if role in model.biased:
            draft.load_constant("v1", "bias", width, default="zeros")
            draft.add("vec.add v0, v0, v1")
        if role == "up" and not model.is_llama_like:
            draft.add(f"map.{model.activation} v0, v0")
        return draft.finish("v0", width)

    def gating(self) -> Operation:
        draft = self._draft("gating", "The gate's activation, times what came up")
        draft.load("v0", "gate", self.model.hidden)
        draft.load("v1", "up", self.model.hidden)
        draft.add(f"map.{self.model.activation} v0, v0", "vec.mul v0, v0, v1")
        return draft.finish("v0", self.model.hidden)

    def residual(self) -> Operation:
        draft = self._draft("residual", "A block's result, added to its input")
        draft.load("v0", "x", self.model.width)
        draft.load("v1", "residual", self.model.width)
        draft.add("vec.add v0, v0, v1")
        return draft.finish("v0", self.model.width)

    def regroup(self, name: str, heads: int) -> Operation:
        """Whole tiles of tokens only change places. Otherwise each head's row is fetched out of its tiles."""
        size, about = self.model.head_size, "Between rows of tokens and rows of heads"
        if self.rows % TILE:
            draft = self._draft(name, about, heads)
            draft.gather("v0", "x", size)
            return draft.finish("v0", size)
        draft = self._draft(name, about)
        draft.load("v0", "x", heads * size)
        return draft.finish("v0", heads * size)

    def rotation(self, name: str, heads: int) -> Operation:
        model, draft = self.model, self._draft(name, "Rotary positions, head after head", heads)
        draft.load("v0", "x", model.head_size)
        draft.load_constant("v1", "cos", self.rows, model.head_size // 2, default="rope_cos")
        draft.load_constant("v2", "sin", self.rows, model.head_size // 2, default="rope_sin")
        draft.add("rotate v0, v0, v1, v2, neox=true")
        return draft.finish("v0", model.head_size)

    def cache_update(self, merges: bool) -> Operation:
        """Of the keys, or of the values. If it `merges`, the rows are whole tiles of the cache, with zeros
        where they are not yet filled, and `order` moves the new rows of `x` there."""
        size, kv = self.model.head_size, self.settings.kv
        draft = self._draft("cache update", "New keys or values, into the cache", self.model.kv_heads)
        (draft.gather if merges else draft.load)("v0", "x", size)
        if merges:
            draft.load_constant("v1", "cache", self.model.kv_heads * self.rows, size, fmt=kv)
            draft.add("vec.add v0, v0, v1")
        return draft.finish("v0", size, kv, in_dram=True)

    def attention(self, keys: int, users: int = 1) -> Operation:
        """The rows are shared among `users`, each of whom has that many keys."""
        model = self.model
        draft = self._draft("attention", "The heads that share keys and values are one group", model.heads)
        draft.load("v0", "q", model.head_size)
        for name in "kv":
            fmt = None if model.is_encoder else self.settings.kv
            draft.constant(name, users * model.kv_heads, keys, model.head_size, fmt=fmt)
        is_causal = users < self.rows <= users * keys and not model.is_encoder
        causal = f", causal=true, heads={model.heads // model.kv_heads}" * is_causal
        draft.add(f"attention v0, v0, k, v{causal}")
        return draft.finish("v0", model.head_size)

    def argmax(self) -> Operation:
        draft = self._draft("argmax", "The next token: the index of the largest logit")
        draft.load("v0", "x", self.model.vocabulary)
        draft.add("argmax s0, v0")
        return draft.finish("s0", 1, Format.FP32, in_dram=True)
