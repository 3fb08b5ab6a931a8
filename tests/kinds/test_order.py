import graphlib
from itertools import permutations

import pytest

from layerlab.authoring import custom
from layerlab.kinds.order.declaration import OrderTask
from tests.kinds.symptoms import symptoms

DIAMOND = {"s": ["a", "b"], "a": ["x"], "b": ["x"], "x": []}
LOOP = {"x": [], "a": ["x", "a"]}


def refuse(graph):
    raise ValueError("cycle")


def task(graph):
    return OrderTask(refuse, cases=[custom(lambda random: graph)]).freeze(0)


def test_exactly_the_topological_orders_pass():
    orders = permutations(DIAMOND)
    passed = ["".join(o) for o in orders if not symptoms(task(DIAMOND), lambda graph, o=o: iter(o))]
    assert passed == ["xabs", "xbas"]


@pytest.mark.parametrize(
    ("sort", "symptom"),
    [
        (lambda graph: list("xab"), "missing"),
        (lambda graph: list("xabsx"), "repeated"),
        (lambda graph: [3, 1, 2, 0], "unknown"),
        (lambda graph: list("sabx"), "reversed"),
        (lambda graph: list("xasb"), "after one source"),
        (lambda graph: set("xabs"), "not-a-list"),
        (refuse, "refused"),
        (lambda graph: [].remove("x"), "exception"),
        (lambda graph: graph["s"].clear() or list("xabs"), "modified-input"),
        (lambda graph: graphlib.TopologicalSorter(graph).static_order(), "graphlib"),
    ],
)
def test_a_wrong_order_is_told_apart(sort, symptom):
    assert symptoms(task(DIAMOND), sort) == {"order": symptom}


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        (refuse, {}),
        (list, {"cycles": "all nodes"}),
        (lambda graph: ["x"], {"cycles": "some nodes"}),
        (lambda graph: None, {"cycles": "nothing"}),
        (lambda graph: 1 / 0, {"cycles": "exception"}),
        (lambda graph: graphlib.TopologicalSorter(graph).prepare(), {"cycles": "graphlib"}),
    ],
)
def test_a_cycle_must_raise_a_value_error(sort, expected):
    assert symptoms(task(LOOP), sort) == expected
