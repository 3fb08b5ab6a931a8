"""Encoding sequences, decoding them, and comparing codes."""

import numpy as np
from course_tools import log_softmax, sigmoid

from interface import Array, MultiLayer, Optimizer, Shape, he_initializer


class GRUCell(MultiLayer):
    """One step of a gated recurrent unit. The columns hold the reset, update and new gates."""

    def build(self, optimizer: Optimizer, *input_shapes: Shape) -> None:
        super().build(optimizer, *input_shapes)
        (features,), (units,) = self.input_shapes
        self.W, self.W_grad = self.add_parameter(
            "W", (features, 3 * units), he_initializer(features)
        )
        self.U, self.U_grad = self.add_parameter("U", (units, 3 * units), he_initializer(units))

    def forward_impl(self, x: Array, h: Array) -> Array:
        """Map inputs (n, features) and the state (n, units) to the next state."""
        ### BEGIN SOLUTION
        x_reset, x_update, x_new = np.hsplit(x @ self.W, 3)
        h_reset, h_update, h_new = np.hsplit(h @ self.U, 3)
        reset, update = sigmoid(x_reset + h_reset), sigmoid(x_update + h_update)
        new = np.tanh(x_new + reset * h_new)
        self.gates = reset, update, new, h_new
        return (1 - update) * new + update * h
        ### END SOLUTION

    def backward_impl(self, grad_state: Array) -> tuple[Array, Array]:
        """Set W_grad and U_grad, and return the gradients of x and of h."""
        ### BEGIN SOLUTION
        (x, h), (reset, update, new, h_new) = self.forward_inputs, self.gates
        of_new = grad_state * (1 - update) * (1 - new**2)
        of_update = grad_state * (h - new) * update * (1 - update)
        of_reset = of_new * h_new * reset * (1 - reset)
        from_x = np.hstack([of_reset, of_update, of_new])
        from_h = np.hstack([of_reset, of_update, of_new * reset])
        self.W_grad, self.U_grad = x.T @ from_x, h.T @ from_h
        return from_x @ self.W.T, from_h @ self.U.T + grad_state * update
        ### END SOLUTION


def beam_search(
    scores: Array, start: int, end: int, width: int, steps: int
) -> list[tuple[list[int], float]]:
    """The beams after `steps` steps, best first, each with its log-probability."""
    ### BEGIN SOLUTION
    table, beams = log_softmax(scores), [([start], 0.0)]
    for _ in range(steps):
        finished = [(tokens, total) for tokens, total in beams if tokens[-1] == end]
        grown = [
            ([*tokens, token], total + log_chance)
            for tokens, total in beams
            if tokens[-1] != end
            for token, log_chance in enumerate(table[tokens[-1]])
        ]
        beams = sorted(finished + grown, key=lambda beam: -beam[1])[:width]
    return beams
    ### END SOLUTION


def contrastive_loss(queries: Array, keys: Array, temperature: float) -> tuple[float, Array, Array]:
    """The loss for matching row i of `queries` with row i of `keys`, and both its gradients."""
    ### BEGIN SOLUTION
    count = len(queries)
    log_chances = log_softmax(queries @ keys.T / temperature)
    of_products = (np.exp(log_chances) - np.eye(count)) / (count * temperature)
    return -np.trace(log_chances) / count, of_products @ keys, of_products.T @ queries
    ### END SOLUTION


def principal_directions(codes: Array, count: int) -> Array:
    """Orthonormal columns (d, count) along which the rows of `codes` (n, d) vary most."""
    ### BEGIN SOLUTION
    _, directions = np.linalg.eigh(np.cov(codes.T))
    return directions[:, -count:]
    ### END SOLUTION
