import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from interface import Model
from solution import vision
from solution.mlp import SGD
from solution.objectives import SquaredError
from solution.vision import (
    AvgPool2D,
    ConvTranspose2D,
    MaxPool2D,
    Reshape,
    StridedConv2D,
    Upsample2D,
    col2im,
    conv_speed,
    im2col,
)


def built(layer, shape, dtype=None):
    layer.input_shape, layer.dtype = shape, dtype
    layer.build(SGD(0.1))
    return layer


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def assert_like_torch(layer, operation, shape):
    rng = np.random.default_rng(0)
    built(layer, shape[1:])
    inputs, upstream = rng.normal(size=shape), rng.normal(size=(shape[0], *layer.output_shape))
    values = [inputs, *(getattr(layer, name) for name in layer.parameter_names)]
    tensors = [torch.tensor(value, requires_grad=True) for value in values]
    expected = operation(*tensors)
    expected.backward(torch.tensor(upstream))
    np.testing.assert_allclose(layer.forward(inputs), expected.detach(), atol=1e-11)
    found = [layer.backward(upstream)]
    found += [getattr(layer, f"{name}_grad") for name in layer.parameter_names]
    for gradient, tensor in zip(found, tensors, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-11)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(pairs(1, 7), pairs(1, 4), pairs(1, 4), pairs(0, 2))
def test_any_window_agrees_with_torch(image, size, stride, padding):
    assume(all(k <= length + 2 * p for k, length, p in zip(size, image, padding, strict=True)))
    shape = (2, 3, *image)
    assert_like_torch(
        StridedConv2D(2, size, stride, padding),
        lambda *tensors: functional.conv2d(*tensors, stride, padding),
        shape,
    )
    half = tuple(min(p, k // 2) for p, k in zip(padding, size, strict=True))
    if half == padding:
        for kind, pool in [(MaxPool2D, functional.max_pool2d), (AvgPool2D, functional.avg_pool2d)]:
            layer = kind(size, stride, padding)
            assert_like_torch(layer, lambda x, pool=pool: pool(x, size, stride, padding), shape)


def test_a_batch_cut_into_uneven_chunks(monkeypatch):
    monkeypatch.setattr(vision, "_CACHE_BYTES", 5000)
    assert_like_torch(StridedConv2D(2, 3), functional.conv2d, (7, 2, 6, 6))
    assert_like_torch(ConvTranspose2D(2, 3), functional.conv_transpose2d, (7, 2, 4, 4))


def test_max_pooling_of_wide_images():
    """A winner's shift no longer fits in one byte."""
    assert_like_torch(MaxPool2D(3, 2), lambda x: functional.max_pool2d(x, 3, 2), (1, 2, 5, 300))


def test_im2col_reads_any_memory_layout_and_returns_a_new_array():
    images = np.random.default_rng(0).normal(size=(2, 6, 5, 3)).transpose(0, 3, 1, 2)[:, :, ::-1]
    expected = functional.unfold(torch.tensor(images.copy()), (2, 3))
    np.testing.assert_array_equal(im2col(images, (2, 3)), expected)
    contiguous = images.copy()
    assert not np.shares_memory(im2col(contiguous, 1), contiguous)


@pytest.mark.parametrize("size", [(3, 2), (9, 8)])
def test_conv_speed_keeps_float32_by_either_method(size):
    rng = np.random.default_rng(0)
    inputs, kernels = rng.normal(size=(2, 3, 11, 13)), rng.normal(size=(4, 3, *size))
    found = conv_speed(inputs.astype(np.float32), kernels.astype(np.float32))
    assert found.dtype == np.float32
    expected = functional.conv2d(torch.tensor(inputs), torch.tensor(kernels))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def every_layer():
    return [
        StridedConv2D(3, 3, 2, 1),
        MaxPool2D(3, 1, 1),
        Upsample2D(3, 2),
        AvgPool2D(2),
        ConvTranspose2D(2, 3, 2, 1, 1),
        Reshape([-1]),
    ]


@pytest.mark.parametrize("layer", every_layer(), ids=lambda layer: type(layer).__name__)
def test_float32_is_kept(layer):
    built(layer, (2, 6, 6), np.float32)
    outputs = layer.forward(np.ones((2, 2, 6, 6), np.float32))
    results = [outputs, layer.backward(outputs)]
    results += [getattr(layer, f"{name}_grad") for name in layer.parameter_names]
    assert {result.dtype.name for result in results} == {"float32"}


def test_the_layers_learn_together_in_a_model():
    np.random.seed(0)
    model, layers = Model(SquaredError(), SGD(0.01)), every_layer()
    layers[0].input_shape = (2, 6, 6)
    for layer in layers:
        model.add(layer)
    x, y = np.random.normal(size=(4, 2, 6, 6)), np.full((4, 72), 0.5)
    losses = [model.fit_batch(x, y)[0] for _ in range(40)]
    assert losses[-1] < losses[0] / 5


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: built(StridedConv2D(1, 3, 2), (1, 2, 2)), "3x3 window does not fit 2x2"),
        (lambda: built(MaxPool2D((1, 5)), (1, 4, 4)), "1x5 window does not fit"),
        (lambda: built(StridedConv2D(1), (4, 4)), "channels, height, width"),
        (lambda: built(ConvTranspose2D(1, 2, padding=1), (1, 1, 1)), "leaves no output"),
        (lambda: built(Reshape([5, -1]), (2, 3)), "size 6 into shape"),
        (lambda: StridedConv2D(0), "output_channels"),
        (lambda: ConvTranspose2D(0), "output_channels"),
        (lambda: StridedConv2D(1, stride=0), "stride must be at least 1"),
        (lambda: StridedConv2D(1, padding=(0, -1)), "padding must be at least 0"),
        (lambda: Upsample2D(1.5), "one or two integers"),
        (lambda: Upsample2D((1, 2, 3)), "one or two integers"),
        (lambda: ConvTranspose2D(1, stride=2, output_padding=2), "less than stride"),
        (lambda: AvgPool2D(3, padding=2), "more than half"),
        (lambda: im2col(np.zeros((3, 3)), 2), "channels, height, width"),
        (lambda: col2im(np.zeros((1, 4, 5)), 3, 2), r"columns must be \(n, d·4, 4\)"),
        (lambda: conv_speed(np.zeros((1, 2, 4, 4)), np.zeros((1, 3, 2, 2))), "differ in channels"),
    ],
)
def test_impossible_arguments_name_the_cause(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()
