"""Known mistakes in Dense."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.mlp import Dense


class Adjusted(Dense):
    """Runs the right backward pass, and then spoils the parameter gradients."""

    def adjust(self, grad_outputs: Array) -> None:
        raise NotImplementedError

    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.adjust(grad_outputs)
        return grad_inputs


@mistake(
    Dense,
    "no-bias",
    "Your outputs are the right ones without the biases.",
    hint="They start at zero, which hides this at first. What should an input of zeros give?",
)
class NoBias(Dense):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs @ self.weights


@mistake(
    Dense,
    "bias-for-every-input",
    "Each bias is added once for every input feature.",
    hint="Is the bias inside the sum over the inputs, or outside it?",
)
class BiasForEveryInput(Dense):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs @ self.weights + inputs.shape[1] * self.biases


@mistake(
    Dense,
    "weights-transposed",
    "Your forward pass reads the weights the other way round from how they are stored. "
    "PyTorch stores them that way, but this task does not.",
    hint="Write down the shapes in your product. Which axis of the weights runs over the inputs?",
    convention=True,
)
class WeightsTransposed(Dense):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs @ self.weights.T + self.biases


@mistake(
    Dense,
    "first-weights-kept",
    "Your results still follow the first weights after an update has replaced them.",
    hint="An update binds a new array to `self.weights`. Do you hold on to the old one?",
)
class FirstWeightsKept(Dense):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs @ vars(self).setdefault("first_weights", self.weights.copy()) + self.biases


@mistake(
    Dense,
    "gradient-averaged-over-batch",
    "Your parameter gradients are the right ones divided by the batch size.",
    hint="The loss has already averaged over the batch. What should this layer do with each "
    "sample's share?",
)
class GradientAveragedOverBatch(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.weights_grad /= len(grad_outputs)
        self.biases_grad /= len(grad_outputs)


@mistake(
    Dense,
    "weights-gradient-averaged-over-batch",
    "Your weights_grad is the right one divided by the batch size.",
    hint="The loss has already averaged over the batch. What should this layer do with each "
    "sample's share?",
)
class WeightsGradientAveragedOverBatch(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.weights_grad /= len(grad_outputs)


@mistake(
    Dense,
    "bias-gradient-averaged-over-batch",
    "Your biases_grad is the right one divided by the batch size.",
    hint="The loss has already averaged over the batch. What should this layer do with each "
    "sample's share?",
)
class BiasGradientAveragedOverBatch(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad /= len(grad_outputs)


@mistake(
    Dense,
    "gradients-accumulate",
    "You add each pass's parameter gradients to the previous ones, as PyTorch does. Here each "
    "backward pass overwrites them.",
    hint="Nothing sets the gradients to zero between steps. What do they hold after the second "
    "pass?",
    convention=True,
)
class GradientsAccumulate(Dense):
    def backward_impl(self, grad_outputs: Array) -> Array:
        self.weights_grad += self.forward_inputs.T @ grad_outputs
        self.biases_grad += grad_outputs.sum(axis=0)
        return grad_outputs @ self.weights.T


@mistake(
    Dense,
    "gradients-not-stored",
    "weights_grad and biases_grad are still zero after your backward pass.",
    hint="The optimizer looks for them on the layer, by name. Check for `self.` and the spelling.",
)
class GradientsNotStored(Dense):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs @ self.weights.T


@mistake(
    Dense,
    "bias-gradient-not-stored",
    "biases_grad is still zero after your backward pass.",
    hint="The biases are learned too. Check for `self.` and the spelling.",
)
class BiasGradientNotStored(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = np.zeros_like(self.biases)


@mistake(
    Dense,
    "weights-gradient-transposed",
    "Your weights_grad is the transpose of the right one.",
    hint="A gradient has the shape of its parameter. Which factor supplies the rows?",
)
class WeightsGradientTransposed(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.weights_grad = self.weights_grad.T


@mistake(
    Dense,
    "bias-gradient-summed-over-units",
    "Your biases_grad has an entry for each sample, not for each unit.",
    hint="Every sample uses the same bias. Which axis should the sum remove?",
)
class BiasGradientSummedOverUnits(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = grad_outputs.sum(axis=1)


@mistake(
    Dense,
    "bias-gradient-is-one-number",
    "Your biases_grad is a single sum over all the units.",
    hint="Each unit has a bias of its own. What does a sum run over when it is given no axis?",
)
class BiasGradientIsOneNumber(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = np.asarray(grad_outputs.sum())


@mistake(
    Dense,
    "bias-gradient-not-summed",
    "Your biases_grad still has a row for each sample.",
    hint="A gradient has the shape of its parameter. How do the samples' shares combine?",
)
class BiasGradientNotSummed(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.biases_grad = grad_outputs


@mistake(
    Dense,
    "last-sample-only",
    "Your parameter gradients come from the last sample of the batch alone.",
    hint="If you loop over the samples, does each one add to the result or replace it?",
)
class LastSampleOnly(Adjusted):
    def adjust(self, grad_outputs: Array) -> None:
        self.weights_grad = np.outer(self.forward_inputs[-1], grad_outputs[-1])
        self.biases_grad = grad_outputs[-1]


@mistake(
    Dense,
    "input-gradient-not-transposed",
    "Your input gradient uses the weights the same way round as the forward pass.",
    hint="Going back, you sum over the units, not over the inputs. Write down the shapes.",
)
class InputGradientNotTransposed(Dense):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs @ self.weights


@mistake(
    Dense,
    "input-gradient-averaged",
    "Your input gradient is the right one divided by the batch size.",
    hint="Each sample has a gradient of its own, and the loss has already averaged.",
)
class InputGradientAveraged(Dense):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / len(grad_outputs)


@mistake(
    Dense,
    "returns-grad-outputs",
    "You return grad_outputs unchanged.",
    hint="The layer before needs the gradient of this layer's inputs. What links them to the "
    "outputs?",
)
class ReturnsGradOutputs(Dense):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs
