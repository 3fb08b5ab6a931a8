"""Known mistakes in im2col and col2im."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.vision import Size, Window, col2im, im2col, pair


def unfolded(inputs: Array, window: Window) -> Array:
    """The right columns, as (n, d, kh, kw, oh, ow)."""
    columns = im2col(inputs, window.size, window.stride, window.padding)
    return columns.reshape(*inputs.shape[:2], *window.size, *window.positions(inputs.shape[2:]))


def as_columns(patches: Array) -> Array:
    return patches.reshape(len(patches), -1, patches.shape[4] * patches.shape[5])


def unfolded_without_stride(inputs: Array, window: Window) -> Array:
    """As many windows as there should be, but one pixel apart."""
    oh, ow = window.positions(inputs.shape[2:])
    return unfolded(inputs, Window(window.size, 1, window.padding))[..., :oh, :ow]


def overwritten(columns: Array, image_size: Size, window: Window) -> Array:
    """col2im with `=` for `+=`, in a loop over the windows."""
    size, (kh, kw), (sh, sw) = pair(image_size, "image_size"), window.size, window.stride
    patches = columns.reshape(len(columns), -1, kh, kw, *window.positions(size))
    padded = window.pad(np.zeros((*patches.shape[:2], *size)))
    for y, x in np.ndindex(patches.shape[4:]):
        padded[:, :, y * sh : y * sh + kh, x * sw : x * sw + kw] = patches[..., y, x]
    return window.crop(padded)


def overwritten_by_entry(columns: Array, image_size: Size, window: Window) -> Array:
    """col2im with `=` for `+=`, in a loop over the entries of a window."""
    size, (sh, sw) = pair(image_size, "image_size"), window.stride
    oh, ow = window.positions(size)
    patches = columns.reshape(len(columns), -1, *window.size, oh, ow)
    padded = window.pad(np.zeros((*patches.shape[:2], *size)))
    for i, j in np.ndindex(window.size):
        padded[:, :, i : i + oh * sh : sh, j : j + ow * sw : sw] = patches[:, :, i, j]
    return window.crop(padded)


def cropped_at_the_end(columns: Array, image_size: Size, window: Window) -> Array:
    """col2im that takes all of the padding off the bottom and the right."""
    (h, w), (ph, pw) = pair(image_size, "image_size"), window.padding
    return col2im(columns, (h + 2 * ph, w + 2 * pw), window.size, window.stride)[:, :, :h, :w]


@mistake(
    im2col,
    "channels-vary-fastest",
    "Your columns list all the channels of one pixel before the next pixel, as libraries that "
    "store images channels-last do. This assignment lists one whole channel after another.",
    hint="A column must line up with a kernel (d, kh, kw) flattened in row-major order.",
    convention=True,
)
def channels_last(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    patches = unfolded(inputs, Window(kernel_size, stride, padding))
    return as_columns(patches.transpose(0, 2, 3, 1, 4, 5))


@mistake(
    im2col,
    "contiguous-inputs-assumed",
    "Your columns are as if the inputs' memory were in row-major order, which a view's need not "
    "be.",
    hint="Compare x.strides with x.T.strides. Do your strides come from the array or its shape?",
)
def contiguous(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    return im2col(inputs.ravel(order="K").reshape(inputs.shape), kernel_size, stride, padding)


@mistake(
    im2col,
    "windows-as-rows",
    "You make each window a row, a layout known as im2row. This assignment makes it a column.",
    hint="Which axis of the result should count the positions?",
    convention=True,
)
def windows_as_rows(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    return im2col(inputs, kernel_size, stride, padding).transpose(0, 2, 1)


@mistake(
    im2col,
    "reshaped-without-transposing",
    "Each column mixes several windows, as if they were reshaped while the position axes still "
    "came before the window's axes.",
    hint="reshape never reorders. Write down the order of your six axes, and the order needed.",
)
def not_transposed(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    patches = unfolded(inputs, Window(kernel_size, stride, padding))
    return patches.transpose(0, 1, 4, 5, 2, 3).reshape(as_columns(patches).shape)


@mistake(
    im2col,
    "positions-column-major",
    "Your window moves down the image first, and across only when it reaches the bottom.",
    hint="The columns must reshape to (oh, ow). Which of the two changes faster in that order?",
)
def down_first(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    return as_columns(unfolded(inputs, Window(kernel_size, stride, padding)).swapaxes(4, 5))


@mistake(
    im2col,
    "stride-ignored",
    "You take the right number of windows, but they are one pixel apart whatever the stride.",
    hint="At which pixel does the window at position (y, x) start?",
)
def stride_ignored(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    return as_columns(unfolded_without_stride(inputs, Window(kernel_size, stride, padding)))


@mistake(
    im2col,
    "padding-on-one-side",
    "Your windows are shifted, as if all of the padding were below and to the right of the image.",
    hint="With padding 1, what should the first window's top-left entry be?",
)
def padded_at_end(inputs: Array, kernel_size: Size, stride: Size = 1, padding: Size = 0) -> Array:
    ph, pw = pair(padding, "padding", minimum=0)
    return im2col(np.pad(inputs, [(0, 0), (0, 0), (0, 2 * ph), (0, 2 * pw)]), kernel_size, stride)


@mistake(
    col2im,
    "overlaps-overwritten",
    "Where windows overlap, a pixel keeps only the last window's value.",
    hint="im2col copied that pixel into several columns. How many of them affect its gradient?",
)
def last_window_wins(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    return overwritten(columns, image_size, Window(kernel_size, stride, padding))


@mistake(
    col2im,
    "overlaps-keep-first",
    "Where windows overlap, a pixel ends up with only the first window's value.",
    hint="Look for an assignment that replaces earlier values. `a[index] += b` does so too when "
    "an index repeats.",
)
def first_window_wins(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    return overwritten_by_entry(columns, image_size, Window(kernel_size, stride, padding))


@mistake(
    col2im,
    "overlaps-averaged",
    "You average the values that land on one pixel, which undoes im2col.",
    hint="col2im is the backward pass of im2col, not its inverse.",
)
def overlaps_averaged(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    counts = col2im(np.ones_like(columns), image_size, kernel_size, stride, padding)
    return col2im(columns, image_size, kernel_size, stride, padding) / np.maximum(counts, 1)


@mistake(
    col2im,
    "padding-cropped-on-one-side",
    "Your image is shifted, as if all of the padding came off the bottom and the right.",
    hint="Where in the padded image is the real image's top-left pixel?",
)
def cropped_on_one_side(
    columns: Array, image_size: Size, kernel_size: Size, stride: Size = 1, padding: Size = 0
) -> Array:
    return cropped_at_the_end(columns, image_size, Window(kernel_size, stride, padding))
