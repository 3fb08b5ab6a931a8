"""Pictures that several assignments use. They run the student's code, and hold no answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from layerlab.drawing import Array, Figures, Heatmap, Images, Line, Plot, Work

Passes = Callable[[Array], tuple[Array, Callable[[Array], Any]]]
"""Runs a forward pass, and gives the outputs and the backward pass that belongs to them."""

DIGITS = [str(digit) for digit in range(10)]
# The last of these is off centre, so it tells a flipped kernel from one that is not.
FILTERS = {
    "side edges": [[1, 0, -1], [2, 0, -2], [1, 0, -1]],
    "top edges": [[1, 2, 1], [0, 0, 0], [-1, -2, -1]],
    "blur": [[0.4, 0.4, 0.4], [0.4, 0.4, 0.4], [0.4, 0.4, 0.4]],
    "shift": [[4, 0, 0], [0, 0, 0], [0, 0, 0]],
}
KERNELS = np.array(list(FILTERS.values()), float)[:, None]


def passes_of(work: Work, layer: Any, **parameters: Array) -> Passes:
    def passes(inputs: Array) -> tuple[Array, Callable[[Array], Any]]:
        work.build(layer, inputs.shape[1:])
        vars(layer).update(parameters)
        return layer.forward(inputs), layer.backward

    return passes


def one_of_each(work: Work, data: str = "mnist", classes: Iterable[int] = range(10)) -> Array:
    """Images (n, 1, 28, 28)."""
    images, labels = work.images(data)
    return np.stack([images[labels == label][:1] for label in classes])


def curve_and_slope(variants: Mapping[str, Passes], caption: str) -> Figures:
    """An activation, and its backward pass beside the slope that its forward pass really has."""
    x = np.linspace(-5, 5, 240)[:, None]
    runs = {label: passes(x) for label, passes in variants.items()}
    lines = [Line(x, y, label) for label, (y, _) in runs.items()]
    yield Plot("Forward", lines, x_label="input", y_label="output", caption=caption)
    lines = []
    for colour, (label, (y, backward)) in enumerate(runs.items()):
        # Not ones, or a backward pass that ignores what it is given would look right.
        lines.append(Line(x, backward(np.full_like(x, 2)) / 2, label, colour=colour))
        lines.append(_measured(x, y, colour))
    yield Plot("Backward", lines, x_label="input", y_label="slope", caption=_ON_THE_LINE)


def loss_and_slope(
    x: Array,
    variants: Mapping[str, tuple[Callable[[float], Any], Callable[[float], Any]]],
    x_label: str,
    caption: str,
) -> Figures:
    """Each variant is a loss and its gradient, as functions of one number."""
    values = {
        label: np.array([np.asarray(value(at)).item() for at in x])
        for label, (value, _) in variants.items()
    }
    lines = [Line(x, y, label) for label, y in values.items()]
    yield Plot("Value", lines, x_label=x_label, y_label="loss", caption=caption)
    lines = []
    for colour, (label, (_, gradient)) in enumerate(variants.items()):
        lines.append(Line(x, [gradient(at) for at in x], label, colour=colour))
        lines.append(_measured(x, values[label], colour))
    yield Plot("Gradient", lines, x_label=x_label, y_label="slope", caption=_ON_THE_LINE)


def along(loss: Any, target: Any, others: Sequence[float] = ()) -> tuple[Any, Any]:
    """A loss and its gradient on one sample, as functions of the first prediction."""
    y_gt = np.array([target])
    return (
        lambda at: loss.value(y_gt, np.array([[at, *others]])),
        lambda at: loss.gradient(y_gt, np.array([[at, *others]]))[0, 0],
    )


_ON_THE_LINE = (
    "The dots are slopes measured on the first picture. Your line should pass through them."
)


def _measured(x: Array, y: Array, colour: int) -> Line:
    x, y = np.ravel(x), np.ravel(y)
    slopes = np.diff(y) / np.diff(x)
    return Line((x[1:] + x[:-1])[4::10] / 2, slopes[4::10], style="dots", colour=colour)


def competing_scores(passes: Passes, y_label: str) -> Figures:
    x = np.linspace(-6, 8, 240)
    y, backward = passes(np.stack([x, np.full_like(x, 2), np.zeros_like(x)], axis=1))
    names = ["the first score", "a score of 2", "a score of 0"]
    yield Plot(
        "Three scores compete",
        [Line(x, y[:, index], name) for index, name in enumerate(names)],
        x_label="the first score",
        y_label=y_label,
        caption="Only the first score moves, and what it gains the others lose.",
    )
    lines = []
    for index, name in enumerate(names):
        y, backward = passes(np.stack([x, np.full_like(x, 2), np.zeros_like(x)], axis=1))
        slope = backward(np.eye(3)[np.full(len(x), index)])[:, 0]
        lines += [Line(x, slope, name, colour=index), _measured(x, y[:, index], index)]
    yield Plot("Backward", lines, x_label="the first score", y_label="slope", caption=_ON_THE_LINE)


def valley(optimizers: Mapping[str, Any], caption: str, steps: int = 40) -> Figures:
    """Each optimizer's path down a narrow valley, whose lowest point is the origin."""
    steepness = np.array([1.0, 12.0])
    paths = {}
    for label, optimizer in optimizers.items():
        update, path = optimizer.get_parameter_updater((2,)), [np.array([-4.0, 1.2])]
        for _ in range(steps):
            path.append(np.array(update(path[-1].copy(), steepness * path[-1]), float))
        paths[label] = np.array(path)
    x, y = np.meshgrid(np.linspace(-4.6, 2, 350), np.linspace(-1.7, 1.7, 220))
    yield Plot(
        f"{steps} steps down a narrow valley",
        [Line(path[:, 0], path[:, 1], label, style="path") for label, path in paths.items()],
        x_range=(-4.6, 2),
        y_range=(-1.7, 1.7),
        heights=np.sqrt(np.stack([x, y], axis=-1) ** 2 @ steepness),
        x_label="first parameter",
        y_label="second parameter",
        caption=caption,
    )
    yield Plot(
        "The loss on the way",
        [Line(range(steps + 1), path**2 @ steepness / 2, label) for label, path in paths.items()],
        x_label="step",
        y_label="loss",
        log_y=True,
        caption="On this scale, a straight line loses the same share at every step.",
    )


