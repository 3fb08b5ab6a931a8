"""Known mistakes in RNN and LSTM."""

from collections.abc import Callable
from functools import partial

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.sequences import LSTM, RNN, Recurrent


def rows(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])


def backward_with(layer: Recurrent, recurrent: Array, backward: Callable[[], Array]) -> Array:
    """A backward pass that hands the gradient to the step before through another matrix."""
    right, layer.recurrent_weights = layer.recurrent_weights, recurrent
    gradient = backward()
    layer.recurrent_weights = right
    return gradient


@mistake(
    RNN,
    "no-gradient-through-time",
    "Your backward pass treats each step by itself: no gradient reaches it from later steps.",
    hint="A hidden state is used twice. It is an output, and what else?",
)
class StepsApart(RNN):
    def backward_impl(self, grad_outputs: Array) -> Array:
        nothing = 0 * self.recurrent_weights
        return backward_with(self, nothing, partial(super().backward_impl, grad_outputs))


@mistake(
    RNN,
    "recurrent-weights-not-transposed",
    "You hand the gradient to the step before through recurrent_weights the wrong way round.",
    hint="A square matrix fits either way. What would you do if it were not square?",
)
class NotTransposed(RNN):
    def backward_impl(self, grad_outputs: Array) -> Array:
        flipped = self.recurrent_weights.T
        return backward_with(self, flipped, partial(super().backward_impl, grad_outputs))


@mistake(
    RNN,
    "only-last-output",
    "Only the last step of grad_outputs counts in your gradients.",
    hint="The layer returns the state of every step, and the loss may depend on any of them.",
)
class OnlyLastOutput(RNN):
    def backward_impl(self, grad_outputs: Array) -> Array:
        last = np.zeros_like(grad_outputs)
        last[:, -1] = grad_outputs[:, -1]
        return super().backward_impl(last)


@mistake(
    RNN,
    "state-of-same-step",
    "Your recurrent_weights_grad pairs each step with the state that it produced.",
    hint="Which state does recurrent_weights multiply at step s?",
)
class SameStep(RNN):
    def _backward_from_scores(self, grad_scores: Array) -> Array:
        gradient = super()._backward_from_scores(grad_scores)
        self.recurrent_weights_grad = rows(self.forward_outputs).T @ rows(grad_scores)
        return gradient


@mistake(
    RNN,
    "first-step-wraps-around",
    "In recurrent_weights_grad, your first step starts from the last step's state.",
    hint="What does the index step - 1 select when step is 0?",
)
class WrapsAround(RNN):
    def _backward_from_scores(self, grad_scores: Array) -> Array:
        gradient = super()._backward_from_scores(grad_scores)
        before = np.roll(self.forward_outputs, 1, axis=1)
        self.recurrent_weights_grad = rows(before).T @ rows(grad_scores)
        return gradient


@mistake(
    RNN,
    "no-memory",
    "Your outputs ignore the earlier steps, as if each began from zeros.",
    hint="Does the state that one step computes reach the next turn of your loop?",
)
class NoMemory(RNN):
    def forward_impl(self, inputs: Array) -> Array:
        return np.tanh(inputs @ self.input_weights + self.biases)


def sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2


def run_cells(
    layer: LSTM,
    order: str = "ifgo",
    gate: Callable[[Array], Array] = sigmoid,
    squash: Callable[[Array], Array] = np.tanh,
    forget_bias: float = 0.0,
) -> Array:
    inputs = layer.forward_inputs
    hidden = cell = np.zeros((len(inputs), layer.units))
    layer.history, outputs = [], []
    for x in inputs.swapaxes(0, 1):
        scores = x @ layer.input_weights + hidden @ layer.recurrent_weights + layer.biases
        z = dict(zip(order, np.split(scores, 4, axis=1), strict=True))
        i, f, g, o = gate(z["i"]), gate(z["f"] + forget_bias), np.tanh(z["g"]), gate(z["o"])
        old_cell, cell = cell, f * cell + i * g
        hidden = o * squash(cell)
        layer.history.append((i, f, g, o, old_cell, squash(cell)))
        outputs.append(hidden)
    return np.stack(outputs, axis=1)


