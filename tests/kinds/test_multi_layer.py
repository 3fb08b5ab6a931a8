"""A layer with several inputs and outputs."""

import numpy as np
import pytest

from interface import GuardError, MultiLayer
from layerlab.authoring import MultiLayerTask, case, integers, mixed
from solution.mlp import SGD
from tests.kinds.symptoms import symptoms


class Gate(MultiLayer):
    def build(self, optimizer, *input_shapes):
        super().build(optimizer, *input_shapes)
        self.scale, self.scale_grad = self.add_parameter("scale", input_shapes[0], np.ones)

    def forward_impl(self, x, y, mask):
        return self.scale * x * y, (x + y) * mask

    def backward_impl(self, grad_product, grad_sum):
        x, y, mask = self.forward_inputs
        self.scale_grad = (grad_product * x * y).sum(axis=0)
        scaled, masked = grad_product * self.scale, grad_sum * mask
        return scaled * y + masked, scaled * x + masked, None


class InPlace(Gate):
    def backward_impl(self, *gradients):
        kept, found = self.scale_grad, super().backward_impl(*gradients)
        kept[...] = self.scale_grad
        self.scale_grad = kept
        return found


class Swapped(Gate):
    def backward_impl(self, *gradients):
        of_x, _, _ = super().backward_impl(*gradients)
        return of_x, of_x, None


class Accumulating(Gate):
    def backward_impl(self, *gradients):
        before, found = self.scale_grad, super().backward_impl(*gradients)
        self.scale_grad += before
        return found


class OneGradient(Gate):
    def backward_impl(self, *gradients):
        return super().backward_impl(*gradients)[0]


@pytest.mark.parametrize(
    ("layer", "lost"),
    [
        (Gate, set()),
        (InPlace, set()),
        (Swapped, {"y gradient"}),
        (Accumulating, {"parameter gradients"}),
        (OneGradient, {"x gradient", "y gradient", "parameter gradients"}),
    ],
)
def test_each_gradient_has_its_own_points(layer, lost):
    task = MultiLayerTask(
        Gate,
        oracle=lambda x, y, mask, scale: (scale * x * y, (x + y) * mask),
        outputs=["product", "sum"],
        cases=[case(mixed(2, 3), mixed(2, 3), integers(2, 3, high=2))],
        points={"forward": 1, "x gradient": 1, "y gradient": 1, "parameter gradients": 1},
    )
    assert symptoms(task.freeze(0), layer).keys() == lost


def test_a_backward_pass_that_wears_out_shows_after_many_steps():
    class Tiring(Gate):
        calls = 0

        def backward_impl(self, *gradients):
            self.calls += 1
            assert self.calls < 5
            return super().backward_impl(*gradients)

    def lost(layer, steps):
        recipe = case(mixed(2, 3), mixed(2, 3), integers(2, 3, high=2)).after_steps(steps)
        task = MultiLayerTask(
            Gate,
            oracle=lambda x, y, mask, scale: (scale * x * y, (x + y) * mask),
            outputs=["product", "sum"],
            cases=[recipe],
        )
        return set(symptoms(task.freeze(0), layer))

    assert lost(Gate, 9) == lost(Tiring, 2) == set()
    assert lost(Tiring, 9) == {"input gradient", "parameter gradients"}


def test_the_guards_name_the_layer_and_the_pass():
    layer, x = OneGradient(), np.ones((2, 3))
    layer.build(SGD(0.1), (3,), (3,), (3,))
    with pytest.raises(GuardError, match="needs a forward first"):
        layer.backward(x, x)
    layer.forward(x, x, x)
    with pytest.raises(GuardError, match="OneGradient, backward: expected a gradient for each of"):
        layer.backward(x, x)
