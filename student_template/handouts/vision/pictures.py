"""The pictures of `layerlab show vision`."""

import numpy as np

from assignments.shared_pictures import (
    KERNELS,
    as_picture,
    convolution,
    filtered,
    first_weights,
    one_of_each,
    passes_of,
    through_images,
)
from layerlab.drawing import Figures, Heatmap, Images, Work, picture

# For each task: its arguments, and what to look for in each pass.
RESIZING = {
    "MaxPool2D": ((3, 2), "Strokes grow.", "A pixel that wins several windows gets each one's."),
    "AvgPool2D": ((3, 2), "Strokes blur.", "Where windows overlap, their shares add up."),
    "Upsample2D": (
        (2,),
        "More pixels, and no more detail.",
        "Each pixel collects from its copies.",
    ),
}


@picture("im2col")
def columns(work: Work) -> Figures:
    image = np.arange(1.0, 13).reshape(1, 1, 3, 4)
    yield Heatmap("An image", image[0, 0])
    caption = "Each column should be one 2×2 window, read row by row."
    yield Heatmap("Your columns", work.subject(image, 2)[0], caption=caption)


@picture("col2im")
def overlaps(work: Work) -> Figures:
    for stride, windows in ((1, 25), (2, 9)):
        yield Heatmap(
            f"Columns of ones: 3×3 windows at stride {stride}",
            work.subject(np.ones((1, 9, windows)), (7, 7), 3, stride)[0, 0],
            caption="Each pixel should count the windows that cover it.",
        )


@picture("StridedConv2D")
def strides(work: Work) -> Figures:
    passes = passes_of(work, work.subject(4, 3, 2, 1), kernels=KERNELS)
    yield from convolution(work, passes, "At stride 2, each map has half the height and width.")


@picture("ConvTranspose2D")
def stamps(work: Work) -> Figures:
    digit, sizes = one_of_each(work, classes=[3])[:, :, ::2, ::2], (2, 3, 4)
    grown = [
        passes_of(work, work.subject(1, size, 2), kernels=np.ones((1, 1, size, size)))(digit)[0]
        for size in sizes
    ]
    yield Images(
        "Stamping squares of ones at stride 2",
        [digit[0, 0], *(image[0, 0] for image in grown)],
        labels=["input", *(f"{size}×{size}" for size in sizes)],
        same_scale=False,
        columns=4,
        caption="A size that the stride does not divide overlaps unevenly: a checkerboard.",
    )
    dots, kernel = np.array([[[[1.0, 0], [0, 10]]]]), np.arange(1.0, 10).reshape(1, 1, 3, 3)
    yield Heatmap(
        "The pixels 1 and 10, and a kernel that counts from 1 to 9",
        passes_of(work, work.subject(1, 3, 2), kernels=kernel)(dots)[0][0, 0],
        caption="Each pixel stamps a scaled copy, and where the copies meet they add.",
    )


@picture(*RESIZING)
def resizing(work: Work) -> Figures:
    arguments, forward, backward = RESIZING[work.name]
    yield from through_images(work, passes_of(work, work.subject(*arguments)), forward, backward)


@picture("Reshape")
def folding(work: Work) -> Figures:
    row = np.arange(12.0)[None]
    outputs, backward = passes_of(work, work.subject((2, -1, 3)))(row)
    yield Heatmap(
        "0 to 11, in the shape (2, -1, 3)", outputs[0], caption="It should count upwards."
    )
    yield Heatmap("That, sent backward", backward(outputs), caption="It should be one row again.")


@picture("train_autoencoder")
def reconstructions(work: Work) -> Figures:
    trained = work.trained
    errors = np.abs(trained.predictions - trained.inputs).reshape(len(trained.inputs), -1).sum(1)
    for title, chosen, caption in [
        (
            "Unseen images, and below them what it rebuilds",
            np.arange(6),
            "What is lost on the way?",
        ),
        ("The six that it rebuilds worst", np.argsort(-errors)[:6], "Odd images fit a code badly."),
    ]:
        pairs = [*trained.inputs[chosen], *trained.predictions[chosen].clip(0, 1)]
        yield Images(title, [as_picture(image) for image in pairs], columns=6, caption=caption)
    layers = trained.model.layers
    narrowest = min(range(len(layers)), key=lambda index: np.prod(layers[index].output_shape))
    codes = trained.inputs[:4]
    for layer in layers[: narrowest + 1]:
        codes = layer.forward(codes)
    walk = np.concatenate([np.linspace(codes[0], codes[1], 6), np.linspace(codes[2], codes[3], 6)])
    for layer in layers[narrowest + 1 :]:
        walk = layer.forward(walk)
    yield Images(
        "From one code to another",
        [as_picture(image) for image in walk.clip(0, 1)],
        columns=6,
        caption="Your decoder draws the images in between, which nobody ever wrote.",
    )
    if (kernels := first_weights(work, rank=4)) is not None:
        yield Images("The filters that it learned", kernels[:18, 0], signed=True, columns=6)


@picture("conv_speed")
def quick_filters(work: Work) -> Figures:
    images = one_of_each(work, "fashion_mnist", (0, 9, 8))
    caption = "However it is computed, the answer is the same. `layerlab check` times it."
    yield from filtered(images, work.subject(images, KERNELS), caption)
