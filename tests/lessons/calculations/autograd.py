from functools import partial

import torch
from torch.nn import functional

from solution import autograd
from tests.lessons.examples import gradient


def confirm_rule(example, operands, *others, output="y", **options):
    rule = getattr(autograd, example.task).__wrapped__
    result, pullback = rule(*map(example.array, operands), *others, **options)
    shares = zip(operands, pullback(example.array("g")), strict=True)
    example.confirm(**{output: result}, **{f"d{name}": share for name, share in shares})


def tensor(example):
    x = example.given("x")
    h = x + x
    u = h * h
    example.trace(h=h, u=u, y=u + h)

    @autograd.operation(operands=2)
    def multiply(a, b):
        return a * b, lambda grad: (grad * b, grad * a)

    x = autograd.Tensor(example.array("x"), requires_grad=True)
    h = x + x
    y = multiply(h, h) + h
    for row in ("dx", "xgradaftertwocalls"):
        y.backward()
        example.confirm(**{row: x.grad})


def binary(function, example):
    example.trace(y=function(*example.given("a b")))
    confirm_rule(example, "ab")


def elementwise(function, example):
    x = example.given("x")
    example.confirm(slope=gradient(function(x).sum(), x))
    example.trace(y=function(x))
    confirm_rule(example, "x")


def of_errors(function, example):
    errors = example.given("x") - 1
    example.trace(e=errors, L=0.5 * function(errors).mean())
    confirm_rule(example, "x", 1, output="L", rate=0.5)


add = partial(binary, torch.add)
matmul = partial(binary, torch.matmul)
relu = partial(elementwise, torch.relu)
sigmoid = partial(elementwise, torch.sigmoid)
tanh = partial(elementwise, torch.tanh)
l1_loss = partial(of_errors, torch.abs)
l2_loss = partial(of_errors, torch.square)


def dropout(example):
    y, pullback = example.with_mask(lambda: autograd.dropout.__wrapped__(example.array("x"), 0.2))
    example.confirm(y=y, dx=pullback(example.array("g")))


def softmax_cross_entropy(example):
    z = example.given("z")
    terms = functional.cross_entropy(z, example["c"].long(), reduction="none")
    example.trace(s=z.softmax(1), ell=terms, L=terms.mean())
    confirm_rule(example, "z", example.array("c", int), output="L")
