"""The files that make up a hand-written kernel: its own, and the neighbours that it imports."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tensix_sim.base.files import read_text
from tensix_sim.run.kernel_files import MAX_FILE_BYTES


def kernel_sources(path: Path) -> dict[str, str]:
    """Their texts, by path from the kernel's folder. The kernel's own comes first."""
    folder = path.resolve().parent
    sources, waiting = {}, [path.resolve()]
    while waiting:
        file = waiting.pop()
        if (name := file.relative_to(folder).as_posix()) not in sources:
            sources[name] = read_text(file, MAX_FILE_BYTES)
            with suppress(SyntaxError):  # whoever imports the file reports that
                waiting += _imported_files(ast.parse(sources[name]), file, folder)
    return sources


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
