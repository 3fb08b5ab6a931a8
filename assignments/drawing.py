"""What the lessons' figures share: computation graphs, and how a figure is saved."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

FORWARD, BACKWARD = "#333333", "#c2571a"
_BOX = {"boxstyle": "round,pad=0.45", "facecolor": "#dbe9f6", "edgecolor": "#555555"}
_LABEL = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}


def computation_graph(
    nodes: Mapping[str, tuple[float, float, str]], edges: list[tuple[str, str, str]]
) -> Figure:
    """Nodes are (inches across, inches down, text). An edge is (from, to, its backward rule)."""
    places = np.array([node[:2] for node in nodes.values()])
    left, top = places.min(axis=0) - np.array([0.8, 0.3])
    right, bottom = places.max(axis=0) + np.array([0.8, 0.6])
    figure = plt.figure(figsize=(right - left, bottom - top))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.axis("off")
    centred: dict[str, Any] = {"ha": "center", "va": "center"}
    boxes = {name: axes.text(*node, size=11, bbox=_BOX, **centred) for name, node in nodes.items()}
    for source, target, rule in edges:
        start, end = nodes[source][:2], nodes[target][:2]
        ends = {"patchA": boxes[source].get_bbox_patch(), "patchB": boxes[target].get_bbox_patch()}
        axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": FORWARD, **ends})
        x, y = np.mean([start, end], axis=0)
        axes.text(x, y, rule, color=BACKWARD, size=10, bbox=_LABEL, zorder=4, **centred)
    key = "Orange: what happens to a gradient going back"
    axes.text((left + right) / 2, bottom - 0.1, key, color=BACKWARD, size=9, **centred)
    return figure


def save(script: str, *drawings: Callable[[], Figure]) -> None:
    """Write each drawing to figures/NAME.svg beside `script`, the same bytes every time."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "layerlab"})
    for draw in drawings:
        target = Path(script).parent / "figures" / f"{draw.__name__}.svg"
        draw().savefig(target, bbox_inches="tight", metadata={"Date": None, "Creator": None})
