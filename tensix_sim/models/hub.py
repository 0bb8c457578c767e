"""Finds a model's files, in a folder or on the Hugging Face hub, and names them when they cannot be read."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.base.files import PathLike
from tensix_sim.run.bundled import FOLDER

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
TOKENIZER = "tokenizer.json"

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_WHOLE_MODEL = [CONFIG, TOKENIZER, "model*.safetensors", INDEX]


def bundled_config(name: PathLike) -> Path | None:
    """One of the configs that come with the simulator, unless something here has its name."""
    configs = {path.stem: path for path in (FOLDER / "models").glob("*.json")}
    return None if os.path.lexists(name) else configs.get(os.fspath(name))


def is_hub_name(model: PathLike) -> bool:
    """Whether it looks like `owner/name` or `name`, and nothing here is called by its first part."""
    is_spelt_so = isinstance(model, str) and _HUB_NAME.fullmatch(model) and not model.endswith(".json")
    return bool(is_spelt_so) and not os.path.lexists(Path(model).parts[0])


def find_folder(model: PathLike, weights: bool = True) -> Path:
    """`model` if it is a folder; else the hub's model of that name, fetched unless it is in the cache."""
    if os.path.isdir(model):
        return Path(model)
    fix = "give a model's folder, or a name on the hub like HuggingFaceTB/SmolLM2-135M-Instruct"
    if not is_hub_name(model):
        raise bad_input("file-not-found", f"there is no folder {os.fspath(model)!r}", fix)
    hub = import_extra("huggingface_hub")
    try:
        if not weights:
            return Path(hub.hf_hub_download(model, CONFIG)).parent
        return Path(hub.snapshot_download(model, allow_patterns=_WHOLE_MODEL))
    except Exception as error:  # its own errors and those of its HTTP library share no other base
        reason = str(error).strip().partition("\n")[0][:200]
        message = f"{model!r} is no folder, and it cannot be fetched from the hub: {reason}"
        raise bad_input("file-not-found", message, fix) from None


def import_extra(name: str) -> ModuleType:
    """A package of the `llama` extra."""
    try:
        return import_module(name)
    except ImportError:
        fix = "install the extra: pip install 'tensix-sim[llama]', or pip install -e '.[llama]' in a clone"
        raise bad_input("missing-extra", f"the package '{name}' is not installed", fix) from None


@contextmanager
def reading(file: Path, fix: str = "save or fetch the model again") -> Iterator[None]:
    """Names `file` if it is missing or its parser fails. The tokenizer's raises a bare `Exception`."""
    if not os.path.isfile(file):
        raise bad_input("file-not-found", "there is no such file", fix, Location(str(file)))
    try:
        yield
    except Exception as error:
        raise bad_input(
            "bad-model", f"cannot read it: {str(error)[:200]}", fix, Location(str(file))
        ) from None
