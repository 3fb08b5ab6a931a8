"""Known mistakes in Pooling2D and Flatten."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.cnn import Flatten, Pooling2D


class Windowed(Pooling2D):
    """The steps that the mistakes below are made of."""

    def windows(self, images: Array) -> Array:
        """(n, d, h, w) as (n, d, h / size, w / size, size * size)."""
        n, d, h, w = images.shape
        size = self.pool_size
        blocks = images.reshape(n, d, h // size, size, w // size, size).swapaxes(3, 4)
        return blocks.reshape(n, d, h // size, w // size, -1)

    def spread(self, pooled: Array) -> Array:
        return pooled.repeat(self.pool_size, axis=2).repeat(self.pool_size, axis=3)

    def winners(self) -> Array:
        return self.windows(self.forward_inputs).argmax(axis=-1)

    def routed(self, grad_outputs: Array, rows: Array, columns: Array) -> Array:
        """Send each window's gradient to one position in it. Average pooling stays right."""
        if self.pool_mode == "avg":
            return super().backward_impl(grad_outputs)
        n, d, i, j = np.indices(grad_outputs.shape)
        grad_inputs = np.zeros(self.forward_inputs.shape)
        grad_inputs[n, d, i * self.pool_size + rows, j * self.pool_size + columns] = grad_outputs
        return grad_inputs


@mistake(
    Pooling2D,
    "always-maximum",
    'You return each window\'s maximum in "avg" mode too.',
    hint="Where does your code look at `pool_mode`?",
)
class AlwaysMaximum(Windowed):
    def forward_impl(self, inputs: Array) -> Array:
        self.pool_mode = "max"
        return super().forward_impl(inputs)


@mistake(
    Pooling2D,
    "sum-not-mean",
    'In "avg" mode you return the sum of each window.',
    hint="What should an image of ones give?",
)
class SumNotMean(Windowed):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = super().forward_impl(inputs)
        return outputs * self.pool_size**2 if self.pool_mode == "avg" else outputs


@mistake(
    Pooling2D,
    "maximum-starts-at-zero",
    "A window of negative values gives 0, not its largest value.",
    hint="What value does your search for the maximum start from?",
)
class MaximumStartsAtZero(Windowed):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = super().forward_impl(inputs)
        return np.maximum(outputs, 0) if self.pool_mode == "max" else outputs


@mistake(
    Pooling2D,
    "windows-are-runs",
    "Your windows are runs of consecutive pixels, not squares.",
    hint="A reshape keeps the order of the numbers. Split the height and the width each by itself.",
)
class WindowsAreRuns(Windowed):
    def forward_impl(self, inputs: Array) -> Array:
        runs = inputs.reshape(len(inputs), *self.output_shape, -1)
        return runs.max(axis=-1) if self.pool_mode == "max" else runs.mean(axis=-1)


@mistake(
    Pooling2D,
    "windows-are-scattered",
    "Each of your windows gathers pixels from far apart in the image.",
    hint="When an axis is split in two, which of the new axes steps between neighbouring pixels?",
)
class WindowsAreScattered(Windowed):
    def forward_impl(self, inputs: Array) -> Array:
        channels, height, width = self.output_shape
        blocks = inputs.reshape(-1, channels, self.pool_size, height, self.pool_size, width)
        return blocks.max(axis=(2, 4)) if self.pool_mode == "max" else blocks.mean(axis=(2, 4))


