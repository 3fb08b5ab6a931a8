r"""Read a lesson's worked example out of its Markdown, and compare its numbers with a calculation.

An example is the tables under `### Worked example`. Each row is a label and one array, written as
a list or spread over the columns. A label's name is its letters and digits, with "d" for a bar,
and without its formula or a closing remark: `$\bar h_1 = G_1$ (from above)` is "dh1". Axes of size
1 may be left out. A calculation reads the rows that are given, and must confirm all the others.
"""

import importlib
import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from solution.mlp import SGD

ASSIGNMENTS = Path(__file__).parents[2] / "assignments"
HEADING = "### Worked example"
DECIMALS = 4  # The fewest to which a lesson may round.


def name_of(label):
    label = re.sub(r" = [^$]*| \([^$]*\)$", "", label)
    return re.sub(r"[\W_]", "", label.replace(r"\bar", "d"))


def example_in(section):
    return section.partition(HEADING)[2].split("\n### ")[0]


def rows(text):
    """(label, cells) for each row. A header counts only if it starts with a formula."""
    for line, following in pairwise([*text.splitlines(), ""]):
        if line.startswith("| ") and (line.startswith("| $") or not following.startswith("|-")):
            label, *cells = (cell.strip() for cell in line.strip("|").split("|"))
            yield label, cells


def parse(cells):
    text = ",".join(cells).replace("`", "").replace("−", "-").replace("inf", "Infinity")
    return json.loads(f"[{text}]" if len(cells) > 1 else text)


def as_array(value):
    if isinstance(value, list | tuple):
        return np.array([np.squeeze(as_array(part)) for part in value])
    return value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def gradient(loss, node):
    """By autograd, for a tensor or a list of them, such as one for each step."""
    found = torch.autograd.grad(loss, node, retain_graph=True, materialize_grads=True)
    return found if isinstance(node, list) else found[0]


class Example:
    def __init__(self, assignment, task, sections):
        self.module = importlib.import_module(f"solution.{assignment}")
        self.task, self.sections = task, sections
        self.text = example_in(sections[task])
        self.cells = {}
        self._read(self.text)
        self.unused = set(self.cells)
        self.leaves = {}

    def continues(self, task):
        """Also know the rows of an earlier example, as a backward pass knows its forward pass."""
        self._read(example_in(self.sections[task]))

    def literal(self, name):
        self.unused.discard(name)
        return parse(self.cells[name])

    def array(self, name, dtype=float):
        return np.array(self.literal(name), dtype)

    def __getitem__(self, name):
        return torch.from_numpy(self.array(name))

    def given(self, names):
        """Tensors for these rows. `trace` confirms their gradients."""
        self.leaves |= {name: self[name].requires_grad_() for name in names.split()}
        tensors = [self.leaves[name] for name in names.split()]
        return tensors if len(tensors) > 1 else tensors[0]

    def made(self, index=0, **names):
        """What the example's text constructs or calls, such as `Dense(3)`, from the reference."""
        call = re.findall(rf"`({self.task}\(.*?\))`", self.text)[index]
        return eval(call, vars(self.module) | names)

    @staticmethod
    def built(layer, inputs):
        layer.input_shape = inputs.shape[1:]
        layer.build(SGD(0))
        return layer

    def confirm(self, **values):
        for name, value in values.items():
            fractions = re.findall(r"\.(\d+)", " ".join(self.cells[name]))
            decimals = max([DECIMALS, *map(len, fractions)])
            shown, found = np.squeeze(self.array(name)), np.squeeze(as_array(value))
            assert shown.shape == found.shape, name
            np.testing.assert_allclose(shown, found, 1e-9, 0.5001 * 10**-decimals, err_msg=name)

    def trace(self, loss=None, **nodes):
        """Confirm each node and, by autograd, each gradient that the example shows.

        Without `loss`, the last node is the output, and the row G or g is its gradient.
        """
        if loss is None:
            output = list(nodes.values())[-1]
            loss = (output * self[self._upstream].reshape(output.shape)).sum()
        self.confirm(**nodes)
        for name, node in (self.leaves | nodes).items():
            if f"d{name}" in self.unused:
                self.confirm(**{f"d{name}": gradient(loss, node)})

    def layer(self, inputs="X", outputs="Y", shape=None, layer=None, **parameters):
        """Confirm both passes with the reference layer. `parameters` are attribute=row."""
        layer = layer or self.made()
        x = self.array(inputs, int if layer.takes_indices else float)
        x = x.reshape(shape) if shape else np.atleast_2d(x)
        self.built(layer, x)
        for attribute, name in parameters.items():
            setattr(layer, attribute, self.array(name).reshape(getattr(layer, attribute).shape))
        y = layer.forward(x)
        grad_inputs = layer.backward(self.array(self._upstream).reshape(y.shape))
        self.confirm(**{outputs: self._as_shown(y, x, inputs)})
        if not layer.takes_indices:
            self.confirm(**{f"d{inputs}": self._as_shown(grad_inputs, x, inputs)})
        self.confirm(**{f"d{n}": getattr(layer, f"{a}_grad") for a, n in parameters.items()})
        return layer

    def loss(self, targets="y", predictions="p"):
        """Confirm the value L and the gradient with the reference loss."""
        loss = getattr(self.module, self.task)()
        y, p = self.array(targets, int if loss.takes_indices else float), self.array(predictions)
        self.confirm(L=loss.value(y, p), **{f"d{predictions}": loss.gradient(y, p)})

    def optimizer(self, start):
        """Confirm the row p with the reference optimizer, which is given the row g step by step."""
        update, path = self.made().get_parameter_updater((1,)), [np.array([start], float)]
        for g in self.array("g"):
            path.append(update(path[-1], np.array([g])))
        self.confirm(t=range(1, len(path)), p=path[1:])

    def dropout(self):
        """Confirm the reference dropout layer, in a pass that happens to draw the mask M."""
        x = self.array("x")[None]
        layer = self.built(self.made(), x)
        y = self.with_mask(lambda: (layer.forward(x), None))[0]
        self.confirm(y=y, dx=layer.backward(self.array("g")[None]))
        layer.is_training = False
        self.confirm(yinevaluation=layer.forward(x))

    def with_mask(self, run):
        """Repeat `run`, whose first result is a dropout's output, until it draws the mask M."""
        np.random.seed(0)
        results = (run() for _ in range(1000))
        return next(r for r in results if np.array_equal(r[0].ravel() != 0, self.array("M")))

    def _read(self, text):
        for label, cells in rows(text):
            name = name_of(label)
            assert self.cells.setdefault(name, cells) == cells, f"two rows are named {name}"

    def _as_shown(self, result, x, inputs):
        """An example may list the values of an image or a sequence in one flat row."""
        return result.ravel() if self.array(inputs).ndim == 1 and result.size == x.size else result

    @property
    def _upstream(self):
        return "G" if "G" in self.cells else "g"
