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
    from layerlab.formats.given import beside_packs

    hidden = hidden_pack(Course.find(), assignment, seed)
    for name, content in beside_packs(hidden.given_sources).items():
        write_atomically(out.parent / name, content)
        print(f"Wrote {out.parent / name}, which must stay beside the pack.")
    write_atomically(out, hidden.data, mode=0o600)
    print(f"Wrote {out}. Keep it from students, and grade with --pack {out}")
