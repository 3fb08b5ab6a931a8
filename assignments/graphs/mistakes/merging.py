"""Known mistakes in Sum."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.graphs import Sum


@mistake(
    Sum,
    "branches-averaged",
    "You return the mean of the branches.",
    hint="If a branch of zeros joins the others, should the result change?",
)
class Averaged(Sum):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.mean(axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / self.input_shape[0]


@mistake(
    Sum,
    "gradient-split-among-branches",
    "You divide the upstream gradient among the branches.",
    hint="If one branch grows by 1, by how much does the sum grow?",
)
class SplitGradient(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / self.input_shape[0]


@mistake(
    Sum,
    "upstream-gradient-dropped",
    "Your input gradient is all ones, whatever gradient arrives.",
    hint="That is the derivative of the sum alone. What does the chain rule do with it?",
)
class UpstreamDropped(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.ones_like(self.forward_inputs)


@mistake(
    Sum,
    "gradient-scrambled-by-reshape",
    "Your input gradient has the right shape, but hands samples the gradients of other samples.",
    hint="A reshape moves no data. Along which axis must the copies lie?",
)
class Scrambled(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.array([grad_outputs] * self.input_shape[0]).reshape(self.forward_inputs.shape)
