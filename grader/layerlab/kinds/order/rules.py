"""Orders of a graph's nodes: any is right that puts each node after its sources."""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs
from layerlab.kinds.order.driver import NOTHING, REFUSED


class Graph(TypedDict):
    count: int
    edges: Array
    """Pairs of a source and a node, by number."""


def topological(actual: Array, check: Check[Graph], outputs: Outputs) -> Mismatch | None:
    """`actual` lists nodes by number."""
    count, edges = check.options["count"], check.options["edges"]
    if actual.ndim != 1:
        return Mismatch("shape")
    if actual.tolist() == [REFUSED]:
        message = "It raises a ValueError for a graph that has no cycle."
        return Mismatch("refused", message, mistake="false-cycle")
    if not np.isin(actual, np.arange(count)).all():
        message = "Your order holds something that is not the name of a node."
        return Mismatch("unknown", message, mistake="not-a-node")
    if len(np.unique(actual)) < len(actual):
        return Mismatch("repeated", "Your order lists a node twice.", mistake="node-repeated")
    if len(actual) < count:
        return Mismatch("missing", "Your order leaves out some nodes.", mistake="nodes-missing")
    places = np.argsort(actual)
    respected = places[edges[:, 0]] < places[edges[:, 1]]
    if respected.all():
        return None
    if not respected.any():
        symptom = "reversed"
    elif np.isin(edges[:, 1], edges[respected, 1]).all():
        symptom = "after one source"
    else:
        symptom = "out of order"
    message = "Your order lists a node before one of its sources."
    return Mismatch(symptom, message, mistake="node-before-source")


def refused(actual: Array, check: Check[Graph], outputs: Outputs) -> Mismatch | None:
    if actual.tolist() == [REFUSED]:
        return None
    if actual.tolist() == [NOTHING]:
        symptom = "nothing"
    else:
        symptom = "some nodes" if actual.size < check.options["count"] else "all nodes"
    message = "It must raise a ValueError for a graph that has a cycle, but returns."
    return Mismatch(symptom, message, mistake="cycle-accepted")
