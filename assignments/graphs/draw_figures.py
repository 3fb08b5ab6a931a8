"""Draw the handout's figures: python -m assignments.graphs.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from assignments.drawing import computation_graph, save

FIGURES = Path(__file__).parent / "figures"
BLUE, ORANGE = "#1f5fa8", "#b85300"
Point = tuple[float, float]


def arrow(axes: Axes, start: Point, end: Point, color: str, bend: float = 0) -> None:
    style = {"arrowstyle": "-|>", "color": color, "connectionstyle": f"arc3,rad={bend}"}
    axes.annotate("", end, start, arrowprops=style)


def fan_out(axes: Axes) -> None:
    labels = ["input\n(3,)", "h: Dense\n(4,)", "a: ReLU\n(4,)", "b: Dense\n(4,)", "sum: Sum\n(4,)"]
    for index, label in enumerate(labels):
        x = 2 * index
        axes.add_patch(Rectangle((x - 0.65, -0.4), 1.3, 0.8, facecolor="#eee", edgecolor="#444"))
        axes.text(x, 0, label, ha="center", va="center")
        if index:
            arrow(axes, (x - 1.35, 0.15), (x - 0.65, 0.15), BLUE)
            arrow(axes, (x - 0.65, -0.15), (x - 1.35, -0.15), ORANGE)
    arrow(axes, (2, 0.4), (8, 0.4), BLUE, bend=-0.2)
    arrow(axes, (8, -0.4), (2, -0.4), ORANGE, bend=-0.2)
    axes.text(5, 1.2, "forward: sum receives h and b, stacked as (2, 4)", color=BLUE, ha="center")
    axes.text(5, -1.4, "backward: h adds what a and sum send back", color=ORANGE, ha="center")
    axes.set(xlim=(-0.8, 8.8), ylim=(-1.6, 1.6))


def buffer(axes: Axes) -> None:
    parts = [("h.weights", 3), ("h.biases", 1), ("b.weights", 4), ("b.biases", 1)]
    start, width = 0, 4
    for (name, rows), color in zip(
        parts, ["#a9c8ee", "#dce9f8", "#f3c193", "#fbe6d2"], strict=True
    ):
        size = rows * width
        middle = start + size / 2
        for index in range(size):
            row, column = divmod(index, width)
            for corner in [(start + index, 0), (middle - width / 2 + column, 6 - row)]:
                axes.add_patch(Rectangle(corner, 1, 1, facecolor=color, edgecolor="#444"))
        arrow(axes, (middle, 7 - rows), (middle, 1), "#444")
        axes.text(middle, 7.5, name, ha="center")
        axes.text(middle, -1.2, f"{start}:{start + size}", ha="center")
        start += size
    axes.text(start / 2, -3, "model.parameters", ha="center")
    axes.set(xlim=(-0.5, start + 1), ylim=(-3.5, 9))


def main() -> None:
    # A fixed salt and no date make a redrawn figure the same file.
    plt.rcParams.update({"svg.hashsalt": "layerlab", "svg.fonttype": "none"})
    for draw in (fan_out, buffer):
        figure, axes = plt.subplots(figsize=(6.8, 2.3), layout="constrained")
        axes.set_aspect("equal")
        axes.axis("off")
        draw(axes)
        figure.savefig(FIGURES / f"{draw.__name__}.svg", metadata={"Date": None})


def residual() -> Figure:
    nodes = {"x": (0, 0, "x"), "f": (1.8, 1, "f(x)"), "y": (0, 2, "y = x + f(x)")}
    edges = [("x", "f", "f's backward pass"), ("f", "y", "× 1"), ("x", "y", "× 1")]
    return computation_graph(nodes, edges)


if __name__ == "__main__":
    main()
    save(__file__, residual)
