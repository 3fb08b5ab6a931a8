from functools import partial

import torch
from torch.nn import functional

from tests.lessons.examples import gradient


def of_errors(function, example):
    errors = example.given("p") - example["y"]
    terms = function(errors)
    example.trace(terms.mean(), e=errors, ell=terms, L=terms.mean())
    example.loss()


squarederror = partial(of_errors, torch.square)
absoluteerror = partial(of_errors, torch.abs)


def binarycrossentropy(example):
    p = example["p"]
    terms = functional.binary_cross_entropy(p, example["y"], reduction="none")
    example.confirm(ell=terms, p1p=p * (1 - p), L=terms.mean())
    example.loss()


def negativelog(example):
    terms = -example.given("p").log()
    example.trace(terms.mean(), ell=terms, L=terms.mean())
    example.loss()


def softmaxcrossentropy(example):
    z, labels = example.given("z"), example["c"].long()
    terms = functional.cross_entropy(z, labels, reduction="none")
    example.confirm(logsumez=z.logsumexp(1), s=z.softmax(1), t=functional.one_hot(labels))
    example.trace(terms.mean(), ell=terms, L=terms.mean())
    example.loss("c", "z")


def l1l2(example):
    w, penalty = example.given("w"), example.made()
    l1, l2 = penalty.l1 * w.abs().sum(), penalty.l2 * w.square().sum()
    example.confirm(L1term=l1, L2term=l2, fromL1=gradient(l1, w), fromL2=gradient(l2, w))
    w = example.array("w")
    example.confirm(R=penalty.value(w), partialRpartialw=penalty.gradient(w))


def activityregularizer(example):
    x, layer = example.given("x"), example.layer("x", "y")
    cost = (layer.l1 * x.abs().sum() + layer.l2 * x.square().sum()) / len(x)
    example.confirm(C=cost, partialCpartialx=gradient(cost, x))


def inverteddropout(example):
    example.dropout()
