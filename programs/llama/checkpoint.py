"""Finds a model, checks its safetensors files, and reads its weights a layer at a time."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (teaches numpy the name "bfloat16")
import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from .config import Config
from .errors import import_extra, reading, refusal

Array = NDArray[np.float32]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_HUB_FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]
_FLOAT_TYPES = ("F32", "F16", "BF16")
_EMBEDDING, _FINAL_NORM, _HEAD = "model.embed_tokens.weight", "model.norm.weight", "lm_head.weight"


class Layer(NamedTuple):
    """Matrices are `[outputs, inputs]`, as PyTorch keeps them."""

    attention_norm: Array
    q: Array
    k: Array
    v: Array
    o: Array
    ffn_norm: Array
    gate: Array
    up: Array
    down: Array


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def find_model(model: str) -> Path:
    """`model` if it is a folder; else the hub's model of that name, fetched unless it is in the cache."""
    if os.path.isdir(model):
        return Path(model)
    fix = f"give --model a folder with config.json and safetensors weights, or a name like {DEFAULT_MODEL}"
    if not _HUB_NAME.fullmatch(model) or os.path.exists(Path(model).parent):
        raise refusal("file-not-found", f"there is no folder {model!r}", fix)
    hub = import_extra("huggingface_hub")
    try:
        return Path(hub.snapshot_download(model, allow_patterns=_HUB_FILES))
    except Exception as error:  # its own errors and those of its HTTP library share no other base
        reason = str(error).strip().partition("\n")[0][:200]
        message = f"{model!r} is no folder, and it cannot be fetched from the hub: {reason}"
        raise refusal("file-not-found", message, fix) from None


def layer_shapes(config: Config, number: int) -> dict[str, tuple[int, ...]]:
    """The tensors of one layer, in the order of `Layer`."""
    width, hidden = config.hidden_size, config.intermediate_size
    queries, keys = config.heads * config.head_size, config.kv_heads * config.head_size
    shapes = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, queries),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    return {f"model.layers.{number}.{name}.weight": shape for name, shape in shapes.items()}


class Checkpoint:
    """A model in a folder. Every tensor's presence, shape and type is checked before any is read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = config = Config.read(folder / "config.json")
        self._archives = {key: archive for archive in map(_open, _files(folder)) for key in archive.keys()}  # noqa: SIM118
        self._head = _EMBEDDING if config.tie_word_embeddings else _HEAD
        table = (config.vocab_size, config.hidden_size)
        self._require({_EMBEDDING: table, self._head: table, _FINAL_NORM: (config.hidden_size,)})
        for number in range(config.num_hidden_layers):
            self._require(layer_shapes(config, number))
        if bias := next((key for key in self._archives if key.endswith(".bias")), None):
            message = f"this example does not support biases, such as {bias!r}"
            raise refusal("unsupported-model", message, "use a plain Llama model", folder)

    def embed(self, tokens: list[int]) -> Array:
        table = self._archives[_EMBEDDING].get_slice(_EMBEDDING)
        return np.vstack([table[token : token + 1] for token in tokens]).astype(np.float32)

    def layer(self, number: int) -> Layer:
        return Layer(*map(self._read, layer_shapes(self.config, number)))

    def final_norm(self) -> Array:
        return self._read(_FINAL_NORM)

    def head(self) -> Array:
        return self._read(self._head)

    def _read(self, key: str) -> Array:
        return np.asarray(self._archives[key].get_tensor(key), np.float32)

    def _require(self, shapes: dict[str, tuple[int, ...]]) -> None:
        fix = "the weights and config.json must come from one model; save or fetch it again"
        for key, shape in shapes.items():
            if key not in self._archives:
                raise refusal("bad-model", f"the weights lack {key!r}", fix, self.folder)
            found = self._archives[key].get_slice(key)
            if tuple(found.get_shape()) != shape:
                message = f"{key!r} has shape {found.get_shape()}, but config.json implies {list(shape)}"
                raise refusal("bad-model", message, fix, self.folder)
            if found.get_dtype() not in _FLOAT_TYPES:
                message = f"{key!r} has type {found.get_dtype()}"
                raise refusal("unsupported-model", message, "save it as bfloat16 or float32", self.folder)


def _files(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    with reading(index):
        shards = msgspec.json.decode(index.read_text(encoding="utf-8-sig"), type=_Index).weight_map
    return [folder / name for name in sorted(set(shards.values()))]


def _open(file: Path) -> Any:
    with reading(file, "save or fetch the model again, with safetensors weights"):
        return safe_open(file, framework="numpy")
