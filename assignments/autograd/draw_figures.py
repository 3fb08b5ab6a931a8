"""Draw the handout's figures: python assignments/autograd/draw_figures.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle

FORWARD, BACKWARD = "#1f5fa8", "#c2410c"
Point = tuple[float, float]


def canvas(width: float, height: float) -> Axes:
    axes = plt.figure(figsize=(width * 0.6, height * 0.6)).add_axes((0, 0, 1, 1))
    axes.set(xlim=(0, width), ylim=(0, height))
    axes.axis("off")
    return axes


def write(axes: Axes, x: float, y: float, text: str, color: str = "black") -> None:
    axes.text(x, y, text, color=color, ha="center", va="center", fontsize=11)


def arrow(axes: Axes, start: Point, end: Point, color: str, bend: float = 0) -> None:
    curve = f"arc3,rad={bend}"
    axes.add_patch(
        FancyArrowPatch(
            start, end, arrowstyle="-|>", mutation_scale=13, color=color, connectionstyle=curve
        )
    )


def grid(axes: Axes, left: float, top: float, rows: list[list[int]], color: str) -> None:
    for (row, column), value in np.ndenumerate(np.array(rows)):
        x, y = left + 0.8 * column, top - 0.8 * (row + 1)
        axes.add_patch(Rectangle((x, y), 0.8, 0.8, fill=False, edgecolor=color))
        write(axes, x + 0.4, y + 0.4, str(value), color)


def graph() -> Axes:
    axes = canvas(13, 7.4)
    for y, color, title, values in [
        (5.3, FORWARD, "forward: values", ["3", "x + x = 6", "h · h = 36", "u + h = 42"]),
        (1.4, BACKWARD, "backward: gradients", ["13 + 13 = 26", "1 + 6 + 6 = 13", "1", "1"]),
    ]:
        axes.text(0.3, y + 1.5, title, color=color, fontsize=11, weight="bold")
        for x, name, value in zip([1.5, 4.8, 8.1, 11.4], "xhuy", values, strict=True):
            axes.add_patch(Circle((x, y), 0.5, fill=False))
            write(axes, x, y, name)
            write(axes, x, y - 0.9, value, color)
        for left, right, lift, bend, share in [
            (2.0, 4.3, 0.17, 0, "13"),
            (2.0, 4.3, -0.17, 0, "13"),
            (5.3, 7.6, 0.17, 0, "6"),
            (5.3, 7.6, -0.17, 0, "6"),
            (8.6, 10.9, 0, 0, "1"),
            (5.0, 11.2, 0.47, 0.25, "1"),
        ]:
            if color == FORWARD:
                arrow(axes, (left, y + lift), (right, y + lift), color, -bend)
            else:
                arrow(axes, (right, y + lift), (left, y + lift), color, bend)
                offset = lift + 3.1 * bend + (0.25 if lift >= 0 else -0.3)
                write(axes, (left + right) / 2, y + offset, share, color)
    return axes


def broadcasting() -> Axes:
    axes = canvas(10, 5.4)
    write(axes, 1.8, 5.0, "b, shape (3,)")
    write(axes, 8.2, 5.0, "as used, shape (2, 3)")
    grid(axes, 0.6, 4.1, [[7, 8, 9]], FORWARD)
    grid(axes, 7.0, 4.5, [[7, 8, 9], [7, 8, 9]], FORWARD)
    arrow(axes, (3.3, 3.7), (6.7, 3.7), FORWARD)
    write(axes, 5, 4.1, "forward: copy", FORWARD)
    write(axes, 1.8, 2.3, "gradient of b")
    write(axes, 8.2, 2.3, "g")
    grid(axes, 0.6, 1.5, [[5, 7, 9]], BACKWARD)
    grid(axes, 7.0, 1.9, [[1, 2, 3], [4, 5, 6]], BACKWARD)
    arrow(axes, (6.7, 1.1), (3.3, 1.1), BACKWARD)
    write(axes, 5, 1.5, "backward: sum", BACKWARD)
    return axes


if __name__ == "__main__":
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layerlab"})
    for draw in (graph, broadcasting):
        draw()
        path = Path(__file__).parent / "figures" / f"{draw.__name__}.svg"
        plt.savefig(path, metadata={"Date": None})
