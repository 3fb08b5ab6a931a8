"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, SkipConnection, all_layers
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


class Sum(Layer):
    """Merge branches by adding them. They arrive as one array, stacked along axis 1."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) < 2:
            raise ValueError(f"Sum needs stacked branches (k, d, ...), found {self.input_shape}")
        self.output_shape = self.input_shape[1:]

    def forward_impl(self, inputs: Array) -> Array:
        """Map k branches (n, k, d, ...) to their sum (n, d, ...)."""
        return sum(inputs.swapaxes(0, 1))

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, ...) to dLoss/dInputs (n, k, d, ...)."""
        arity = self.input_shape[0]
        return np.stack([grad_outputs] * arity, axis=1)


def topological_order(graph: Mapping[str, Sequence[str]]) -> list[str]:
    """List every node once, after all of its sources. `graph` maps each node to its sources.

    If the graph has a cycle there is no such order, and a ValueError is raised.
    """
    for node, sources in graph.items():
        for source in sources:
            if source not in graph:
                raise ValueError(f"{node!r} reads from {source!r}, which is not a node")
    # Depth-first search. Invariant: the open vertices are exactly those on the stack.
    OPEN, CLOSED = "open", "closed"
    state, postorder = {}, []
    for root in graph:
        if root in state:
            continue
        state[root] = OPEN
        stack = [(root, iter(graph[root]))]
        while stack:
            v, edges = stack[-1]
            u = next(edges, None)
            if u is None:
                state[v] = CLOSED
                postorder.append(v)
                stack.pop()
            elif u not in state:
                state[u] = OPEN
                stack.append((u, iter(graph[u])))
            elif state[u] == OPEN:
                raise ValueError(f"there is a cycle through {u!r}")
    return postorder


