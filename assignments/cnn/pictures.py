"""The pictures of `layerlab show cnn`."""

import numpy as np

from assignments.shared_pictures import (
    KERNELS,
    convolution,
    dropped,
    filtered,
    first_weights,
    mistakes,
    normalized,
    one_of_each,
    passes_of,
    running_statistics,
    through_images,
)
from layerlab.drawing import Array, Figures, Heatmap, Images, Work, picture

CLOTHES = ["T-shirt", "trousers", "pullover", "dress", "coat"]
CLOTHES += ["sandal", "shirt", "sneaker", "bag", "boot"]
ONE_PATTERN = "Each kernel looks for one small pattern, everywhere in the image."


@picture("convolve_numpy")
def filters(work: Work) -> Figures:
    images = one_of_each(work, "fashion_mnist", (0, 9, 8))
    yield from filtered(images, work.subject(images, KERNELS, 1), ONE_PATTERN)
    dot, kernel = np.pad([[[[1.0]]]], [(0, 0), (0, 0), (2, 2), (2, 2)]), np.arange(1.0, 10)
    yield Heatmap(
        "A single dot, and a kernel that counts from 1 to 9",
        work.subject(dot, kernel.reshape(1, 1, 3, 3), 1)[0, 0],
        caption="True convolution stamps the kernel as it is. Without the flip it counts down.",
    )


@picture("Conv2D")
def layer_of_filters(work: Work) -> Figures:
    yield from convolution(work, passes_of(work, work.subject(4), kernels=KERNELS), ONE_PATTERN)


@picture("Pooling2D")
def largest(work: Work) -> Figures:
    passes = passes_of(work, work.subject(4, "max"))
    forward, backward = "With the maximum, strokes grow.", "One pixel of each window gets it all."
    yield from through_images(work, passes, forward, backward)


@picture("Pooling2D")
def mean(work: Work) -> Figures:
    passes = passes_of(work, work.subject(4, "avg"))
    forward, backward = "With the mean, strokes fade.", "Every pixel gets an equal share."
    yield from through_images(work, passes, forward, backward)


@picture("BatchNorm")
def channels(work: Work) -> Figures:
    def forward(rows: Array) -> Array:
        return passes_of(work, work.subject())(rows[:, :, None, None])[0][:, :, 0, 0]

    yield from normalized(forward, "Every channel should now have mean 0 and spread 1.")
    yield from running_statistics(work.build(work.subject(), (1, 2, 2)), (1, 2, 2))


@picture("Flatten")
def row(work: Work) -> Figures:
    inputs = np.arange(12.0).reshape(1, 2, 2, 3)
    outputs, backward = passes_of(work, work.subject())(inputs)
    yield Heatmap("One sample of two channels", inputs[0], labels=["channel 0", "channel 1"])
    yield Heatmap("Your row", outputs, caption="It should count upwards.")
    caption = "Every number should be back where it came from."
    yield Heatmap("That row, sent backward", backward(outputs)[0], caption=caption)


@picture("Dropout")
def holes(work: Work) -> Figures:
    def forward(inputs: Array, p: float, training: bool) -> Array:
        layer = work.subject(p)
        layer.is_training = training
        return passes_of(work, layer)(inputs)[0]

    yield from dropped(work, forward)


@picture("train_fashion_model")
def clothes(work: Work) -> Figures:
    yield from mistakes(work, CLOTHES)
    if (kernels := first_weights(work, rank=4)) is not None:
        caption = "Nobody designed these. Do some look for edges, with orange beside blue?"
        yield Images(
            "The filters that it learned", kernels[:16, 0], signed=True, columns=4, caption=caption
        )
    maps = work.trained.inputs[:1]
    for layer in work.trained.model.layers:
        maps = layer.forward(maps)
        if layer.parameter_names and maps.ndim == 4:
            caption = "One image after the first layer, a channel at a time."
            yield Images(
                "What they see", maps[0, :16], same_scale=False, columns=4, caption=caption
            )
            break
