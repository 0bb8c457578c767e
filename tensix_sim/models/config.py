"""A Hugging Face `config.json` as an `Architecture`. The names and defaults are those of transformers."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec

from tensix_sim.base.diagnostics import BadInput, Location, bad_input, shown
from tensix_sim.base.files import PathLike, read_text
from tensix_sim.models.architecture import Architecture
from tensix_sim.models.hub import CONFIG, bundled_config, find_folder, is_hub_name, reading

AnyConfig: TypeAlias = PathLike | Mapping[str, Any] | Architecture
MAX_CONFIG_BYTES = 4 << 20
MAX_SIZE = 1 << 20
MAX_LAYERS = 4096

_Size = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIZE)]
_Layers = Annotated[int, msgspec.Meta(ge=1, le=MAX_LAYERS)]
_Count = Annotated[int, msgspec.Meta(ge=1, le=1 << 31)]
_Eps = Annotated[float, msgspec.Meta(ge=0, le=1)]
_ACTIVATIONS = {
    **{name: name for name in ("silu", "gelu", "relu")},
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelutanh"),
    "swish": "silu",
}
_ALL_BIASED = frozenset(("qkv", "out", "up", "down"))
_SUPPORTED = "the supported model types are llama, mistral, qwen2, qwen3, gpt2 and bert"


class _Unsupported(Exception):
    """Names a feature that we lack."""


class _Common(msgspec.Struct, kw_only=True):
    model_type: str
    tie_word_embeddings: bool = True
    eos_token_id: int | list[int] | None = None
    quantization_config: dict[str, Any] | None = None
    add_cross_attention: bool = False

    def architecture(self, name: str) -> Architecture:
        raise NotImplementedError

    def common(self, name: str, activation: str, only_timed: Mapping[str, object]) -> dict[str, Any]:
        if activation not in _ACTIVATIONS:
            raise _Unsupported(f"the activation {shown(activation)}")
        if self.add_cross_attention:
            raise _Unsupported("cross-attention")
        method = (self.quantization_config or {}).get("quant_method")
        is_packed = method not in (None, "fp8", "fbgemm_fp8", "compressed-tensors")
        features = {**only_timed, f"weights quantised by {shown(method)}": is_packed}
        ends = self.eos_token_id
        return {
            "name": name,
            "model_type": self.model_type,
            "activation": _ACTIVATIONS[activation],
            "tied": self.tie_word_embeddings,
            "end_tokens": (ends,) if isinstance(ends, int) else tuple(ends or ()),
            "only_timed": tuple(feature for feature, is_used in features.items() if is_used),
        }


class _Llama(_Common, kw_only=True):
    vocab_size: _Size
    hidden_size: _Size
    intermediate_size: _Size
    num_hidden_layers: _Layers
    num_attention_heads: _Size
    num_key_value_heads: _Size | None = None
    head_dim: _Size | None = None
    max_position_embeddings: _Count = 2048
    rms_norm_eps: _Eps = 1e-6
    hidden_act: str = "silu"
    attention_bias: bool = False
    mlp_bias: bool = False
    tie_word_embeddings: bool = False
    rope_theta: float = 10_000.0
    rope_scaling: dict[str, Any] | None = None
    rope_parameters: dict[str, Any] | None = None  # transformers 5 keeps both of those here
    rope_interleaved: bool = False
    partial_rotary_factor: float = 1.0

    def architecture(self, name: str) -> Architecture:
        rope = {"rope_theta": self.rope_theta, **(self.rope_parameters or {}), **(self.rope_scaling or {})}
        only_timed = {
            "interleaved rope": self.rope_interleaved,
            "partial rope": rope.get("partial_rotary_factor", self.partial_rotary_factor) != 1,
        }
        size = self.head_dim or _head_size(self.hidden_size, self.num_attention_heads)
        if size % 2:
            raise _Unsupported(f"rotating heads of size {size}")
        heads, kv_heads = self.num_attention_heads, self.num_key_value_heads or self.num_attention_heads
        if heads % kv_heads:
            raise _Unsupported(f"{heads} heads in {kv_heads} groups")
        return Architecture(
            family="llama",
            vocabulary=self.vocab_size,
            width=self.hidden_size,
            hidden=self.intermediate_size,
            layers=self.num_hidden_layers,
            heads=heads,
            kv_heads=kv_heads,
            head_size=size,
            positions=self.max_position_embeddings,
            eps=self.rms_norm_eps,
            biased=frozenset(("qkv", "out") * self.attention_bias + ("gate", "up", "down") * self.mlp_bias),
            rope=rope,
            **self.common(name, self.hidden_act, only_timed),
        )


class _Mistral(_Llama, kw_only=True):
    max_position_embeddings: _Count = 131_072
    sliding_window: _Count | None = 4096

    def architecture(self, name: str) -> Architecture:
        return replace(super().architecture(name), window=self.sliding_window)


class _Qwen(_Llama, kw_only=True):
    max_position_embeddings: _Count = 32_768
    use_sliding_window: bool = False
    sliding_window: _Count | None = 4096
    max_window_layers: Annotated[int, msgspec.Meta(ge=0)] = 28
    layer_types: list[str] | None = None

    def architecture(self, name: str) -> Architecture:
        full = self.layer_types.count("full_attention") if self.layer_types else self.max_window_layers
        is_windowed = self.use_sliding_window and full < self.num_hidden_layers
        window = self.sliding_window if is_windowed else None
        return replace(super().architecture(name), window=window, unwindowed_layers=full)


class _Qwen2(_Qwen, kw_only=True):
    def architecture(self, name: str) -> Architecture:
        return replace(super().architecture(name), biased=frozenset(["qkv"]))


class _Qwen3(_Qwen, kw_only=True):
    head_dim: _Size | None = 128

    def architecture(self, name: str) -> Architecture:
        return replace(super().architecture(name), normed_heads=True)


class _Gpt2(_Common, kw_only=True):
    vocab_size: _Size = 50_257
    n_positions: _Size = 1024
    n_embd: _Size = 768
    n_inner: _Size | None = None
    n_layer: _Layers = 12
    n_head: _Size = 12
    layer_norm_epsilon: _Eps = 1e-5
    activation_function: str = "gelu_new"
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False

    def architecture(self, name: str) -> Architecture:
        is_rescaled = self.scale_attn_by_inverse_layer_idx or not self.scale_attn_weights
        return Architecture(
            family="gpt2",
            vocabulary=self.vocab_size,
            width=self.n_embd,
            hidden=self.n_inner or 4 * self.n_embd,
            layers=self.n_layer,
            heads=self.n_head,
            kv_heads=self.n_head,
            head_size=_head_size(self.n_embd, self.n_head),
            positions=self.n_positions,
            eps=self.layer_norm_epsilon,
            biased=_ALL_BIASED,
            **self.common(name, self.activation_function, {"an unusual scale of the scores": is_rescaled}),
        )


class _Bert(_Common, kw_only=True):
    vocab_size: _Size = 30_522
    hidden_size: _Size = 768
    intermediate_size: _Size = 3072
    num_hidden_layers: _Layers = 12
    num_attention_heads: _Size = 12
    max_position_embeddings: _Size = 512
    type_vocab_size: _Size = 2
    layer_norm_eps: _Eps = 1e-12
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"
    is_decoder: bool = False

    def architecture(self, name: str) -> Architecture:
        if self.position_embedding_type != "absolute":
            raise _Unsupported(f"positions of the type {shown(self.position_embedding_type)}")
        if self.is_decoder:
            raise _Unsupported("BERT as a decoder")
        return Architecture(
            family="bert",
            vocabulary=self.vocab_size,
            width=self.hidden_size,
            hidden=self.intermediate_size,
            layers=self.num_hidden_layers,
            heads=self.num_attention_heads,
            kv_heads=self.num_attention_heads,
            head_size=_head_size(self.hidden_size, self.num_attention_heads),
            positions=self.max_position_embeddings,
            eps=self.layer_norm_eps,
            biased=_ALL_BIASED,
            token_types=self.type_vocab_size,
            **self.common(name, self.hidden_act, {}),
        )


_TYPES: dict[str, type[_Common]] = {
    "llama": _Llama,
    "mistral": _Mistral,
    "qwen2": _Qwen2,
    "qwen3": _Qwen3,
    "gpt2": _Gpt2,
    "bert": _Bert,
}


def _head_size(width: int, heads: int) -> int:
    if width % heads:
        raise _Unsupported(f"{heads} heads in a width of {width}")
    return width // heads


def read_config(config: AnyConfig) -> Architecture:
    """From a `config.json`, its folder, a name on the hub, or its contents. Raises `BadInput`."""
    if isinstance(config, Architecture):
        return config
    if isinstance(config, Mapping):
        return _architecture(dict(config), None, None)
    if not isinstance(config, str | os.PathLike):
        raise bad_input("bad-model", f"{shown(config)} is not a model", "give a config.json, or its contents")
    config = bundled_config(config) or config
    is_whole = os.path.isdir(config) or is_hub_name(config)
    file = find_folder(config, weights=False) / CONFIG if is_whole else Path(config)
    text = read_text(file, MAX_CONFIG_BYTES)
    with reading(file, "give a model's config.json, as transformers saves it"):
        document = json.loads(text)
    name = Path(os.path.abspath(file)).parent.name if file.name == CONFIG else file.stem
    return _architecture(document, str(config) if is_hub_name(config) else name, Location(str(file)))


def names_a_model(path: PathLike) -> bool:
    """Whether a command's argument is a model, as against a program."""
    if os.path.isdir(path):
        return os.path.exists(Path(path, CONFIG))
    if Path(path).suffix.lower() != ".json":
        has_owner = len(Path(path).parts) > 1  # a bare name is more likely a program's, mistyped
        is_program = Path(path).suffix.lower() in (".py", ".tasm")
        return bool(bundled_config(path)) or (has_owner and is_hub_name(path) and not is_program)
    try:
        document = json.loads(read_text(path, MAX_CONFIG_BYTES))
    except (BadInput, ValueError, RecursionError):
        return Path(path).name == CONFIG
    return isinstance(document, dict) and not document.keys().isdisjoint(
        ("model_type", "architectures", "vocab_size")
    )


def _architecture(document: object, name: str | None, at: Location | None) -> Architecture:
    fix = "give a model's config.json, as transformers saves it"
    if not isinstance(document, dict):
        raise bad_input("bad-model", "a config must be a JSON object", fix, at)
    try:
        model_type = _model_type(document)
        fields = msgspec.convert(document | {"model_type": model_type}, _TYPES[model_type])
        return fields.architecture(name or model_type)
    except msgspec.ValidationError as error:
        raise bad_input("bad-model", f"cannot read it: {str(error)[:200]}", fix, at) from None
    except _Unsupported as feature:
        raise bad_input("unsupported-model", f"there is no support for {feature}", _SUPPORTED, at) from None


def _model_type(document: dict[str, Any]) -> str:
    """Its `model_type`; else the type that its class is named after; else Llama's."""
    classes = document.get("architectures")
    named = str(classes[0]) if isinstance(classes, list) and classes else ""
    implied = named.removesuffix("LMHeadModel").removesuffix("Model").partition("For")[0].lower()
    model_type = str(document.get("model_type") or implied or "llama")
    if model_type not in _TYPES:
        raise _Unsupported(f"the model type {shown(model_type)}" + (f" ({shown(named)})" if named else ""))
    return model_type
