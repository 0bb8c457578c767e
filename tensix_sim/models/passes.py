"""Which operations one pass through a model runs, and how often."""

from collections import Counter
from dataclasses import dataclass, replace

from tensix_sim.models.architecture import Architecture
from tensix_sim.models.operations import Operation, Operations, cache_rows
from tensix_sim.models.settings import Settings
from tensix_sim.numerics import TILE, ceil_div

MOST_ROWS = 2048
"""More tokens than this go through each operation in equal pieces, as ports do to bound their buffers."""


@dataclass(frozen=True)
class Pass:
    """`users` each bring `tokens` new tokens, after `cached` earlier ones."""

    users: int
    tokens: int
    cached: int

    def operations(self, model: Architecture, settings: Settings) -> Counter[Operation]:
        """In the order in which they first run."""
        each, pieces = _in_pieces(model, settings, self.users * self.tokens)
        runs = Counter({each.embedding(): pieces, each.norm(): pieces * model.is_encoder})
        for operation in _before_attention(each):
            runs[operation] += pieces * model.layers
        if not model.is_encoder:
            merged = cache_rows(self.cached, self.tokens)
            of_cache, parts = _in_pieces(model, settings, self.users * (merged or self.tokens))
            runs[of_cache.cache_update(bool(merged))] = 2 * parts * model.layers
        together = max(1, min(self.users, MOST_ROWS // self.tokens))
        groups = ceil_div(self.users, together)
        together = ceil_div(self.users, groups)
        for keys, layers in model.layers_by_keys(self.cached + self.tokens).items():
            runs[replace(each, rows=together * self.tokens).attention(keys, together)] += groups * layers
        for operation in _after_attention(each):
            runs[operation] += pieces * model.layers
        if not model.is_encoder:
            last = Operations(model, settings, self.users)
            runs.update([last.norm("final norm"), last.linear("head"), last.argmax()])
        return runs


def _in_pieces(model: Architecture, settings: Settings, rows: int) -> tuple[Operations, int]:
    pieces = ceil_div(rows, MOST_ROWS)
    return Operations(model, settings, rows if pieces == 1 else TILE * ceil_div(rows, TILE * pieces)), pieces


def _before_attention(each: Operations) -> list[Operation]:
    model = each.model
    heads = {"query": model.heads, "key": model.kv_heads}
    operations = [
        each.norm(),
        each.linear("qkv"),
        each.regroup("split heads", model.heads + 2 * model.kv_heads),
    ]
    operations += [
        each.head_norm(f"{kind} norm", count) for kind, count in heads.items() if model.normed_heads
    ]
    return operations + [
        each.rotation(f"{kind} rotation", count) for kind, count in heads.items() if model.is_llama_like
    ]


def _after_attention(each: Operations) -> list[Operation]:
    widening = [each.linear("up")]
    if each.model.is_llama_like:
        widening = [each.linear("gate"), *widening, each.gating()]
    joined = each.regroup("join heads", each.model.heads)
    return [
        joined,
        each.linear("out"),
        each.residual(),
        each.norm(),
        *widening,
        each.linear("down"),
        each.residual(),
    ]
