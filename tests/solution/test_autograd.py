import numpy as np
import pytest
import torch
from torch.nn import functional as F

from solution.autograd import (
    Tensor,
    add,
    dropout,
    l1_loss,
    l2_loss,
    matmul,
    relu,
    sigmoid,
    softmax_cross_entropy,
    tanh,
)


def leaf(*shape, dtype=np.float64):
    values = np.random.default_rng(shape).normal(size=shape)
    return Tensor(values.astype(dtype), requires_grad=True)


def test_a_network_with_shared_weights_and_penalties_agrees_with_torch():
    x, labels = leaf(5, 3).data, np.array([0, 2, 1, 3, 3])
    ours = w, b, v = leaf(3, 4), leaf(4), leaf(4, 4)
    hidden = tanh(b + x @ w)
    logits = sigmoid(relu(hidden @ v) @ v) + hidden
    loss = softmax_cross_entropy(logits, labels) + l1_loss(w, 0, 0.3) + l2_loss(hidden, 1.0)
    loss.backward()

    theirs = w, b, v = [torch.tensor(tensor.data, requires_grad=True) for tensor in ours]
    hidden = torch.tanh(b + torch.tensor(x) @ w)
    logits = torch.sigmoid(torch.relu(hidden @ v) @ v) + hidden
    expected = F.cross_entropy(logits, torch.tensor(labels)) + 0.3 * w.abs().mean()
    expected = expected + F.mse_loss(hidden, torch.ones_like(hidden))
    expected.backward()

    assert loss.data == pytest.approx(expected.item(), rel=1e-12)
    for tensor, twin in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(tensor.grad, twin.grad, rtol=1e-10)


@pytest.mark.parametrize(
    "apply",
    [
        lambda x: 1.0 + x + 2,
        lambda x: x @ leaf(3, dtype=np.float32),
        relu,
        sigmoid,
        tanh,
        lambda x: dropout(x, 0.5),
        lambda x: dropout(x, 1),
        lambda x: softmax_cross_entropy(x, [0, 2]),
        lambda x: l1_loss(x, 0, np.float64(0.1)),
        lambda x: l2_loss(x, np.ones((2, 3))),
    ],
)
def test_float32_is_kept_and_large_values_raise_no_warning(apply):
    x = Tensor(np.float32([[1000, -1000, 0], [1, 2, 3]]), requires_grad=True)
    with np.errstate(all="raise", under="ignore"):
        y = apply(x)
        shares = y.pullback(np.ones_like(y.data))
        y.backward(np.ones(y.shape))
    assert {array.dtype for array in (y.data, x.grad, *shares)} == {np.dtype(np.float32)}


@pytest.mark.parametrize("apply", [relu, sigmoid, tanh, lambda x: dropout(x, 0.0), lambda x: x + 1])
def test_a_single_number_is_a_tensor_too(apply):
    x = Tensor(2, requires_grad=True)
    apply(x).backward()
    slope = (apply(Tensor(2 + 1e-6)).data - apply(Tensor(2 - 1e-6)).data) / 2e-6
    assert isinstance(x.grad, np.ndarray)
    assert x.grad == pytest.approx(slope)


def test_each_leaf_owns_its_gradient():
    a, b, grad = leaf(2), leaf(2), np.ones(2)
    Tensor(a.data + b.data, parents=(a, b), pullback=lambda g: (g, g)).backward(grad)
    a.grad *= 0
    assert b.grad.tolist() == grad.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Tensor("text"), "real numbers"),
        (lambda: Tensor(1.0).backward(), "requires_grad"),
        (lambda: leaf(2).backward(), r"needs a gradient .* \(2,\)"),
        (lambda: leaf(2, 2).backward(np.ones(2)), r"\(2,\), the tensor \(2, 2\)"),
        (lambda: add(leaf(2), leaf(3)), "broadcast"),
        (lambda: add(leaf(2), b=leaf(2)), "by position"),
        (lambda: matmul(leaf(2, 3), leaf(2, 3)), r"\(2, 3\) and \(2, 3\)"),
        (lambda: matmul(leaf(2), 2.0), r"\(2,\) and \(\)"),
        (lambda: dropout(leaf(2), 1.5), "between 0 and 1"),
        (lambda: dropout(leaf(2), -0.1), "between 0 and 1"),
        (lambda: softmax_cross_entropy(leaf(2, 3), [0, 3]), "Label 3 is out of range"),
        (lambda: softmax_cross_entropy(leaf(2, 3), [0, -1]), "Label -1 is out of range"),
        (lambda: softmax_cross_entropy(leaf(2, 2), np.eye(2)), "integers"),
        (lambda: softmax_cross_entropy(leaf(3), [0]), r"\(n, d\)"),
        (lambda: l1_loss(leaf(2, 1), np.ones(2)), r"\(2, 1\)"),
        (lambda: l2_loss(leaf(2), leaf(2)), "plain arrays"),
        (lambda: l2_loss(leaf(0), 0), "empty"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
