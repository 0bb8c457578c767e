"""`tensix-sim examples`."""

from pathlib import Path
from typing import Annotated

from tensix_sim.base.diagnostics import Location, bad_input
from tensix_sim.base.files import write_atomically
from tensix_sim.cli.shared import option
from tensix_sim.run.bundled import FOLDER, bundled_programs
from tensix_sim.views.terminal import console, plain, table


def examples(
    copy: Annotated[Path | None, option("--copy", metavar="DIR", help="Copy them into this folder.")] = None,
) -> None:
    """List the bundled programs, which run by name."""
    out = console()
    if copy:
        out.print(plain(f"Copied {_copy_to(copy)} files to {copy}"), soft_wrap=True)
        return
    listing = table("program", "what it does", left=2)
    for name, path in bundled_programs().items():
        listing.add_row(name, path.read_text(encoding="utf-8").partition("\n")[0].strip('";# '))
    out.print(listing)


def _copy_to(folder: Path) -> int:
    sources = sorted(path for path in FOLDER.rglob("*") if path.suffix in (".tasm", ".py"))
    copies = {folder / path.relative_to(FOLDER): path.read_bytes() for path in sources}
    try:
        for target, data in copies.items():
            if target.exists() and target.read_bytes() != data:
                fix = "nothing was copied; move that file away, or choose another folder"
                raise bad_input(
                    "file-exists", "this file differs from the bundled one", fix, Location(str(target))
                )
        for target, data in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, data)
    except OSError as error:
        raise bad_input(
            "bad-file", f"cannot copy there: {error.strerror}", "choose another folder", Location(str(folder))
        ) from None
    return len(copies)