class GraphModel(Model):
    """A model whose layers form a graph. `nodes` maps each name to (layer, names of its sources).

    The name "input" stands for the data, and the node named `output` gives the predictions.
    A node with several sources receives their outputs stacked along axis 1.
    """

    def __init__(
        self,
        loss: Loss,
        optimizer: Optimizer,
        input_shape: Shape,
        nodes: Mapping[str, tuple[Layer, Sequence[str]]],
        output: str,
        **kwargs: Any,
    ) -> None:
        super().__init__(loss, optimizer, **kwargs)
        _check_nodes(nodes, output)
        self.output = output
        self.nodes = {name: layer for name, (layer, _) in nodes.items()}
        self.sources = {name: list(sources) for name, (_, sources) in nodes.items()}
        self.layers = list(self.nodes.values())
        order = topological_order({"input": [], **self.sources})
        self.order = [name for name in order if name != "input"]
        self.shapes: dict[str, Shape] = {"input": tuple(np.atleast_1d(input_shape).tolist())}
        self.outputs: dict[str, Array] = {}
        self.build_impl()
        values = [getattr(layer, name) for layer, name in self.slots()]
        self.parameters = np.zeros(self.num_parameters(), np.result_type(np.float32, *values))
        self.gradients = np.zeros_like(self.parameters)
        self.pack_impl()

    def build_impl(self) -> None:
        """Build every node with `build_node`, and store its output shape in `shapes`.

        A node whose sources differ in shape raises a ValueError.
        """
        for v in self.order:
            first, *rest = (self.shapes[u] for u in self.sources[v])
            if any(shape != first for shape in rest):
                raise ValueError(f"the sources of {v!r} differ in shape")
            domain = (1 + len(rest), *first) if rest else first
            self.shapes[v] = self.build_node(v, domain)

    def pack_impl(self) -> None:
        """Copy each parameter and gradient into its buffer (p,), and leave the layer a view."""
        lo = 0
        for layer, name in self.slots():
            hi = lo + getattr(layer, name).size
            for buffer, attr in ((self.parameters, name), (self.gradients, name + "_grad")):
                current = getattr(layer, attr)
                buffer[lo:hi] = current.ravel()
                setattr(layer, attr, buffer[lo:hi].reshape(current.shape))
            lo = hi

    def forward_impl(self) -> None:
        """Run every node once. `outputs` holds "input"; add each node's outputs (n, ...) to it."""
        for v in self.order:
            args = [self.outputs[u] for u in self.sources[v]]
            x = args[0] if len(args) == 1 else np.stack(args, axis=1)
            self.outputs[v] = self.forward_node(v, x)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dPredictions, run the nodes backward and return dLoss/dx, shaped as x."""
        adjoint = {self.output: grad_outputs}
        for v in self.order[::-1]:
            if v not in adjoint:  # no path from v to the output
                continue
            pulled = self.backward_node(v, adjoint[v])
            preds = self.sources[v]
            terms = [pulled] if len(preds) == 1 else np.moveaxis(pulled, 1, 0)
            for u, term in zip(preds, terms):
                adjoint[u] = adjoint.get(u, 0) + term
        return adjoint["input"]

    def slots(self) -> list[tuple[Layer, str]]:
        """(layer, name) for every parameter, nested ones included, in the order of the buffers."""
        return [(part, name) for part in all_layers(self.layers) for name in part.parameter_names]

    def build_node(self, name: str, input_shape: Shape) -> Shape:
        """Build one node for samples of `input_shape`, and return its output shape."""
        layer = self.nodes[name]
        layer.input_shape = input_shape
        try:
            # Adding a layer to a plain model builds it and gives it the right dtype.
            Model(self.loss, self.optimizer, dtype=self.dtype).add(layer)
        except ValueError as error:
            raise ValueError(f"Cannot build {name!r}: {error}") from error
        layer._place_in_model = f"nodes[{name!r}] "
        return tuple(np.atleast_1d(layer.output_shape).tolist())

    def forward_node(self, name: str, inputs: Array) -> Array:
        """Run one node's `forward`, and time it."""
        return self._timed(self.nodes[name], "forward", inputs, self._verbose)

    def backward_node(self, name: str, grad_outputs: Array) -> Array:
        """Run one node's `backward`, and time it. Indices get a gradient of zero."""
        layer = self.nodes[name]
        grad_inputs = self._timed(layer, "backward", grad_outputs, self._verbose)
        if layer.takes_indices:
            return np.zeros((len(grad_outputs), *layer.input_shape), grad_outputs.dtype)
        return grad_inputs

    # What follows connects the graph to Model, which brings fit, evaluate, saving and the rest.

    def forward(self, x: Array, training: bool = False, verbose: int = False) -> Array:
        x = np.asarray(x)
        if not any(layer.takes_indices for layer in self.layers):
            x = x.astype(self.dtype or (x.dtype if x.dtype.kind == "f" else np.float64), copy=False)
        if self.guarded and not np.isfinite(x).all():
            raise ValueError("GraphModel.forward: the data x holds NaN or infinity")
        for layer in self.layers:
            layer.is_training, layer.guarded = training, self.guarded
        self.loss.guarded, self._verbose = self.guarded, verbose
        self.outputs = {"input": x}
        self.forward_impl()
        self._predictions = self.outputs[self.output]
        return self._predictions

    def backward_from(self, grad_outputs: Array, verbose: int = False) -> Array:
        if self.output not in self.outputs:
            raise ValueError("GraphModel.backward: run forward first")
        expected, found = self.outputs[self.output].shape, np.shape(grad_outputs)
        if found != expected:
            raise ValueError(f"GraphModel.backward: expected a gradient {expected}, found {found}")
        self._verbose = verbose
        grad_inputs = self.backward_impl(grad_outputs)
        self.pack_impl()
        return grad_inputs

    def update_parameters(self) -> None:
        super().update_parameters()
        self.pack_impl()

    def load_weights(self, path: Any) -> None:
        super().load_weights(path)
        self.pack_impl()

    def add(self, layer: Layer, **penalties: Any) -> None:
        raise ValueError("A GraphModel is given all of its nodes when it is made")

    def __str__(self) -> str:
        header, rule, *rows, _, total = super().__str__().splitlines()
        names = [f"{name} <- {', '.join(sources)}" for name, sources in self.sources.items()]
        rows = [f"{row}  {name}" for row, name in zip(rows, names, strict=True)]
        return "\n".join([f"{header}  Node", rule, *rows, rule, total])


def _check_nodes(nodes: Mapping[str, tuple[Layer, Sequence[str]]], output: str) -> None:
    if "input" in nodes:
        raise ValueError('The name "input" stands for the data, so no node can have it')
    if output not in nodes:
        raise ValueError(f"The output {output!r} is not a node")
    seen: set[int] = set()
    for name, node in nodes.items():
        match node:
            case (Layer() as layer, [_, *_]):
                for part in all_layers([layer]):
                    if id(part) in seen:
                        raise ValueError(f"{name!r} reuses a layer; make one for each place")
                    seen.add(id(part))
            case _:
                raise ValueError(f"{name!r} must be a layer and a list of one or more sources")


def train_residual_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Train and return a model with eight or more SkipConnections, each around trainable layers.

    The images (n, 784) are standardized, and the targets (n, 10) are one-hot.
    """
    model = Model(CategoricalCrossentropy(), SGDMomentum(0.01, 0.9))
    model.add(Dense(64, input_shape=(784,)))
    for _ in range(8):
        last = Dense(64)
        model.add(SkipConnection([ReLU(), Dense(64), ReLU(), last]))
        last.weights *= 0.05
    for layer in (ReLU(), Dense(10), Softmax()):
        model.add(layer)
    model.fit(x_train, y_train, 64, 8, verbose=False, schedule=lambda i: 0.01 * (1 - i / 8))
    return model
