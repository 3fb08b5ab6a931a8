"""Known mistakes in Sum, topological_order and GraphModel."""

from collections.abc import Mapping, Sequence

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.graphs import GraphModel, Sum, topological_order

Graph = Mapping[str, Sequence[str]]


@mistake(
    Sum,
    "branches-averaged",
    "You return the mean of the branches.",
    hint="If a branch of zeros joins the others, should the result change?",
)
class Averaged(Sum):
    def forward_impl(self, inputs: Array) -> Array:
        return inputs.mean(axis=1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / self.input_shape[0]


@mistake(
    Sum,
    "gradient-split-among-branches",
    "You divide the upstream gradient among the branches.",
    hint="If one branch grows by 1, by how much does the sum grow?",
)
class SplitGradient(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / self.input_shape[0]


@mistake(
    Sum,
    "upstream-gradient-dropped",
    "Your input gradient is all ones, whatever gradient arrives.",
    hint="That is the derivative of the sum alone. What does the chain rule do with it?",
)
class UpstreamDropped(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.ones_like(self.forward_inputs)


@mistake(
    Sum,
    "gradient-scrambled-by-reshape",
    "Your input gradient has the right shape, but hands samples the gradients of other samples.",
    hint="A reshape moves no data. Along which axis must the copies lie?",
)
class Scrambled(Sum):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return np.array([grad_outputs] * self.input_shape[0]).reshape(self.forward_inputs.shape)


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


class _Steps(GraphModel):
    """A right backward pass in small steps, so that each mistake replaces only one."""

    def merge(self, arrived: list[Array]) -> Array:
        return np.sum(arrived, axis=0)

    def shares(self, name: str, grad_inputs: Array) -> list[tuple[str, Array]]:
        sources = self.sources[name]
        parts = [grad_inputs] if len(sources) == 1 else list(grad_inputs.swapaxes(0, 1))
        return list(zip(sources, parts, strict=True))

    def through(self, name: str, arrived: list[Array]) -> Array:
        return self.backward_node(name, self.merge(arrived))

    def is_skipped(self, arrived: list[Array]) -> bool:
        return not arrived

    def backward_impl(self, grad_outputs: Array) -> Array:
        arrived: dict[str, list[Array]] = {name: [] for name in self.outputs}
        arrived[self.output].append(grad_outputs)
        for name in reversed(self.order):
            if not self.is_skipped(arrived[name]):
                for source, share in self.shares(name, self.through(name, arrived[name])):
                    arrived[source].append(share)
        return self.merge(arrived["input"])


TWO_CONSUMERS = "If s feeds 2s + 3s, what is the derivative with respect to s?"
REPLACED = (
    "When a node feeds several others, each gradient that comes back replaces the one before."
)


@mistake(GraphModel, "only-last-gradient-kept", REPLACED, hint=TWO_CONSUMERS)
class LastGradient(_Steps):
    def merge(self, arrived: list[Array]) -> Array:
        return arrived[-1]


@mistake(GraphModel, "only-last-gradient-kept", REPLACED, hint=TWO_CONSUMERS)
class LastGradientFromZeros(LastGradient):
    """The same, in code that passes zeros through an unused branch."""

    def is_skipped(self, arrived: list[Array]) -> bool:
        return False

    def through(self, name: str, arrived: list[Array]) -> Array:
        return super().through(name, [np.zeros_like(self.outputs[name]), *arrived])


class _OtherOrder(GraphModel):
    """Runs parallel branches the other way round, which changes whose gradient comes last."""

    def build_impl(self) -> None:
        graph = {"input": [], **dict(reversed(self.sources.items()))}
        self.order = topological_order(graph)[1:]
        super().build_impl()


@mistake(GraphModel, "only-last-gradient-kept", REPLACED, hint=TWO_CONSUMERS)
class LastGradientOtherOrder(_OtherOrder, LastGradient):
    pass


@mistake(GraphModel, "only-last-gradient-kept", REPLACED, hint=TWO_CONSUMERS)
class LastGradientFromZerosOtherOrder(_OtherOrder, LastGradientFromZeros):
    pass


@mistake(
    GraphModel,
    "only-first-gradient-kept",
    "When a node feeds several others, you use only the first gradient that comes back.",
    hint=TWO_CONSUMERS,
)
class FirstGradient(_Steps):
    def merge(self, arrived: list[Array]) -> Array:
        return arrived[0]


@mistake(
    GraphModel,
    "consumer-gradients-averaged",
    "When a node feeds several others, you average the gradients that come back.",
    hint=TWO_CONSUMERS,
)
class AveragedGradients(_Steps):
    def merge(self, arrived: list[Array]) -> Array:
        return np.mean(arrived, axis=0)


@mistake(
    GraphModel,
    "backward-once-per-consumer",
    "You run a node's backward once for each gradient that reaches it.",
    hint="Each call overwrites the parameter gradients and adds the node's penalty again. "
    "What should happen to the gradients before the node sees them?",
)
class OncePerConsumer(_Steps):
    def through(self, name: str, arrived: list[Array]) -> Array:
        return self.merge([self.backward_node(name, gradient) for gradient in arrived])


@mistake(
    GraphModel,
    "penalty-once-per-consumer",
    "A node's activity penalty enters your gradient once for each consumer of the node.",
    hint="How many times is that penalty in the loss, and who already adds its gradient?",
)
class PenaltyPerConsumer(_Steps):
    def through(self, name: str, arrived: list[Array]) -> Array:
        penalty, outputs = self.nodes[name].activity_penalty, self.outputs[name]
        if penalty is not None:
            extra = penalty.gradient(outputs) / len(outputs)
            arrived = arrived[:1] + [gradient + extra for gradient in arrived[1:]]
        return super().through(name, arrived)


@mistake(
    GraphModel,
    "every-source-gets-first-share",
    "All the sources of a merging node get the gradient that belongs to the first.",
    hint="That is right for Sum only. Think of a node that multiplies its sources.",
)
class FirstShare(_Steps):
    def shares(self, name: str, grad_inputs: Array) -> list[tuple[str, Array]]:
        shares = super().shares(name, grad_inputs)
        return [(source, shares[0][1]) for source, _ in shares]


@mistake(
    GraphModel,
    "repeated-source-counted-once",
    "When a node reads the same source twice, only one of the two gradients reaches it.",
    hint="What is the derivative of x + x?",
)
class RepeatedSource(_Steps):
    def shares(self, name: str, grad_inputs: Array) -> list[tuple[str, Array]]:
        return list(dict(super().shares(name, grad_inputs)).items())


@mistake(
    GraphModel,
    "waits-for-unused-branch",
    "Your backward pass looks for the gradient of a node that does not lead to the output.",
    hint="Nothing comes back to such a node. How much does it affect the predictions?",
)
class WaitsForUnusedBranch(_Steps):
    def is_skipped(self, arrived: list[Array]) -> bool:
        if not arrived:
            raise KeyError("no gradient")
        return False


@mistake(
    GraphModel,
    "gradients-kept-between-passes",
    "Gradients from one backward pass are still there in the next.",
    hint="Where do you keep the sums that arrive at each node, and when do they start afresh?",
)
class StaleGradients(_Steps):
    def through(self, name: str, arrived: list[Array]) -> Array:
        kept = vars(self).setdefault("kept", {})
        earlier = [] if name == self.output or name not in kept else [kept[name]]
        kept[name] = self.merge(arrived + earlier)
        return self.backward_node(name, kept[name])


@mistake(
    GraphModel,
    "buffers-are-copies",
    "Your buffers hold the right numbers, but the layers do not see what is written to them.",
    hint="Which NumPy operations give a view, and which array does the layer hold afterwards?",
)
class Copies(GraphModel):
    def pack_impl(self) -> None:
        super().pack_impl()
        for layer, name in self.slots():
            for attribute in (name, f"{name}_grad"):
                setattr(layer, attribute, getattr(layer, attribute).copy())


@mistake(
    GraphModel,
    "values-lost-in-packing",
    "You hand the layers views of the buffers without first copying their values in.",
    hint="What do the buffers hold when pack_impl is first called?",
)
class ValuesLost(GraphModel):
    def pack_impl(self) -> None:
        parameters, gradients = self.parameters.copy(), self.gradients.copy()
        super().pack_impl()
        self.parameters[:], self.gradients[:] = parameters, gradients


@mistake(
    GraphModel,
    "gradient-buffer-holds-parameters",
    "Your gradient buffer is filled with the values of the parameters.",
    hint="What should the gradients be before any backward pass? Which attribute holds them?",
)
class GradientsFromParameters(GraphModel):
    def pack_impl(self) -> None:
        super().pack_impl()
        self.gradients[:] = self.parameters


@mistake(
    GraphModel,
    "source-shapes-not-compared",
    "You build a node although its sources differ in shape.",
    hint="Such arrays cannot be stacked. When is the best moment to tell the user?",
)
class ShapesNotCompared(GraphModel):
    def build_impl(self) -> None:
        for name in self.order:
            count, shape = len(self.sources[name]), self.shapes[self.sources[name][0]]
            self.shapes[name] = self.build_node(name, shape if count == 1 else (count, *shape))
