"""Wrong versions of Conv2dFunction."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from layerlab.authoring import mistake
from solution.torch_functions import Conv2dFunction

Gradients = tuple[Any, ...]


def right_backward(ctx: Any, grad_outputs: Tensor) -> list[Any]:
    return list(Conv2dFunction.backward(ctx, grad_outputs))


@mistake(
    Conv2dFunction,
    "kernel-flipped",
    "Your output is that of flipped kernels, as in the true convolution of cnn. PyTorch does not "
    "flip them.",
    hint="Which weight meets the top left pixel of a window?",
    convention=True,
)
class KernelFlipped(Conv2dFunction):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, *rest: Any) -> Tensor:
        return Conv2dFunction.forward(ctx, inputs, weight.flip(2, 3), *rest)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, grad_weight, *rest = right_backward(ctx, grad_outputs)
        return grad_inputs, None if grad_weight is None else grad_weight.flip(2, 3), *rest


@mistake(
    Conv2dFunction,
    "height-and-width-swapped",
    "You lay the windows out as (width, height), which only a square output hides.",
    hint="F.unfold lists the windows row by row. Which axis of the output comes first?",
)
class HeightAndWidthSwapped(Conv2dFunction):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        outputs = Conv2dFunction.forward(ctx, *arguments)
        return outputs.reshape(outputs.mT.shape)


@mistake(
    Conv2dFunction,
    "reshaped-not-permuted",
    "Your output has the right values in the wrong places, as if the filters were the last axis "
    "when it was reshaped.",
    hint="reshape never changes the order of the elements. Which operation does?",
)
class ReshapedNotPermuted(Conv2dFunction):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        outputs = Conv2dFunction.forward(ctx, *arguments)
        return outputs.movedim(1, -1).reshape(outputs.shape)


@mistake(
    Conv2dFunction,
    "overlap-overwritten",
    "Where windows overlap, your input gradient keeps only the last window's share.",
    hint="A pixel that lies in four windows affects four outputs. What is its gradient?",
)
class OverlapOverwritten(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        inputs, weight = ctx.saved_tensors
        (down, across), (top, left) = ctx.windows["stride"], ctx.windows["padding"]
        padded = F.pad(torch.zeros_like(inputs), (left, left, top, top))
        windows = padded.unfold(2, weight.shape[2], down).unfold(3, weight.shape[3], across)
        for row in range(windows.shape[2]):
            for column in range(windows.shape[3]):
                windows[:, :, row, column] = torch.tensordot(
                    grad_outputs[..., row, column], weight, 1
                )
        return F.pad(padded, (-left, -left, -top, -top)), *right_backward(ctx, grad_outputs)[1:]


@mistake(
    Conv2dFunction,
    "padding-cut-from-one-side",
    "Your input gradient is shifted by the padding: it starts at the padded image's corner.",
    hint="Where in the padded image does the first real pixel lie?",
)
class PaddingCutFromOneSide(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        inputs, weight = ctx.saved_tensors
        (height, width), (top, left) = inputs.shape[2:], ctx.windows["padding"]
        columns = weight.flatten(1).T @ grad_outputs.flatten(2)
        size = (height + 2 * top, width + 2 * left)
        padded = F.fold(columns, size, weight.shape[2:], stride=ctx.windows["stride"])
        return padded[:, :, :height, :width], *right_backward(ctx, grad_outputs)[1:]


@mistake(
    Conv2dFunction,
    "gradient-averaged-over-batch",
    "Your weight gradient is the right one divided by the batch size.",
    hint="The loss has already averaged over the batch. What is left to do with each share?",
)
class GradientAveragedOverBatch(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grad_inputs, grad_weight, *rest = right_backward(ctx, grad_outputs)
        return grad_inputs, None if grad_weight is None else grad_weight / len(grad_outputs), *rest


@mistake(
    Conv2dFunction,
    "bias-gradient-averaged",
    "Your bias gradient is the mean over the samples and positions.",
    hint="A filter's bias is added at every position. How much does the total change with it?",
)
class BiasGradientAveraged(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grads = right_backward(ctx, grad_outputs)
        grads[2] = None if grads[2] is None else grad_outputs.mean(dim=(0, 2, 3))
        return tuple(grads)


@mistake(
    Conv2dFunction,
    "view-of-non-contiguous",
    "Your backward pass fails when the gradient that it is given is not contiguous.",
    hint="After a permute, view can fail. Which method copies when it has to?",
)
class ViewOfNonContiguous(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        flat = grad_outputs.view(*grad_outputs.shape[:2], -1)
        return tuple(right_backward(ctx, flat))


@mistake(
    Conv2dFunction,
    "bias-gradient-not-summed",
    "Your bias gradient still has a part for each sample, and leaves their sum to torch.",
    hint="What shape has the bias, and how many outputs does each of its entries reach?",
)
class BiasGradientNotSummed(Conv2dFunction):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> Gradients:
        grads = right_backward(ctx, grad_outputs)
        if grads[2] is not None:
            grads[2] = grad_outputs.sum((2, 3))
        return tuple(grads)
