"""The layers from which the graph driver builds its graphs, so that it needs none of the student's.

They are made on demand because `Layer` belongs to the interface that the worker has loaded.
"""

from types import ModuleType
from typing import Any

import numpy as np

from layerlab.formats.codec import Array


def supplied_layers(interface: ModuleType) -> dict[str, type]:
    base: Any = interface.Layer

    class Counted(base):
        """Counts its passes, and allows a second backward so that its harm shows in the numbers."""

        def __init__(self, values: dict[str, Array]) -> None:
            super().__init__()
            self.values = values
            self.restart()

        def restart(self) -> None:
            self.forwards = self.backwards = 0
            self.computed: dict[str, Array] = {}

        def gradients(self) -> list[Array]:
            """What its backward pass found, or if that was skipped, what an update would use."""
            return [self.computed.get(name, getattr(self, f"{name}_grad")) for name in self.values]

        def build(self, *args: Any, **kwargs: Any) -> None:
            super().build(*args, **kwargs)
            for name, value in self.values.items():
                value, gradient = self.add_parameter(name, value.shape, lambda _, v=value: v)
                setattr(self, name, value)
                setattr(self, f"{name}_grad", gradient)
            self.output_shape = self.shape_after(self.input_shape)

        def shape_after(self, shape: tuple[int, ...]) -> tuple[int, ...]:
            return shape

        def forward(self, inputs: Array) -> Array:
            self.forwards += 1
            return super().forward(inputs)

        def backward(self, grad_outputs: Array) -> Array:
            self.backwards += 1
            kept = self.forward_inputs, self.forward_outputs  # type: ignore[has-type]
            grad_inputs = super().backward(grad_outputs)
            self.forward_inputs, self.forward_outputs = kept
            self.computed = {name: getattr(self, f"{name}_grad").copy() for name in self.values}
            return grad_inputs

    class Linear(Counted):
        """On the last axis. It rebinds one gradient and writes the other in place."""

        def shape_after(self, shape: tuple[int, ...]) -> tuple[int, ...]:
            return (*shape[:-1], self.weights.shape[1])

        def forward_impl(self, inputs: Array) -> Array:
            return inputs @ self.weights + self.biases

        def backward_impl(self, grad_outputs: Array) -> Array:
            rows = grad_outputs.reshape(-1, len(self.biases))
            self.weights_grad = self.forward_inputs.reshape(len(rows), -1).T @ rows
            self.biases_grad[...] = rows.sum(axis=0)
            return grad_outputs @ self.weights.T

    class Sine(Counted):
        def forward_impl(self, inputs: Array) -> Array:
            return np.sin(inputs)

        def backward_impl(self, grad_outputs: Array) -> Array:
            return grad_outputs * np.cos(self.forward_inputs)

    class Mix(Counted):
        """Merges stacked sources, each with a weight of its own, so that their order matters."""

        def shape_after(self, shape: tuple[int, ...]) -> tuple[int, ...]:
            return shape[1:]

        def forward_impl(self, inputs: Array) -> Array:
            return np.einsum("nk...,k->n...", inputs, self.shares)

        def backward_impl(self, grad_outputs: Array) -> Array:
            products = (self.forward_inputs * grad_outputs[:, None]).swapaxes(0, 1)
            self.shares_grad = products.reshape(len(self.shares), -1).sum(axis=1)
            return np.einsum("n...,k->nk...", grad_outputs, self.shares)

    return {"linear": Linear, "sine": Sine, "mix": Mix}


class HalfSquares:
    """An activity penalty, whose gradient is the array itself."""

    def value(self, array: Array) -> Any:
        return np.sum(array**2) / 2

    def gradient(self, array: Array) -> Array:
        return array