@mistake(
    Pooling2D,
    "every-tied-maximum",
    "When several elements tie for the maximum, each of them gets the whole gradient.",
    hint="Raise all the tied elements by a little. By how much does the output rise?",
)
class EveryTiedMaximum(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        if self.pool_mode == "avg":
            return super().backward_impl(grad_outputs)
        return self.spread(grad_outputs) * (
            self.forward_inputs == self.spread(self.forward_outputs)
        )


@mistake(
    Pooling2D,
    "fails-on-a-tie",
    "Your backward pass fails when several elements of a window tie for the maximum.",
    hint="Does your code count on finding exactly one maximum in each window?",
)
class FailsOnATie(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        if self.pool_mode == "max":
            is_maximum = self.windows(self.forward_inputs) == self.forward_outputs[..., None]
            winners = np.nonzero(is_maximum)[-1].reshape(grad_outputs.shape)
            return self.routed(grad_outputs, *np.divmod(winners, self.pool_size))
        return super().backward_impl(grad_outputs)


@mistake(
    Pooling2D,
    "average-gradient-not-divided",
    'In "avg" mode, every element gets its window\'s whole gradient.',
    hint="By how much does a mean change when one of its elements rises by 1?",
)
class AverageGradientNotDivided(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = super().backward_impl(grad_outputs)
        return gradient * self.pool_size**2 if self.pool_mode == "avg" else gradient


@mistake(
    Pooling2D,
    "average-gradient-divided-by-side",
    'In "avg" mode, you divide the gradient by the side of the window.',
    hint="How many elements does a window hold?",
)
class AverageGradientDividedBySide(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = super().backward_impl(grad_outputs)
        return gradient * self.pool_size if self.pool_mode == "avg" else gradient


@mistake(
    Pooling2D,
    "average-gradient-divided-by-twice-the-side",
    'In "avg" mode, you divide the gradient by twice the side of the window, which suits only a '
    "size of 2.",
    hint="How many elements does a 3 x 3 window hold?",
)
class AverageGradientDividedByTwiceTheSide(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = super().backward_impl(grad_outputs)
        return gradient * self.pool_size / 2 if self.pool_mode == "avg" else gradient


@mistake(
    Pooling2D,
    "maximum-gradient-shared-by-all",
    'In "max" mode, you share the gradient evenly over the window, as for a mean.',
    hint="Does the output change when an element that is not the largest changes a little?",
)
class MaximumGradientSharedByAll(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.spread(grad_outputs) / self.pool_size**2


@mistake(
    Pooling2D,
    "maximum-gradient-copied-to-all",
    'In "max" mode, every element gets its window\'s gradient.',
    hint="Does the output change when an element that is not the largest changes a little?",
)
class MaximumGradientCopiedToAll(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.spread(grad_outputs) / (self.pool_size**2 if self.pool_mode == "avg" else 1)


@mistake(
    Pooling2D,
    "winner-transposed",
    "The gradient lands on the maximum's mirror image: its row and column in the window are "
    "exchanged.",
    hint="How does a flat index into a window turn into a row and a column?",
)
class WinnerTransposed(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        rows, columns = np.divmod(self.winners(), self.pool_size)
        return self.routed(grad_outputs, columns, rows)


@mistake(
    Pooling2D,
    "winner-column-modulo-two",
    "The gradient lands in the column that the maximum would have if every window were 2 wide.",
    hint="Look for a 2 in your code that should follow the pool size.",
)
class WinnerColumnModuloTwo(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.routed(grad_outputs, self.winners() // self.pool_size, self.winners() % 2)


@mistake(
    Pooling2D,
    "gradient-to-the-corner",
    'In "max" mode, the gradient always lands on the window\'s top left element.',
    hint="Which element produced the output? Do you search the inputs for it?",
)
class GradientToTheCorner(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        corner = np.zeros(grad_outputs.shape, int)
        return self.routed(grad_outputs, corner, corner)


@mistake(
    Pooling2D,
    "gradient-times-maximum",
    'In "max" mode, you multiply the gradient by the value of the maximum.',
    hint="How fast does a maximum change with its largest element?",
)
class GradientTimesMaximum(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        factor = self.forward_outputs if self.pool_mode == "max" else 1
        return super().backward_impl(grad_outputs * factor)


@mistake(
    Pooling2D,
    "gradient-tiled",
    "Your gradient is spread as if grad_outputs were repeated as a whole across the image, not "
    "entry by entry.",
    hint="Compare np.tile with np.repeat on a short row.",
)
class GradientTiled(Windowed):
    def backward_impl(self, grad_outputs: Array) -> Array:
        tiled = np.tile(grad_outputs, (self.pool_size, self.pool_size))
        return tiled * super().backward_impl(np.ones_like(grad_outputs))


@mistake(
    Flatten,
    "column-major",
    "You flatten in column-major order, as MATLAB does. This course uses row-major order.",
    hint="Which index changes fastest in the handout's example?",
    convention=True,
)
class ColumnMajor(Flatten):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(len(inputs), -1, order="F")

    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape(self.forward_inputs.shape, order="F")


@mistake(
    Flatten,
    "channels-last",
    "You put each pixel's channels side by side, as channels-last libraries do. This course keeps "
    "each channel together.",
    hint="Which index changes slowest in the handout's example?",
    convention=True,
)
class ChannelsLast(Flatten):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.transpose(0, 2, 3, 1).reshape(len(inputs), -1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        n, d, h, w = self.forward_inputs.shape
        return grad_outputs.reshape(n, h, w, d).transpose(0, 3, 1, 2)


@mistake(
    Flatten,
    "batch-flattened",
    "You flatten the whole batch into one vector.",
    hint="The next layer still needs to tell the samples apart. Which axis must stay?",
)
class BatchFlattened(Flatten):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.ravel()


@mistake(
    Flatten,
    "channels-not-flattened",
    "You flatten each channel, but keep the channel axis.",
    hint="How many axes does a Dense layer expect?",
)
class ChannelsNotFlattened(Flatten):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.reshape(*inputs.shape[:2], -1)


@mistake(
    Flatten,
    "gradient-still-flat",
    "You return grad_outputs in its flat shape.",
    hint="A gradient has the shape of the thing that it is the gradient of.",
)
class GradientStillFlat(Flatten):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs


@mistake(
    Flatten,
    "height-and-width-swapped",
    "Your gradient has its height and its width exchanged, which square images hide.",
    hint="In which order do you unpack the shape, and in which do you use it?",
)
class HeightAndWidthSwapped(Flatten):
    def backward_impl(self, grad_outputs: Array) -> Array:
        n, d, h, w = self.forward_inputs.shape
        return grad_outputs.reshape(n, d, w, h)


@mistake(
    Flatten,
    "returns-the-inputs",
    "Your backward pass returns the inputs, not their gradient.",
    hint="The inputs supply only the shape. Which array supplies the values?",
)
class ReturnsTheInputs(Flatten):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return self.forward_inputs


@mistake(
    Flatten,
    "first-batch-size-kept",
    "Your backward pass keeps the first batch's size after it has changed.",
    hint="The last batch of an epoch is often smaller. When do you note the shape?",
)
class FirstBatchSizeKept(Flatten):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return grad_outputs.reshape(vars(self).setdefault("first_shape", self.forward_inputs.shape))
