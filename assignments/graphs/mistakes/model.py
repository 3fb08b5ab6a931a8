"""Known mistakes in GraphModel."""

import numpy as np

from interface import Array, Shape
from layerlab.authoring import mistake
from solution.graphs import GraphModel, topological_order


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
REPLACED = "When a node feeds several others, only the last gradient that comes back counts."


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
    "When a node feeds several others, only the first gradient that comes back counts.",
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
    "Your gradients are as if a node's backward ran once for each gradient that reaches it.",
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
    "The layers do not see what is written to your buffers.",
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
    "The layers get views of the buffers, but their own values are lost.",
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
    "gradient-buffer-cleared",
    "A gradient that a layer holds as a view of the buffer is zero after you pack again.",
    hint="A layer may write its gradient in place. Where does it lie when pack_impl begins?",
)
class ClearedFirst(GraphModel):
    def pack_impl(self) -> None:
        self.gradients[:] = 0
        super().pack_impl()


@mistake(
    GraphModel,
    "nothing-to-concatenate",
    "You concatenate an empty list when no layer of the graph has parameters.",
    hint="What does slots() give for a graph of activations, and what is there to do then?",
)
class ConcatenatesNothing(GraphModel):
    def pack_impl(self) -> None:
        arrays = [getattr(layer, name).ravel() for layer, name in self.slots()]
        self.parameters[:] = np.concatenate(arrays)
        super().pack_impl()


class _Comparing(GraphModel):
    """Builds the nodes, and leaves it to each mistake when their sources differ."""

    def differ(self, shapes: list[Shape]) -> bool:
        raise NotImplementedError

    def build_impl(self) -> None:
        for name in self.order:
            first, *rest = shapes = [self.shapes[source] for source in self.sources[name]]
            if self.differ(shapes):
                raise ValueError("the sources differ in shape")
            self.shapes[name] = self.build_node(name, (len(shapes), *first) if rest else first)


@mistake(
    GraphModel,
    "source-shapes-not-compared",
    "You build a node although its sources differ in shape.",
    hint="Such arrays cannot be stacked. When is the best moment to tell the user?",
)
class ShapesNotCompared(_Comparing):
    def differ(self, shapes: list[Shape]) -> bool:
        return False


ONE_UNCHECKED = "When a node has three sources, one of them can differ in shape unnoticed."
WHICH_SOURCES = "Which of the sources does your comparison look at?"


@mistake(GraphModel, "only-two-sources-compared", ONE_UNCHECKED, hint=WHICH_SOURCES)
class FirstAndLastCompared(_Comparing):
    def differ(self, shapes: list[Shape]) -> bool:
        return shapes[0] != shapes[-1]


@mistake(GraphModel, "only-two-sources-compared", ONE_UNCHECKED, hint=WHICH_SOURCES)
class FirstTwoCompared(_Comparing):
    def differ(self, shapes: list[Shape]) -> bool:
        return len(set(shapes[:2])) > 1


@mistake(
    GraphModel,
    "source-sizes-compared",
    "You accept sources of different shapes when they hold equally many numbers.",
    hint="Can arrays of shapes (4,) and (2, 2) be stacked?",
)
class SizesCompared(_Comparing):
    def differ(self, shapes: list[Shape]) -> bool:
        return len({np.prod(shape) for shape in shapes}) > 1
