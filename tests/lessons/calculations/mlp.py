import numpy as np
import torch

from tests.lessons.examples import gradient


def the_chain_rule(example):
    u = example.given("u")
    a, b = u + 1, u**2
    loss = a * b
    example.trace(loss, a=a, b=b, L=loss)


def sgd(example):
    example.optimizer(start=1)
    example.confirm(g=2 * np.r_[1, example.array("p")[:-1]])


def sgdmomentum(example):
    example.optimizer(start=0)
    example.confirm(v=-np.diff(example.array("p"), prepend=0))


def relu(example):
    x = example.given("x")
    y = torch.relu(x)
    example.confirm(slope=gradient(y.sum(), x))
    example.trace(y=y)
    example.layer("x", "y")


def softmax(example):
    x = example.given("x")
    y = torch.softmax(x, 0)
    example.confirm(xm=x - x.max(), exm=(x - x.max()).exp(), r=y @ example["g"])
    example.confirm(gr=example["g"] - y @ example["g"])
    example.trace(y=y)
    example.layer("x", "y")


def dense(example):
    x, w, b = example.given("X W b")
    example.trace(XW=x @ w, Y=x @ w + b)
    example.layer(weights="W", biases="b")


def categoricalcrossentropy(example):
    p = example.given("p")
    surprises = -(example["y"] * p.log()).sum(1)
    example.trace(surprises.mean(), ell=surprises, L=surprises.mean())
    example.loss()
