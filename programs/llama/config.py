"""A model's `config.json`, as far as the forward pass needs it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from .errors import reading, refusal

Count = Annotated[int, msgspec.Meta(ge=1)]
Base = Annotated[float, msgspec.Meta(gt=0)]


class Rope(msgspec.Struct, frozen=True):
    """Where transformers 5 keeps what was `rope_theta` and `rope_scaling`."""

    rope_type: str = "default"
    rope_theta: Base | None = None
    partial_rotary_factor: float = 1.0


class Config(msgspec.Struct, frozen=True):
    """The names and defaults are those of transformers."""

    vocab_size: Count
    hidden_size: Count
    intermediate_size: Count
    num_hidden_layers: Count
    num_attention_heads: Count
    num_key_value_heads: Count | None = None
    head_dim: Count | None = None
    max_position_embeddings: Count = 2048
    sliding_window: Count | None = None
    rms_norm_eps: Annotated[float, msgspec.Meta(ge=0)] = 1e-6
    rope_theta: Base = 10_000.0
    rope_parameters: Rope | None = None
    rope_scaling: Any = None
    rope_interleaved: bool = False
    partial_rotary_factor: float = 1.0
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] | None = None
    model_type: str = "llama"
    hidden_act: str = "silu"
    attention_bias: bool = False
    mlp_bias: bool = False
    quantization_config: Any = None

    @classmethod
    def read(cls, file: Path) -> "Config":
        with reading(file, "give the folder of a Llama-style model, as transformers saves it"):
            config = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=cls)
        if unsupported := ", ".join(config._unsupported()):
            fix = "use a plain Llama model, such as HuggingFaceTB/SmolLM2-135M-Instruct"
            raise refusal("unsupported-model", f"this example does not support {unsupported}", fix, file)
        return config

    @property
    def heads(self) -> int:
        return self.num_attention_heads

    @property
    def kv_heads(self) -> int:
        return self.num_key_value_heads or self.heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.heads

    @property
    def rope_base(self) -> float:
        return (self.rope_parameters and self.rope_parameters.rope_theta) or self.rope_theta

    @property
    def positions(self) -> int:
        """The longest context. Within a sliding window, attention is the plain causal one."""
        return min(self.max_position_embeddings, self.sliding_window or self.max_position_embeddings)

    def ends_text(self, token: int) -> bool:
        return token in (self.eos_token_id if isinstance(self.eos_token_id, list) else [self.eos_token_id])

    def _unsupported(self) -> Iterator[str]:
        rope = self.rope_parameters or Rope()
        features = {
            f"the model type {self.model_type!r}": self.model_type not in ("llama", "mistral"),
            f"the activation {self.hidden_act!r}": self.hidden_act != "silu",
            "rope scaling": bool(self.rope_scaling) or rope.rope_type != "default",
            "interleaved rope": self.rope_interleaved,
            "partial rope": {self.partial_rotary_factor, rope.partial_rotary_factor} != {1},
            "biases": self.attention_bias or self.mlp_bias,
            "quantised checkpoints": bool(self.quantization_config),
            f"heads of size {self.head_size}": self.head_size % 2 or not self.head_size,
            f"{self.heads} heads in {self.kv_heads} groups": self.heads % self.kv_heads,
        }
        return (feature for feature, is_used in features.items() if is_used)
