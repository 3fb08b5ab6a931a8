import torch
from torch.nn import functional

from solution import cnn


def convolve_numpy(example):
    x, k = example["X"], example["K"]
    flipped = k.flip(0, 1)
    example.confirm(
        flipped=flipped, firstwindow=x[:, :2] * flipped, secondwindow=x[:, 1:] * flipped
    )
    example.confirm(Y=cnn.convolve_numpy(x[None, None].numpy(), k[None, None].numpy(), 0))


def conv2d(example):
    x, k, b = example.given("X K b")
    unbiased = functional.conv2d(x[None, None], k.flip(0, 1)[None, None], padding=1)
    example.trace(Yb=unbiased, Y=unbiased + b)
    example.layer(shape=(1, 1, 2, 2), kernels="K", biases="b")


def pooling2d(example):
    x = example.array("X")[None, None]
    for index, mode in enumerate(["max", "avg"]):
        layer = example.built(example.made(index), x)
        example.confirm(**{f"Yfor{mode}": layer.forward(x)})
        example.confirm(**{f"dXfor{mode}": layer.backward(example.array("G")[None, None])})


def graph(x):
    mu = x.mean()
    c = x - mu
    v = c.square().mean()
    sigma = v.sqrt()
    return {"mu": mu, "c": c, "v": v, "sigma": sigma, "z": c / sigma}


def batch_norm_graph(example):
    nodes = graph(example["x"])
    example.confirm(**nodes)
    example.confirm(**dict(zip(nodes, cnn.batch_norm_graph(example.array("x")), strict=True)))


def batch_norm_graph_backward(example):
    example.continues("batch_norm_graph")
    nodes = graph(example.given("x"))
    example.trace(nodes["z"] @ example["dz"], **nodes)
    found = cnn.batch_norm_graph_backward(example.array("x"), example.array("dz"))
    example.confirm(**dict(zip(["dsigma", "dv", "dc", "dmu", "dx"], found, strict=True)))


def batchnorm(example):
    x, gamma, beta = example.given("x gamma beta")
    z = graph(x)["z"]
    example.trace(z=z, y=gamma * z + beta)
    layer = example.layer("x", "y", (1, 1, 2, 2), gamma="gamma", beta="beta")
    example.confirm(mur=layer.running_mean, vr=layer.running_var)
    layer.is_training = False
    example.confirm(yinevaluation=layer.forward(example.array("x").reshape(1, 1, 2, 2)).ravel())


def flatten(example):
    example.trace(Y=torch.flatten(example.given("X")))
    example.layer(shape=(1, 2, 2, 2))


def dropout(example):
    example.dropout()
