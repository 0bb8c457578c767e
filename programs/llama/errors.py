"""How this example refuses bad input."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tensix_sim import BadInput, Diagnostic


def refusal(code: str, message: str, fix: str, file: Path | None = None) -> BadInput:
    return BadInput([Diagnostic("error", code, message, str(file) if file else None, fix=fix)])


def import_extra(name: str) -> ModuleType:
    """A package of the `llama` extra."""
    try:
        return import_module(name)
    except ImportError:
        fix = "install the extra: pip install 'tensix-sim[llama]', or pip install -e '.[llama]' in a clone"
        raise refusal("missing-extra", f"the package '{name}' is not installed", fix) from None


@contextmanager
def reading(file: Path, fix: str = "save or fetch the model again") -> Iterator[None]:
    """Names `file` if it is missing or its parser fails. The tokenizer's raises a bare `Exception`."""
    if not file.is_file():
        raise refusal("file-not-found", "there is no such file", fix, file)
    try:
        yield
    except Exception as error:
        raise refusal("bad-model", f"cannot read it: {str(error)[:200]}", fix, file) from None
