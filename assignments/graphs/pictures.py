"""The pictures of `layerlab show graphs`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assignments.shared_pictures import mistakes, one_of_each, passes_of
from layerlab.drawing import Array, Figures, Images, Line, Plot, Work, picture

# Each node's sources.
GRAPH = {
    "out": ["join", "stem"],
    "left": ["stem"],
    "join": ["left", "deep"],
    "deep": ["right"],
    "right": ["stem"],
    "stem": ["input"],
}


@picture("Sum")
def merging(work: Work) -> Figures:
    branches = one_of_each(work, classes=(0, 1, 4))[:, 0]
    outputs, backward = passes_of(work, work.subject())(branches[None])
    labels = ["branch 0", "branch 1", "branch 2"]
    yield Images("Forward", [*branches, outputs[0]], labels=[*labels, "output"], columns=4)
    gradient = branches[:1] - branches[1:2]
    yield Images(
        "Backward",
        [gradient[0], *backward(gradient)[0]],
        labels=["grad_outputs", *labels],
        signed=True,
        columns=4,
        caption="What does each branch get?",
    )


@picture("topological_order")
def order(work: Work) -> Figures:
    graph = {**GRAPH, "input": []}
    yield _arcs("As the graph was written", graph, list(graph))
    yield _arcs("In your order", graph, list(work.subject(graph)))


def _arcs(title: str, graph: Mapping[str, Sequence[str]], nodes: list[str]) -> Plot:
    turn = np.linspace(0, np.pi, 30)
    lines = [Line(range(len(nodes)), np.zeros(len(nodes)), style="dots", colour=5)]
    for node, sources in graph.items():
        for source in (source for source in sources if {node, source} <= {*nodes}):
            start, length = nodes.index(source), nodes.index(node) - nodes.index(source)
            x, y = start + length * (1 - np.cos(turn)) / 2, length * np.sin(turn)
            lines.append(Line(x, y, colour=0 if length > 0 else 1))
    caption = "An arc above runs from a source to a later node. One below runs backward."
    return Plot(
        title, lines, x_names=nodes, x_range=(-0.5, len(nodes) - 0.5), y_label=None, caption=caption
    )


def _unused(base: Any) -> Any:
    """A loss or an optimizer for a model that is never trained."""
    return type("Unused", (base,), dict.fromkeys(base.__abstractmethods__))()


@picture("GraphModel")
def flow(work: Work) -> Figures:
    seen: dict[str, Array] = {}
    gradients: dict[str, Array] = {}

    class Probe(work.interface.Layer):  # type: ignore[name-defined]
        """Moves an image, or of two keeps the brighter pixels, and notes all that passes."""

        def __init__(self, name: str, shift: tuple[int, int]) -> None:
            super().__init__()
            self.name, self.shift, self.output_shape = name, shift, (28, 28)

        def forward_impl(self, inputs: Array) -> Array:
            merged = inputs.max(axis=1) if inputs.ndim == 4 else inputs
            seen[self.name] = np.roll(merged, self.shift, (1, 2))
            return seen[self.name]

        def backward_impl(self, grad_outputs: Array) -> Array:
            gradients[self.name] = grad_outputs
            back = np.roll(grad_outputs, np.negative(self.shift), (1, 2))
            inputs = self.forward_inputs
            return back[:, None] * np.ones_like(inputs) if inputs.ndim == 4 else back

    shifts = {"left": (0, -8), "right": (0, 8), "deep": (4, 0)}
    nodes = {name: (Probe(name, shifts.get(name, (0, 0))), GRAPH[name]) for name in GRAPH}
    model = work.subject(
        _unused(work.interface.Loss), _unused(work.interface.Optimizer), (28, 28), nodes, "out"
    )
    model.forward(one_of_each(work, classes=[1])[0])
    yield Images(
        "Each node's output, in the order that you ran them",
        [image[0] for image in seen.values()],
        labels=[f"{name} ← {', '.join(GRAPH[name])}" for name in seen],
        columns=3,
        caption="The branches move the stroke aside, and the merges lay them over each other.",
    )
    model.backward_from(np.pad(np.ones((1, 4, 4)), [(0, 0), (12, 12), (12, 12)]))
    yield Images(
        "The gradient that each node is given",
        [image[0] for image in gradients.values()],
        labels=list(gradients),
        signed=True,
        columns=3,
        caption="Three paths lead from stem to the output, so it should get three squares.",
    )


@picture("train_residual_model")
def depth(work: Work) -> Figures:
    yield from mistakes(work)
    model, inputs = work.trained.model, work.trained.inputs[:100]
    model.forward(inputs)
    layers = work.interface.all_layers(model.layers)
    blocks = [layer for layer in layers if isinstance(layer, work.interface.SkipConnection)]
    signals = [np.std(block.forward_inputs) for block in blocks]
    changes = [np.std(block.sublayers[-1].forward_outputs) for block in blocks]
    numbers = range(1, len(blocks) + 1)
    yield Plot(
        "What each block adds",
        [
            Line(numbers, signals, "the signal that comes in", style="path"),
            Line(numbers, changes, "what the block adds to it", style="path"),
        ],
        x_label="block",
        y_label="typical size",
        caption="A block need only learn a correction. The rest is carried past it.",
    )
