import re
from ast import literal_eval

import numpy as np

from solution.activations import ConstAffine
from solution.graphs import GraphModel, Sum
from solution.mlp import SGD, Dense
from solution.objectives import SquaredError


def sum(example):
    example.trace(y=example.given("x").sum(0))
    example.layer("x", "y", (1, 3, 2))


def topological_order(example):
    graph, order = literal_eval(re.search(r"\{.*\}", example.text)[0]), ["x", "a", "b", "sum"]
    assert example.made() in (order, ["x", "b", "a", "sum"])
    for listed, row in enumerate(["atfirst", "afterx", "aftera", "afterb"]):
        example.confirm(**{row: [len(set(graph[name]) - set(order[:listed])) for name in order]})


def graphmodel(example):
    x, w = example.given("x w")
    h = w * x
    a, b = 2 * h, 5 * h
    example.trace(h=h, a=a, b=b, y=a + b)
    dense = Dense(1)
    nodes = {"h": (dense, ["input"]), "y": (Sum(), ["a", "b"])}
    nodes |= {"a": (ConstAffine(2), ["h"]), "b": (ConstAffine(5), ["h"])}
    model = GraphModel(SquaredError(), SGD(0), (1,), nodes, "y")
    dense.weights[...] = example.array("w")
    example.confirm(y=model.forward(np.atleast_2d(example.array("x"))))
    example.confirm(dx=model.backward_from(np.atleast_2d(example.array("g"))))
    example.confirm(dw=dense.weights_grad)
