"""`layerlab pack`."""

from pathlib import Path
from typing import Annotated

import typer


def pack(
    assignment: str,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the pack.")],
    seed: Annotated[
        int | None, typer.Option(min=0, help="By default, a random one that is kept nowhere.")
    ] = None,
) -> None:
    """Write a hidden pack: the public families of cases, drawn from a secret seed."""
    from layerlab.authoring.course import Course
    from layerlab.authoring.freezing import hidden_pack
    from layerlab.files import write_atomically

    write_atomically(out, hidden_pack(Course.find(), assignment, seed).data, mode=0o600)
    print(f"Wrote {out}. Keep it from students, and grade with --pack {out}")
