import numpy as np
import torch
from torch.nn import functional

from solution import vision


def image(example, name="X"):
    return example.array(name)[None, None]


def columns(x, *window, **options):
    return functional.unfold(x[None, None], *window, **options)[0]


def confirm_layer(example, **parameters):
    example.layer(shape=image(example).shape, **parameters)


def im2col(example):
    x = example["X"]
    example.confirm(firstwindow=x[:, :2], secondwindow=x[:, 1:], C=columns(x, 2))
    example.confirm(C=example.made(X=image(example)))


def col2im(example):
    first, second = (functional.fold(example["C"] * keep, (2, 3), 2) for keep in torch.eye(2))
    example.confirm(firstcolumn=first, secondcolumn=second, X=first + second)
    example.confirm(X=example.made(C=example.array("C")[None]))


def stridedconv2d(example):
    x, w, beta = example.given("X W beta")
    c = columns(x, (1, 2), stride=2)
    example.trace(C=c, Y=w @ c + beta)
    confirm_layer(example, kernels="W", biases="beta")


def convtranspose2d(example):
    x, m = example.given("X M")
    c = m.T @ x
    example.trace(C=c, Y=functional.fold(c, (1, 5), (1, 3), stride=2))
    confirm_layer(example, kernels="M")
    for name, extra in [("withpadding", 0), ("withboth", 1)]:
        layer = vision.ConvTranspose2D(1, (1, 3), 2, (0, 1), (0, extra), bias=False)
        example.built(layer, image(example)).kernels = image(example, "M")
        example.confirm(**{name: layer.forward(image(example))})


def maxpool2d(example):
    c = columns(example.given("X"), 2)
    example.trace(C=c, Y=c.amax(0))
    confirm_layer(example)


def avgpool2d(example):
    c = columns(example.given("X"), (1, 2), padding=(0, 1))
    example.trace(C=c, Y=c.mean(0))
    confirm_layer(example)


def upsample2d(example):
    c = example.given("X").repeat(3, 1)
    example.trace(C=c, Y=functional.fold(c, (1, 5), (1, 3), stride=2))
    confirm_layer(example)


def reshape(example):
    example.trace(Y=example.given("X").reshape(3, -1))
    example.layer(shape=(1, 2, 3))


def conv_speed(example):
    x, k = example.array("X"), example.array("K")
    wrapped = np.fft.ifft2(np.fft.fft2(x) * np.fft.fft2(k, x.shape).conj()).real
    example.confirm(transformedback=wrapped, Y=wrapped[:1, :2])
    example.confirm(Y=vision.conv_speed(image(example), image(example, "K")))
