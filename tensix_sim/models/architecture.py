"""What every supported transformer comes down to, whatever its config calls things."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Architecture:
    """`family` names the layout of its checkpoints; the other fields say what it computes."""

    name: str
    model_type: str
    family: Literal["llama", "gpt2", "bert"]
    vocabulary: int
    width: int
    hidden: int  # of the feed-forward block
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    positions: int
    eps: float
    activation: str  # as `map` spells it
    biased: frozenset[str] = frozenset()  # the roles whose matmul adds a bias
    normed_heads: bool = False  # whether each query and key has an RMSNorm of its own
    window: int | None = None
    unwindowed_layers: int = 0
    token_types: int = 0
    rope: Mapping[str, Any] = field(default_factory=dict)  # as transformers' `rope_parameters`
    tied: bool = False
    end_tokens: tuple[int, ...] = ()
    only_timed: tuple[str, ...] = ()  # features that leave the time alone, and whose values we cannot give

    @property
    def is_encoder(self) -> bool:
        """An encoder sees all positions at once, norms after each block, and has no cache and no head."""
        return self.family == "bert"

    @property
    def is_llama_like(self) -> bool:
        """With RMSNorm, rotary positions and a gate, where the others have LayerNorm and a position table."""
        return self.family == "llama"

    def matrices(self) -> dict[str, tuple[int, int]]:
        """The `[k, n]` of each role that the model has."""
        return {
            "qkv": (self.width, (self.heads + 2 * self.kv_heads) * self.head_size),
            "out": (self.heads * self.head_size, self.width),
            **({"gate": (self.width, self.hidden)} if self.is_llama_like else {}),
            "up": (self.width, self.hidden),
            "down": (self.hidden, self.width),
            **({} if self.is_encoder else {"head": (self.width, self.vocabulary)}),
        }

    def tables(self) -> dict[str, int]:
        """The rows of each embedding table."""
        positions = 0 if self.is_llama_like else self.positions
        rows = {"tokens": self.vocabulary, "positions": positions, "types": self.token_types}
        return {name: count for name, count in rows.items() if count}

    def layers_by_keys(self, positions: int) -> dict[int, int]:
        """How many layers attend to each number of keys, in a sequence of that length."""
        if self.window is None or positions <= self.window:
            return {positions: self.layers}
        counts = {positions: self.unwindowed_layers, self.window: self.layers - self.unwindowed_layers}
        return {keys: count for keys, count in counts.items() if count}