@mistake(
    LSTM,
    "output-gate-third",
    "You put the output gate before the candidate, as some courses do. This one follows PyTorch.",
    hint="Read the order of the four blocks in the handout.",
    convention=True,
)
class OutputGateThird(LSTM):
    def forward_impl(self, inputs: Array) -> Array:
        return run_cells(self, order="ifog")


@mistake(
    LSTM,
    "forget-gate-first",
    "You put the forget gate before the input gate, as some texts do. This one follows PyTorch.",
    hint="Read the order of the four blocks in the handout.",
    convention=True,
)
class ForgetGateFirst(LSTM):
    def forward_impl(self, inputs: Array) -> Array:
        return run_cells(self, order="figo")


@mistake(
    LSTM,
    "forget-bias",
    "You add 1 to the forget gate's score, as some libraries do. This course does not.",
    hint="Such a head start belongs in the first value of the biases.",
    convention=True,
)
class ForgetBias(LSTM):
    def forward_impl(self, inputs: Array) -> Array:
        return run_cells(self, forget_bias=1.0)


@mistake(
    LSTM,
    "cell-not-squashed",
    "Your hidden state is the output gate times the raw cell.",
    hint="The cell can grow at every step. What keeps the hidden state between -1 and 1?",
)
class NotSquashed(LSTM):
    def forward_impl(self, inputs: Array) -> Array:
        return run_cells(self, squash=lambda cell: cell)


@mistake(
    LSTM,
    "sigmoid-overflows",
    "Your gates become NaN when a score is very large.",
    hint="What is infinity divided by infinity? Write the sigmoid so that it cannot come up.",
)
class Overflows(LSTM):
    def forward_impl(self, inputs: Array) -> Array:
        return run_cells(self, gate=lambda x: np.exp(x) / (1 + np.exp(x)))


@mistake(
    LSTM,
    "no-gradient-through-hidden-state",
    "Your gradient reaches earlier steps through the cell, but not through the hidden state.",
    hint="A step hands two arrays to the next. Does the gradient of each reach the step before?",
)
class HiddenCut(LSTM):
    def backward_impl(self, grad_outputs: Array) -> Array:
        nothing = 0 * self.recurrent_weights
        return backward_with(self, nothing, partial(super().backward_impl, grad_outputs))


def unroll(layer: LSTM, grad_outputs: Array, carry: Callable[[Array, Array], Array]) -> Array:
    """`carry(grad_cell, f)` is what reaches the cell of the step before."""
    grad_scores: list[Array] = []
    hidden = cell = np.zeros_like(grad_outputs[:, 0])
    for step in reversed(range(grad_outputs.shape[1])):
        i, f, g, o, old_cell, squashed = layer.history[step]
        hidden = hidden + grad_outputs[:, step]
        cell = cell + hidden * o * (1 - squashed**2)
        blocks = [cell * g * i * (1 - i), cell * old_cell * f * (1 - f), cell * i * (1 - g**2)]
        grad_scores.insert(0, np.hstack([*blocks, hidden * squashed * o * (1 - o)]))
        hidden, cell = grad_scores[0] @ layer.recurrent_weights.T, carry(cell, f)
    return layer._backward_from_scores(np.stack(grad_scores, axis=1))


@mistake(
    LSTM,
    "no-gradient-through-cell",
    "Your gradient reaches earlier steps through the hidden state, but not through the cell.",
    hint="A step hands two arrays to the next. Does the gradient of each reach the step before?",
)
class CellCut(LSTM):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return unroll(self, grad_outputs, lambda grad_cell, f: 0 * grad_cell)


@mistake(
    LSTM,
    "cell-gradient-not-gated",
    "The cell's gradient reaches the step before unchanged.",
    hint="What multiplies the old cell in the forward pass?",
)
class NotGated(LSTM):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return unroll(self, grad_outputs, lambda grad_cell, f: grad_cell)
