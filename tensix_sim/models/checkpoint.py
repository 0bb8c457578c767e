"""A model's weights, under the names and in the shapes that its operations take."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tensix_sim.base.diagnostics import BadInput, Location, bad_input
from tensix_sim.base.files import PathLike
from tensix_sim.models.archives import FLOAT_TYPES, FP8_TYPES, entries
from tensix_sim.models.config import read_config
from tensix_sim.models.hub import find_folder
from tensix_sim.models.rope import Rope
from tensix_sim.numerics import ceil_div
from tensix_sim.run.tensors import Array

Weights = dict[str, dict[str, Array]]
"""For each part of a model, the inputs that it gives to its operation."""

# What each family's checkpoints call a part. Those after the first of a part lie beside it.
_MODULES = {
    "llama": {
        "layer": "layers.{}.",
        "tokens": "embed_tokens",
        "outer norm": "norm",
        "first norm": "input_layernorm",
        "qkv": "self_attn.q_proj self_attn.k_proj self_attn.v_proj",
        "query norm": "self_attn.q_norm",
        "key norm": "self_attn.k_norm",
        "out": "self_attn.o_proj",
        "second norm": "post_attention_layernorm",
        "gate": "mlp.gate_proj",
        "up": "mlp.up_proj",
        "down": "mlp.down_proj",
    },
    "gpt2": {
        "layer": "h.{}.",
        "tokens": "wte",
        "positions": "wpe",
        "outer norm": "ln_f",
        "first norm": "ln_1",
        "qkv": "attn.c_attn",
        "out": "attn.c_proj",
        "second norm": "ln_2",
        "up": "mlp.c_fc",
        "down": "mlp.c_proj",
    },
    "bert": {
        "layer": "encoder.layer.{}.",
        "tokens": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "types": "embeddings.token_type_embeddings",
        "outer norm": "embeddings.LayerNorm",
        "qkv": "attention.self.query attention.self.key attention.self.value",
        "out": "attention.output.dense",
        "first norm": "attention.output.LayerNorm",
        "up": "intermediate.dense",
        "down": "output.dense",
        "second norm": "output.LayerNorm",
    },
}
_PREFIXES = {"llama": "model.", "gpt2": "transformer.", "bert": "bert."}  # absent from a model with no head
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
_SCALES = ("_scale", "_scale_inv")  # an fp8 weight is multiplied by either
_USUAL_BLOCK = 128


class _Wanted(NamedTuple):
    """One tensor of the checkpoint, and the input of a part that it is, or is a piece of."""

    part: str
    input: str
    key: str
    shape: tuple[int, ...]
    transposed: bool = False


class Checkpoint:
    """A model's folder, or a name on the hub. Every tensor's presence, shape and type is checked at once."""

    def __init__(self, model: PathLike) -> None:
        self.folder = find_folder(model)
        self.architecture = architecture = read_config(self.folder)
        for feature in architecture.only_timed:
            message = f"a model with {feature} can be timed, but its values cannot be computed"
            raise self._error("unsupported-model", message, "use `tensix-sim model`, or another checkpoint")
        self.rope = Rope(architecture) if architecture.is_llama_like else None
        self._modules = _MODULES[architecture.family]
        self._entries = {self._plain(key): entry for key, entry in entries(self.folder).items()}
        for number in (None, *range(architecture.layers)):
            self._require(list(self._outer() if number is None else self._layer(number)))

    def outer(self, *parts: str) -> Weights:
        """Of "embedding", "outer norm" and "head", those named."""
        return self._read([wanted for wanted in self._outer() if wanted.part in parts])

    def layer(self, number: int) -> Weights:
        return self._read(list(self._layer(number)))

    def _plain(self, key: str) -> str:
        for old, new in _OLD_NAMES.items():
            key = key.replace(old, new)
        return key.removeprefix(_PREFIXES[self.architecture.family])

    def _outer(self) -> Iterator[_Wanted]:
        model = self.architecture
        for name, rows in model.tables().items():
            yield _Wanted("embedding", f"{name}_table", f"{self._modules[name]}.weight", (rows, model.width))
        yield from self._norm("outer norm", "", model.width)
        if not model.is_encoder:
            module = self._modules["tokens"] if model.tied else "lm_head"
            yield _Wanted("head", "w", f"{module}.weight", (model.vocabulary, model.width), True)

    def _layer(self, number: int) -> Iterator[_Wanted]:
        model, prefix = self.architecture, self._modules["layer"].format(number)
        for part in ("first norm", "second norm"):
            yield from self._norm(part, prefix, model.width)
        for part in ("query norm", "key norm") * model.normed_heads:
            yield from self._norm(part, prefix, model.head_size)
        transposed = model.family != "gpt2"
        for role, (depth, width) in model.matrices().items():
            modules = self._modules.get(role, "").split()
            keys = model.kv_heads * model.head_size
            widths = (width - 2 * keys, keys, keys) if len(modules) > 1 else (width,) * len(modules)
            for module, n in zip(modules, widths, strict=True):
                shape = (n, depth) if transposed else (depth, n)
                yield _Wanted(role, "w", f"{prefix}{module}.weight", shape, transposed)
                if role in model.biased:
                    yield _Wanted(role, "bias", f"{prefix}{module}.bias", (n,))

    def _norm(self, part: str, prefix: str, length: int) -> Iterator[_Wanted]:
        yield _Wanted(part, "gain", f"{prefix}{self._modules[part]}.weight", (length,))
        if not self.architecture.is_llama_like:
            yield _Wanted(part, "bias", f"{prefix}{self._modules[part]}.bias", (length,))

    def _require(self, tensors: list[_Wanted]) -> None:
        fix = "the weights and config.json must come from one model; save or fetch it again"
        keys = {wanted.key for wanted in tensors}
        for _, _, key, shape, _ in tensors:
            if key not in self._entries:
                raise self._error("bad-model", f"the weights lack {key!r}", fix)
            if (found := self._entries[key].shape) != shape:
                message = f"{key!r} has shape {list(found)}, but config.json implies {list(shape)}"
                raise self._error("bad-model", message, fix)
            if (bias := key.removesuffix(".weight") + ".bias") in self._entries and bias not in keys:
                raise self._error("bad-model", f"config.json has no such biases as {bias!r}", fix)
            for each in filter(None, (key, scale := self._scale_of(key))):
                if (kind := self._entries[each].type) not in FLOAT_TYPES:
                    raise self._error(
                        "unsupported-model", f"{each!r} has type {kind}", "save it as fp8, bf16 or fp32"
                    )
            if scale:
                self._blocks(key, scale)

    def _scale_of(self, key: str) -> str | None:
        scales = (key + suffix for suffix in _SCALES if self._entries[key].type in FP8_TYPES)
        return next((scale for scale in scales if scale in self._entries), None)

    def _blocks(self, key: str, scale: str) -> list[int]:
        """Along each axis, how many weights share a scale: all, one, or a block."""
        shape, counts = self._entries[key].shape, (*self._entries[scale].shape, 1, 1)
        blocks = []
        for size, count in zip(shape, counts, strict=False):
            block = _USUAL_BLOCK if ceil_div(size, _USUAL_BLOCK) == count else size // max(count, 1)
            if not block or ceil_div(size, block) != count or math.prod(counts[len(shape) :]) != 1:
                message = f"{scale!r} has shape {list(counts[:-2])}, which does not divide {list(shape)}"
                raise self._error("bad-model", message, "give one scale, or one for each row or block")
            blocks.append(block)
        return blocks

    def _read(self, tensors: list[_Wanted]) -> Weights:
        weights: Weights = {}
        for part, name, key, _, transposed in tensors:
            array = self._tensor(key).T if transposed else self._tensor(key)
            inputs = weights.setdefault(part, {})
            inputs[name] = np.hstack([inputs[name], array]) if name in inputs else array
        return weights

    def _tensor(self, key: str) -> Array:
        array = self._entries[key].read()
        if scale := self._scale_of(key):
            blocks = [
                np.arange(size) // block
                for size, block in zip(array.shape, self._blocks(key, scale), strict=True)
            ]
            array *= self._entries[scale].read().reshape([each[-1] + 1 for each in blocks])[np.ix_(*blocks)]
        return array

    def _error(self, code: str, message: str, fix: str) -> BadInput:
        return bad_input(code, message, fix, Location(str(self.folder)))
