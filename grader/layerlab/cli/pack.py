"""`layerlab pack`."""

from pathlib import Path

import click

from layerlab.cli import PATH


@click.argument("assignment")
@click.option("--out", type=PATH, metavar="FILE", required=True, help="Where to write the pack.")
@click.option("--seed", type=click.IntRange(0), help="By default a random one, kept nowhere.")
def pack(assignment: str, out: Path, seed: int | None) -> None:
    """Write a hidden pack: the public cases, drawn from a secret seed."""
    from layerlab.authoring.course import Course
    from layerlab.authoring.freezing import hidden_pack
    from layerlab.files import write_atomically

    write_atomically(out, hidden_pack(Course.find(), assignment, seed).data, mode=0o600)
    print(f"Wrote {out}. Keep it from students, and grade with --pack {out}")
