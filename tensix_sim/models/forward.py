"""A model's values: its operations in order, on a checkpoint's weights. The host only slices and reshapes."""

from collections import abc

import numpy as np

from tensix_sim.base.diagnostics import bad_input, shown
from tensix_sim.models.checkpoint import Checkpoint, Weights
from tensix_sim.models.device import Runner
from tensix_sim.models.operations import Operations, cache_rows
from tensix_sim.numerics import TILE
from tensix_sim.run.tensors import Array


class Sequence:
    """One user's tokens so far. A decoder keeps their keys and values in `cache`, by layer."""

    def __init__(self, checkpoint: Checkpoint, runner: Runner) -> None:
        self.cache: dict[int, tuple[Array, Array]] = {}  # each [kv_heads, positions, head_size]
        self._checkpoint, self._model, self._runner = checkpoint, checkpoint.architecture, runner

    def __len__(self) -> int:
        """The tokens that are cached."""
        return self._cached(0)

    @property
    def most_positions(self) -> int:
        """Within a sliding window, attention is the plain causal one."""
        return min(self._model.positions, self._model.window or self._model.positions)

    def feed(self, tokens: abc.Sequence[int], types: abc.Sequence[int] | None = None) -> Array:
        """The last layer's output for these further tokens. `types` are BERT's segments, 0 by default."""
        x = self.embed(tokens, types)
        for number in range(self._model.layers):
            x = self.layer(number, x, self._checkpoint.layer(number))
        return x

    def embed(self, tokens: abc.Sequence[int], types: abc.Sequence[int] | None = None) -> Array:
        model, each, run = self._model, self._operations(len(tokens)), self._runner.run
        given = {
            "tokens": tokens,
            "positions": range(len(self), len(self) + len(tokens)),
            "types": [0] * len(tokens) if types is None else types,
        }
        self._require_fit(given)
        indices = {name: np.array(given[name], np.uint32)[:, None] for name in model.tables()}
        weights = self._checkpoint.outer("embedding", "outer norm")
        x = run(each.embedding(), **indices, **weights["embedding"])
        return run(each.norm(), x=x, **weights["outer norm"]) if model.is_encoder else x

    def layer(self, number: int, x: Array, weights: Weights) -> Array:
        each, run = self._operations(len(x)), self._runner.run

        def linear(role: str, x: Array) -> Array:
            return run(each.linear(role), x=x, **weights[role])

        def attend(x: Array) -> Array:
            return linear("out", self._attention(number, linear("qkv", x), weights))

        def feed_forward(x: Array) -> Array:
            wide = linear("up", x)
            if self._model.is_llama_like:
                wide = run(each.gating(), gate=linear("gate", x), up=wide)
            return linear("down", wide)

        for block, norm in ((attend, weights["first norm"]), (feed_forward, weights["second norm"])):
            if self._model.is_encoder:
                x = run(each.norm(), x=run(each.residual(), x=block(x), residual=x), **norm)
            else:
                x = run(each.residual(), x=block(run(each.norm(), x=x, **norm)), residual=x)
        return x

    def logits(self, x: Array) -> Array:
        """Those of the last position of the last layer's output."""
        if self._model.is_encoder:
            fix = "use the hidden states that feed() gives"
            raise bad_input(
                "unsupported-model", f"{self._model.model_type} is an encoder, and has no logits", fix
            )
        last, weights = self._operations(1), self._checkpoint.outer("outer norm", "head")
        normed = self._runner.run(last.norm("final norm"), x=x[-1:], **weights["outer norm"])
        return self._runner.run(last.linear("head"), x=normed, **weights["head"]).ravel()

    def choose(self, logits: Array) -> int:
        """The token with the largest logit."""
        if np.isnan(logits).all():
            raise bad_input(
                "bad-model", "the logits are not numbers", "check the weights for infinities and NaNs"
            )
        return int(self._runner.run(self._operations(1).argmax(), x=logits[None])[0, 0])

    def _operations(self, rows: int) -> Operations:
        return Operations(self._model, self._runner.settings, rows)

    def _cached(self, layer: int) -> int:
        return self.cache[layer][0].shape[1] if layer in self.cache else 0

    def _attention(self, number: int, projected: Array, weights: Weights) -> Array:
        model, tokens, run = self._model, len(projected), self._runner.run
        each, size = self._operations(tokens), model.head_size
        by_head = self._regrouped("split heads", projected.reshape(tokens, -1, size), tokens)
        q, k, v = np.split(by_head, [model.heads * tokens, (model.heads + model.kv_heads) * tokens])
        if model.normed_heads:
            q = run(each.head_norm("query norm", model.heads), x=q, **weights["query norm"])
            k = run(each.head_norm("key norm", model.kv_heads), x=k, **weights["key norm"])
        if rope := self._checkpoint.rope:
            cos, sin = rope.tables(range(self._cached(number), self._cached(number) + tokens))
            q = run(each.rotation("query rotation", model.heads), x=q, cos=cos, sin=sin)
            k = run(each.rotation("key rotation", model.kv_heads), x=k, cos=cos, sin=sin)
        k, v = (new.reshape(-1, tokens, size) for new in (k, v))
        if not model.is_encoder:
            keys, values = self.cache.get(number, (k[:, :0], v[:, :0]))
            k, v = self.cache[number] = self._extended(keys, k), self._extended(values, v)
        mixed = run(each.attention(k.shape[1]), q=q, k=k, v=v)
        return self._regrouped("join heads", mixed.reshape(-1, tokens, size), tokens).reshape(tokens, -1)

    def _regrouped(self, name: str, x: Array, tokens: int) -> Array:
        """The rows of `x`, with its first two axes swapped."""
        rows = x.reshape(-1, x.shape[2])
        order = np.arange(len(rows), dtype=np.uint32).reshape(x.shape[:2]).T.ravel()
        regroup = self._operations(tokens).regroup(name, len(rows) // tokens)
        if tokens % TILE:
            return self._runner.run(regroup, x=rows, order=order[:, None])
        return self._runner.run(regroup, x=rows[order].reshape(tokens, -1)).reshape(rows.shape)

    def _extended(self, cache: Array, new: Array) -> Array:
        cached, (heads, tokens, size) = cache.shape[1], new.shape
        rows = cache_rows(cached, tokens)
        top = cached - cached % TILE
        inputs = {"x": new.reshape(-1, size)}
        if rows:
            order = np.arange(heads * rows, dtype=np.uint32).reshape(heads, rows)
            inputs = {"order": np.roll(order, cached - top, axis=1).reshape(-1, 1)}
            for name, part in (("x", new), ("cache", cache[:, top:])):
                inputs[name] = np.pad(part, ((0, 0), (0, rows - part.shape[1]), (0, 0))).reshape(-1, size)
        written = self._runner.run(self._operations(rows or tokens).cache_update(bool(rows)), **inputs)
        return np.hstack([cache[:, :top], written.reshape(heads, -1, size)])[:, : cached + tokens]

    def _require_fit(self, given: abc.Mapping[str, abc.Sequence[int]]) -> None:
        count = len(given["tokens"])
        if not count:
            raise bad_input("bad-prompt", "the prompt is empty", "give at least one token")
        if len(self) + count > self.most_positions:
            message = f"that makes {len(self) + count:,} positions; the limit is {self.most_positions:,}"
            raise bad_input("bad-prompt", message, "give fewer tokens")
        if len(given["types"]) != count:
            raise bad_input(
                "bad-prompt", f"{count} tokens have {len(given['types'])} types", "give one for each"
            )
        for name, rows in self._model.tables().items():
            for index in given[name]:
                if not isinstance(index, int | np.integer) or not 0 <= index < rows:
                    fix = f"this model's run from 0 to {rows - 1:,}"
                    raise bad_input("bad-prompt", f"there is no {name.removesuffix('s')} {shown(index)}", fix)
