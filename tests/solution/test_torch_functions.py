import pytest
import torch
from torch import nn

from solution import torch_functions
from solution.torch_functions import (
    Conv2d,
    Conv2dFunction,
    Linear,
    LinearFunction,
    MaxPool2d,
    MaxPool2dFunction,
)


def network(layers, bias):
    torch.manual_seed(0)
    return nn.Sequential(
        layers.Conv2d(2, 3, (3, 2), stride=(1, 2), padding=1, bias=bias),
        nn.ReLU(inplace=True),
        layers.MaxPool2d(3, stride=2, padding=1),
        nn.ELU(inplace=True),
        layers.MaxPool2d(2),
        nn.Flatten(),
        layers.Linear(6, 4, bias=bias),
        nn.ELU(inplace=True),
    )


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_modules_start_and_train_as_torchs_own_do(bias, dtype):
    histories = []
    for layers in (torch_functions, nn):
        model = network(layers, bias).to(dtype)
        images, labels = torch.randn(8, 2, 7, 6, dtype=dtype), torch.arange(8) % 4
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
        losses = []
        for _ in range(15):
            optimizer.zero_grad()
            losses.append(nn.functional.cross_entropy(model(images), labels))
            losses[-1].backward()
            optimizer.step()
        histories.append({"losses": torch.stack(losses), **model.state_dict()})
    torch.testing.assert_close(*histories)
    assert losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Linear(3, 2)(torch.ones(4, 2)), r"\(4, 2\) do not fit a weight \(2, 3\)"),
        (lambda: Linear(0, 2), "at least 1"),
        (lambda: LinearFunction.apply(torch.ones(3), torch.ones(2, 3), torch.ones(1)), "bias"),
        (lambda: Conv2d(2, 1, 3)(torch.ones(1, 3, 5, 5)), "do not fit"),
        (lambda: Conv2d(1, 1, 3, stride=2)(torch.ones(1, 1, 2, 2)), "larger than the padded"),
        (lambda: Conv2d(1, 1, 3, stride=0), "stride"),
        (lambda: Conv2d(1, 1, 3, padding=-1), "padding"),
        (lambda: MaxPool2d((2, 2, 2)), "kernel_size"),
        (lambda: MaxPool2d(2)(torch.ones(4, 4)), r"\(n, c, h, w\)"),
        (lambda: MaxPool2d(2, padding=2)(torch.ones(1, 1, 4, 4)), "more than half"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("function", "values", "rest", "grad", "expected"),
    [
        (
            LinearFunction,
            [[[1, 2]], [[3, 4]], [5]],
            [],
            [[2]],
            [[[16]], [[6, 8]], [[2, 4]], [2]],
        ),
        (
            Conv2dFunction,
            [[[[[1, 2, 3], [4, 5, 6], [7, 8, 9]]]], [[[[1, 0], [0, 2]]]]],
            [None, (1, 1), (0, 0)],
            [[[[1, 0], [0, 10]]]],
            [
                [[[[11, 14], [20, 23]]]],
                [[[[1, 0, 0], [0, 12, 0], [0, 0, 20]]]],
                [[[[51, 62], [84, 95]]]],
            ],
        ),
        (
            MaxPool2dFunction,
            [[[[[1, 6, 2], [3, 4, 5]]]]],
            [(2, 2), (1, 1), (0, 0)],
            [[[[1, 10]]]],
            [[[[[6, 6]]]], [[[[0, 11, 0], [0, 0, 0]]]]],
        ),
    ],
)
def test_the_examples_of_the_handout(function, values, rest, grad, expected):
    tensors = [torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in values]
    outputs = function.apply(*tensors, *rest)
    grads = torch.autograd.grad(outputs, tensors, torch.tensor(grad, dtype=torch.float64))
    assert [tensor.tolist() for tensor in (outputs, *grads)] == expected
