"""Declaring a task of the order kind, and freezing its cases."""

import graphlib
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from layerlab.formats.pack import Case, Check, TaskOptions
from layerlab.kinds.common.declaration import Declaration
from layerlab.kinds.common.recipes import Recipe, draw_all
from layerlab.kinds.order.driver import Inputs
from layerlab.kinds.order.rules import Graph


class OrderTask(Declaration):
    """A case is a family of graphs: dicts from each node's name to the names of its sources.

    Any order is right that puts each node after its sources. A graph in which graphlib finds a
    cycle must be refused with a ValueError, which counts as "cycles". A solution that itself
    calls graphlib earns nothing.
    """

    driver = "order"
    uses = ()

    def options(self) -> TaskOptions:
        refusals = {
            "not-a-list": "It returns something that is not a list of the nodes' names.",
            "graphlib": "It calls graphlib. This task is to write the algorithm yourself.",
        }
        return {"refusals": refusals}

    def freeze_case(self, recipe: Recipe, random: Generator) -> Case[Inputs]:
        self.allow_only(recipe)
        ((graph, note),) = draw_all(recipe.values, random)
        places = {node: index for index, node in enumerate(graph)}
        edges = [(places[source], places[node]) for node in graph for source in graph[node]]
        has_cycle = _has_cycle(graph)
        check: Check[Graph]
        if has_cycle:
            check = Check("order", "check for cycles", "cycles", rule="order.refused")
        else:
            check = Check("order", "order", "order", rule="order.topological")
        check.options = {"count": len(graph), "edges": np.array(edges, dtype=int).reshape(-1, 2)}
        listed = [(node, list(sources)) for node, sources in graph.items()]
        return Case(note, {"graph": listed, "has_cycle": has_cycle}, [check])


def _has_cycle(graph: Mapping[str, Sequence[str]]) -> bool:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        return True
    return False
