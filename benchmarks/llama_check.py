"""Compares the simulated language model's next token with that of transformers in float32.

    pip install torch transformers
    python -m benchmarks.llama_check --chip blackhole

It takes the model flags of `programs.llama`, and exits with 1 if a token differs by more than a near tie.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from programs.llama.cli import add_model_flags, settings_of
from programs.llama.generate import generate, relative_error
from programs.llama.text import Tokenizer
from tensix_sim import TensixError
from tensix_sim.models import Checkpoint, Device
from tensix_sim.run.tensors import Array

PROMPTS = (
    "The capital of France is",
    "def fibonacci(n):\n    if n <",
    "Water boils at one hundred degrees Celsius and freezes at",
    "<|im_start|>user\nName a primary colour.<|im_end|>\n<|im_start|>assistant\n",
    "Once upon a time, in a small village at the foot of a tall mountain, there lived an old clockmaker "
    "who had never once in his life been late",
)
NEAR_TIE = 0.1
"""A gap between two logits below which their probabilities differ by about a tenth."""


def transformers_model(folder: Path) -> Callable[[list[int]], Array]:
    """A function from a context to its last position's logits."""
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder).float()

    def logits(context: list[int]) -> Array:
        with torch.no_grad():
            return np.asarray(model(torch.tensor([context])).logits[0, -1].numpy())

    return logits


def verdict(token: int, expected: Array) -> str:
    gap = float(expected.max() - expected[token])
    if token == expected.argmax():
        return "agrees"
    return f"{'near tie' if gap < NEAR_TIE else 'DIFFERS'}, {gap:.3f} below the best logit"


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _error(actual: Array, expected: Array) -> str:
    error = relative_error(actual, expected)
    return "-" if error is None else f"{error:.1e}"


def check(arguments: argparse.Namespace) -> bool:
    """Prints a Markdown table, and says whether every token agrees or nearly ties."""
    settings, model = settings_of(arguments), Checkpoint(arguments.model)
    tokenizer, peer = Tokenizer(model.folder), transformers_model(model.folder)
    headers = (
        "prompt|tokens|transformers|simulated|verdict|logits error|reference's error|device ms|CPU s|warnings"
    )
    print(settings.to_json(), end="\n\n")
    _row(*headers.split("|"))
    _row(*("---" for _ in headers.split("|")))
    verdicts = []
    for number in arguments.prompts:
        context = tokenizer.encode(PROMPTS[number - 1])
        expected, device, start = peer(context), Device(settings), time.process_time()
        (prediction,) = generate(model, device, context)
        warnings = Counter[str]()
        for found in device.diagnostics:
            warnings[found.code] += found.count
        verdicts.append(verdict(prediction.token, expected))
        _row(
            number,
            len(context),
            *(repr(tokenizer.decode([token])) for token in (int(expected.argmax()), prediction.token)),
            verdicts[-1],
            _error(prediction.logits, expected),
            _error(prediction.float32_logits, expected),
            f"{sum(cost.ns for cost in device.costs.values()) / 1e6:.2f}",
            f"{time.process_time() - start:.0f}",
            ", ".join(f"{code} {count:,}" for code, count in warnings.items()) or "none",
        )
    return not any(each.startswith("DIFFERS") for each in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_model_flags(parser)
    numbers = range(1, len(PROMPTS) + 1)
    parser.add_argument("--prompts", type=int, nargs="+", choices=numbers, default=numbers, help="which ones")
    try:
        return 0 if check(parser.parse_args()) else 1
    except ImportError as error:
        print(f"{error}: pip install torch transformers", file=sys.stderr)
    except TensixError as error:
        print(error, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
