"""The pictures of `layerlab show autograd`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from assignments.shared_pictures import Passes, curve_and_slope, dropped, loss_and_slope, mistakes
from layerlab.drawing import Array, Figures, Heatmap, Table, Work, picture

CURVES = {
    "relu": "Two straight pieces.",
    "sigmoid": "It is flat at both ends, where a gradient all but vanishes.",
    "tanh": "Like the sigmoid, but centred on zero and steeper.",
}


def _run(work: Work, *operands: Any, others: tuple[Any, ...] = ()) -> Any:
    """The operation's result. Its `pullback` can be called before `Tensor.backward` is written."""
    tensors = [work["Tensor"](operand, requires_grad=True) for operand in operands]
    return work.subject(*tensors, *others)


def _passes(work: Work) -> Passes:
    def passes(inputs: Array) -> tuple[Array, Callable[[Array], Any]]:
        result = _run(work, inputs)
        return result.data, lambda grad: result.pullback(grad)[0]

    return passes


def _of_first_entry(work: Work, rest: list[float], *others: Any) -> tuple[Any, Any]:
    def at(x: float) -> Any:
        return _run(work, np.array([[x, *rest]]), others=others)

    return lambda x: at(x).data, lambda x: at(x).pullback(np.array(1.0))[0][0, 0]


@picture("Tensor")
def walk(work: Work) -> Figures:
    calls: list[list[str]] = []

    def node(formula: str, *terms: tuple[float, Any]) -> Any:
        def pullback(grad: Array) -> list[Array]:
            shares = [factor * grad for factor, _ in terms]
            calls.append([formula, f"{float(grad):g}", ", ".join(f"{s:g}" for s in shares)])
            return shares

        value = sum(factor * tensor.data for factor, tensor in terms)
        return work.subject(value, parents=[tensor for _, tensor in terms], pullback=pullback)

    x = work.subject(1.0, requires_grad=True)
    a = node("a = 2x", (2, x))
    b = node("b = 3a", (3, a))
    c = node("c = 4a + b", (4, a), (1, b))
    node("d = 5b + c", (5, b), (1, c)).backward()
    yield Table(
        "The pullbacks, in the order that your backward called them",
        [*calls, ["x", str(x.grad), ""]],
        header=["node", "was given", "handed on"],
        caption="Each should run once, after all that use it. Since d = 44x, x should get 44.",
    )


@picture("add")
def broadcasting(work: Work) -> Figures:
    result = _run(work, np.array([[10.0], [20], [30]]), np.array([1.0, 2, 3, 4]))
    yield Heatmap(
        "A column (3, 1) plus a row (4,)", result.data, caption="Each is repeated to fit."
    )
    gradients = result.pullback(np.ones((3, 4)))
    for name, gradient in zip(("column", "row"), gradients, strict=True):
        caption = "For a gradient of ones, each entry should count how often it was used."
        yield Heatmap(f"The {name}'s gradient", gradient, caption=caption)


@picture("matmul")
def one_entry(work: Work) -> Figures:
    a, b = np.arange(1.0, 7).reshape(2, 3), np.arange(-5.0, 7).reshape(3, 4)
    result = _run(work, a, b)
    yield Heatmap("a (2, 3) times b (3, 4)", result.data, caption="a counts from 1, and b from −5.")
    spot = np.zeros((2, 4))
    spot[0, 1] = 1
    for name, part, gradient in zip(
        "ab", ("row 0", "column 1"), result.pullback(spot), strict=True
    ):
        caption = f"Only {part} of {name} had a part in that entry."
        yield Heatmap(f"The gradient of entry [0, 1] for {name}", gradient, caption=caption)


@picture(*CURVES)
def curves(work: Work) -> Figures:
    yield from curve_and_slope({"": _passes(work)}, CURVES[work.name])


@picture("dropout")
def holes(work: Work) -> Figures:
    yield from dropped(work, lambda x, p, training: _run(work, x, others=(p, training)).data)


@picture("softmax_cross_entropy")
def logits(work: Work) -> Figures:
    variants = {
        "it is the true class": _of_first_entry(work, [0, 0], np.array([0])),
        "another is": _of_first_entry(work, [0, 0], np.array([1])),
    }
    caption = "However wrong the logit is, the slope stays bounded."
    yield from loss_and_slope(
        np.linspace(-6, 6, 200), variants, "the first of three logits", caption
    )


@picture("l1_loss", "l2_loss")
def distances(work: Work) -> Figures:
    variants = {
        "target 0": _of_first_entry(work, [], 0.0),
        "target 1, rate 0.5": _of_first_entry(work, [], 1.0, 0.5),
    }
    yield from loss_and_slope(np.linspace(-3, 3, 200), variants, "x", "It is lowest at the target.")


@picture("train_autograd_model")
def digits(work: Work) -> Figures:
    yield from mistakes(work)
