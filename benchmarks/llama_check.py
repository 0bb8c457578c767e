"""Compares a simulated model with transformers in float32: a decoder's tokens, or an encoder's states.

    pip install torch transformers
    python -m benchmarks.llama_check --chip blackhole

It takes the model flags of `programs.llama`, and exits with 1 if a token differs by more than a near tie,
or an encoder's states by more than 2%.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from programs.llama.cli import add_model_flags, settings_of
from programs.llama.generate import generate, relative_error
from programs.llama.text import Tokenizer
from tensix_sim import TensixError
from tensix_sim.models import Checkpoint, Device, Reference, Sequence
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

MOST_STATE_ERROR = 0.02


Peer = Callable[[list[int]], Array]


def transformers_model(model: Checkpoint) -> Peer:
    """A function from a context to each position's logits, or an encoder's last hidden states."""
    import torch
    from transformers import AutoModel, AutoModelForCausalLM

    kind = AutoModel if model.architecture.is_encoder else AutoModelForCausalLM
    peer = kind.from_pretrained(model.folder).float()

    def answer(context: list[int]) -> Array:
        with torch.no_grad():
            return np.asarray(peer(torch.tensor([context]))[0][0].numpy())

    return answer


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


def _compared(
    model: Checkpoint, device: Device, peer: Peer, prompt: str, count: int
) -> Iterator[list[object]]:
    """For each answer: the tokens before it, what it is, the verdict, its error and the reference's."""
    tokenizer = Tokenizer(model.folder)
    context = tokenizer.encode(prompt)
    if model.architecture.is_encoder:
        states, exact = (Sequence(model, runner).feed(context) for runner in (device, Reference()))
        expected = peer(context)
        error = relative_error(states, expected)
        judged = "agrees" if error is not None and error <= MOST_STATE_ERROR else "DIFFERS"
        yield [len(context), "states", judged, _error(states, expected), _error(exact, expected)]
        return
    for each in generate(model, device, context, count):
        expected = peer(context)[-1]
        errors = (_error(logits, expected) for logits in (each.logits, each.float32_logits))
        yield [len(context), repr(tokenizer.decode([each.token])), verdict(each.token, expected), *errors]
        context = [*context, each.token]


def check(arguments: argparse.Namespace) -> bool:
    """Prints a Markdown table, whose last columns are for the whole prompt. Says whether all agree."""
    settings, model = settings_of(arguments), Checkpoint(arguments.model)
    peer, agrees = transformers_model(model), True
    headers = "prompt|tokens|simulated|verdict|error|reference's error|device ms|CPU s|warnings"
    _row(*headers.split("|"))
    _row(*("---" for _ in headers.split("|")))
    for number in arguments.prompts:
        device, start, warnings = Device(settings), time.process_time(), Counter[str]()
        rows = list(_compared(model, device, peer, PROMPTS[number - 1], arguments.tokens))
        for found in device.diagnostics:
            warnings[found.code] += found.count
        totals = (
            f"{sum(cost.ns for cost in device.costs.values()) / 1e6:.2f}",
            f"{time.process_time() - start:.0f}",
            ", ".join(f"{code} {count:,}" for code, count in warnings.items()) or "none",
        )
        for row in rows:
            _row(number, *row, *totals)
            agrees &= not str(row[2]).startswith("DIFFERS")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_model_flags(parser)
    numbers = range(1, len(PROMPTS) + 1)
    parser.add_argument("--prompts", type=int, nargs="+", choices=numbers, default=numbers, help="which ones")
    parser.add_argument(
        "--tokens", type=int, default=1, help="how many to generate; all but one use the cache"
    )
    try:
        return 0 if check(parser.parse_args()) else 1
    except ImportError as error:
        print(f"{error}: pip install torch transformers", file=sys.stderr)
    except TensixError as error:
        print(error, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
