"""Known mistakes in topological_order."""

from collections.abc import Mapping, Sequence

from layerlab.authoring import mistake
from solution.graphs import topological_order

Graph = Mapping[str, Sequence[str]]


def _depth_first(graph: Graph) -> list[str]:
    seen: set[str] = set()
    order: list[str] = []
    stack = [(node, False) for node in reversed(list(graph))]
    while stack:
        node, sources_done = stack.pop()
        if sources_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((source, False) for source in graph[node])]
    return order


@mistake(
    topological_order,
    "order-reversed",
    "You list every node before its sources, which is the order of the backward pass.",
    hint="The graph maps a node to those that it reads from. Which of the two must run first?",
)
def order_reversed(graph: Graph) -> list[str]:
    return topological_order(graph)[::-1]


@mistake(
    topological_order,
    "listed-after-one-source",
    "You list a node once one of its sources is listed, without waiting for the others.",
    hint="Draw a skip connection around two layers. When is the node that merges them ready?",
)
def breadth_first(graph: Graph) -> list[str]:
    topological_order(graph)
    order = [node for node in graph if not graph[node]]
    listed = set(order)
    for done in order:
        found = [node for node in graph if node not in listed and done in graph[node]]
        order += found
        listed.update(found)
    return order


@mistake(
    topological_order,
    "cycle-not-noticed",
    "You return an order of all the nodes even when the graph has a cycle.",
    hint="Meeting a finished node again is harmless. What about one that is still being visited?",
)
def cycle_not_noticed(graph: Graph) -> list[str]:
    return _depth_first(graph)


@mistake(
    topological_order,
    "cycle-left-out",
    "When the graph has a cycle, you return the nodes that could be ordered and drop the rest.",
    hint="When no node is ready any more, how can you tell whether you are done?",
)
def cycle_left_out(graph: Graph) -> list[str]:
    order: dict[str, None] = {}
    for node in _depth_first(graph):
        if all(source in order for source in graph[node]):
            order[node] = None
    return list(order)


@mistake(
    topological_order,
    "shared-source-taken-for-cycle",
    "You report a cycle when two paths merely lead to the same node.",
    hint="Reaching a node twice is not yet a cycle. When does it mean that you went in a circle?",
)
def shared_source_refused(graph: Graph) -> list[str]:
    order = topological_order(graph)
    ancestors: dict[str, set[str]] = {}
    for node in order:
        reached = [ancestors[source] for source in set(graph[node])]
        ancestors[node] = set().union(*reached, [node])
        if len(ancestors[node]) <= sum(map(len, reached)):
            raise ValueError("cycle")
    return order


@mistake(
    topological_order,
    "repeated-source-taken-for-cycle",
    "You report a cycle when a node reads the same source twice, as in x + x.",
    hint="Such a node waits for two arrivals. How many does your code count when x is listed?",
)
def repeated_source_refused(graph: Graph) -> list[str]:
    if any(len(set(sources)) < len(sources) for sources in graph.values()):
        raise ValueError("cycle")
    return topological_order(graph)


@mistake(
    topological_order,
    "recursion-too-deep",
    "Your search runs into Python's recursion limit on a long chain of nodes.",
    hint="An unrolled network can be thousands of nodes deep. Where else can you keep a stack?",
)
def recursive(graph: Graph) -> list[str]:
    topological_order(graph)
    order: dict[str, None] = {}

    def visit(node: str) -> None:
        if node not in order:
            for source in graph[node]:
                visit(source)
            order[node] = None

    for node in graph:
        visit(node)
    return list(order)
