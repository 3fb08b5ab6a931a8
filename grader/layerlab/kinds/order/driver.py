"""A function that lists the nodes of a graph in order, or refuses a graph that has a cycle."""

import dis
import graphlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypedDict

from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Trial

UNKNOWN, REFUSED, NOTHING = -1, -2, -3
"""What is recorded, besides each node's place in the graph: the last two stand alone."""


class Inputs(TypedDict):
    graph: list[tuple[str, list[str]]]
    """Each node with its sources."""
    has_cycle: bool


def run(sort: Any, inputs: Inputs, trial: Trial) -> None:
    graph = {node: list(sources) for node, sources in inputs["graph"]}
    with _without_graphlib():
        order = _order(sort, graph, inputs["has_cycle"], trial)
    if graph != {node: list(sources) for node, sources in inputs["graph"]}:
        trial.faults["order"] = {"kind": "modified-input", "name": "graph"}
    else:
        trial.record("order", order)


def _order(sort: Any, graph: dict[str, list[str]], has_cycle: bool, trial: Trial) -> Any:
    places = {node: index for index, node in enumerate(graph)}
    try:
        result = sort(graph)
        if result is None and has_cycle:
            return [NOTHING]
        if result is None or result is Ellipsis:
            return result
        if not isinstance(result, Iterable) or isinstance(result, set | frozenset | str):
            raise Refusal("not-a-list")
        trial.returned.watch(result)
        nodes = list(islice(result, len(places) + 1))
    except ValueError as error:
        if has_cycle or _raised_on_purpose(error):
            return [REFUSED]
        raise
    except RecursionError as error:
        error.args = ("maximum recursion depth exceeded",)  # Python's wording varies by the call.
        raise
    return [places.get(node, UNKNOWN) if isinstance(node, str) else UNKNOWN for node in nodes]


def _raised_on_purpose(error: Exception) -> bool:
    """Whether a `raise` statement made it. A slip such as list.remove deserves its traceback."""
    last = error.__traceback__
    assert last is not None
    while last.tb_next is not None:
        last = last.tb_next
    return last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


@contextmanager
def _without_graphlib() -> Iterator[None]:
    sorter: Any = graphlib.TopologicalSorter
    prepare, uses = sorter.prepare, []

    def watched(self: Any) -> None:
        uses.append(self)
        prepare(self)

    sorter.prepare = watched
    try:
        yield
    finally:
        sorter.prepare = prepare
    if uses:
        raise Refusal("graphlib")
