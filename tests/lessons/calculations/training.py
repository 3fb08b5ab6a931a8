import re
from ast import literal_eval
from functools import partial

import numpy as np
import pytest
import torch

from solution import training


def batchnorm1d(example):
    x, gamma, beta = example.given("x gamma beta")
    mu = x.mean()
    v = (x - mu).square().mean()
    z = (x - mu) / (v + example.made().eps).sqrt()
    example.trace(mu=mu, v=v, z=z, y=gamma * z + beta)
    layer = example.layer("x", "y", (-1, 1), gamma="gamma", beta="beta")
    example.confirm(mur=layer.running_mean, vr=layer.running_var)
    layer.is_training = False
    example.confirm(yinevaluation=layer.forward(example.array("x")[:, None]))


def one_hot(example):
    labels = example.array("labels", int)
    example.confirm(result=training.one_hot(labels, example.literal("numclasses")))


def standardize(example):
    x, x_train = example.array("x"), example.array("xtrain")
    example.confirm(mu=x_train.mean(0), sigma=x_train.std(0), xmu=x - x_train.mean(0))
    example.confirm(z=training.standardize(x, x_train))


def batches(example):
    x, y, order = example.array("x"), example.array("y"), example.literal("order")
    np.random.seed(0)
    epochs = (list(training.batches(x, y, 3)) for _ in range(5000))
    first, second = next(e for e in epochs if np.array_equal(np.r_[e[0][0], e[1][0]], x[order]))
    example.confirm(firstx=first[0], firsty=first[1], secondx=second[0], secondy=second[1])


def initializer(torch_initializer, example):
    shape = literal_eval(re.search(r"\((\(.*?\))\)`", example.text)[1])
    weights = torch.empty(shape if len(shape) > 2 else shape[::-1])
    fan_in, fan_out = torch.nn.init._calculate_fan_in_and_fan_out(weights)
    variance = 2 / fan_in if example.task.startswith("he") else 2 / (fan_in + fan_out)
    example.confirm(fans=(fan_in, fan_out), v=variance)
    if "a" in example.cells:
        example.confirm(a=(3 * variance) ** 0.5)
    else:
        example.confirm(standarddeviation=variance**0.5)
    np.random.seed(0)
    torch.manual_seed(0)
    for drawn in (example.made(), torch_initializer(weights)):
        assert float(drawn.var()) == pytest.approx(variance, rel=0.1)


he_normal = partial(initializer, torch.nn.init.kaiming_normal_)
he_uniform = partial(initializer, torch.nn.init.kaiming_uniform_)
glorot_normal = partial(initializer, torch.nn.init.xavier_normal_)
glorot_uniform = partial(initializer, torch.nn.init.xavier_uniform_)


def schedule(example):
    made, steps = example.made(), example.literal("s")
    example.confirm(eta=[made(step) for step in steps])
    return made, np.array(steps)


def exponentialdecay(example):
    made, steps = schedule(example)
    example.confirm(halflives=steps / made.half_life)


def sgdr(example):
    made, _ = schedule(example)
    lengths = made.period * made.growth ** np.arange(made.cycles)
    k, p = np.array([(k, p) for k, length in enumerate(lengths) for p in range(length)]).T
    example.confirm(k=k, p=p, w=(1 + np.cos(np.pi * p / lengths[k])) / 2)


def cyclical(example):
    made, steps = schedule(example)
    half = made.half_period
    example.confirm(t=np.interp(steps, [0, half], [0, 1], period=2 * half))
    return steps % (2 * half)


def triangularclr(example):
    example.confirm(r=cyclical(example))


sineclr = waveclr = cyclical
