"""Draw the handout's figures: python assignments/torch_functions/draw_figures.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

FIRST, LAST = "#1f5fa8", "#c2410c"
Cells = tuple[int, int, int, int]


def canvas(width: float, height: float) -> Axes:
    """Axes that count cells from the top left corner."""
    axes = plt.figure(figsize=(width * 0.42, height * 0.42)).add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.axis("off")
    return axes


def write(axes: Axes, x: float, y: float, text: str) -> None:
    axes.text(x, y, text, ha="center", va="center", fontsize=10)


def arrow(axes: Axes, left: float, right: float, y: float, text: str) -> None:
    axes.annotate("", (right, y), (left, y), arrowprops={"arrowstyle": "-|>", "color": "black"})
    write(axes, (left + right) / 2, y - 0.5, text)


def grid(
    axes: Axes, left: float, top: float, title: str, rows: list[list[int]], *shaded: Cells
) -> None:
    """`shaded` holds the column, row, width and height of the first and the last window."""
    write(axes, left + len(rows[0]) / 2, top - 0.5, title)
    for (x, y, width, height), color in zip(shaded, (FIRST, LAST), strict=False):
        axes.add_patch(Rectangle((left + x, top + y), width, height, color=color, alpha=0.25))
    for (row, column), value in np.ndenumerate(np.array(rows)):
        axes.add_patch(Rectangle((left + column, top + row), 1, 1, fill=False))
        write(axes, left + column + 0.5, top + row + 0.5, str(value))


def im2col() -> Axes:
    axes = canvas(18.5, 5.6)
    image = np.arange(1, 10).reshape(3, 3)
    columns = np.lib.stride_tricks.sliding_window_view(image, (2, 2)).reshape(4, 4).T
    folded = np.bincount(columns.ravel(), columns.ravel())[1:].astype(int).reshape(3, 3)
    windows = (0, 0, 2, 2), (1, 1, 2, 2)
    grid(axes, 0.5, 1.7, "image", image.tolist(), *windows)
    arrow(axes, 3.8, 6.7, 3.2, "unfold: copy")
    grid(axes, 7, 1.2, "a column for each window", columns.tolist(), (0, 0, 1, 4), (3, 0, 1, 4))
    arrow(axes, 11.3, 14.2, 3.2, "fold: add")
    grid(axes, 14.5, 1.7, "5 is in four windows", folded.tolist(), *windows)
    return axes


def pooling() -> Axes:
    axes = canvas(20, 3.6)
    windows, outputs = [(0, 0, 2, 2), (1, 0, 2, 2)], [(0, 0, 1, 1), (1, 0, 1, 1)]
    grid(axes, 0.5, 1.2, "inputs", [[1, 6, 2], [3, 4, 5]], *windows)
    arrow(axes, 3.8, 6.2, 2.2, "forward")
    grid(axes, 6.5, 1.7, "outputs", [[6, 6]], *outputs)
    grid(axes, 11, 1.7, "g", [[1, 10]], *outputs)
    arrow(axes, 13.3, 15.7, 2.2, "backward")
    grid(axes, 16, 1.2, "input gradient", [[0, 11, 0], [0, 0, 0]], *windows)
    return axes


if __name__ == "__main__":
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layerlab"})
    for draw in (im2col, pooling):
        draw()
        path = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        plt.savefig(path, metadata={"Date": None})
