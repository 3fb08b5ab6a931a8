"""Draw the handout's figures: python -m assignments.activations.draw_figures"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from assignments.drawing import computation_graph, save
from interface import Layer
from solution import activations
from solution.optimizers import Adam

FIGURES = Path(__file__).parent / "figures"
BLUE, ORANGE = "#0072b2", "#d55e00"


def curves() -> Figure:
    layers: dict[str, Layer] = {
        "Sigmoid()": activations.Sigmoid(),
        "Tanh()": activations.Tanh(),
        "LeCunTanh()": activations.LeCunTanh(),
        "LeakyReLU(0.1)": activations.LeakyReLU(0.1),
        "ELU()": activations.ELU(),
        "Softplus()": activations.Softplus(),
        "GELUApprox()": activations.GELUApprox(),
        "Cos()": activations.Cos(),
        "ConstAffine(0.5, 0.5)": activations.ConstAffine(0.5, 0.5),
    }
    x = np.linspace(-4, 4, 400)[:, None]
    figure = Figure(figsize=(7.5, 6), layout="constrained")
    panels = figure.subplots(3, 3, sharex=True, sharey=True).ravel()
    for panel, (title, layer) in zip(panels, layers.items(), strict=True):
        layer.input_shape = (1,)
        layer.build(Adam())
        panel.plot(x, layer.forward(x), color=BLUE, label="output")
        panel.plot(x, layer.backward(np.ones_like(x)), "--", color=ORANGE, label="slope")
        panel.set(title=title, xlim=(-4, 4), ylim=(-2, 3))
        panel.grid(color="0.9")
    figure.legend(handles=list(panels[0].lines), loc="outside lower center", ncols=2, frameon=False)
    return figure


def axes() -> Figure:
    scores = np.array([[0.0, 1.0, 2.0], [2.0, 1.0, 0.5]])
    tables = {"scores, shape (2, 3)": scores}
    for axis, title in enumerate(["axis=0", "axis=1, or -1"]):
        layer = activations.AxisSoftmax(axis, input_shape=(3,))
        layer.build(Adam())
        tables[title] = layer.forward(scores)

    figure = Figure(figsize=(7.5, 1.9), layout="constrained")
    panels = figure.subplots(1, 3)
    for panel, (title, table) in zip(panels, tables.items(), strict=True):
        for (row, column), value in np.ndenumerate(table):
            panel.text(column, row, f"{value:.2f}", ha="center", va="center", size=11)
        panel.set(title=title, xlim=(-0.7, 2.7), ylim=(1.5, -0.5), aspect="equal")
        panel.set_axis_off()
    outlines = [(panels[1], column, 0, 0, 1) for column in range(3)]
    outlines += [(panels[2], 0, row, 2, 0) for row in range(2)]
    for panel, left, top, width, height in outlines:
        corner = (left - 0.2, top - 0.2)
        panel.add_patch(
            FancyBboxPatch(
                corner, width + 0.4, height + 0.4, "round,pad=0.2", fc="#e3f0f8", ec=BLUE
            )
        )
    return figure


def gelu() -> Figure:
    nodes = {
        "x": (0, 0, "x"),
        "u": (1.8, 0.7, "u = 1.702 x"),
        "s": (1.8, 1.7, "s = σ(u)"),
        "y": (0, 2.4, "y = x s"),
    }
    edges = [("x", "u", "× 1.702"), ("u", "s", "× s (1 − s)"), ("s", "y", "× x"), ("x", "y", "× s")]
    return computation_graph(nodes, edges)


if __name__ == "__main__":
    mpl.rcParams.update({"svg.hashsalt": "layerlab", "svg.fonttype": "none", "font.size": 9})
    for draw in (curves, axes):
        draw().savefig(FIGURES / f"{draw.__name__}.svg", metadata={"Date": None})
    save(__file__, gelu)
