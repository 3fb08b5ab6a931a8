"""Known mistakes in convolve_numpy."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.cnn import convolve_numpy


def margins(before: int, after: int) -> list[tuple[int, int]]:
    return [(0, 0), (0, 0), (before, after), (before, after)]


@mistake(
    convolve_numpy,
    "cross-correlation",
    "Your result is that of an unflipped kernel. That is cross-correlation, which PyTorch calls "
    "convolution. This course asks for true convolution.",
    hint="In the handout's example, which entry of the kernel meets the window's top left pixel?",
    convention=True,
)
def cross_correlation(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[:, :, ::-1, ::-1], padding)


@mistake(
    convolve_numpy,
    "only-rows-flipped",
    "Your result is that of a kernel flipped from top to bottom, but not from left to right.",
    hint="How many of the kernel's indices run backwards in the formula?",
)
def only_rows_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[:, :, :, ::-1], padding)


@mistake(
    convolve_numpy,
    "only-columns-flipped",
    "Your result is that of a kernel flipped from left to right, but not from top to bottom.",
    hint="How many of the kernel's indices run backwards in the formula?",
)
def only_columns_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[:, :, ::-1], padding)


@mistake(
    convolve_numpy,
    "all-axes-flipped",
    "Your result is that of kernels flipped along all four axes, the channels too.",
    hint="What does np.flip do when it is given no axis?",
)
def all_axes_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[::-1, ::-1], padding)


@mistake(
    convolve_numpy,
    "input-channels-flipped",
    "Your result is that of kernels whose input channels are reversed as well as their rows and "
    "columns.",
    hint="Which axes of one kernel lie in the plane of the image?",
)
def input_channels_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[:, ::-1], padding)


@mistake(
    convolve_numpy,
    "wrong-axes-flipped",
    "Your result is that of kernels whose two channel axes are reversed, and not their rows and "
    "columns.",
    hint="The kernels are (c, d, kh, kw). Which axes does your flip reach?",
)
def wrong_axes_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[::-1, ::-1, ::-1, ::-1], padding)


@mistake(
    convolve_numpy,
    "transposed-not-flipped",
    "Your result is that of a kernel that is transposed instead of flipped.",
    hint="A flip is a half turn: it takes the top left entry to the bottom right.",
)
def transposed_not_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels[:, :, ::-1, ::-1].swapaxes(2, 3), padding)


@mistake(
    convolve_numpy,
    "image-flipped",
    "Your result is the right one turned by half a turn, as if the image were flipped instead of "
    "the kernel.",
    hint="Which way should the result move when the image moves to the right?",
)
def image_flipped(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels, padding)[:, :, ::-1, ::-1]


@mistake(
    convolve_numpy,
    "padding-ignored",
    "You convolve the image without its padding.",
    hint="Which array do you take the windows, and the size of the result, from?",
)
def padding_ignored(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels, 0)


@mistake(
    convolve_numpy,
    "padded-on-one-side",
    "You add the padding below and to the right only.",
    hint="By how much should the height and the width grow?",
)
def padded_on_one_side(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(np.pad(inputs, margins(0, padding)), kernels, 0)


@mistake(
    convolve_numpy,
    "image-in-the-corner",
    "Your result is shifted, as if all of the padding lay below and to the right.",
    hint="At which row and column of the padded array should the image start?",
)
def image_in_the_corner(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(np.pad(inputs, margins(0, 2 * padding)), kernels, 0)


@mistake(
    convolve_numpy,
    "padded-with-edge",
    "You pad by repeating the edge pixels, as image filters often do. This course pads with zeros.",
    hint="What lies outside the image in the handout's formula?",
    convention=True,
)
def padded_with_edge(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(np.pad(inputs, margins(padding, padding), mode="edge"), kernels, 0)


@mistake(
    convolve_numpy,
    "empty-slice-without-padding",
    "Your code fails when the padding is 0, and only then.",
    hint="What does a slice such as [p:-p] select when p is 0?",
)
def empty_slice_without_padding(inputs: Array, kernels: Array, padding: int) -> Array:
    padded = np.pad(np.zeros_like(inputs), margins(padding, padding))
    padded[:, :, padding:-padding, padding:-padding] = inputs
    return convolve_numpy(padded, kernels, 0)


@mistake(
    convolve_numpy,
    "last-window-missing",
    "Your result lacks its last row and its last column.",
    hint="In how many places does a kernel fit on an image of its own size?",
)
def last_window_missing(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels, padding)[:, :, :-1, :-1]


@mistake(
    convolve_numpy,
    "last-window-zero",
    "The last row and the last column of your result stay zero.",
    hint="The result has the right size. Do your loops reach the end of it?",
)
def last_window_zero(inputs: Array, kernels: Array, padding: int) -> Array:
    return np.pad(convolve_numpy(inputs, kernels, padding)[:, :, :-1, :-1], margins(0, 1))


@mistake(
    convolve_numpy,
    "last-channel-only",
    "Only the last input channel reaches your result.",
    hint="In a loop over the input channels, does each one add to the result or replace it?",
)
def last_channel_only(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs[:, -1:], kernels[:, -1:], padding)


@mistake(
    convolve_numpy,
    "channels-averaged",
    "Your result is the right one divided by the number of input channels.",
    hint="How does the formula combine the channels?",
)
def channels_averaged(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels, padding) / inputs.shape[1]


@mistake(
    convolve_numpy,
    "channels-last",
    "Your result has the channels on its last axis.",
    hint="Check the order of the axes after your product.",
)
def channels_last(inputs: Array, kernels: Array, padding: int) -> Array:
    return convolve_numpy(inputs, kernels, padding).transpose(0, 2, 3, 1)


@mistake(
    convolve_numpy,
    "channels-reshaped-into-place",
    "Your result has the right numbers in the wrong places, as if (n, h, w, c) were reshaped to "
    "(n, c, h, w).",
    hint="A reshape keeps the order of the numbers. Which operation moves an axis?",
)
def channels_reshaped_into_place(inputs: Array, kernels: Array, padding: int) -> Array:
    outputs = convolve_numpy(inputs, kernels, padding)
    return outputs.transpose(0, 2, 3, 1).reshape(outputs.shape)
