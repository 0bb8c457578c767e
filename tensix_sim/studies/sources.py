"""The files that make up a hand-written kernel: its own, the neighbours that it imports, and their C++."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tensix_sim.base.files import read_text
from tensix_sim.run.kernel_files import MAX_FILE_BYTES

_CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c", ".h", ".hpp", ".hh", ".inl", ".inc")
_INCLUDED = re.compile(rb'#\s*include\s*["<]([^\0\n">]+)')


def kernel_sources(path: Path) -> dict[str, bytes]:
    """Their contents, by path from the kernel's folder. The kernel's own comes first."""
    folder = path.resolve().parent
    sources, waiting, searched = {}, [path.resolve()], set[Path]()
    while waiting:
        if (file := waiting.pop()) not in sources:
            sources[file] = read_text(file, MAX_FILE_BYTES).encode()
            with suppress(SyntaxError):  # whoever imports the file reports that
                tree = ast.parse(sources[file].decode())
                waiting += _imported_files(tree, file, folder)
                searched.update(_named_folders(tree, file.parent))
    sources |= _cxx_files(sorted(searched))
    return {Path(os.path.relpath(file, folder)).as_posix(): text for file, text in sources.items()}


def _named_folders(tree: ast.AST, own: Path) -> Iterator[Path]:
    """Where C++ may be: `build()` can work a file's name out, so whole folders count."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(text := node.value, str) and text:
            named = Path(os.path.normpath(own / text))
            if text.endswith(_CXX_SUFFIXES):
                yield from filter(os.path.isdir, [named.parent])
            elif not os.path.isabs(text) and os.path.isdir(named):
                yield named


def _cxx_files(folders: list[Path]) -> dict[Path, bytes]:
    """Those in the folders, and all that they include from there."""
    files: dict[Path, bytes] = {}
    waiting = [
        file for folder in folders for file in sorted(folder.glob("*")) if file.suffix in _CXX_SUFFIXES
    ]
    while waiting:
        file = Path(os.path.normpath(waiting.pop()))
        with suppress(OSError):  # the build reports it, if it needs the file
            if file not in files and file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
                files[file] = file.read_bytes()
                names = map(os.fsdecode, _INCLUDED.findall(files[file]))
                waiting += (start / name for name in names for start in (file.parent, *folders))
    return files


def _imported_files(tree: ast.AST, file: Path, folder: Path) -> Iterator[Path]:
    for parts in _imported_modules(tree, file.relative_to(folder).parts):
        for length in range(1, len(parts) + 1) if parts[0] != "tensix_sim" else ():
            module = folder.joinpath(*parts[:length])
            yield from filter(Path.is_file, (module.parent / f"{module.name}.py", module / "__init__.py"))


def _imported_modules(tree: ast.AST, importer: tuple[str, ...]) -> Iterator[list[str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [*importer[: -node.level], *filter(None, (node.module or "").split("."))]
            yield from ([*package, alias.name] for alias in node.names)
