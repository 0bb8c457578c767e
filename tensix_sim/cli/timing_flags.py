"""The two flags that decide whether a run may skip ahead."""

from typing import Annotated

import typer

TimingOnly = Annotated[bool, typer.Option("--timing-only", help="Skip the values.")]
NoSkip = Annotated[bool, typer.Option("--no-skip", help="Never skip ahead in a steady state.")]
