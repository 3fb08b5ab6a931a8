import pytest
import torch
from torch import nn

from solution import torch_functions
from solution.torch_functions import (
    Conv2d,
    Linear,
    LinearFunction,
    MaxPool2d,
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
