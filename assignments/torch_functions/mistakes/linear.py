"""Wrong versions of LinearFunction."""

from typing import Any

import torch
from torch import Tensor

from layerlab.authoring import mistake
from solution.torch_functions import LinearFunction

Gradients = tuple[Any, ...]


def right_backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
    return LinearFunction.backward(ctx, grad_outputs)


@mistake(
    LinearFunction,
    "bias-ignored",
    "Your output lacks the bias.",
    hint="What should inputs of all zeros give?",
)
class BiasIgnored(LinearFunction):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return LinearFunction.forward(ctx, inputs, weight, None)


@mistake(
    LinearFunction,
    "weight-in-by-out",
    "Your output treats the weight as (in, out), as Dense does in mlp. In PyTorch it is (out, in).",
    hint="Which axis of the weight has the length of an input row?",
    convention=True,
)
class WeightInByOut(LinearFunction):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight.T)
        return inputs @ weight if bias is None else inputs @ weight + bias

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, grad_weight, grad_bias = right_backward(ctx, grad_outputs)
        return grad_inputs, None if grad_weight is None else grad_weight.T, grad_bias


@mistake(
    LinearFunction,
    "weight-gradient-transposed",
    "Your weight gradient is the transpose of the right one.",
    hint="The weight is (out, in) here. Which factor of your product supplies the rows?",
)
class WeightGradientTransposed(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, grad_weight, grad_bias = right_backward(ctx, grad_outputs)
        return grad_inputs, None if grad_weight is None else grad_weight.T, grad_bias


@mistake(
    LinearFunction,
    "gradient-averaged-over-batch",
    "Your weight and bias gradients are the right ones divided by the batch size.",
    hint="The loss has already averaged over the batch. What is left to do with each row's share?",
)
class GradientAveragedOverBatch(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, *others = right_backward(ctx, grad_outputs)
        return grad_inputs, *(None if grad is None else grad / len(grad_outputs) for grad in others)


@mistake(
    LinearFunction,
    "bias-gradient-averaged",
    "Your bias gradient is the mean over the rows of the output's gradient.",
    hint="The bias is added to every row. How much does the total change when it grows by 1?",
)
class BiasGradientAveraged(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        *others, grad_bias = right_backward(ctx, grad_outputs)
        return *others, None if grad_bias is None else grad_bias / grad_outputs[..., 0].numel()


@mistake(
    LinearFunction,
    "bias-gradient-not-summed",
    "Your bias gradient still has a part for each sample, and leaves their sum to torch.",
    hint="What shape has the bias, and how many outputs does each of its entries reach?",
)
class BiasGradientNotSummed(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        *others, grad_bias = right_backward(ctx, grad_outputs)
        return *others, None if grad_bias is None else grad_outputs


@mistake(
    LinearFunction,
    "matrices-only",
    "Your backward pass is right for inputs of shape (n, in), but fails for any other number of "
    "leading axes.",
    hint="How could you make any inputs look like a matrix of rows?",
)
class MatricesOnly(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        inputs, weight = ctx.saved_tensors
        grad_bias = grad_outputs.sum(0) if ctx.needs_input_grad[2] else None
        return grad_outputs @ weight, grad_outputs.t().mm(inputs), grad_bias


@mistake(
    LinearFunction,
    "gradient-for-missing-bias",
    "Your backward pass is right with a bias, but fails when the bias is None.",
    hint="What must backward return for an argument that was not a tensor?",
)
class GradientForMissingBias(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_bias = grad_outputs.reshape(-1, grad_outputs.shape[-1]).sum(0)
        return *right_backward(ctx, grad_outputs)[:2], grad_bias


@mistake(
    LinearFunction,
    "float32-scratch",
    "Your backward pass is right for float32, but fails for float64.",
    hint="Which dtype does torch.zeros give when you name none?",
)
class Float32Scratch(LinearFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        rows = grad_outputs.reshape(-1, grad_outputs.shape[-1])
        grad_bias = torch.ones(len(rows)) @ rows
        return *right_backward(ctx, grad_outputs)[:2], grad_bias if ctx.needs_input_grad[
            2
        ] else None


@mistake(
    LinearFunction,
    "saved-outside-ctx",
    "Your backward pass uses the inputs of the latest forward pass, which need not be its own.",
    hint="One Function serves every layer of a model. Which object belongs to one call alone?",
)
class SavedOutsideCtx(LinearFunction):
    latest: Tensor

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        SavedOutsideCtx.latest = inputs
        return LinearFunction.forward(ctx, inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, _, grad_bias = right_backward(ctx, grad_outputs)
        grad_weight = torch.einsum("...o,...i->oi", grad_outputs, SavedOutsideCtx.latest)
        return grad_inputs, grad_weight, grad_bias
