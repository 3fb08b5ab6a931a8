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
        # Axis 0 is the batch and axis 1 holds the branches, so axis 1 is the one to add up.
        sum_of_branches = np.sum(inputs, axis=1)
        return sum_of_branches

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, ...) to dLoss/dInputs (n, k, d, ...)."""
        # How many branches came in? (The layer's input_shape has no batch axis.)
        number_of_branches = self.input_shape[0]

        # Put the axis of the branches back: (n, d, ...) becomes (n, 1, d, ...).
        gradient_with_axis = np.expand_dims(grad_outputs, axis=1)

        # Every branch has the slope 1.
        grad_inputs = np.repeat(gradient_with_axis, number_of_branches, axis=1)
        return grad_inputs


def topological_order(graph: Mapping[str, Sequence[str]]) -> list[str]:
    """List every node once, after all of its sources. `graph` maps each node to its sources.

    If the graph has a cycle there is no such order, and a ValueError is raised.
    """
    for node, sources in graph.items():
        for source in sources:
            if source not in graph:
                raise ValueError(f"{node!r} reads from {source!r}, which is not a node")
    # This is Kahn's method, which needs no recursion.

    # Step 1: note how many sources each node waits for, and who reads from it.
    still_waiting_for = {}
    consumers_of = {name: [] for name in graph}
    for name, source_names in graph.items():
        still_waiting_for[name] = len(source_names)
        for source_name in source_names:
            consumers_of[source_name].append(name)

    # Step 2: the nodes without any source can go straight away.
    ready_names = [name for name in graph if still_waiting_for[name] == 0]

    # Step 3: list one ready node at a time, and tell its consumers.
    ordered_names = []
    while len(ready_names) > 0:
        current_name = ready_names.pop()
        ordered_names.append(current_name)
        for consumer_name in consumers_of[current_name]:
            still_waiting_for[consumer_name] -= 1
            # Was that the last source that it was waiting for?
            if still_waiting_for[consumer_name] == 0:
                ready_names.append(consumer_name)

    # Step 4: nodes on a cycle never become ready.
    if len(ordered_names) != len(graph):
        raise ValueError("The graph has a cycle, so it has no topological order")

    return ordered_names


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
        # A node's sources must be built first, so that their shapes are known.
        for name in self.order:
            source_shapes = [self.shapes[source] for source in self.sources[name]]
            first_shape = source_shapes[0]

            # Arrays can be stacked only if they are all alike.
            if any(shape != first_shape for shape in source_shapes):
                raise ValueError(f"The sources of {name!r} differ in shape: {source_shapes}")

            if len(source_shapes) == 1:
                # A single source is passed on as it is.
                input_shape = first_shape
            else:
                # Several sources get a new axis. NOTE: there is no batch axis here.
                input_shape = (len(source_shapes), *first_shape)

            self.shapes[name] = self.build_node(name, input_shape)

    def pack_impl(self) -> None:
        """Copy each parameter and gradient into its buffer (p,), and leave the layer a view."""
        # Where the next parameter begins in the two buffers.
        start = 0
        for layer, name in self.slots():
            current_value = getattr(layer, name)
            current_gradient = getattr(layer, name + "_grad")
            stop = start + current_value.size

            # First copy the numbers into the buffers...
            self.parameters[start:stop] = current_value.ravel()
            self.gradients[start:stop] = current_gradient.ravel()

            # ...and then hand the layer its parts of the buffers.
            value_view = self.parameters[start:stop].reshape(current_value.shape)
            gradient_view = self.gradients[start:stop].reshape(current_value.shape)
            setattr(layer, name, value_view)
            setattr(layer, name + "_grad", gradient_view)

            # Move on to the next parameter.
            start = stop

    def forward_impl(self) -> None:
        """Run every node once. `outputs` holds "input"; add each node's outputs (n, ...) to it."""
        for name in self.order:
            # Thanks to the order, all of these have been computed already.
            source_outputs = [self.outputs[source] for source in self.sources[name]]

            if len(source_outputs) == 1:
                node_inputs = source_outputs[0]
            else:
                # k arrays (n, d, ...) become one array (n, k, d, ...).
                node_inputs = np.stack(source_outputs, axis=1)

            self.outputs[name] = self.forward_node(name, node_inputs)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dPredictions, run the nodes backward and return dLoss/dx, shaped as x."""
        # The running sum of every node. It is local, so nothing carries over.
        gradient_of = {"input": np.zeros(self.outputs["input"].shape, grad_outputs.dtype)}
        gradient_of[self.output] = grad_outputs

        # Consumers come before their sources when the order is read backwards.
        for name in reversed(self.order):
            # A node that does not lead to the output has received nothing.
            if name not in gradient_of:
                continue

            grad_inputs = self.backward_node(name, gradient_of[name])
            source_names = self.sources[name]

            for position, source in enumerate(source_names):
                # Undo the stacking, if there was any.
                if len(source_names) == 1:
                    share = grad_inputs
                else:
                    share = grad_inputs[:, position]

                # The chain rule: add up what all the consumers send back.
                if source in gradient_of:
                    gradient_of[source] = gradient_of[source] + share
                else:
                    gradient_of[source] = share

        return gradient_of["input"]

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
    width = 64
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.01, momentum=0.9))
    model.add(Dense(width, input_shape=(784,)))

    for _ in range(8):
        last_layer = Dense(width)
        model.add(SkipConnection([ReLU(), Dense(width), ReLU(), last_layer]))
        # Start each block close to the identity, so that the signal does not blow up.
        for name in last_layer.parameter_names:
            setattr(last_layer, name, 0.05 * getattr(last_layer, name))

    model.add(ReLU())
    model.add(Dense(10))
    model.add(Softmax())

    # The rate falls a little after every epoch.
    model.fit(x_train, y_train, 32, 8, verbose=False, schedule=lambda epoch: 0.01 * 0.75**epoch)
    return model
