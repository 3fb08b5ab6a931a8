"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from interface import Array, Layer, Loss, Model, Optimizer, Shape, SkipConnection, all_layers


class Sum(Layer):
    def build(self, *args: Any, **kwargs: Any) -> None:
        super().build(*args, **kwargs)
        if len(self.input_shape) < 2:
            raise ValueError(f"Sum needs stacked branches (k, d, ...), found {self.input_shape}")
        self.output_shape = self.input_shape[1:]

    def forward_impl(self, inputs: Array) -> Array:
        return np.add.reduce(inputs, axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        branches = self.input_shape[0]
        return np.stack([grad_outputs] * branches, axis=1)


def topological_order(graph: Mapping[str, Sequence[str]]) -> list[str]:
    for node, sources in graph.items():
        for source in sources:
            if source not in graph:
                raise ValueError(f"{node!r} reads from {source!r}, which is not a node")
    waiting = {node: len(srcs) for node, srcs in graph.items()}
    readers = {node: [] for node in graph}
    for node, srcs in graph.items():
        for s in srcs:
            readers[s].append(node)
    ready = [node for node in graph if waiting[node] == 0]
    done = []
    while ready:
        current = ready.pop()
        done.append(current)
        for r in readers[current]:
            waiting[r] -= 1
            if waiting[r] == 0:
                ready.append(r)
    if len(done) < len(graph):
        raise ValueError("cycle")
    return done


class GraphModel(Model):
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
        for name in self.order:
            incoming = [self.shapes[s] for s in self.sources[name]]
            if len(set(incoming)) > 1:
                raise ValueError(f"sources of {name} differ in shape")
            shape = incoming[0]
            if len(incoming) > 1:
                shape = (len(incoming), *shape)
            self.shapes[name] = self.build_node(name, shape)

    def pack_impl(self) -> None:
        cursor = 0
        for layer, name in self.slots():
            value = getattr(layer, name)
            slope = getattr(layer, name + "_grad")
            span = slice(cursor, cursor + value.size)
            self.parameters[span] = value.ravel()
            self.gradients[span] = slope.ravel()
            setattr(layer, name, self.parameters[span].reshape(value.shape))
            setattr(layer, name + "_grad", self.gradients[span].reshape(value.shape))
            cursor += value.size

    def forward_impl(self) -> None:
        for name in self.order:
            feeds = [self.outputs[s] for s in self.sources[name]]
            x = feeds[0] if len(feeds) == 1 else np.stack(feeds, axis=1)
            self.outputs[name] = self.forward_node(name, x)

    def backward_impl(self, grad_outputs: Array) -> Array:
        owed = {name: np.zeros(out.shape) for name, out in self.outputs.items()}
        owed[self.output] += grad_outputs
        for name in reversed(self.order):
            back = self.backward_node(name, owed[name])
            srcs = self.sources[name]
            if len(srcs) == 1:
                owed[srcs[0]] += back
                continue
            for position, s in enumerate(srcs):
                owed[s] += back[:, position]
        return owed["input"]

    def slots(self) -> list[tuple[Layer, str]]:
        return [(part, name) for part in all_layers(self.layers) for name in part.parameter_names]

    def build_node(self, name: str, input_shape: Shape) -> Shape:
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
        return self._timed(self.nodes[name], "forward", inputs, self._verbose)

    def backward_node(self, name: str, grad_outputs: Array) -> Array:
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
