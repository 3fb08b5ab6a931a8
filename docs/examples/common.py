"""What the examples share: their command line, and a way to draw images."""

import argparse
from pathlib import Path

import matplotlib.image
import numpy as np

from interface import Array


def read_options(description: str | None) -> tuple[Path, bool]:
    """The folder to write to, and whether to run the short form."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--short", action="store_true", help="train for seconds, on a few images")
    parser.add_argument(
        "--out", type=Path, default=Path("build/examples"), metavar="DIR",
        help="where to write (default: %(default)s)",
    )  # fmt: skip
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {options.out}: {error.strerror}")
    return options.out, options.short


def draw_grid(images: Array, rows: int, path: Path) -> None:
    """Draw images (n, 1, h, w) with pixels from 0 to 1, row by row and at twice their size."""
    height, width = images.shape[2:]
    grid = images.reshape(rows, -1, height, width).swapaxes(1, 2).reshape(rows * height, -1)
    matplotlib.image.imsave(path, np.kron(grid, np.ones((2, 2))), vmin=0, vmax=1, cmap="gray")
    print(f"Drew {path}")
