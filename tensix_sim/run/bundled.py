"""The programs that come with the simulator."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout has them beside it.
FOLDER = _PACKAGE / "programs" if (_PACKAGE / "programs").is_dir() else _PACKAGE.parent / "programs"


def bundled_programs() -> dict[str, Path]:
    """By name: `rmsnorm`, `kernels/softmax`, `faults/missing_push`."""
    paths = [
        path for pattern in ("*.tasm", "kernels/*.py", "faults/*.py") for path in sorted(FOLDER.glob(pattern))
    ]
    return {
        path.relative_to(FOLDER).with_suffix("").as_posix(): path for path in paths if path.stem[0] != "_"
    }
