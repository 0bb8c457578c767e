"""Text to tokens and back."""

import json
from pathlib import Path

from tensix_sim.models.hub import TOKENIZER, import_extra, reading


class Tokenizer:
    """A model's `tokenizer.json`, without the padding or truncation that it may have been saved with."""

    def __init__(self, folder: Path) -> None:
        tokenizers, file = import_extra("tokenizers"), folder / TOKENIZER
        with reading(file, "fetch the model's tokenizer too, or give --ids in place of a prompt"):
            saved = json.loads(file.read_text(encoding="utf-8-sig"))
            loaded = tokenizers.Tokenizer.from_str(json.dumps(saved | {"padding": None, "truncation": None}))
            # From version 1.0 on, only a compiled tokenizer encodes.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False))
