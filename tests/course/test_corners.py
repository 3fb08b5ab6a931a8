"""Code that is wrong only in a corner of its handout loses points. All of it is synthetic."""

import numpy as np
import pytest

from solution import autograd, graphs, language_model, mlp, optimizers, sequences, vision
from tests.course.test_wrong_work import lost, variant


def count_kept_on_the_class():
    def forward_impl(self, inputs):
        type(self).branches = inputs.shape[1]
        return inputs.sum(axis=1)

    def backward_impl(self, grad_outputs):
        return np.stack([grad_outputs] * self.branches, axis=1)

    return variant(graphs.Sum, forward_impl=forward_impl, backward_impl=backward_impl)


def clipped_probabilities():
    def forward_impl(self, inputs):
        return np.maximum(mlp.Softmax.forward_impl(self, inputs), 1e-12)

    return variant(mlp.Softmax, forward_impl=forward_impl)


def no_step_at_a_rate_of_zero():
    def get_parameter_updater(self, shape):
        step = optimizers.Adam.get_parameter_updater(self, shape)
        return lambda value, gradient: step(value, gradient) if self.lr else value.copy()

    return variant(optimizers.Adam, get_parameter_updater=get_parameter_updater)


def zero_taken_for_no_momentum_given():
    def __init__(self, lr=0.001, momentum=None):
        optimizers.Nesterov.__init__(self, lr, momentum or 0.9)

    return variant(optimizers.Nesterov, __init__=__init__)


def steps_without_a_gradient_skipped():
    def backward_impl(self, grad_outputs):
        has_gradient = grad_outputs.any(axis=(0, 2))[:, None]
        return sequences.RNN.backward_impl(self, grad_outputs) * has_gradient

    return variant(sequences.RNN, backward_impl=backward_impl)


def blocks_whenever_the_rows_tile():
    def forward_impl(self, inputs):
        (height, width), (down, _) = self.window.size, self.window.stride
        if height == down:
            return inputs.repeat(height, 2).repeat(width, 3)
        return vision.Upsample2D.forward_impl(self, inputs)

    return variant(vision.Upsample2D, forward_impl=forward_impl)


def positions_remembered_by_their_count():
    def forward_impl(self, inputs, positions):
        seen = vars(self).setdefault("seen", {})
        first = seen.setdefault((len(positions), positions[0]), positions)
        return language_model.RotaryEmbedding.forward_impl(self, inputs, first)

    return variant(language_model.RotaryEmbedding, forward_impl=forward_impl)


def stacks_summed_only_if_their_ranks_differ():
    def matmul(a, b):
        result, pullback = autograd.matmul.__wrapped__(a, b)
        if a.ndim == b.ndim == 3:
            return result, lambda grad: (grad @ b.swapaxes(1, 2), a.swapaxes(1, 2) @ grad)
        return result, pullback

    return autograd.operation(2)(matmul)


def one_share_for_each_parent():
    def __init__(self, data, requires_grad=False, parents=(), pullback=None):
        def keyed(grad):
            shares = dict(zip(map(id, parents), pullback(grad), strict=True))
            return [shares[id(parent)] for parent in parents]

        autograd.Tensor.__init__(self, data, requires_grad, parents, pullback and keyed)

    return variant(autograd.Tensor, __init__=__init__)


@pytest.mark.parametrize(
    "reference, make, aspect",
    [
        (graphs.Sum, count_kept_on_the_class, "input gradient"),
        (mlp.Softmax, clipped_probabilities, "stability"),
        (optimizers.Adam, no_step_at_a_rate_of_zero, "schedule"),
        (optimizers.Nesterov, zero_taken_for_no_momentum_given, "update"),
        (sequences.RNN, steps_without_a_gradient_skipped, "input gradient"),
        (vision.Upsample2D, blocks_whenever_the_rows_tile, "forward"),
        (language_model.RotaryEmbedding, positions_remembered_by_their_count, "forward"),
        (autograd.Tensor, one_share_for_each_parent, "gradients"),
        (autograd.matmul, stacks_summed_only_if_their_ranks_differ, "stacks"),
    ],
)
def test_a_fault_in_a_corner_costs_its_aspect(reference, make, aspect):
    assert aspect in lost(reference, make())


def test_a_harmless_epsilon_is_accepted_where_the_right_gradient_is_all_zeros():
    def backward_impl(self, grad_outputs):
        gradient = sequences.MultiHeadAttention.backward_impl(self, grad_outputs)
        self.query_weights_grad = self.query_weights_grad + 1e-8 * (grad_outputs.shape[1] == 1)
        return gradient

    right = variant(sequences.MultiHeadAttention, backward_impl=backward_impl)
    assert not lost(sequences.MultiHeadAttention, right)
