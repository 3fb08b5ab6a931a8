"""Wrong rules for add and matmul."""

from inspect import unwrap

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.autograd import Pullback, add, matmul

right_add, right_matmul = unwrap(add), unwrap(matmul)


@mistake(
    add,
    "broadcast-averaged",
    "You average the gradient over the copies of a broadcast operand.",
    hint="A bias is added to every row. How much does the total change when the bias grows by 1?",
)
def broadcast_averaged(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_add(a, b)
    return output, lambda grad: tuple(share * share.size / grad.size for share in right(grad))


@mistake(
    add,
    "broadcast-ignored",
    "Both operands get the output's gradient as it is, even one that was broadcast.",
    hint="A gradient has its operand's shape. How many outputs does one broadcast element reach?",
)
def broadcast_ignored(a: Array, b: Array) -> tuple[Array, Pullback]:
    return a + b, lambda grad: (grad, grad)


@mistake(
    add,
    "equal-sizes-taken-for-equal-shapes",
    "You do not undo broadcasting when the two operands hold equally many numbers.",
    hint="What is the shape of (3, 1) + (1, 3)?",
)
def equal_sizes(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_add(a, b)
    if a.size != b.size:
        return output, right
    return output, lambda grad: (grad.reshape(a.shape), grad.reshape(b.shape))


@mistake(
    add,
    "only-right-operand-reduced",
    "You undo broadcasting for the second operand only.",
    hint="Is bias + x any different from x + bias?",
)
def only_right_operand_reduced(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_add(a, b)
    return output, lambda grad: (grad, right(grad)[1])


@mistake(
    add,
    "stretched-axes-not-summed",
    "You sum over the axes that broadcasting put in front, but not over those it stretched "
    "from size 1.",
    hint="Try (2, 3) + (2, 1). Both have two axes, yet one is broadcast.",
)
def stretched_axes_not_summed(a: Array, b: Array) -> tuple[Array, Pullback]:
    return a + b, lambda grad: tuple(grad.sum(tuple(range(grad.ndim - x.ndim))) for x in (a, b))


@mistake(
    add,
    "stretched-axes-dropped",
    "The sums are right, but an operand's axes of size 1 are missing from its gradient.",
    hint="What shape should the gradient of a (2, 1) operand have?",
)
def stretched_axes_dropped(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_add(a, b)
    return output, lambda grad: tuple(np.squeeze(share) for share in right(grad))


@mistake(
    add,
    "vector-taken-for-bias",
    "A vector operand's gradient is summed over the first axis, even when nothing was broadcast.",
    hint="In (2,) + (2,), how many outputs does each element reach?",
)
def vector_taken_for_bias(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_add(a, b)

    def pullback(grad: Array) -> tuple[Array, ...]:
        grad_a, grad_b = right(grad)
        return grad_a, np.full(b.shape, grad.sum()) if grad.ndim == b.ndim == 1 else grad_b

    return output, pullback


@mistake(
    matmul,
    "inner-for-outer-product",
    "For a vector times a matrix, the matrix's gradient is built from an inner product: one "
    "number where each weight needs its own.",
    hint=".T does nothing to a vector. Which input and which output does weight (i, j) join?",
)
def inner_for_outer_product(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_matmul(a, b)

    def pullback(grad: Array) -> tuple[Array, ...]:
        grad_a, grad_b = right(grad)
        inner = a.ndim == 1 and b.ndim == 2
        return grad_a, np.full(b.shape, a @ grad) if inner else grad_b

    return output, pullback


@mistake(
    matmul,
    "matrices-only",
    "Your gradients are right for two matrices, but not for vectors and for stacks of matrices.",
    hint="What does .T do to an array with one axis, or with three?",
)
def matrices_only(a: Array, b: Array) -> tuple[Array, Pullback]:
    return a @ b, lambda grad: (grad @ b.T, a.T @ grad)


@mistake(
    matmul,
    "second-gradient-transposed",
    "The gradient of the second matrix is the transpose of the right one.",
    hint="Write down the shapes of a, b and the gradient. Which product has the shape of b?",
)
def second_gradient_transposed(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_matmul(a, b)

    def pullback(grad: Array) -> tuple[Array, ...]:
        grad_a, grad_b = right(grad)
        return grad_a, grad_b.swapaxes(-1, -2) if b.ndim > 1 else grad_b

    return output, pullback


@mistake(
    matmul,
    "gradients-swapped",
    "Your pullback returns the two gradients in the wrong order.",
    hint="Each formula uses the other operand. Whose gradient is the one that contains b?",
)
def gradients_swapped(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_matmul(a, b)
    return output, lambda grad: right(grad)[::-1]


@mistake(
    matmul,
    "gradient-averaged-over-batch",
    "The gradient of the second operand is the right one divided by the length of the first.",
    hint="The loss has already averaged over the batch. What is left to do with each row's share?",
)
def gradient_averaged_over_batch(a: Array, b: Array) -> tuple[Array, Pullback]:
    output, right = right_matmul(a, b)
    return output, lambda grad: (right(grad)[0], right(grad)[1] / len(a))


@mistake(
    matmul,
    "stack-not-summed",
    "An operand that is shared by a whole stack of matrices gets one gradient for each of them.",
    hint="The leading axes broadcast, just as in add.",
)
def stack_not_summed(a: Array, b: Array) -> tuple[Array, Pullback]:
    if min(a.ndim, b.ndim) == 1:
        return right_matmul(a, b)
    return a @ b, lambda grad: (grad @ b.swapaxes(-1, -2), a.swapaxes(-1, -2) @ grad)
