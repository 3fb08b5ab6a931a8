"""Known mistakes in Conv2D."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.cnn import Conv2D, convolve_numpy


def flipped(array: Array) -> Array:
    return array[:, :, ::-1, ::-1]


class Adjusted(Conv2D):
    """Runs the right backward pass, and then spoils the parameter gradients."""

    def adjust(self, grad_outputs: Array) -> None:
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.adjust(grad_outputs)
        return grad_inputs


@mistake(
    Conv2D,
    "cross-correlation",
    "Your layer cross-correlates, as PyTorch's does. This course asks for true convolution.",
    hint="`convolve` should flip the kernel exactly once. Is it flipped twice, or never?",
    convention=True,
)
class CrossCorrelation(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = convolve_numpy(inputs, flipped(self.kernels), self.kernel_size // 2)
        return outputs + self.biases[:, None, None]

    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        self.kernels_grad = flipped(self.kernels_grad)
        return convolve_numpy(grad_outputs, self.kernels.swapaxes(0, 1), self.kernel_size // 2)


@mistake(
    Conv2D,
    "no-bias",
    "Your outputs are the right ones without the biases.",
    hint="They start at zero, which hides this at first. What should an image of zeros give?",
)
class NoBias(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        return convolve_numpy(inputs, self.kernels, self.kernel_size // 2)


@mistake(
    Conv2D,
    "bias-along-the-width",
    "Your biases are lined up with the columns of the image, not with the channels.",
    hint="Broadcasting aligns the last axes. What shape must the biases have to meet (n, c, h, w)?",
)
class BiasAlongTheWidth(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        return convolve_numpy(inputs, self.kernels, self.kernel_size // 2) + self.biases


@mistake(
    Conv2D,
    "bias-for-every-input-channel",
    "Each bias is added once for every input channel.",
    hint="Is the bias inside the sum over the input channels, or outside it?",
)
class BiasForEveryInputChannel(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        return super().forward_impl(inputs) + (inputs.shape[1] - 1) * self.biases[:, None, None]


@mistake(
    Conv2D,
    "padding-always-one",
    "You pad by 1 whatever the kernel's size, which suits only a 3 x 3 kernel.",
    hint="How far does a 5 x 5 kernel reach from its centre? And a 1 x 1 kernel?",
)
class PaddingAlwaysOne(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        return convolve_numpy(inputs, self.kernels, 1) + self.biases[:, None, None]


@mistake(
    Conv2D,
    "no-padding",
    "You do not pad, so the image shrinks.",
    hint="What is the default padding of `convolve`, and which one keeps the size?",
)
class NoPadding(Conv2D):
    def forward_impl(self, inputs: Array) -> Array:
        return convolve_numpy(inputs, self.kernels, 0) + self.biases[:, None, None]


@mistake(
    Conv2D,
    "input-gradient-kernel-not-flipped",
    "Your input gradient is that of kernels turned by half a turn.",
    hint="Compare the signs of u and v in the formulas for the output and for the input gradient.",
)
class InputGradientKernelNotFlipped(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return convolve_numpy(grad_outputs, self.kernels.swapaxes(0, 1), self.kernel_size // 2)


@mistake(
    Conv2D,
    "input-gradient-channels-not-swapped",
    "Your input gradient sums over the kernels' input channels, as the forward pass does.",
    hint="Going back, which channels are summed over, and which remain?",
)
class InputGradientChannelsNotSwapped(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return convolve_numpy(grad_outputs, flipped(self.kernels), self.kernel_size // 2)


@mistake(
    Conv2D,
    "input-gradient-channels-reshaped",
    "Your input gradient pairs the wrong channels, as if the kernels were reshaped to (d, c, k, "
    "k).",
    hint="A reshape keeps the order of the numbers. Which operation exchanges two axes?",
)
class InputGradientChannelsReshaped(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        kernels = flipped(self.kernels).reshape(self.kernels.swapaxes(0, 1).shape)
        return convolve_numpy(grad_outputs, kernels, self.kernel_size // 2)


@mistake(
    Conv2D,
    "input-gradient-flipped",
    "Your input gradient is the right one turned by half a turn.",
    hint="Flipping the other operand of a convolution flips its result too. Which one did you "
    "flip?",
)
class InputGradientFlipped(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return flipped(super().backward_impl(grad_outputs))


@mistake(
    Conv2D,
    "kernel-gradient-flipped",
    "Your kernels_grad is the right one turned by half a turn.",
    hint="The forward pass flips the kernel. Which stored entry does each product belong to?",
)
class KernelGradientFlipped(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.kernels_grad = flipped(self.kernels_grad)


@mistake(
    Conv2D,
    "kernel-gradient-nothing-flipped",
    "Your kernels_grad equals a convolution of the inputs with grad_outputs, neither of them "
    "flipped.",
    hint="In the formula, i and j run the same way in both arrays. What does `convolve` do to its "
    "second argument?",
)
class KernelGradientNothingFlipped(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        inputs, upstream = self.forward_inputs.swapaxes(0, 1), grad_outputs.swapaxes(0, 1)
        self.kernels_grad = convolve_numpy(inputs, upstream, self.kernel_size // 2).swapaxes(0, 1)


@mistake(
    Conv2D,
    "kernel-gradient-channels-swapped",
    "Your kernels_grad has its input and output channels exchanged.",
    hint="A gradient has the layout of its parameter. Which channels come first in your result?",
)
class KernelGradientChannelsSwapped(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.kernels_grad = self.kernels_grad.swapaxes(0, 1)


@mistake(
    Conv2D,
    "gradient-averaged-over-batch",
    "Your parameter gradients are the right ones divided by the batch size.",
    hint="The loss has already averaged over the batch. What should this layer do with each "
    "sample's share?",
)
class GradientAveragedOverBatch(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.kernels_grad /= len(grad_outputs)
        self.biases_grad /= len(grad_outputs)


@mistake(
    Conv2D,
    "bias-gradient-averaged",
    "Your biases_grad is the mean over the samples and the pixels.",
    hint="One bias is added at every pixel of every sample. How do the effects of its uses "
    "combine?",
)
class BiasGradientAveraged(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = grad_outputs.mean(axis=(0, 2, 3))


@mistake(
    Conv2D,
    "bias-gradient-for-each-pixel",
    "Your biases_grad still has an entry for each pixel.",
    hint="A channel has one bias, which all its pixels share. Which axes should the sum remove?",
)
class BiasGradientForEachPixel(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = grad_outputs.sum(axis=0)


@mistake(
    Conv2D,
    "bias-gradient-not-stored",
    "biases_grad is still zero after your backward pass.",
    hint="The biases are learned too. Check for `self.` and the spelling.",
)
class BiasGradientNotStored(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = np.zeros_like(self.biases)


@mistake(
    Conv2D,
    "last-sample-only",
    "Your kernels_grad comes from the last sample of the batch alone.",
    hint="If you loop over the samples, does each one add to the result or replace it?",
)
class LastSampleOnly(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        last = np.zeros_like(grad_outputs)
        last[-1] = grad_outputs[-1]
        super().backward_impl(last)
        kernels_grad = self.kernels_grad
        grad_inputs = super().backward_impl(grad_outputs)
        self.kernels_grad = kernels_grad
        return grad_inputs


@mistake(
    Conv2D,
    "gradients-accumulate",
    "You add each pass's parameter gradients to the previous ones, as PyTorch does. Here each "
    "backward pass overwrites them.",
    hint="Nothing sets the gradients to zero between steps. What do they hold after the second "
    "pass?",
    convention=True,
)
class GradientsAccumulate(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        kernels_grad, biases_grad = self.kernels_grad, self.biases_grad
        grad_inputs = super().backward_impl(grad_outputs)
        self.kernels_grad += kernels_grad
        self.biases_grad += biases_grad
        return grad_inputs


@mistake(
    Conv2D,
    "kernel-gradient-accumulates",
    "Your kernels_grad still includes the gradient of the earlier passes.",
    hint="If you gather it with +=, what does it hold when a backward pass begins?",
)
class KernelGradientAccumulates(Conv2D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        kernels_grad = self.kernels_grad
        grad_inputs = super().backward_impl(grad_outputs)
        self.kernels_grad += kernels_grad
        return grad_inputs
