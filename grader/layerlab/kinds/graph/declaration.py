"""Declaring a task of the graph kind, and freezing its cases."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Traits
from layerlab.kinds.common.closeness import Error
from layerlab.kinds.common.declaration import Declaration, as_array, rounding_floor, tensor
from layerlab.kinds.common.recipes import Recipe
from layerlab.kinds.common.traits import later_if
from layerlab.kinds.common.trial import Shape
from layerlab.kinds.common.values import mixed
from layerlab.kinds.graph.driver import Inputs, NodeInputs

Parameters = dict[str, dict[str, Array]]
INPUT = "input"
MOST_LISTED = 12


@dataclass(frozen=True)
class Node:
    """One of the driver's layers: a "linear" map to `units`, a "sine", or a weighted "mix"."""

    kind: Literal["linear", "sine", "mix"]
    sources: tuple[str, ...]
    units: int = 0
    nested: bool = False
    """Inside a SkipConnection."""
    penalized: bool = False
    """With an activity penalty."""


class GraphTask(Declaration):
    """The constructor takes (loss, optimizer, input_shape, nodes, output). Autograd is the oracle.

    A case is `case(*passes, nodes={name: Node}, output=name)`, with a family of inputs for each
    pass. One that `.raises(ValueError)` must be refused by the constructor, and counts as "shapes".
    One that `.counts_as("buffers")` runs no passes, so that their faults do not cost that aspect.
    """

    driver = "graph"
    uses = ("within", "raises", "with_gradients", "after_steps")

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        self.allow_only(recipe, "nodes", "output")
        nodes, output = recipe.arguments["nodes"], recipe.arguments["output"]
        batches = [family.draw(random) for family in recipe.values]
        parameters = _draw_parameters(nodes, batches[0].shape[1:], random)
        inputs: Inputs = {
            "input_shape": batches[0].shape[1:],
            "nodes": [
                NodeInputs(
                    name=name,
                    kind=node.kind,
                    sources=node.sources,
                    nested=node.nested,
                    penalized=node.penalized,
                    parameters=list(parameters[name].items()),
                )
                for name, node in nodes.items()
            ],
            "output": output,
        }
        wiring = "; ".join(f"{name} <- {', '.join(node.sources)}" for name, node in nodes.items())
        shapes = ", then ".join(str(batch.shape) for batch in batches)
        listed = f"nodes [{wiring}]" if len(nodes) <= MOST_LISTED else f"{len(nodes)} nodes"
        label = f"inputs {shapes}, {listed}, output {output}"
        if recipe.error:
            error = Error(error=recipe.error)
            check = Check("refused", "check of the shapes", "shapes", None, "values.refused", error)
            check.method, inputs["raises"] = "build_impl", True
            return Case(label, inputs, [check])
        if recipe.earlier_steps:
            inputs["earlier"] = recipe.earlier_steps
            label += f", after {recipe.earlier_steps} steps"
        inputs["passes"], checks = [], []
        for index, x in enumerate([] if recipe.aspect == "buffers" else batches):
            upstream, found = _run_oracle(recipe, parameters, x, random)
            inputs["passes"].append({"inputs": x, "upstream": upstream})
            moment = f"pass {index + 1}" if len(batches) > 1 else ""
            traits: Traits = {"conditions": later_if(index > 0), "moment": moment}
            checks += [replace(c, output=f"{index} {c.output}", traits=traits) for c in found]
        flat = _flat([value for own in parameters.values() for value in own.values()])
        inputs["written"] = mixed(2, len(flat)).draw(random)
        return Case(label, inputs, checks + _buffer_checks(flat, inputs["written"]))


def _draw_parameters(nodes: dict[str, Node], input_shape: Shape, random: Generator) -> Parameters:
    @cache
    def shape_of(name: str) -> Shape:
        if name == INPUT:
            return input_shape
        shape = shape_of(nodes[name].sources[0])
        return (*shape[:-1], nodes[name].units) if nodes[name].kind == "linear" else shape

    parameters = {}
    for name, node in nodes.items():
        shapes: dict[str, Shape] = {}
        if node.kind == "linear":
            shapes = {
                "weights": (shape_of(node.sources[0])[-1], node.units),
                "biases": (node.units,),
            }
        elif node.kind == "mix":
            shapes = {"shares": (len(node.sources),)}
        parameters[name] = {key: mixed(*s, high=1.2).draw(random) for key, s in shapes.items()}
    return parameters


def _run_oracle(
    recipe: Recipe, parameters: Parameters, x: Array, random: Generator
) -> tuple[Array, list[Check]]:
    """An upstream gradient, and what one pass in each direction must give."""
    import torch

    nodes, output = recipe.arguments["nodes"], recipe.arguments["output"]
    leaves = {n: {key: tensor(v, True) for key, v in own.items()} for n, own in parameters.items()}
    data = tensor(x, True)
    penalties: list[Any] = []

    @cache
    def value(name: str) -> Any:
        if name == INPUT:
            return data
        node, own = nodes[name], leaves[name]
        first, *_ = sources = [value(source) for source in node.sources]
        if node.kind == "linear":
            result = torch.nn.functional.linear(first, own["weights"].T, own["biases"])
        elif node.kind == "mix":
            result = torch.stack(sources, dim=-1) @ own["shares"]
        else:
            result = first.sin()
        if node.penalized:
            penalties.append(result.square().sum() / (2 * len(x)))
        return first + result if node.nested else result

    upstream = recipe.upstream_of(tuple(value(output).shape)).draw(random)
    loss = (value(output) * tensor(upstream)).sum() + sum(penalties)
    wanted = [data, *(leaf for own in leaves.values() for leaf in own.values())]
    of_x, *rest = map(as_array, torch.autograd.grad(loss, wanted, materialize_grads=True))
    once = np.ones(len(nodes))
    checks: list[Check] = [
        Check("output", "output", "forward", as_array(value(output))),
        Check("forward calls", "forward", "forward", once, "graph.once"),
        Check("backward calls", "backward", "backward", once, "graph.once"),
        Check("input gradient", "input gradient", "backward", of_x),
        Check("gradients", "gradient of the parameters", "backward", _flat(rest)),
    ]
    for check in checks:
        check.method, check.options = f"{check.role}_impl", rounding_floor(x, upstream)
    return upstream, checks


def _buffer_checks(flat: Array, written: Array) -> list[Check]:
    expected = {
        "first parameters": ("parameter buffer in a new model", flat),
        "first gradients": ("gradient buffer in a new model", np.zeros_like(flat)),
        "layer parameters": ("view of the parameters, after a write to their buffer,", written[0]),
        "layer gradients": ("view of the gradients, after a write to their buffer,", written[1]),
        "repacked parameters": ("parameter buffer, packed again from its own views,", written[0]),
        "repacked gradients": ("gradient buffer, packed again from its own views,", written[1]),
        "updated parameters": ("parameter buffer after an update", flat - flat**2),
        "updated gradients": ("gradient buffer after an update", flat**2),
    }
    return [
        Check(name, label, "buffers", values, options=rounding_floor(flat), method="pack_impl")
        for name, (label, values) in expected.items()
    ]


def _flat(arrays: list[Array]) -> Array:
    return np.concatenate([np.zeros(0), *map(np.ravel, arrays)])