def through_images(
    work: Work, passes: Passes, caption: str, backward_caption: str, data: str = "mnist"
) -> Figures:
    """Four images through a layer, and a gradient of ones back."""
    images = one_of_each(work, data, (2, 3, 7, 8))
    outputs, backward = passes(images)
    labels = ["×".join(map(str, image.shape)) for image in (*images[:, 0], *outputs[:, 0])]
    yield Images(
        "Inputs, and below them your outputs",
        [*images[:, 0], *outputs[:, 0]],
        labels=labels,
        columns=4,
        caption=caption,
    )
    gradients = backward(np.ones(outputs.shape))[:, 0]
    title = "Where a gradient of ones goes"
    yield Images(title, gradients, signed=True, columns=4, caption=backward_caption)


def filtered(images: Array, outputs: Array, caption: str) -> Figures:
    """What `KERNELS` made of images (n, 1, h, w)."""
    rows = [[4 * image[0], *maps] for image, maps in zip(images, outputs, strict=True)]
    tiles = [tile for row in rows for tile in row]
    labels = [""] * (len(tiles) - 5) + ["input", *FILTERS]
    yield Images("Four kernels", tiles, labels=labels, signed=True, columns=5, caption=caption)


def convolution(work: Work, passes: Passes, caption: str) -> Figures:
    """`passes` convolves with `KERNELS`."""
    images = one_of_each(work, "fashion_mnist", (0, 9, 8))
    yield from filtered(images, passes(images)[0], caption)
    tiles = []
    for channel in range(len(KERNELS)):
        outputs, backward = passes(images[:1, :, :7, :7])
        spot = np.zeros(outputs.shape)
        spot[0, channel, outputs.shape[2] // 2, outputs.shape[3] // 2] = 1
        tiles.append(backward(spot)[0, 0])
    yield Images(
        "The input gradient of one output pixel",
        tiles,
        labels=list(FILTERS),
        signed=True,
        columns=4,
        caption="It covers the pixels that this output saw, each by the weight that it had.",
    )


def dropped(work: Work, forward: Callable[[Array, float, bool], Array]) -> Figures:
    """`forward(inputs, p, training)` is a dropout."""
    image, rates = one_of_each(work, "fashion_mnist", [0])[0], (0.1, 0.3, 0.5, 0.8)
    noisy = [forward(image, p, True)[0] for p in rates]
    labels = [f"p = {p}" for p in rates]
    caption = "No pixel can be relied on, so a network must spread what it knows."
    yield Images("In training", noisy, labels=labels, same_scale=False, columns=4, caption=caption)
    draws = forward(np.repeat(image, 200, axis=0), 0.5, True)
    yield Images(
        "Training averages to evaluation",
        [draws[0], draws[:10].mean(axis=0), draws.mean(axis=0), forward(image, 0.5, False)[0]],
        labels=["one draw", "mean of 10", "mean of 200", "evaluation"],
        columns=4,
        caption="The last two should be equally bright.",
    )


def histogram(values: Array, label: str, bins: int = 25) -> Line:
    values = np.ravel(values)
    shares, edges = np.histogram(values[np.isfinite(values)], bins, density=True)
    return Line([edges[0], *(edges[1:] + edges[:-1]) / 2, edges[-1]], [0, *shares, 0], label)


def normalized(forward: Callable[[Array], Array], caption: str) -> Figures:
    """Three features (n, 3) of unlike means and spreads, before and after."""
    noise = np.random.normal(size=(4000, 3))
    before = noise * [0.5, 3, 1.2] + [-5, 1, 8]
    for title, values, words in (("Before", before, ""), ("After", forward(before), caption)):
        lines = [histogram(values[:, index], f"feature {index}") for index in range(3)]
        yield Plot(title, lines, x_label="value", y_label="density", caption=words)


def running_statistics(layer: Any, shape: Sequence[int]) -> Figures:
    """A built batch norm, for samples of `shape`, on data whose mean jumps."""
    means, seen = np.repeat([3.0, -1.0], 50), []
    for mean in means:
        layer.forward(np.random.normal(mean, 2, (32, *shape)))
        seen.append([np.ravel(layer.running_mean)[0], np.ravel(layer.running_var)[0]])
    steps, running = np.arange(len(means)), np.array(seen)
    lines = [
        Line(steps, running[:, 0], "running_mean", colour=0),
        Line(steps, means, "true mean", style="dashed", colour=0),
        Line(steps, running[:, 1], "running_var", colour=1),
        Line(steps, np.full(len(steps), 4), "true variance", style="dashed", colour=1),
    ]
    caption = "Evaluation uses these. They smooth the batches' noise, and so lag behind a change."
    yield Plot("The running statistics", lines, x_label="batch", caption=caption)


def mistakes(work: Work, names: Sequence[str] = DIGITS) -> Figures:
    """A trained classifier's errors on unseen images."""
    trained = work.trained
    scores, truth = trained.predictions, trained.targets
    if len(names) != scores.shape[1]:  # The course has put in data of its own.
        names = [str(label) for label in range(scores.shape[1])]
    guesses = scores.argmax(axis=1)
    wrong = np.flatnonzero(guesses != truth)
    surest = wrong[np.argsort(-scores[wrong].max(axis=1))][:15]
    if len(surest):
        yield Images(
            f"The surest of its {len(wrong)} mistakes in {len(truth)}",
            [as_picture(image) for image in trained.inputs[surest]],
            labels=[f"{names[truth[i]]}, not {names[guesses[i]]}" for i in surest],
            columns=5,
            caption="Under each is what it is, and what your model said. Would you have known?",
        )
    counts = np.zeros((len(names), len(names)))
    np.add.at(counts, (truth[wrong], guesses[wrong]), 1)
    yield Heatmap(
        "What it confuses",
        counts,
        rows=names,
        columns=[name[:3] for name in names],
        caption="A row is the true class, and a column the wrong answer.",
    )


def first_weights(work: Work, rank: int) -> Array | None:
    """The trained model's first parameter of this many axes."""
    layers = work.interface.all_layers(work.trained.model.layers)
    arrays = (getattr(layer, name) for layer in layers for name in layer.parameter_names)
    return next((array for array in arrays if np.ndim(array) == rank), None)


def as_picture(sample: Array) -> Array:
    """One sample as (h, w), whether it has channels or has been laid out as a row."""
    if sample.ndim > 1:
        return sample.reshape(-1, *sample.shape[-2:]).mean(axis=0)
    side = round(len(sample) ** 0.5)
    return sample.reshape(side, side) if side * side == len(sample) else sample[None]
