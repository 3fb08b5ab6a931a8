"""A small assignment of the real kinds, quick enough to grade hundreds of times."""

from dataclasses import replace

import numpy as np

from layerlab.catalog import public_pack
from layerlab.classroom import grade_class
from layerlab.formats.pack import seal

RELU = """\
class ReLU(Layer):
    def forward_impl(self, inputs):
        return np.maximum(inputs, 0)

    def backward_impl(self, grad_outputs):
        return grad_outputs * (self.forward_inputs > 0)
"""
SGD = """\
class SGD(Optimizer):
    def __init__(self, lr):
        self.lr = lr

    def get_parameter_updater(self, parameter_shape):
        return lambda parameter, parameter_grad: parameter - self.lr * parameter_grad
"""
TRAIN = """\
def train_mnist_model(x_train, y_train, x_valid, y_valid):
    centres = y_train.T @ x_train
    return lambda x: ReLU.forward_impl(None, x @ centres.T + SHIFT)
"""
HEAD = "import numpy as np\nfrom interface import Layer, Optimizer\n\nSHIFT = 0\n"
RIGHT = "\n\n".join([HEAD, RELU, SGD, TRAIN])
WRONG_SGD = RIGHT.replace("parameter - self.lr * parameter_grad", "parameter - parameter_grad**3")
WRONG_RELU = RIGHT.replace("(self.forward_inputs > 0)", "(self.forward_inputs > 0.7)")


def small_pack(cases=slice(3), bar=0.9, trains=False, **changes):
    """ReLU and SGD for 4 points each, and with `trains` a toy training task for 2."""
    whole = public_pack("mlp")
    tasks = []
    for task in (whole.task("ReLU"), whole.task("SGD")):
        aspects = list(dict.fromkeys(c.aspect for case in task.cases[cases] for c in case.checks))
        points = {aspect: 4 / len(aspects) for aspect in task.points if aspect in aspects}
        tasks.append(replace(task, cases=task.cases[cases], points=points, mistakes=[]))
    if trains:
        tasks.append(_training(whole.task("train_mnist_model"), bar))
    modules = {"mlp": [task.name for task in tasks]}
    return seal(replace(whole, tasks=tasks, modules=modules, stages=[], **changes))


def _training(task, bar):
    random = np.random.default_rng(0)
    labels = [np.eye(3)[random.integers(3, size=60)] for _ in range(3)]
    arrays = [part for y in labels for part in (y + random.normal(0, 0.25, y.shape), y)]
    [case] = task.cases
    [check] = case.checks
    check = replace(check, options={**check.options, "bar": bar})
    return replace(
        task,
        cases=[replace(case, inputs={"arrays": arrays}, checks=[check])],
        options={**task.options, "returns": "function"},
        points=dict.fromkeys(task.points, 2.0),
        needs=["ReLU"],
        mistakes=[],
    )


PACK = small_pack()


def grade(root, pack=PACK, source="class", out="out", **options):
    return grade_class(pack, root / source, root / out, **{"jobs": 1, "locate": False} | options)
