"""Draw the handout's figures: python -m assignments.training.draw_figures"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from assignments.drawing import computation_graph, save
from interface import Schedule
from solution.training import SGDR, SineCLR, TriangularCLR, WaveCLR

FIGURES = Path(__file__).parent / "figures"


def depth(axes: Axes) -> None:
    width, layers = 256, 30
    for gain in (4, 2, 1):
        rng = np.random.default_rng(0)
        signal = rng.normal(size=(64, width))
        sizes = [1.0]
        for _ in range(layers):
            signal = np.maximum(signal @ rng.normal(0, np.sqrt(gain / width), (width, width)), 0)
            sizes.append(np.sqrt(np.mean(signal**2)))
        axes.semilogy(sizes, label=f"variance {gain} / fan_in" + (" (He)" if gain == 2 else ""))
    axes.set(xlabel="layer", ylabel="root mean square")
    axes.legend(frameon=False)


def sgdr(axes: Axes) -> None:
    restarts: list[int] = []
    schedule = SGDR(0.1, 1.0, 8, growth=2, decay=0.7, cycles=3, on_restart=restarts.append)
    rates = []
    for step in range(66):
        rates.append(schedule(step))
        if restarts:
            axes.annotate(
                f"on_restart({restarts.pop()})",
                (step, rates[-1]),
                xytext=(step + 4, rates[-1] + 0.15),
                arrowprops={"arrowstyle": "->"},
            )
    axes.plot(rates, ".-", linewidth=0.6)
    axes.set(xlabel="step", ylim=(0, 1.08), xticks=[0, 8, 24, 56])
    axes.set_yticks([0.1, 1.0], ["min_lr", "max_lr"])
    axes.set_title("period=8, growth=2, decay=0.7, cycles=3", fontsize="medium")


def cyclical(axes: Axes) -> None:
    half = 50
    schedules: list[Schedule] = [
        TriangularCLR(0, 1, half),
        SineCLR(0, 1, half),
        WaveCLR(0, 1, half),
    ]
    for schedule, line in zip(schedules, ["-", "--", "-."], strict=True):
        rates = [schedule(step) for step in range(4 * half + 1)]
        axes.plot(rates, line, label=type(schedule).__name__)
    axes.set_xticks(range(0, 4 * half + 1, half), ["0", "H", "2H", "3H", "4H"])
    axes.set_yticks([0, 1], ["min_lr", "max_lr"])
    axes.set(xlabel="step", ylim=(-0.05, 1.25))
    axes.legend(frameon=False, ncols=3, loc="upper center")


def three_paths() -> Figure:
    nodes = {
        "x": (1.4, 0, "one input xᵢ"),
        "mean": (0, 1.2, "mean μ"),
        "own": (1.4, 1.2, "its own zᵢ"),
        "variance": (2.8, 1.2, "variance v"),
        "all": (1.4, 2.4, "all the z of the batch"),
    }
    edges = [("x", "mean", "÷ n"), ("x", "own", "÷ σ"), ("x", "variance", "× 2σ zᵢ / n")]
    edges += [("mean", "all", "× −1 / σ, sum"), ("variance", "all", "× −z / 2σ², sum")]
    return computation_graph(nodes, edges)


def main() -> None:
    # A fixed salt and no date make a redrawn figure the same file.
    plt.rcParams.update({"svg.hashsalt": "layerlab", "svg.fonttype": "none"})
    for draw in (depth, sgdr, cyclical):
        figure, axes = plt.subplots(figsize=(6.4, 2.8), layout="constrained")
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        figure.savefig(FIGURES / f"{draw.__name__}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
    save(__file__, three_paths)
