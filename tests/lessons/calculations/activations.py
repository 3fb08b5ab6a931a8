from functools import partial

import torch
from torch.nn import functional

from tests.lessons.examples import gradient


def elementwise(function, example):
    x = example.given("x")
    y = function(x)
    example.confirm(slope=gradient(y.sum(), x))
    example.trace(y=y)
    example.layer("x", "y")


sigmoid = partial(elementwise, torch.sigmoid)
tanh = partial(elementwise, torch.tanh)
leakyrelu = partial(elementwise, lambda x: functional.leaky_relu(x, 0.1))
elu = partial(elementwise, lambda x: functional.elu(x, 2))
softplus = partial(elementwise, lambda x: functional.softplus(x, 2))
cos = partial(elementwise, torch.cos)
constaffine = partial(elementwise, lambda x: 3 * x - 1)


def lecuntanh(example):
    t = torch.tanh(2 * example.given("x") / 3)
    example.trace(t=t, y=1.7159 * t)
    example.layer("x", "y")


def geluapprox(example):
    x = example.given("x")
    u = 1.702 * x
    s = u.sigmoid()
    example.trace(s=s, y=x * s)
    example.confirm(du=gradient(x * s @ example["g"], u))
    example.layer("x", "y")


def axissoftmax(example):
    x = example.given("x")
    example.confirm(m=x.amax(0), exm=(x - x.amax(0)).exp(), r=(x.softmax(0) * example["g"]).sum(0))
    example.trace(y=x.softmax(0))
    example.layer("x", "y")


def logsoftmax(example):
    x = example.given("x")
    example.confirm(logsumex=x.logsumexp(1), p=x.softmax(1), r=example["g"].sum(1))
    example.trace(y=x.log_softmax(1))
    example.layer("x", "y")
