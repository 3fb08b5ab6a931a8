"""Wrong ways to walk a graph backward."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.autograd import Tensor


class Steps(Tensor):
    """A right backward pass in small steps, so that each mistake replaces one of them."""

    def backward(self, grad: Array | None = None) -> None:
        arriving = self.start(self._starting_gradient(grad))
        for tensor in self.order():
            if tensor.pullback is None:
                self.store(tensor, arriving[tensor])
                continue
            for parent, share in self.shares(tensor, tensor.pullback(arriving[tensor])):
                known = parent in arriving
                arriving[parent] = self.combine(arriving[parent], share) if known else share

    def start(self, grad: Array) -> dict[Tensor, Array]:
        return {self: grad}

    def order(self) -> list[Tensor]:
        return self._consumers_first()

    def shares(self, tensor: Tensor, grads: tuple[Array, ...]) -> Iterable[tuple[Tensor, Array]]:
        return zip(tensor.parents, grads, strict=True)

    def combine(self, earlier: Array, share: Array) -> Array:
        return earlier + share

    def store(self, leaf: Tensor, total: Array) -> None:
        leaf.grad = np.asarray(total + (0 if leaf.grad is None else leaf.grad), leaf.data.dtype)


@mistake(
    Tensor,
    "last-consumer-only",
    "A tensor that is used several times keeps only the last gradient that reaches it.",
    hint="If s feeds both 2s and 3s, by how much does their sum change when s does?",
)
class LastConsumerOnly(Steps):
    def combine(self, earlier: Array, share: Array) -> Array:
        return share


@mistake(
    Tensor,
    "first-consumer-only",
    "A tensor that is used several times keeps only the first gradient that reaches it.",
    hint="A tensor is visited once, but how many gradients may arrive before that visit?",
)
class FirstConsumerOnly(Steps):
    def combine(self, earlier: Array, share: Array) -> Array:
        return earlier


@mistake(
    Tensor,
    "repeated-parent-counted-once",
    "When one tensor is both operands of an operation, as in x + x, it gets only one gradient.",
    hint="What happens to a repeated parent in a set, or as the key of a dictionary?",
)
class RepeatedParentCountedOnce(Steps):
    def shares(self, tensor: Tensor, grads: tuple[Array, ...]) -> Iterable[tuple[Tensor, Array]]:
        return dict(super().shares(tensor, grads)).items()


@mistake(
    Tensor,
    "breadth-first",
    "Some tensors pass their gradient on before all of it has arrived, as when they are visited "
    "by their distance from the output.",
    hint="Draw a tensor that reaches the output by a short path and a long one. When is it ready?",
)
class BreadthFirst(Steps):
    def order(self) -> list[Tensor]:
        found: dict[Tensor, None] = {}
        queue = deque[Tensor]([self])
        while queue:
            tensor = queue.popleft()
            if tensor.requires_grad and tensor not in found:
                found[tensor] = None
                queue.extend(tensor.parents)
        return list(found)


@mistake(
    Tensor,
    "depth-first-preorder",
    "Some tensors pass their gradient on before all of it has arrived, as when one path is "
    "followed to the leaves before the others.",
    hint="A tensor is ready only when every tensor that was computed from it has been visited.",
)
class DepthFirstPreorder(Steps):
    def order(self) -> list[Tensor]:
        found: dict[Tensor, None] = {}
        stack: list[Tensor] = [self]
        while stack:
            tensor = stack.pop()
            if tensor.requires_grad and tensor not in found:
                found[tensor] = None
                stack.extend(tensor.parents)
        return list(found)


@mistake(
    Tensor,
    "every-path",
    "You call a pullback more than once when several paths lead to it. With a call for every "
    "path, x + x repeated 16 times reaches the leaf 65,536 times.",
    hint="A pullback is linear. What could you do with its gradients before you call it?",
)
class EveryPath(Steps):
    def backward(self, grad: Array | None = None) -> None:
        stack: list[tuple[Tensor, Array]] = [(self, self._starting_gradient(grad))]
        while stack:
            tensor, share = stack.pop()
            if not tensor.requires_grad:
                continue
            if tensor.pullback is None:
                self.store(tensor, share)
            else:
                stack.extend(self.shares(tensor, tensor.pullback(share)))


@mistake(
    Tensor,
    "pullback-called-again",
    "You call a pullback more than once, even when only one path leads to it.",
    hint="How many gradients does one call return? Is the call inside your loop over the parents?",
)
class OncePerParent(Steps):
    def shares(self, tensor: Tensor, grads: tuple[Array, ...]) -> Iterable[tuple[Tensor, Array]]:
        assert tensor.pullback is not None
        for _ in tensor.parents[1:]:
            tensor.pullback(np.ones_like(tensor.data))
        return super().shares(tensor, grads)


@mistake(
    Tensor,
    "zero-gradient-not-stored",
    "A leaf whose gradient is all zeros keeps .grad = None.",
    hint="Behind a dead ReLU every gradient is zero. What does w.data - rate * w.grad do then?",
)
class ZerosNotStored(Steps):
    def store(self, leaf: Tensor, total: Array) -> None:
        if np.any(total):
            super().store(leaf, total)


@mistake(
    Tensor,
    "recursion-limit",
    "Your backward pass is right on short graphs, but a long chain exceeds Python's recursion "
    "limit.",
    hint="A list of your own can remember the way back as well as the call stack does.",
)
class RecursionLimit(Steps):
    def order(self) -> list[Tensor]:
        finished: dict[Tensor, None] = {}

        def visit(tensor: Tensor) -> None:
            if tensor.requires_grad and tensor not in finished:
                for parent in tensor.parents:
                    visit(parent)
                finished[tensor] = None

        visit(self)
        return list(finished)[::-1]


@mistake(
    Tensor,
    "leaf-gradient-overwritten",
    "Each backward pass replaces a leaf's gradient, as the layers of mlp do. Here, as in "
    "PyTorch, passes add up until zero_grad is called.",
    hint="What should become of a gradient that a leaf already has?",
    convention=True,
)
class LeafGradientOverwritten(Steps):
    def store(self, leaf: Tensor, total: Array) -> None:
        leaf.grad = np.array(total, leaf.data.dtype)


@mistake(
    Tensor,
    "stale-inner-gradients",
    "Inner tensors keep their gradient from one backward pass to the next, so a second pass "
    "sends the first one's gradient to the leaves again.",
    hint="Only leaves add up over several passes. What should the others start each pass with?",
)
class StaleInnerGradients(Steps):
    def backward(self, grad: Array | None = None) -> None:
        self.grad = self._starting_gradient(grad)
        for tensor in self.order():
            if tensor.pullback is not None and tensor.grad is not None:
                for parent, share in self.shares(tensor, tensor.pullback(tensor.grad)):
                    if parent.requires_grad:
                        self.store(parent, share)


@mistake(
    Tensor,
    "adds-into-shared-array",
    "You add in place to an array that a pullback returned, and another tensor holds that "
    "same array as its gradient.",
    hint="The pullback of a + b may return one array twice. What does += then do to the other?",
)
class AddsIntoSharedArray(Steps):
    def start(self, grad: Array) -> dict[Tensor, Array]:
        return {self: grad.copy()}

    def combine(self, earlier: Array, share: Array) -> Array:
        earlier += share
        return earlier


@mistake(
    Tensor,
    "float32-gradients",
    "Your gradients have only the precision of float32, whatever that of the tensor.",
    hint="Which dtype does the array that you add into have, and where could it come from?",
)
class Float32Gradients(Steps):
    def store(self, leaf: Tensor, total: Array) -> None:
        leaf.grad = np.asarray(total + (0 if leaf.grad is None else leaf.grad), np.float32)


@mistake(
    Tensor,
    "float64-gradients",
    "A float32 leaf gets a float64 gradient.",
    hint="A leaf's gradient has the leaf's own dtype. What is the default dtype of np.zeros?",
)
class Float64Gradients(Steps):
    def store(self, leaf: Tensor, total: Array) -> None:
        leaf.grad = np.asarray(total + (0 if leaf.grad is None else leaf.grad), np.float64)


@mistake(
    Tensor,
    "given-gradient-ignored",
    "Your gradients are those of a start from ones, even when backward is given another.",
    hint="What is the argument of backward for?",
)
class GivenGradientIgnored(Steps):
    def start(self, grad: Array) -> dict[Tensor, Array]:
        return {self: np.ones_like(grad)}


@mistake(
    Tensor,
    "constants-get-gradients",
    "Tensors that require no gradient get one too.",
    hint="Which attribute tells a parameter from the data?",
)
class ConstantsGetGradients(Steps):
    def order(self) -> list[Tensor]:
        needed = super().order()
        constants = {
            parent: None for t in needed for parent in t.parents if parent.pullback is None
        }
        return [*needed, *(leaf for leaf in constants if not leaf.requires_grad)]
