"""The fix for an unknown mnemonic. It names one only for a slip or a synonym: `tan` is not `tanh`."""

from collections.abc import Collection

from tensix_sim.isa.printer import MNEMONICS

_SYNONYMS = {
    known: others.split()
    for known, others in {
        "ln": "log",
        "ln1p": "log1p",
        "recip": "reciprocal rcp",
        "neg": "negative negate",
        "silu": "swish",
        "gelutanh": "gelu_tanh gelu_new",
        "sub": "subtract",
        "mul": "multiply mult",
        "div": "divide",
        "max": "maximum",
        "min": "minimum",
        "concat": "cat concatenate",
        "where": "select",
        "gather": "embedding",
        "attention": "sdpa",
        "rotate": "rope",
    }.items()
}
_MEANS = {other: known for known, others in _SYNONYMS.items() for other in others}
_WAYS_ROUND = {
    "min": "for a row's least element, take map.neg, max and scalarmap.neg; vec.min compares two rows",
    "argmin": "there is no argmin: take map.neg, and then argmax",
    "mean": "for a row's mean, take sum and multiply by 1/n; colreduce.mean averages over rows",
    "square": "there is no square: use vec.mul of a register with itself",
}
_SHORTEST_WITH_A_WRONG_LETTER = 6  # shorter names that differ by a letter are mostly other functions
_FAMILIES = list(dict.fromkeys(known.partition(".")[0] for known in MNEMONICS))


def mnemonic_hint(word: str) -> str:
    family, dot, member = word.partition(".")
    if way := _WAYS_ROUND.get(member if dot and member == "square" else word):
        return way
    if not dot:
        meant = _meant(word, {part for known in MNEMONICS for part in known.split(".")})
        return _naming([known for known in MNEMONICS if meant in known.split(".")] or _FAMILIES)
    family = _meant(family, _FAMILIES) or family
    members = [known.partition(".")[2] for known in MNEMONICS if known.startswith(f"{family}.")]
    if not members:
        return f"'{family}' takes nothing after it" if family in MNEMONICS else _naming(_FAMILIES)
    if meant := _meant(member, members):
        return _naming([f"{family}.{meant}"])
    return f"after '{family}.', choose from {', '.join(members)}"


def _naming(choices: list[str]) -> str:
    return f"did you mean '{choices[0]}'?" if len(choices) == 1 else f"choose from {', '.join(choices)}"


def _meant(word: str, known: Collection[str]) -> str | None:
    for spelling in (word, _MEANS.get(word), word.replace("_", "")):
        if spelling in known:
            return spelling
    return next((choice for choice in sorted(known) if _is_slip(word, choice)), None)


def _is_slip(word: str, choice: str) -> bool:
    """Whether two neighbours were swapped, or one letter of a long name is wrong, extra or missing."""
    if abs(len(word) - len(choice)) > 1:
        return False
    at = next(
        (i for i, (a, b) in enumerate(zip(word, choice, strict=False)) if a != b), min(len(word), len(choice))
    )
    typed, right = word[at:], choice[at:]
    if typed[:2] == right[1::-1] and typed[2:] == right[2:]:
        return True
    is_one_letter = typed[1:] in (right, right[1:]) or typed == right[1:]
    return is_one_letter and len(choice) >= _SHORTEST_WITH_A_WRONG_LETTER and choice[0] == word[0]
